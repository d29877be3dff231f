#include "format/text/fields.h"

#include "format/text/convert.h"
#include "format/value/cell.h"
#include "format/value/cpp_calls.h"

/* Fields `first` to `last` of a row that has them. */
ALWAYS_INLINE span fields_of(const good_rows *rows, const uint8_t *text, size_t row, size_t first,
                             size_t last)
{
    const uint32_t *ends = rows->ends + rows->first[row];
    uint32_t start = first ? ends[first - 1] + 1 : rows->start[row];
    return (span){text + start, ends[last] - start};
}

ALWAYS_INLINE span column_of(const good_rows *rows, size_t row, size_t column)
{
    size_t field = rows->order ? rows->order[column] : column;
    if (LIKELY(field < rows->fields[row]))
        return fields_of(rows, rows->text, row, field, field);
    return field == NO_FIELD ? input_file_constant(rows->file, column) : (span){rows->text, 0};
}

/* Fields `first` to `last` of every row, when all have them. */
ALWAYS_INLINE void fill_fields(const good_rows *rows, size_t first, size_t last, span *restrict slots)
{
    for (size_t row = 0, count = rows->count; row < count; row++)
        slots[row] = fields_of(rows, rows->text, row, first, last);
}

static field_value read_field(const good_rows *rows, span raw)
{
    uint8_t *scratch = arena_room(rows->made, raw.size);
    field_value field = field_read(rows->format, raw, scratch);
    if (field.value.data == scratch)
        rows->made->next += field.value.size;
    return field;
}

ALWAYS_INLINE bool has_bare_escape(const good_rows *rows, span raw)
{
    uint8_t escape = rows->format->escape;
    return find_mark(raw.data, raw.data + raw.size, marks_of(escape, escape, escape, escape, escape)) <
           raw.data + raw.size;
}

static span unquote(const good_rows *rows, span raw)
{
    const dialect *format = rows->format;
    span value = span_trim_spaces(raw);
    if (dialect_escapes_everywhere(format))
        return read_field(rows, value).value;
    if (value.size && value.data[0] == format->quote) {
        field_value field = read_field(rows, raw);
        value = field.quoted ? field.value : value;
    }
    /* ="007" is how exports keep Excel from taking a key for a number. */
    bool is_formula = value.size >= 3 && value.data[0] == '=' && value.data[1] == '"' &&
                      format->quoting != QUOTING_NONE &&
                      memchr(value.data + 2, '"', value.size - 2) == value.data + value.size - 1;
    return is_formula ? (span){value.data + 2, value.size - 3} : value;
}

ALWAYS_INLINE void fill_column(const good_rows *rows, size_t column, span *values)
{
    size_t count = rows->count, field = rows->order ? rows->order[column] : column;
    if (!rows->any_irregular)
        fill_fields(rows, field, field, values);
    for (size_t row = 0; rows->any_irregular && row < count; row++)
        values[row] = column_of(rows, row, column);
}

void fields_vector(const good_rows *rows, size_t column, span *values)
{
    fill_column(rows, column, values);
    uint8_t quote = rows->format->quote;
    bool may_escape = rows->any_irregular && dialect_escapes_everywhere(rows->format);
    for (span *value = values; value < values + rows->count; value++) {
        uint8_t first = value->data[0];
        if (UNLIKELY(!value->size || (first == '\\' && span_equal(*value, span_of("\\N"))))) {
            *value = NULL_VALUE;
        } else if (first == quote || first == ' ' || (may_escape && has_bare_escape(rows, *value))) {
            *value = read_field(rows, *value).value;
        }
    }
}

/* Fills in a field that every row has. True if each is certainly its own value. */
ROW_LOOP static bool fill_bare_values(const good_rows *rows, size_t field, span *restrict values)
{
    uint8_t firsts[GROUP_ROWS], lasts[GROUP_ROWS], quote = rows->format->quote, doubt = 0;
    size_t count = rows->count;
    const uint8_t *text = rows->text;
    for (size_t row = 0; row < count; row++) {
        span value = values[row] = fields_of(rows, text, row, field, field);
        firsts[row] = value.data[0];
        lasts[row] = (value.data + value.size)[-1];
    }
    for (size_t row = 0; row < count; row++)
        doubt |= (uint8_t)((firsts[row] == ' ') | (firsts[row] == quote) | (firsts[row] == '=') |
                           (lasts[row] == ' '));
    return !doubt;
}

void fields_values(const good_rows *rows, size_t column, span *values)
{
    /* An empty field at the very start of the text has no byte before it. */
    if (rows->any_irregular || !rows->count || !rows->ends[rows->first[0]])
        fill_column(rows, column, values);
    else if (fill_bare_values(rows, rows->order ? rows->order[column] : column, values))
        return;
    size_t count = rows->count;
    uint8_t quote = rows->format->quote;
    bool may_escape = rows->any_irregular && dialect_escapes_everywhere(rows->format);
    for (span *value = values; value < values + count; value++)
        if (UNLIKELY(value->size &&
                     (value->data[0] == ' ' || value->data[0] == quote || value->data[0] == '=' ||
                      value->data[value->size - 1] == ' ' || (may_escape && has_bare_escape(rows, *value)))))
            *value = unquote(rows, *value);
}

static span write_columns(const good_rows *rows, const dialect *out, size_t row, size_t column, size_t count)
{
    const dialect *in = rows->format;
    bool keeps_bytes = (out == in && in->escape) || (!rows->irregular[row] && dialect_keeps_bytes(in, out));
    size_t bound = 0, longest = 0;
    for (size_t i = column; i < column + count; i++) {
        size_t size = column_of(rows, row, i).size;
        bound += field_write_bound(size) + 1;
        longest = size_max(longest, size);
    }
    arena *made = rows->made;
    uint8_t *start = arena_room(made, bound + longest), *to = start;
    for (size_t i = column; i < column + count; i++) {
        span raw = column_of(rows, row, i);
        if (UNLIKELY(rows->order && rows->order[i] == NO_FIELD))
            to = field_write(out, raw, to);
        else
            to = keeps_bytes ? copy_with_slack(to, raw) : field_convert(in, out, raw, start + bound, to);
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

static span all_text(const good_rows *rows)
{
    size_t last = rows->count - 1, start = rows->start[0];
    return (span){rows->text + start, rows->ends[rows->first[last] + rows->fields[last] - 1] - start};
}

static void convert_rows(good_rows *rows, const dialect *out)
{
    span text = all_text(rows);
    uint8_t *to = arena_room(rows->made, text.size);
    rows->made->next += text.size;
    rows->converted_is_clean = convert_separators(text, rows->format, out, to);
    rows->converted = to;
}

/* Whether the columns are neighbours in the file too. */
static bool are_in_order(const good_rows *rows, size_t column, size_t count)
{
    for (size_t i = 0; rows->order && i < count; i++)
        if (rows->order[column + i] == NO_FIELD || rows->order[column + i] != rows->order[column] + i)
            return false;
    return count;
}

/* Writes neighbouring fields, which the row has. Only those with a mark are converted; the rest is copied
 * from `plain`, which is the text with the output's separators, less its first `origin` bytes. */
ALWAYS_INLINE span mend_fields(const good_rows *rows, const dialect *in, const dialect *out,
                               const byte_marks *marks, size_t row, size_t first, size_t last,
                               const uint8_t *plain, size_t origin)
{
    const uint8_t *text = rows->text;
    const uint32_t *ends = rows->ends + rows->first[row];
    span raw = fields_of(rows, text, row, first, last);
    const uint8_t *at = raw.data, *end = at + raw.size, *mark = copy_to_mark(at, end, &marks[0], NULL);
    if (mark == end)
        return (span){plain + ((size_t)(at - text) - origin), raw.size};
    size_t bound = field_write_bound(raw.size) + 2 * (last - first);
    uint8_t *start = arena_room(rows->made, bound + raw.size + SLACK_BYTES), *to = start;
    for (size_t field = first;; mark = copy_to_mark(at, end, &marks[0], NULL)) {
        while (field < last && text + ends[field] <= mark)
            field++;
        span one = mark == end ? (span){end, 0} : fields_of(rows, text, row, field, field);
        to = copy_with_slack(to, (span){plain + ((size_t)(at - text) - origin), (size_t)(one.data - at)});
        if (mark == end)
            break;
        uint8_t *written = can_requote(in, out) ? field_requote(in, out, &marks[1], one, to) : NULL;
        to = written ? written : field_convert(in, out, one, start + bound + SLACK_BYTES, to);
        at = one.data + one.size;
    }
    rows->made->next = to;
    return (span){start, (size_t)(to - start)};
}

ROW_LOOP static void mend_rows(const good_rows *rows, const dialect *given, size_t column, size_t count,
                               bool keeps_bytes, span *slots)
{
    const dialect in = *rows->format, out = *given;
    size_t first = rows->order ? rows->order[column] : column, last = first + count - 1;
    /* A line feed is only ever in a field that has one of these. */
    const byte_marks marks[] = {
        marks_of(in.quote, out.quote, in.escape ? in.escape : in.quote, clashing_separator(&in, &out), '\r'),
        requote_marks(&in, &out)};
    const uint8_t *plain = in.separator == out.separator ? rows->text : rows->converted;
    size_t origin = in.separator == out.separator ? 0 : rows->start[0];
    for (size_t row = 0; row < rows->count; row++) {
        if (UNLIKELY(last >= rows->fields[row]))
            slots[row] = write_columns(rows, given, row, column, count);
        else if (keeps_bytes && !rows->irregular[row])
            slots[row] = fields_of(rows, rows->text, row, first, last);
        else
            slots[row] = mend_fields(rows, &in, &out, marks, row, first, last, plain, origin);
    }
}

void fields_render(good_rows *rows, const dialect *out, size_t column, size_t count, span *slots)
{
    const dialect *in = rows->format;
    bool keeps_bytes = out == in || dialect_keeps_bytes(in, out),
         in_order = are_in_order(rows, column, count);
    size_t first = in_order && rows->order ? rows->order[column] : column, last = first + count - 1;
    if (!in_order || (out == in && in->escape)) {
        for (size_t row = 0; row < rows->count; row++)
            slots[row] = write_columns(rows, out, row, column, count);
        return;
    }
    if (in->separator != out->separator && !rows->converted)
        convert_rows(rows, out);
    bool is_converted = in->separator != out->separator && rows->converted_is_clean;
    if (rows->any_irregular || !(keeps_bytes || is_converted)) {
        mend_rows(rows, out, column, count, keeps_bytes, slots);
        return;
    }
    fill_fields(rows, first, last, slots);
    for (size_t row = 0; is_converted && row < rows->count; row++)
        slots[row].data = rows->converted + (slots[row].data - rows->text - rows->start[0]);
}

/* True if each field in it is its own value, and is UTF-8. */
ROW_LOOP static bool copy_plain_text(span text, const dialect *format, uint8_t *restrict to)
{
    uint8_t quote = format->quote, found = 0, all = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = to[i] = text.data[i];
        found |= (uint8_t)((byte == quote) | (byte == '\\'));
        all |= byte;
    }
    return !found && (all < 0x80 || (format->separator < 0x80 && utf8_is_valid(text.data, text.size)));
}

ALWAYS_INLINE bool put_sizes(const good_rows *rows, size_t first, uint8_t *copy, span *slots, size_t count)
{
    uint32_t longest = 0, origin = rows->start[0];
    for (size_t row = 0, all = rows->count; row < all; row++) {
        const uint32_t *ends = rows->ends + rows->first[row] + first;
        uint32_t start = first ? ends[-1] + 1 : rows->start[row];
        slots[row] = (span){copy + (start - origin), ends[count - 1] - start + 1};
        for (size_t i = 0; i < count; i++) {
            uint32_t end = ends[i], size = end - start;
            copy[start - origin] = (uint8_t)(size + (size != 0));
            longest = size > longest ? size : longest;
            start = end + 1;
        }
    }
    return longest + 1 < CELL_MISFIT;
}

ROW_LOOP bool fields_as_cells(const good_rows *rows, const output_format *output, column_run run, span *slots)
{
    enum { MOST_COPIES = 3 }; /* of a row, for all its runs */
    for (size_t i = 0; i < run.count; i++)
        if (output->described[run.output + i].type.kind != TYPE_STRING)
            return false;
    if (rows->any_irregular || run.count * MOST_COPIES < rows->fields[0] ||
        !are_in_order(rows, run.column, run.count))
        return false;
    span text = all_text(rows);
    uint8_t *copy = arena_room(rows->made, 1 + text.size);
    size_t first = rows->order ? rows->order[run.column] : run.column;
    if (!copy_plain_text(text, rows->format, copy + 1) ||
        !WITH_CONSTANT(run.count, put_sizes, rows, first, copy, slots))
        return false;
    rows->made->next += 1 + text.size;
    return true;
}
