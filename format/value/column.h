/* A column's type, and its values for a group of rows: what every reader can give, and every output take. */
#pragma once

#include "common/base/bytes.h"

/* A value is bytes, laid out as Parquet's plain encoding has them, so that neither end need convert. */
typedef enum {
    TYPE_TEXT,      /* a field of delimited text, unquoted: any bytes */
    TYPE_JSON,      /* a JSON value as it was spelled, known to be well formed */
    TYPE_STRING,    /* meant to be UTF-8 */
    TYPE_BINARY,    /* of any width */
    TYPE_BOOL,      /* one byte, 0 or 1 */
    TYPE_INT,       /* 4 or 8 bytes */
    TYPE_UINT,      /* 4 or 8 bytes */
    TYPE_FLOAT,     /* 2, 4 or 8 bytes */
    TYPE_DECIMAL,   /* two's complement: 4 or 8 bytes, or any width if it is big-endian */
    TYPE_DATE,      /* 4 bytes: days since 1970 */
    TYPE_TIME,      /* 4 or 8 bytes: units since midnight */
    TYPE_TIMESTAMP, /* 8 bytes: units since 1970 */
    TYPE_INT96,     /* 12 bytes: nanoseconds since midnight in 8, then the Julian day */
    TYPE_UUID,      /* 16 bytes */
    TYPE_NULL,      /* has only nulls */
    TYPE_NESTED,    /* cannot be read */
    TYPE_KIND_COUNT
} type_kind;

enum { MAX_DECIMAL_BYTES = 32, MAX_DECIMAL_DIGITS = 76 };

/* Members that do not apply are 0. */
typedef struct {
    type_kind kind;
    uint32_t width;     /* of every value, in bytes; 0 if they vary */
    uint8_t bits;       /* of an integer: 8, 16, 32 or 64 */
    uint8_t precision;  /* of a decimal */
    uint8_t scale;      /* digits after the point: a decimal's, or a time's unit as 3, 6 or 9 */
    bool is_utc;        /* of a time or a timestamp */
    bool is_big_endian; /* of a decimal */
    uint8_t note;       /* what else its format says of it, such as that a string is an enum; only kept */
} column_type;

/* A vector is `span values[count]` and a type. A value has SLACK_BYTES after it, and a null has no `data`. So
 * a dictionary is a vector too, and rows take from it by copying spans. */
#define NULL_VALUE ((span){NULL, 0})

static inline bool column_type_equal(const column_type *a, const column_type *b)
{
    return a->kind == b->kind && a->width == b->width && a->bits == b->bits && a->precision == b->precision &&
           a->scale == b->scale && a->is_utc == b->is_utc && a->is_big_endian == b->is_big_endian &&
           a->note == b->note;
}

static inline bool type_is_number(type_kind kind)
{
    return kind >= TYPE_INT && kind <= TYPE_DECIMAL;
}

static inline bool type_is_time(type_kind kind)
{
    return kind >= TYPE_DATE && kind <= TYPE_INT96;
}

/* Whether a type from a file or the network is safe to use. */
bool column_type_is_sound(const column_type *type);
/* A type that holds every value of both. If no other does, it is a string. */
column_type column_type_common(column_type a, column_type b);
/* Whether `wide` keeps every value of `own`, and its meaning, as well as their common type would. */
bool column_type_holds(column_type wide, column_type own);
/* For messages. */
const char *column_type_name(const column_type *type);
/* With what tells it from others of its name. The caller frees it. */
char *column_type_full_name(const column_type *type);
