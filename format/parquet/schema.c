#include "format/parquet/schema.h"

/* A type's `note` is the logical type of a string that is more than that, or this. */
enum { NOTE_INTERVAL = 9 };

enum {
    LOGICAL_NONE,
    LOGICAL_STRING,
    LOGICAL_ENUM = 4,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTEGER = 10,
    LOGICAL_NULL,
    LOGICAL_JSON,
    LOGICAL_BSON,
    LOGICAL_UUID,
    LOGICAL_FLOAT16
};

enum { REQUIRED, OPTIONAL, REPEATED };
enum { CONVERTED_DECIMAL = 5, NO_CONVERTED = -1 };

typedef struct {
    int64_t logical, scale, precision, bits;
    bool is_set; /* in UTC, or signed */
} annotation;

/* The older annotations, by their numbers. */
static const annotation converted_types[] = {
    [0] = {LOGICAL_STRING},
    [4] = {LOGICAL_ENUM},
    [CONVERTED_DECIMAL] = {LOGICAL_DECIMAL},
    [6] = {LOGICAL_DATE},
    [7] = {LOGICAL_TIME, 3, .is_set = true},
    [8] = {LOGICAL_TIME, 6, .is_set = true},
    [9] = {LOGICAL_TIMESTAMP, 3, .is_set = true},
    [10] = {LOGICAL_TIMESTAMP, 6, .is_set = true},
    [11] = {LOGICAL_INTEGER, .bits = 8},
    [12] = {LOGICAL_INTEGER, .bits = 16},
    [13] = {LOGICAL_INTEGER, .bits = 32},
    [14] = {LOGICAL_INTEGER, .bits = 64},
    [15] = {LOGICAL_INTEGER, .bits = 8, .is_set = true},
    [16] = {LOGICAL_INTEGER, .bits = 16, .is_set = true},
    [17] = {LOGICAL_INTEGER, .bits = 32, .is_set = true},
    [18] = {LOGICAL_INTEGER, .bits = 64, .is_set = true},
    [19] = {LOGICAL_JSON},
    [20] = {LOGICAL_BSON},
    [21] = {NOTE_INTERVAL},
};

static int64_t read_union_of_empties(thrift_reader *in, const thrift_field *outer)
{
    int64_t chosen = 0;
    for (thrift_field field = thrift_struct(in, outer); thrift_next_field(in, &field); chosen = field.id)
        thrift_skip(in, &field);
    return chosen;
}

static annotation read_logical(thrift_reader *in, const thrift_field *outer)
{
    annotation found = {0};
    for (thrift_field kind = thrift_struct(in, outer); thrift_next_field(in, &kind);) {
        found.logical = kind.id;
        bool is_time = kind.id == LOGICAL_TIME || kind.id == LOGICAL_TIMESTAMP;
        for (thrift_field field = thrift_struct(in, &kind); thrift_next_field(in, &field);) {
            if (kind.id == LOGICAL_DECIMAL && (field.id == 1 || field.id == 2))
                *(field.id == 1 ? &found.scale : &found.precision) = thrift_integer(in, &field);
            else if ((is_time && field.id == 1) || (kind.id == LOGICAL_INTEGER && field.id == 2))
                found.is_set = thrift_flag(in, &field);
            else if (is_time && field.id == 2)
                found.scale = 3 * read_union_of_empties(in, &field);
            else if (kind.id == LOGICAL_INTEGER && field.id == 1)
                found.bits = thrift_integer(in, &field);
            else
                thrift_skip(in, &field);
        }
    }
    return found;
}

static column_type bare_type(parquet_physical physical, uint32_t width)
{
    static const column_type types[] = {
        [PHYSICAL_BOOLEAN] = {TYPE_BOOL, .width = 1}, [PHYSICAL_INT32] = {TYPE_INT, 4, .bits = 32},
        [PHYSICAL_INT64] = {TYPE_INT, 8, .bits = 64}, [PHYSICAL_INT96] = {TYPE_INT96, .width = 12},
        [PHYSICAL_FLOAT] = {TYPE_FLOAT, .width = 4},  [PHYSICAL_DOUBLE] = {TYPE_FLOAT, .width = 8},
        [PHYSICAL_BYTES] = {TYPE_BINARY, .width = 0},
    };
    return physical == PHYSICAL_FIXED ? (column_type){TYPE_BINARY, .width = width} : types[physical];
}

static uint8_t small(int64_t value)
{
    return value < 0 || value > UINT8_MAX ? UINT8_MAX : (uint8_t)value;
}

static column_type annotated_type(const column_type *bare, const annotation *given)
{
    uint32_t width = bare->width;
    switch (given->logical) {
    case LOGICAL_STRING:
        return (column_type){TYPE_STRING, .width = 0};
    case LOGICAL_ENUM:
    case LOGICAL_JSON:
        return (column_type){TYPE_STRING, .note = small(given->logical)};
    case LOGICAL_BSON:
    case NOTE_INTERVAL:
        return (column_type){TYPE_BINARY, given->logical == LOGICAL_BSON ? 0 : 12,
                             .note = small(given->logical)};
    case LOGICAL_DECIMAL:
        return (column_type){TYPE_DECIMAL, width, .precision = small(given->precision),
                             .scale = small(given->scale), .is_big_endian = bare->kind == TYPE_BINARY};
    case LOGICAL_DATE:
        return (column_type){TYPE_DATE, .width = 4};
    case LOGICAL_TIME:
    case LOGICAL_TIMESTAMP:
        return (column_type){given->logical == LOGICAL_TIME ? TYPE_TIME : TYPE_TIMESTAMP, width,
                             .scale = small(given->scale), .is_utc = given->is_set};
    case LOGICAL_INTEGER:
        return (column_type){given->is_set ? TYPE_INT : TYPE_UINT, width, .bits = small(given->bits)};
    case LOGICAL_UUID:
        return (column_type){TYPE_UUID, .width = 16};
    case LOGICAL_FLOAT16:
        return (column_type){TYPE_FLOAT, .width = 2};
    default:
        return *bare;
    }
}

/* An annotation that is unknown, or does not suit the values, leaves them as they are stored. But the number
 * that a decimal stores is not its value. */
static void settle_type(schema_element *element, parquet_physical physical, uint32_t width,
                        const annotation *given)
{
    column_type bare = bare_type(physical, width), meant = annotated_type(&bare, given);
    bool suits =
        column_type_is_sound(&meant) && schema_physical(&meant) == physical && meant.width == bare.width;
    element->type = suits ? meant : bare;
    element->has_known_order =
        suits && given->logical <= LOGICAL_FLOAT16 && meant.kind != TYPE_INT96 && meant.note != NOTE_INTERVAL;
    if (given->logical == LOGICAL_NULL)
        element->type = (column_type){TYPE_NULL, .width = 0};
    else if (!column_type_is_sound(&bare) || (!suits && given->logical == LOGICAL_DECIMAL))
        element->type = (column_type){TYPE_NESTED, .width = 0};
}

schema_element schema_element_read(thrift_reader *in)
{
    schema_element element = {.name = span_of(""), .type = {TYPE_NESTED, .width = 0}};
    annotation older = {0}, newer = {0};
    int64_t width = 0, scale = 0, precision = 0;
    uint64_t physical = 0, repetition = REQUIRED;
    for (thrift_field field = {0}; thrift_next_field(in, &field);) {
        if (field.id == 1) {
            physical = thrift_count(in, &field, PHYSICAL_FIXED);
            element.is_leaf = true;
        } else if (field.id == 2 || field.id == 7 || field.id == 8) {
            *(field.id == 2 ? &width : field.id == 7 ? &scale : &precision) = thrift_integer(in, &field);
        } else if (field.id == 3) {
            repetition = thrift_count(in, &field, REPEATED);
        } else if (field.id == 4) {
            element.name = thrift_binary(in, &field);
        } else if (field.id == 5) {
            element.children = thrift_count(in, &field, INT32_MAX);
        } else if (field.id == 6) {
            uint64_t converted = (uint64_t)thrift_integer(in, &field);
            older = converted < COUNT_OF(converted_types) ? converted_types[converted] : older;
        } else if (field.id == 10) {
            newer = read_logical(in, &field);
        } else {
            thrift_skip(in, &field);
        }
    }
    element.is_leaf &= !element.children;
    element.is_optional = repetition == OPTIONAL;
    if (older.logical == LOGICAL_DECIMAL)
        older = (annotation){LOGICAL_DECIMAL, .scale = scale, .precision = precision};
    thrift_require(in, !element.is_leaf || physical != PHYSICAL_FIXED || (width > 0 && width <= INT32_MAX));
    if (element.is_leaf && repetition != REPEATED && !in->has_failed)
        settle_type(&element, (parquet_physical)physical, (uint32_t)width, newer.logical ? &newer : &older);
    return element;
}

parquet_physical schema_physical(const column_type *type)
{
    switch (type->kind) {
    case TYPE_BOOL:
        return PHYSICAL_BOOLEAN;
    case TYPE_INT96:
        return PHYSICAL_INT96;
    case TYPE_NULL:
        return PHYSICAL_INT32;
    case TYPE_FLOAT:
        return type->width == 8 ? PHYSICAL_DOUBLE : type->width == 4 ? PHYSICAL_FLOAT : PHYSICAL_FIXED;
    default:
        if (!type->width)
            return PHYSICAL_BYTES;
        if (type->kind == TYPE_BINARY || type->kind == TYPE_UUID || type->is_big_endian)
            return PHYSICAL_FIXED;
        return type->width == 8 ? PHYSICAL_INT64 : PHYSICAL_INT32;
    }
}

static annotation annotation_of(const column_type *type)
{
    switch (type->kind) {
    case TYPE_STRING:
        return (annotation){.logical = type->note ? type->note : LOGICAL_STRING};
    case TYPE_BINARY:
        return (annotation){.logical = type->note};
    case TYPE_INT:
    case TYPE_UINT:
        if (type->kind == TYPE_INT && type->bits == 8 * type->width)
            break;
        return (annotation){LOGICAL_INTEGER, .bits = type->bits, .is_set = type->kind == TYPE_INT};
    case TYPE_FLOAT:
        return (annotation){.logical = type->width == 2 ? LOGICAL_FLOAT16 : LOGICAL_NONE};
    case TYPE_DECIMAL:
        return (annotation){LOGICAL_DECIMAL, .scale = type->scale, .precision = type->precision};
    case TYPE_DATE:
        return (annotation){.logical = LOGICAL_DATE};
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
        return (annotation){type->kind == TYPE_TIME ? LOGICAL_TIME : LOGICAL_TIMESTAMP, type->scale,
                            .is_set = type->is_utc};
    case TYPE_UUID:
        return (annotation){.logical = LOGICAL_UUID};
    case TYPE_NULL:
        return (annotation){.logical = LOGICAL_NULL};
    default:
        break;
    }
    return (annotation){0};
}

/* The older annotation of a time does not say whether it is in UTC. */
static int64_t converted_of(const annotation *given)
{
    for (size_t i = 0; given->logical && i < COUNT_OF(converted_types); i++) {
        const annotation *older = &converted_types[i];
        if (older->logical == given->logical && older->bits == given->bits &&
            (i == CONVERTED_DECIMAL || older->scale == given->scale) &&
            (!given->bits || older->is_set == given->is_set))
            return (int64_t)i;
    }
    return NO_CONVERTED;
}

static void write_logical(thrift_writer *element, const annotation *given)
{
    thrift_writer choice = thrift_put_struct(element, 10);
    thrift_writer kind = thrift_put_struct(&choice, (int)given->logical);
    if (given->logical == LOGICAL_DECIMAL) {
        thrift_put_integer(&kind, 1, THRIFT_I32, given->scale);
        thrift_put_integer(&kind, 2, THRIFT_I32, given->precision);
    } else if (given->logical == LOGICAL_INTEGER) {
        thrift_put_integer(&kind, 1, THRIFT_BYTE, given->bits);
        thrift_put_flag(&kind, 2, given->is_set);
    } else if (given->logical == LOGICAL_TIME || given->logical == LOGICAL_TIMESTAMP) {
        thrift_put_flag(&kind, 1, given->is_set);
        thrift_writer unit = thrift_put_struct(&kind, 2);
        thrift_end_struct(thrift_put_struct(&unit, (int)given->scale / 3));
        thrift_end_struct(unit);
    }
    thrift_end_struct(kind);
    thrift_end_struct(choice);
}

void schema_element_write(bytes *out, span name, const column_type *type)
{
    thrift_writer element = {out, 0};
    annotation given = annotation_of(type);
    thrift_put_integer(&element, 1, THRIFT_I32, schema_physical(type));
    if (schema_physical(type) == PHYSICAL_FIXED)
        thrift_put_integer(&element, 2, THRIFT_I32, type->width);
    thrift_put_integer(&element, 3, THRIFT_I32, OPTIONAL);
    thrift_put_binary(&element, 4, name);
    if (converted_of(&given) != NO_CONVERTED)
        thrift_put_integer(&element, 6, THRIFT_I32, converted_of(&given));
    if (given.logical == LOGICAL_DECIMAL) {
        thrift_put_integer(&element, 7, THRIFT_I32, given.scale);
        thrift_put_integer(&element, 8, THRIFT_I32, given.precision);
    }
    if (given.logical && given.logical != NOTE_INTERVAL)
        write_logical(&element, &given);
    thrift_end_struct(element);
}
