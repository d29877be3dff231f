/* Runs a shape: makes each field of a join's result by copying from a left record and a right one. */
#pragma once

#include "proto/wire/record.h"

/* One copy, and the short literal that follows it. */
typedef struct {
    bool is_literal, is_changed, is_key_part, is_escaped, has_fallback;
    side from, fallback_from;
    uint32_t field, fallback; /* as in a piece */
    span literal;
    uint8_t tail_size;
    uint64_t tail;
} writer_step;

typedef struct {
    writer_step *steps;
    size_t step_count;
    size_t literal_bytes;
    bool has_escapes, has_fallbacks, has_null_part;
} field_writer;

typedef struct {
    field_writer *fields;
    size_t field_count; /* 0 if the join does not give this result */
} shape_writer;

/* It points into `result`. */
void shape_writer_init(shape_writer *writer, const shape *result);
void shape_writer_free(shape_writer *writer);

/* Result i is made from pick i of each side. A side that the shape does not use is zeroed. */
typedef struct {
    selection sides[2];
    size_t count;
    const span *changed; /* by result, for the pairs of a diff; else NULL */
} pairing;

pairing pairing_part(const pairing *whole, size_t start, size_t count);

/* Adds to each of `sizes` the most that the field can take; the exact size, unless it has escapes. */
void field_writer_measure(const field_writer *writer, const pairing *rows, size_t *sizes);
/* Writes the field of each result, end to end, and returns the end. `written` may be NULL. */
uint8_t *field_writer_write(const field_writer *writer, const pairing *rows, uint8_t *to, span *written);
/* The same with no measuring first. NULL if they come near `room_bytes`, which it may then have spoilt. */
uint8_t *field_writer_try(const field_writer *writer, const pairing *rows, uint8_t *to, size_t room_bytes);
/* Whether the field already stands somewhere, so that field_writer_borrow() can point to it. */
bool field_writer_can_borrow(const field_writer *writer);
void field_writer_borrow(const field_writer *writer, const pairing *rows, span *borrowed);
/* Whether each result's key has a null part. */
void field_writer_find_nulls(const field_writer *writer, const pairing *rows, bool *nulls);
