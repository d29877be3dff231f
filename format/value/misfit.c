#include "format/value/misfit.h"

typedef struct __attribute__((packed)) {
    uint32_t column;
    uint8_t cause, size;
    uint8_t text[SLACK_BYTES - 8];
} misfit_form;

uint8_t *misfit_put(misfit_cause cause, size_t column, span text, uint8_t *to)
{
    misfit_form form = {(uint32_t)column, (uint8_t)cause,
                        .size = (uint8_t)size_min(text.size, sizeof form.text)};
    memcpy(form.text, text.data, form.size);
    return mempcpy(to, &form, offsetof(misfit_form, text) + form.size);
}

bool misfit_fail(const output_format *output, const uint8_t *misfit, failure *why)
{
    misfit_form form;
    memcpy(&form, misfit, sizeof form);
    const table_column *column = &output->described[form.column % output->columns];
    shown text = show((span){form.text, size_min(form.size, sizeof form.text)});
    const char *more = form.size < sizeof form.text ? "" : "...";
    if (form.cause == MISFIT_TYPE && column->type.kind == TYPE_DECIMAL)
        fail(why, STATUS_INPUT, "'%s%s' does not fit the type decimal:%u", text.text, more,
             column->type.scale);
    else if (form.cause == MISFIT_TYPE)
        fail(why, STATUS_INPUT, "'%s%s' does not fit the type %s%s", text.text, more,
             column_type_name(&column->type),
             type_is_time(column->type.kind)
                 ? "; if its table writes times in another form, give --time-format"
                 : "");
    else if (form.cause == MISFIT_SIZE)
        fail(why, STATUS_INPUT, "'%s%s' is over the limit of %zu MiB once it is escaped", text.text, more,
             MAX_ROW_BYTES / MIB);
    else
        fail(why, STATUS_INPUT, "'%s%s' is not UTF-8, as a string must be; %s", text.text, more,
             form.cause == MISFIT_ENCODING ? "--for N --encoding NAME converts its table"
                                           : "--drop leaves the column out");
    return fail_within(why, "the output's column '%s'", show(bytes_span(&column->name)).text);
}
