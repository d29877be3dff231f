/* Thrift's compact protocol, in which Parquet has its footer and its page headers. */
#pragma once

#include "common/base/bytes.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID
} thrift_type;

/* After any fault, reads give zeros and every struct ends. */
typedef struct {
    span rest;
    bool has_failed;
} thrift_reader;

/* Zeroed at the start of each struct. */
typedef struct {
    int64_t id;
    thrift_type type;
} thrift_field;

static inline int64_t zigzag_decode(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

enum { VARINT_BYTES = 10 };

/* Returns its end. */
static inline uint8_t *varint_write(uint8_t *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

void thrift_require(thrift_reader *in, bool condition);
/* Bare values. */
uint64_t thrift_varint(thrift_reader *in, uint64_t most);
span thrift_bytes(thrift_reader *in);

/* False at the struct's end. The caller then takes or skips the field's value. */
bool thrift_next_field(thrift_reader *in, thrift_field *field);
void thrift_skip(thrift_reader *in, const thrift_field *field);
/* These take a field's value, which must be of their type. */
int64_t thrift_integer(thrift_reader *in, const thrift_field *field);
uint64_t thrift_count(thrift_reader *in, const thrift_field *field, uint64_t most);
bool thrift_flag(thrift_reader *in, const thrift_field *field);
span thrift_binary(thrift_reader *in, const thrift_field *field);
thrift_field thrift_struct(thrift_reader *in, const thrift_field *field);
/* How many structs follow, which is no more than the bytes left. */
size_t thrift_struct_list(thrift_reader *in, const thrift_field *field);

/* One struct that is being written, with its fields in rising order. */
typedef struct {
    bytes *out;
    int last_id;
} thrift_writer;

void thrift_add_varint(bytes *out, uint64_t value);
void thrift_add_bytes(bytes *out, span value);

void thrift_put_integer(thrift_writer *to, int id, thrift_type type, int64_t value);
void thrift_put_flag(thrift_writer *to, int id, bool value);
void thrift_put_binary(thrift_writer *to, int id, span value);
void thrift_put_list(thrift_writer *to, int id, thrift_type type, size_t count);
thrift_writer thrift_put_struct(thrift_writer *to, int id);
void thrift_end_struct(thrift_writer done);
