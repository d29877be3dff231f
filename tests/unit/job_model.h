/* Runs a job in the plainest way that proto/plan/job.h allows, on tiny tables written as "id,x / 1,p / 2,q".
 */
#pragma once

#include "proto/plan/job.h"

#include <stdlib.h>

enum { MODEL_FIELDS = 16 };

typedef struct {
    bytes fields[MODEL_FIELDS];
    bool is_null, is_matched;
} model_record;

typedef struct {
    model_record *items;
    size_t count;
} model_records;

static inline void model_free(model_records *records)
{
    for (size_t i = 0; i < records->count; i++)
        for (size_t k = 0; k < MODEL_FIELDS; k++)
            bytes_free(&records->items[i].fields[k]);
    free(records->items);
}

/* Takes a row off *text and splits it. Returns how many fields it has. */
static inline uint32_t model_next_row(const dialect *format, const char **text, span *fields)
{
    const char *gap = strstr(*text, " / ");
    span row = {(const uint8_t *)*text, gap ? (size_t)(gap - *text) : strlen(*text)};
    *text += row.size + (gap ? 3 : 0);
    uint32_t ends[MODEL_FIELDS], count = row_scan(format, row, 0, false, ends, MODEL_FIELDS).fields;
    for (uint32_t i = 0; i < count; i++)
        fields[i] = row_field(row.data, 0, ends, i);
    return count;
}

static inline void model_add_part(bytes *key, span part, bool escaped)
{
    bytes padded = bytes_copy(part);
    uint8_t *end = bytes_reserve(key, 2 * part.size);
    if (escaped)
        bytes_grew(key, (size_t)(key_escape(bytes_span(&padded), end) - end));
    else
        bytes_append(key, part);
    bytes_free(&padded);
}

static inline void model_add_slot(const job *plan, const dialect *in, slot_plan slot, const span *row,
                                  bytes *to)
{
    uint8_t scratch[64], text[160];
    const dialect *out = slot.kind == SLOT_ROW ? in : &plan->output.format.dialect;
    for (uint32_t i = 0; i < slot.count; i++) {
        span raw = row[slot.column + i];
        bytes_append(to, (span){&out->separator, i > 0});
        bytes_append(to, slot.kind == SLOT_KEY_PART
                             ? field_read(in, raw, scratch).value
                             : (span){text, (size_t)(field_rewrite(in, out, raw, scratch, text) - text)});
    }
}

static inline model_records model_map(const job *plan, size_t index, const char *rows)
{
    const table_plan *input = &plan->tables[index];
    model_records records = {0};
    for (span row[MODEL_FIELDS]; *rows;) {
        model_next_row(&input->format.dialect, &rows, row);
        model_record *record = &APPEND(records.items, records.count);
        for (size_t i = 0; i < input->key_count; i++) {
            uint8_t scratch[64];
            span part = field_read(&input->format.dialect, row[input->key_columns[i]], scratch).value;
            bytes_append(&record->fields[0], (span){(const uint8_t *)"", i > 0});
            model_add_part(&record->fields[0], part, input->key_count > 1);
            record->is_null |= part.size == 0;
        }
        for (size_t i = 0; i < input->slot_count; i++) {
            if (input->slots[i].kind == SLOT_POSITION)
                bytes_printf(&record->fields[i + 1], "%08zu", records.count);
            model_add_slot(plan, &input->format.dialect, input->slots[i], row, &record->fields[i + 1]);
        }
    }
    return records;
}

static inline void model_emit(const shape *form, const model_record *left, const model_record *right,
                              model_records *to)
{
    if (!form->field_count)
        return;
    model_record *record = &APPEND(to->items, to->count);
    for (size_t i = 0; i < form->field_count; i++) {
        for (size_t k = 0; k < form->fields[i].piece_count; k++) {
            const piece *part = &form->fields[i].pieces[k];
            span text = bytes_span(&part->literal);
            if (part->kind != PIECE_LITERAL && part->field != NULL_FIELD)
                text = bytes_span(&(part->from == SIDE_LEFT ? left : right)->fields[part->field]);
            bool is_part = part->kind == PIECE_KEY_PART;
            model_add_part(&record->fields[i], text, is_part && form->fields[i].piece_count > 1);
            record->is_null |= is_part && text.size == 0;
        }
    }
}

static inline model_records model_join(const join_plan *join, model_records sides[2])
{
    static const model_record missing;
    model_records result = {0};
    for (size_t l = 0; l < sides[SIDE_LEFT].count; l++) {
        for (size_t r = 0; r < sides[SIDE_RIGHT].count; r++) {
            model_record *left = &sides[SIDE_LEFT].items[l], *right = &sides[SIDE_RIGHT].items[r];
            if (left->is_null || !span_equal(bytes_span(&left->fields[0]), bytes_span(&right->fields[0])))
                continue;
            left->is_matched = right->is_matched = true;
            model_emit(&join->pair, left, right, &result);
        }
    }
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        for (size_t i = 0; i < sides[which].count; i++) {
            const model_record *record = &sides[which].items[i];
            model_emit(record->is_matched ? &join->matched[which] : &join->unmatched[which],
                       which == SIDE_LEFT ? record : &missing, which == SIDE_LEFT ? &missing : record,
                       &result);
        }
        model_free(&sides[which]);
    }
    return result;
}

static inline int model_compare(const void *a, const void *b)
{
    return span_compare(bytes_span(((const model_record *)a)->fields),
                        bytes_span(((const model_record *)b)->fields));
}

/* `rows` has each table's rows, less its header. Returns the output, with " / " between its lines. */
static inline bytes model_run(const job *plan, const char *const *rows)
{
    model_records result = model_map(plan, 0, rows[0]);
    for (size_t j = 0; j < plan->join_count; j++)
        result = model_join(&plan->joins[j], (model_records[]){result, model_map(plan, j + 1, rows[j + 1])});
    if (plan->output.ordered && result.count)
        qsort(result.items, result.count, sizeof *result.items, model_compare);
    bytes text = bytes_copy(span_of(""));
    for (size_t i = !plan->output.header.size; i <= result.count; i++) {
        span line = bytes_span(i ? &result.items[i - 1].fields[1] : &plan->output.header);
        bytes_printf(&text, "%s%.*s", text.size ? " / " : "", (int)line.size - 1, (const char *)line.data);
    }
    model_free(&result);
    return text;
}
