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

static bool fits_long(column_type type)
{
    return type.kind == TYPE_INT || (type.kind == TYPE_UINT && type.width == 4);
}

static size_t whole_digits(column_type type)
{
    return type.kind == TYPE_DECIMAL ? (size_t)type.precision - size_min(type.scale, type.precision)
           : type.width == 4         ? 10
                                     : 20;
}

column_type column_type_common(column_type a, column_type b)
{
    enum { WIDE_DIGITS = 38, WIDE_BYTES = 16 };
    if (column_type_equal(&a, &b) || b.kind == TYPE_NULL || a.kind == TYPE_NESTED)
        return a;
    if (a.kind == TYPE_NULL || b.kind == TYPE_NESTED)
        return b;
    if (a.kind == TYPE_DECIMAL && b.kind == TYPE_DECIMAL && a.scale == b.scale &&
        (a.precision > b.precision ? a : b).width)
        return a.precision > b.precision ? a : b;
    if (fits_long(a) && fits_long(b))
        return (column_type){TYPE_INT, 8, .bits = 64};
    if (a.kind == b.kind && (a.kind == TYPE_TIME || a.kind == TYPE_TIMESTAMP) && a.is_utc == b.is_utc)
        return a.scale > b.scale ? a : b;
    if (type_is_number(a.kind) && type_is_number(b.kind) && (a.kind == TYPE_FLOAT || b.kind == TYPE_FLOAT)) {
        column_type other = a.kind == TYPE_FLOAT ? b : a;
        if (other.kind == TYPE_FLOAT || other.width == 4)
            return (column_type){TYPE_FLOAT, .width = 8};
    } else if (type_is_number(a.kind) && type_is_number(b.kind)) {
        uint8_t scale = a.scale > b.scale ? a.scale : b.scale;
        if (size_max(whole_digits(a), whole_digits(b)) + scale <= WIDE_DIGITS)
            return (column_type){TYPE_DECIMAL, WIDE_BYTES, .precision = WIDE_DIGITS, .scale = scale,
                                 .is_big_endian = true};
    }
    return (column_type){.kind = a.kind == TYPE_BINARY || b.kind == TYPE_BINARY ? TYPE_BINARY : TYPE_STRING};
}

bool column_type_holds(column_type wide, column_type own)
{
    if ((wide.kind == TYPE_INT && (own.kind == TYPE_INT || own.kind == TYPE_UINT)) ||
        (wide.kind == TYPE_UINT && own.kind == TYPE_UINT))
        return wide.bits >= own.bits + (wide.kind != own.kind);
    if (wide.kind == TYPE_DECIMAL && type_is_number(own.kind) && own.kind != TYPE_FLOAT)
        return wide.scale >= own.scale && whole_digits(wide) >= whole_digits(own);
    column_type common = column_type_common(own, wide);
    return column_type_equal(&common, &wide);
}

const char *column_type_name(const column_type *type)
{
    static const char *const names[TYPE_KIND_COUNT] = {
        "text",    "JSON", "string", "binary",    "bool",      "int",  "unsigned int", "float",
        "decimal", "date", "time",   "timestamp", "timestamp", "UUID", "null",         "nested",
    };
    return names[type->kind];
}

char *column_type_full_name(const column_type *type)
{
    const char *name = column_type_name(type);
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return string_printf("%s%u", name, type->bits);
    case TYPE_FLOAT:
        return string_printf("%s%u", name, 8 * type->width);
    case TYPE_DECIMAL:
        return string_printf("%s(%u,%u)", name, type->precision, type->scale);
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
        return string_printf("%s(%s%s)", name,
                             type->scale == 3   ? "ms"
                             : type->scale == 6 ? "us"
                                                : "ns",
                             type->is_utc ? ", UTC" : "");
    case TYPE_INT96:
        return string_printf("%s(INT96)", name);
    default:
        return type->width && type->kind == TYPE_BINARY ? string_printf("%s(%u)", name, type->width)
                                                        : string_printf("%s", name);
    }
}
