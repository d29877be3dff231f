/* Views of bytes, a growing byte string, and small allocations. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Compiles a hot function for several instruction sets, chosen at start-up. TSan is not ready by then. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define ROW_LOOP __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define ROW_LOOP
#endif

/* Calls an ALWAYS_INLINE function with `count` as its last argument: as a constant where it is small, so that
 * the compiler unrolls the loops over it. */
#define WITH_CONSTANT(count, function, ...)                                                                  \
    ((count) == 1   ? function(__VA_ARGS__, 1)                                                               \
     : (count) == 2 ? function(__VA_ARGS__, 2)                                                               \
     : (count) == 3 ? function(__VA_ARGS__, 3)                                                               \
     : (count) == 4 ? function(__VA_ARGS__, 4)                                                               \
                    : function(__VA_ARGS__, count))

/* Row loops read and write whole vectors, so this many bytes must be addressable past any text they see. */
enum { SLACK_BYTES = 64 };

/* Borrowed bytes. They may hold NUL and need not be UTF-8. */
typedef struct {
    const uint8_t *data;
    size_t size;
} span;

/* Owned bytes, followed by a NUL and SLACK_BYTES once anything was reserved. Zeroed means empty. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} bytes;

/* Something for an empty span to point to, with its slack. */
extern const uint8_t no_bytes[SLACK_BYTES];

static inline span span_of(const char *text)
{
    return (span){(const uint8_t *)text, strlen(text)};
}

static inline span span_from(span whole, size_t start)
{
    return (span){whole.data + start, whole.size - start};
}

static inline bool span_equal(span a, span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline span bytes_span(const bytes *text)
{
    return (span){text->data, text->size};
}

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t size_clamp(size_t value, size_t low, size_t high)
{
    return size_max(low, size_min(value, high));
}

ALWAYS_INLINE uint64_t load_u64(const uint8_t *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

/* Copies with no branch for short text, touching up to SLACK_BYTES past both ends. Returns the copy's end. */
ALWAYS_INLINE uint8_t *copy_with_slack(uint8_t *to, span from)
{
    enum { HALF = SLACK_BYTES / 2 };
    if (UNLIKELY(from.size > SLACK_BYTES))
        return mempcpy(to, from.data, from.size);
#ifdef __SANITIZE_ADDRESS__
    /* In an arena, the slack of one text may be where the next goes. That is harmless, but ASan would object.
     */
    memmove(to, from.data, size_max(from.size, HALF));
#else
    /* The halves overlap, so as not to read a cache line that was not prefetched. */
    size_t second = size_max(from.size, HALF) - HALF;
    /* GCC would copy 16 bytes at a time for memcpy(), even with wider registers. */
    typedef uint8_t half __attribute__((vector_size(HALF), aligned(1), may_alias));
    *(half *)to = *(const half *)from.data;
    *(half *)(to + second) = *(const half *)(from.data + second);
#endif
    return to + from.size;
}

/* Orders as memcmp does, a prefix first. */
int span_compare(span a, span b);
int span_order(const void *a, const void *b); /* the same, for qsort() and bsearch() */
span span_trim_spaces(span text);
#define UTF8_MARK "\xef\xbb\xbf"
/* The size of the byte-order mark that some editors put at the start of a UTF-8 file, or 0. */
size_t utf8_mark_size(span start);

/* Returns room for `extra` more bytes at the end; bytes_grew() then counts those that were written. */
uint8_t *bytes_reserve(bytes *text, size_t extra);
void bytes_grew(bytes *text, size_t written);
void bytes_append(bytes *text, span more);
void bytes_printf(bytes *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
bytes bytes_copy(span text);
void bytes_free(bytes *text);
void bytes_list_free(bytes *list, size_t count); /* takes NULL */

/* These never return NULL. shortage.h says what they do instead. */
void *allocate(size_t count, size_t item_bytes); /* zeroed */
void *reallocate(void *items, size_t count, size_t item_bytes);
char *string_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void out_of_memory(void); /* ends the process, so it is not for a worker's jobs */

/* Adds a zeroed item to an array that only this macro has sized, and is that item. */
#define APPEND(items, count)                                                                                 \
    (*((items) = array_with_room((items), (count), sizeof *(items)), &(items)[(count)++]))
void *array_with_room(void *items, size_t count, size_t item_bytes);
