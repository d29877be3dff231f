#include "format/value/column.h"

static bool width_is_sound(const column_type *type)
{
    uint32_t width = type->width;
    switch (type->kind) {
    case TYPE_TEXT:
    case TYPE_JSON:
        return !width;
    case TYPE_BOOL:
        return width == 1;
    case TYPE_FLOAT:
        return width == 2 || width == 4 || width == 8;
    case TYPE_DECIMAL:
        return type->is_big_endian ? width <= MAX_DECIMAL_BYTES : width == 4 || width == 8;
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_TIME:
        return width == 4 || width == 8;
    case TYPE_DATE:
        return width == 4;
    case TYPE_TIMESTAMP:
        return width == 8;
    case TYPE_INT96:
        return width == 12;
    case TYPE_UUID:
        return width == 16;
    default:
        return width <= 16 * MIB;
    }
}

bool column_type_is_sound(const column_type *type)
{
    bool has_unit = type->kind == TYPE_TIME || type->kind == TYPE_TIMESTAMP;
    return (unsigned)type->kind < TYPE_KIND_COUNT && width_is_sound(type) &&
           type->scale <= MAX_DECIMAL_DIGITS && type->precision <= MAX_DECIMAL_DIGITS &&
           (!has_unit || type->scale == 3 || type->scale == 6 || type->scale == 9);
}

const char *column_type_name(const column_type *type)
{
    static const char *const names[TYPE_KIND_COUNT] = {
        "text",    "JSON", "string", "binary",    "bool",      "int",  "unsigned int", "float",
        "decimal", "date", "time",   "timestamp", "timestamp", "UUID", "null",         "nested",
    };
    return names[type->kind];
}
