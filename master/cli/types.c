#include "master/cli/types.h"

#include "master/cli/column_list.h"
#include "master/input/names.h"

enum { DECIMAL_BYTES = 16, DECIMAL_DIGITS = 38, MICROSECOND_DIGITS = 6 };

static bool read_type(span name, column_type *type)
{
    static const struct {
        const char *name;
        column_type type;
    } types[] = {
        {"int", {TYPE_INT, 8, .bits = 64}},
        {"float", {TYPE_FLOAT, .width = 8}},
        {"bool", {TYPE_BOOL, .width = 1}},
        {"date", {TYPE_DATE, .width = 4}},
        {"timestamp", {TYPE_TIMESTAMP, 8, .scale = MICROSECOND_DIGITS}},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (span_equal(name, span_of(types[i].name))) {
            *type = types[i].type;
            return true;
        }
    size_t prefix = strlen("decimal:");
    if (name.size <= prefix || memcmp(name.data, "decimal:", prefix) != 0)
        return false;
    uint32_t scale = column_number(span_from(name, prefix));
    *type = (column_type){TYPE_DECIMAL, DECIMAL_BYTES, .precision = DECIMAL_DIGITS, .scale = (uint8_t)scale,
                          .is_big_endian = true};
    return scale <= DECIMAL_DIGITS && (scale || span_equal(span_from(name, prefix), span_of("0")));
}

bool types_parse(const char *text, output_options *output, failure *why)
{
    output_options entries = {0};
    bool ok = column_list_parse_selected(text, &entries, why) ||
              fail(why, STATUS_USAGE, "--types takes NAME=TYPE, with commas between them");
    for (selected_column *entry = entries.select; entry && entry < entries.select + entries.select_count;
         entry++) {
        column_type type;
        if (ok && read_type(span_trim_spaces(bytes_span(&entry->old_name)), &type))
            APPEND(output->types, output->type_count) =
                (typed_column){bytes_copy(bytes_span(&entry->new_name)), type};
        else if (ok)
            ok = fail(why, STATUS_USAGE,
                      "--types takes NAME=TYPE, not '%s'; a type is int, float, bool, date, timestamp or "
                      "decimal:SCALE, with up to 38 places",
                      show(bytes_span(&entry->whole)).text);
    }
    selected_columns_free(entries.select, entries.select_count);
    return ok;
}
