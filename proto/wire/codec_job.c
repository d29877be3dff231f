/* The wire form of a job and of its tally. job_is_sound() checks how the values fit together. */
#include "proto/wire/codec.h"

enum { MAX_PLAN_ITEMS = 1 << 24 };

static void codec_dialect(codec *wire, dialect *format)
{
    CODEC(wire, format->separator);
    CODEC(wire, format->quote);
    CODEC_UP_TO(wire, format->quoting, QUOTING_INSIDE);
    CODEC(wire, format->escape);
    CODEC_FLAG(wire, format->doubts_escape);
    CODEC_UP_TO(wire, format->comment_size, MAX_COMMENT_BYTES);
    for (size_t i = 0; wire->ok && i < format->comment_size; i++)
        CODEC(wire, format->comment[i]);
}

static void codec_column(codec *wire, table_column *column)
{
    codec_bytes(wire, &column->name);
    codec_bytes(wire, &column->label);
    CODEC_UP_TO(wire, column->type.kind, TYPE_KIND_COUNT - 1);
    CODEC(wire, column->type.width);
    CODEC(wire, column->type.bits);
    CODEC(wire, column->type.precision);
    CODEC(wire, column->type.scale);
    CODEC_FLAG(wire, column->type.is_utc);
    CODEC_FLAG(wire, column->type.is_big_endian);
    CODEC(wire, column->type.note);
    CODEC_UP_TO(wire, column->form, KEY_AS_TIME);
    CODEC_FLAG(wire, column->is_needed);
    CODEC_FLAG(wire, column->is_path);
}

static void codec_value_rules(codec *wire, value_rules *rules)
{
    CODEC_FLAG(wire, rules->as_text);
    CODEC_FLAG(wire, rules->has_zone);
    codec_store(wire, &rules->zone_seconds, sizeof rules->zone_seconds,
                codec_number(wire, (uint32_t)rules->zone_seconds, UINT32_MAX));
    codec_bytes(wire, &rules->time_format);
}

static void codec_test(codec *wire, value_test *test)
{
    CODEC(wire, test->column);
    CODEC(wire, test->passing);
    CODEC_UP_TO(wire, test->kind, KIND_COUNT - 1);
    codec_bytes(wire, &test->value);
}

static void codec_table(codec *wire, table_plan *table)
{
    codec_bytes(wire, &table->name);
    CODEC_UP_TO(wire, table->format.kind, FORMAT_COUNT - 1);
    CODEC(wire, table->format.columns);
    codec_dialect(wire, &table->format.dialect);
    CODEC_FLAG(wire, table->format.pad);
    CODEC(wire, table->format.tag);
    CODEC_ARRAY(wire, table->format.described, table->format.described_count, MAX_COLUMNS);
    for (size_t i = 0; i < table->format.described_count; i++)
        codec_column(wire, &table->format.described[i]);
    CODEC(wire, table->format.added_columns);
    CODEC(wire, table->format.place);
    CODEC_FLAG(wire, table->format.has_constants);
    CODEC_ARRAY(wire, table->nulls.spellings, table->nulls.count, MAX_COLUMNS);
    for (size_t i = 0; i < table->nulls.count; i++)
        codec_bytes(wire, &table->nulls.spellings[i]);
    CODEC_ARRAY(wire, table->key_columns, table->key_count, MAX_COLUMNS);
    for (size_t i = 0; i < table->key_count; i++)
        CODEC(wire, table->key_columns[i]);
    codec_value_rules(wire, &table->values);
    CODEC_ARRAY(wire, table->tests, table->test_count, MAX_PLAN_ITEMS);
    for (size_t i = 0; i < table->test_count; i++)
        codec_test(wire, &table->tests[i]);
    CODEC_ARRAY(wire, table->slots, table->slot_count, MAX_PLAN_ITEMS);
    for (size_t i = 0; i < table->slot_count; i++) {
        CODEC_UP_TO(wire, table->slots[i].kind, SLOT_KIND_COUNT - 1);
        CODEC(wire, table->slots[i].column);
        CODEC(wire, table->slots[i].count);
        CODEC(wire, table->slots[i].kinds);
        CODEC(wire, table->slots[i].comparison);
        CODEC(wire, table->slots[i].output);
    }
}

static void codec_field(codec *wire, field_plan *field)
{
    CODEC_ARRAY(wire, field->pieces, field->piece_count, MAX_PLAN_ITEMS);
    for (size_t i = 0; wire->ok && i < field->piece_count; i++) {
        piece *part = &field->pieces[i];
        CODEC_UP_TO(wire, part->kind, PIECE_CHANGED);
        if (part->kind == PIECE_LITERAL) {
            codec_bytes(wire, &part->literal);
        } else {
            CODEC_UP_TO(wire, part->from, SIDE_RIGHT);
            CODEC(wire, part->field);
            CODEC_FLAG(wire, part->has_fallback);
            CODEC_UP_TO(wire, part->fallback_from, SIDE_RIGHT);
            CODEC(wire, part->fallback);
        }
    }
}

static void codec_shape(codec *wire, shape *result)
{
    CODEC_ARRAY(wire, result->fields, result->field_count, MAX_PLAN_ITEMS);
    for (size_t i = 0; i < result->field_count; i++)
        codec_field(wire, &result->fields[i]);
}

static void codec_conditions(codec *wire, conditions *asked)
{
    CODEC_UP_TO(wire, asked->count, MAX_COMPARISONS);
    for (size_t i = 0; i < asked->count; i++) {
        CODEC_UP_TO(wire, asked->comparisons[i].op, OP_NEAR);
        CODEC(wire, asked->comparisons[i].fields[SIDE_LEFT]);
        CODEC(wire, asked->comparisons[i].fields[SIDE_RIGHT]);
    }
    CODEC_FLAG(wire, asked->is_interval[SIDE_LEFT]);
    CODEC_FLAG(wire, asked->is_interval[SIDE_RIGHT]);
    codec_bytes(wire, &asked->within);
    CODEC_UP_TO(wire, asked->pick, PICK_CLOSEST);
    CODEC(wire, asked->position_field);
    codec_sample(wire, &asked->range_values);
}

static void codec_join(codec *wire, join_plan *join)
{
    CODEC(wire, join->key_parts);
    codec_conditions(wire, &join->conditions);
    codec_shape(wire, &join->pair);
    for (int which = 0; which < 2; which++) {
        codec_shape(wire, &join->matched[which]);
        codec_shape(wire, &join->unmatched[which]);
        CODEC_FLAG(wire, join->unique[which]);
        CODEC(wire, join->unmatched_field[which]);
    }
    CODEC_UP_TO(wire, join->build, SIDE_RIGHT);
    CODEC(wire, join->partitions);
    CODEC(wire, join->watched_words);
}

static void codec_output(codec *wire, output_plan *output)
{
    codec_dialect(wire, &output->format.dialect);
    CODEC(wire, output->format.columns);
    CODEC_FLAG(wire, output->format.crlf);
    CODEC_FLAG(wire, output->format.quote_empty_row);
    CODEC_UP_TO(wire, output->format.kind, FORMAT_COUNT - 1);
    CODEC_ARRAY(wire, output->format.described, output->format.described_count, MAX_PLAN_ITEMS);
    for (size_t i = 0; i < output->format.described_count; i++)
        codec_column(wire, &output->format.described[i]);
    CODEC_FLAG(wire, output->ordered);
    CODEC_UP_TO(wire, output->packing, COMPRESSION_SNAPPY);
    codec_bytes(wire, &output->header);
}

static void codec_diff(codec *wire, diff_plan *diff)
{
    CODEC_FLAG(wire, diff->is_on);
    CODEC_ARRAY(wire, diff->runs, diff->run_count, MAX_COLUMNS);
    for (size_t i = 0; i < diff->run_count; i++) {
        for (int which = 0; which < 2; which++) {
            CODEC(wire, diff->runs[i].columns[which]);
            CODEC(wire, diff->runs[i].fields[which]);
        }
        CODEC(wire, diff->runs[i].count);
    }
    CODEC_ARRAY(wire, diff->columns, diff->column_count, MAX_COLUMNS);
    for (size_t i = 0; i < diff->column_count; i++) {
        codec_bytes(wire, &diff->columns[i].name);
        CODEC_UP_TO(wire, diff->columns[i].form, KEY_AS_TIME);
        CODEC_FLAG(wire, diff->columns[i].ignores_case);
    }
    CODEC(wire, diff->changed_output);
}

void codec_job(codec *wire, job *plan)
{
    CODEC_FLAG(wire, plan->keys.ignore_case);
    CODEC_FLAG(wire, plan->keys.normalize);
    CODEC_FLAG(wire, plan->keys.trim);
    CODEC_FLAG(wire, plan->keys.numeric);
    CODEC_FLAG(wire, plan->keys.match_null);
    CODEC_ARRAY(wire, plan->tables, plan->table_count, MAX_TABLES);
    for (size_t i = 0; i < plan->table_count; i++)
        codec_table(wire, &plan->tables[i]);
    CODEC_ARRAY(wire, plan->joins, plan->join_count, MAX_TABLES);
    for (size_t i = 0; i < plan->join_count; i++)
        codec_join(wire, &plan->joins[i]);
    codec_output(wire, &plan->output);
    codec_diff(wire, &plan->diff);
    CODEC_FLAG(wire, plan->keep_rejects);
    CODEC_FLAG(wire, plan->sample_keys);
    CODEC(wire, plan->seed);
    CODEC(wire, plan->row_limit_bytes);
    CODEC(wire, plan->frame_bytes);
    CODEC(wire, plan->window_bytes);
    codec_bytes(wire, &plan->parts_folder);
    CODEC_FLAG(wire, plan->fetches_objects);
}

void codec_sample(codec *wire, sample *keys)
{
    CODEC_UP_TO(wire, keys->halvings, MAX_HALVINGS);
    codec_bytes(wire, &keys->keys);
}

void codec_heavy_key(codec *wire, heavy_key *heavy)
{
    codec_bytes(wire, &heavy->key);
    CODEC(wire, heavy->rows[SIDE_LEFT]);
    CODEC(wire, heavy->rows[SIDE_RIGHT]);
    CODEC_UP_TO(wire, heavy->build, SIDE_RIGHT);
}

static void codec_join_tally(codec *wire, join_tally *join)
{
    for (int which = 0; which < 2; which++) {
        CODEC(wire, join->matched[which]);
        CODEC(wire, join->unmatched[which]);
        CODEC(wire, join->null_keys[which]);
        codec_sample(wire, &join->unmatched_keys[which]);
    }
    codec_sample(wire, &join->matched_keys);
    CODEC(wire, join->rows_out);
    CODEC(wire, join->no_partner);
    CODEC(wire, join->outside_within);
    for (size_t i = 0; i < MAX_COMPARISONS; i++)
        CODEC(wire, join->late_kinds[i]);
    for (int word = 0; word < NULL_WORD_COUNT; word++) {
        CODEC(wire, join->null_word_rows[word]);
        CODEC(wire, join->null_word_repeats[word]);
        CODEC(wire, join->null_word_matched[SIDE_LEFT][word]);
        CODEC(wire, join->null_word_matched[SIDE_RIGHT][word]);
    }
    CODEC(wire, join->spilled_bytes);
    CODEC(wire, join->splits);
    CODEC(wire, join->blocks);
    codec_heavy_key(wire, &join->heaviest);
    codec_bytes(wire, &join->most_repeated);
    CODEC(wire, join->most_repeats);
    codec_sample(wire, &join->right_repeats);
}

void codec_tally(codec *wire, tally *counts)
{
    CODEC_ARRAY(wire, counts->tables, counts->table_count, MAX_TABLES);
    for (size_t i = 0; i < counts->table_count; i++) {
        CODEC(wire, counts->tables[i].rows);
        CODEC(wire, counts->tables[i].skipped);
        CODEC(wire, counts->tables[i].rejected);
        CODEC(wire, counts->tables[i].filtered);
        CODEC(wire, counts->tables[i].untagged);
    }
    CODEC_ARRAY(wire, counts->joins, counts->join_count, MAX_TABLES);
    for (size_t i = 0; i < counts->join_count; i++)
        codec_join_tally(wire, &counts->joins[i]);
    CODEC(wire, counts->sort_spilled_bytes);
    CODEC(wire, counts->sort_splits);
    CODEC_ARRAY(wire, counts->changes, counts->change_count, MAX_COLUMNS);
    for (size_t i = 0; i < counts->change_count; i++)
        CODEC(wire, counts->changes[i]);
}
