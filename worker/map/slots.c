#include "worker/map/slots.h"

#include "format/text/convert.h"
#include "format/text/key_field.h"

typedef struct {
    lane *self;
    const table_plan *table;
    const uint32_t *order;
    const good_rows *rows;
    /* The rows' text with the output's separators, once a slot has asked for it. */
    const uint8_t *converted;
    bool converted_is_clean;
} filling;

/* Fields `first` to `last` of a row that has them. */
ALWAYS_INLINE span fields_of(const good_rows *rows, const uint8_t *text, size_t row, size_t first,
                             size_t last)
{
    const uint32_t *ends = rows->ends + rows->first[row];
    uint32_t start = first ? ends[first - 1] + 1 : rows->start[row];
    return (span){text + start, ends[last] - start};
}

ALWAYS_INLINE span column_of(const filling *fill, size_t row, size_t column)
{
    size_t field = fill->order ? fill->order[column] : column;
    const good_rows *rows = fill->rows;
    return field < rows->fields[row] ? fields_of(rows, rows->text, row, field, field) : (span){rows->text, 0};
}

static span rewrite_part(const filling *fill, span raw)
{
    arena *made = &fill->self->made;
    size_t bound = key_field_bound(raw.size);
    uint8_t *scratch = arena_room(fill->self, made, bound);
    span part =
        key_field_part(&fill->self->run->plan->keys, &fill->table->nulls, &fill->table->format, raw, scratch);
    if ((uintptr_t)part.data - (uintptr_t)scratch < bound)
        made->next = (uint8_t *)part.data + part.size;
    return part;
}

/* Fields `first` to `last` of every row, when all have them. */
ALWAYS_INLINE void fill_fields(const good_rows *rows, size_t first, size_t last, span *restrict slots)
{
    for (size_t row = 0, count = rows->count; row < count; row++)
        slots[row] = fields_of(rows, rows->text, row, first, last);
}

static void fill_key_parts(const filling *fill, size_t column, span *parts)
{
    size_t count = fill->rows->count, field = fill->order ? fill->order[column] : column;
    if (!fill->rows->any_irregular)
        fill_fields(fill->rows, field, field, parts);
    for (size_t row = 0; fill->rows->any_irregular && row < count; row++)
        parts[row] = column_of(fill, row, column);
    bool always = key_rules_rewrite(&fill->self->run->plan->keys) || fill->table->nulls.count;
    uint8_t quote = fill->table->format.quote;
    for (span *part = parts; part < parts + count; part++)
        if (always || UNLIKELY(part->size && (part->data[0] == ' ' || part->data[0] == quote ||
                                              part->data[0] == '\\' || part->data[part->size - 1] == ' ')))
            *part = rewrite_part(fill, *part);
}

/* Gives each key room for the most that its parts can take, since they are made a column at a time. */
static bool reserve_long_keys(const filling *fill, span *keys)
{
    const table_plan *table = fill->table;
    size_t count = fill->rows->count, raw_bytes[GROUP_ROWS] = {0};
    for (size_t part = 0; part < table->key_count; part++)
        for (size_t row = 0; row < count; row++)
            raw_bytes[row] += column_of(fill, row, table->key_columns[part]).size;
    bool rewrites = key_rules_rewrite(&fill->self->run->plan->keys);
    for (size_t row = 0; row < count; row++) {
        if (raw_bytes[row] > 2 * (size_t)fill->self->run->plan->row_limit_bytes)
            return lane_fail_long_row(fill->self, "a key");
        size_t parts_bytes =
            rewrites ? key_part_bound(raw_bytes[row]) + table->key_count * key_part_bound(0) : raw_bytes[row];
        size_t bound = 2 * parts_bytes + table->key_count + SLACK_BYTES;
        keys[row] = (span){arena_room(fill->self, &fill->self->made, bound), 0};
        fill->self->made.next += bound;
    }
    return true;
}

static bool fill_long_keys(const filling *fill, span *keys, bool *nulls)
{
    if (!reserve_long_keys(fill, keys))
        return false;
    span parts[GROUP_ROWS];
    for (size_t part = 0; part < fill->table->key_count; part++) {
        fill_key_parts(fill, fill->table->key_columns[part], parts);
        for (size_t row = 0, count = fill->rows->count; row < count; row++) {
            uint8_t *end = (uint8_t *)keys[row].data + keys[row].size;
            keys[row].size += (size_t)(key_add_part(end, fill->table->key_count, part, parts[row]) - end);
            nulls[row] |= parts[row].size == 0;
        }
    }
    return true;
}

static bool fill_keys(const filling *fill, group *records)
{
    span *keys = group_field(records, 0);
    if (fill->table->key_count == 1) {
        fill_key_parts(fill, fill->table->key_columns[0], keys);
        for (size_t row = 0, count = records->count; row < count; row++)
            records->null[row] = keys[row].size == 0;
    } else {
        memset(records->null, false, records->count);
        if (!fill_long_keys(fill, keys, records->null))
            return false;
    }
    if (fill->self->run->plan->keys.match_null)
        memset(records->null, false, records->count);
    return true;
}

static span write_columns(const filling *fill, const dialect *out, size_t row, size_t column, size_t count)
{
    const dialect *in = &fill->table->format;
    bool keeps_bytes = !fill->rows->irregular[row] && dialect_keeps_bytes(in, out);
    size_t bound = 0, longest = 0;
    for (size_t i = column; i < column + count; i++) {
        size_t size = column_of(fill, row, i).size;
        bound += field_write_bound(size) + 1;
        longest = size_max(longest, size);
    }
    arena *made = &fill->self->made;
    uint8_t *start = arena_room(fill->self, made, bound + longest), *to = start;
    for (size_t i = column; i < column + count; i++) {
        span raw = column_of(fill, row, i);
        to = keeps_bytes ? copy_with_slack(to, raw) : convert_field(in, out, raw, start + bound, to);
        *to++ = out->separator;
    }
    made->next = to;
    return (span){start, (size_t)(to - start) - (count != 0)};
}

/* Changes the separators. True if that is all it takes: no quote, and no separator of the output, is there.
 */
ROW_LOOP static bool convert_separators(span text, const dialect *in, const dialect *out,
                                        uint8_t *restrict to)
{
    uint8_t from = in->separator, into = out->separator, quote = in->quote, out_quote = out->quote, found = 0;
    uint8_t clash = clashing_separator(in, out);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        found |= (uint8_t)((byte == quote) | (byte == out_quote) | (byte == clash));
        to[i] = byte == from ? into : byte;
    }
    return !found;
}

static void convert_rows(filling *fill, const dialect *out)
{
    const good_rows *rows = fill->rows;
    size_t last = rows->count - 1, start = rows->start[0];
    span text = {rows->text + start, rows->ends[rows->first[last] + rows->fields[last] - 1] - start};
    uint8_t *to = arena_room(fill->self, &fill->self->made, text.size);
    fill->self->made.next += text.size;
    fill->converted_is_clean = convert_separators(text, &fill->table->format, out, to);
    fill->converted = to;
}

static void fill_text(filling *fill, const dialect *out, size_t column, size_t count, span *slots)
{
    const good_rows *rows = fill->rows;
    const dialect *in = &fill->table->format;
    bool keeps_bytes = out == in || dialect_keeps_bytes(in, out), in_order = !fill->order && count;
    size_t last = column + count - 1;
    if (keeps_bytes && in_order && !rows->any_irregular) {
        fill_fields(rows, column, last, slots);
        return;
    }
    if (!keeps_bytes && in_order && !fill->converted)
        convert_rows(fill, out);
    for (size_t row = 0; row < rows->count; row++) {
        bool is_whole = in_order && !rows->irregular[row];
        span raw = is_whole ? fields_of(rows, rows->text, row, column, last) : (span){0};
        if (is_whole && keeps_bytes)
            slots[row] = raw;
        else if (is_whole &&
                 (fill->converted_is_clean || !has_marks(raw, in, out, clashing_separator(in, out))))
            slots[row] = (span){fill->converted + (raw.data - rows->text - rows->start[0]), raw.size};
        else
            slots[row] = write_columns(fill, out, row, column, count);
    }
}

static void fill_whole_lines(const good_rows *rows, span *slots)
{
    for (size_t row = 0; row < rows->count; row++) {
        span untagged = fields_of(rows, rows->text, row, 0, rows->fields[row] - 1);
        slots[row] = (span){untagged.data - TAG_BYTES, untagged.size + TAG_BYTES};
    }
}

static void fill_positions(const filling *fill, span *slots)
{
    arena *made = &fill->self->made;
    uint8_t *to = arena_room(fill->self, made, fill->rows->count * POSITION_BYTES);
    for (size_t row = 0; row < fill->rows->count; row++) {
        uint64_t big_endian = __builtin_bswap64(fill->rows->position + fill->rows->start[row]);
        slots[row] = (span){to, POSITION_BYTES};
        to = mempcpy(to, &big_endian, POSITION_BYTES);
    }
    made->next = to;
}

bool slots_fill(lane *self, const table_plan *table, const chunk_file *file, const good_rows *rows,
                group *records)
{
    filling fill = {self, table, file->order, rows, NULL, false};
    arena_clear(&self->made);
    records->count = rows->count;
    if (!fill_keys(&fill, records))
        return false;
    for (size_t i = 0; i < table->slot_count; i++) {
        const slot_plan *slot = &table->slots[i];
        span *slots = group_field(records, i + 1);
        if (slot->kind == SLOT_TEXT)
            fill_text(&fill, &self->run->plan->output.format, slot->column, slot->count, slots);
        else if (slot->kind == SLOT_KEY_PART)
            fill_key_parts(&fill, slot->column, slots);
        else if (slot->kind == SLOT_POSITION)
            fill_positions(&fill, slots);
        else if (table->tag)
            fill_whole_lines(rows, slots);
        else
            fill_text(&fill, &table->format, 0, table->columns, slots);
    }
    return true;
}
