#include "common/key/unicode.h"

#include "common/base/word.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
    MAX_EXPANSION = 4,      /* code points that one folds or decomposes to */
    FIRST_MARK = 0x300,     /* text of lower code points is always in NFC */
    FIRST_MARK_LEAD = 0xcc, /* its first byte */
    SHORT_CLUSTER = 32,
    COMBINING_CLASSES = 256,
};

/* Returns the first character's size. A byte that starts none has size 1 and a negative point. */
ALWAYS_INLINE size_t read_point(span text, int32_t *point)
{
    *point = text.data[0];
    if (*point < 0x80)
        return 1;
    utf8proc_ssize_t size = utf8proc_iterate(text.data, (utf8proc_ssize_t)text.size, point);
    return size > 0 ? (size_t)size : 1;
}

ALWAYS_INLINE uint8_t *write_point(int32_t point, uint8_t *to)
{
    *to = (uint8_t)point;
    return to + (point < 0x80 ? 1 : utf8proc_encode_char(point, to));
}

ALWAYS_INLINE bool is_white_space(int32_t point)
{
    if (point <= 0x85)
        return point == ' ' || (point >= '\t' && point <= '\r') || point == 0x85;
    utf8proc_category_t kind = utf8proc_category(point);
    return kind == UTF8PROC_CATEGORY_ZS || kind == UTF8PROC_CATEGORY_ZL || kind == UTF8PROC_CATEGORY_ZP;
}

span unicode_trim(span text)
{
    int32_t point;
    while (text.size) {
        size_t size = read_point(text, &point);
        if (!is_white_space(point))
            break;
        text = span_from(text, size);
    }
    while (text.size) {
        size_t last = text.size - 1;
        while (last && (text.data[last] & 0xc0) == 0x80)
            last--;
        if (last + read_point(span_from(text, last), &point) != text.size || !is_white_space(point))
            break;
        text.size = last;
    }
    return text;
}

/* A character and those that may combine with it, decomposed. NFC treats each cluster by itself. */
typedef struct {
    int32_t *points;
    size_t count, capacity;
    int32_t few[SHORT_CLUSTER];
} cluster;

static bool starts_cluster(int32_t point)
{
    if (point < FIRST_MARK)
        return true;
    bool hangul_tail = (point >= 0x1161 && point <= 0x1175) || (point >= 0x11a8 && point <= 0x11c2);
    utf8proc_category_t kind = utf8proc_category(point);
    /* Beyond the first plane, some letters combine too. */
    return point <= 0xffff && !hangul_tail && kind != UTF8PROC_CATEGORY_MN && kind != UTF8PROC_CATEGORY_MC;
}

static size_t combining_class(int32_t point)
{
    return (size_t)utf8proc_get_property(point)->combining_class;
}

/* A counting sort: utf8proc_decompose() would take quadratic time over a long run of marks. */
static void sort_marks(int32_t *marks, size_t count)
{
    size_t starts[COMBINING_CLASSES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[combining_class(marks[i]) + 1]++;
    for (size_t i = 1; i < COMBINING_CLASSES; i++)
        starts[i] += starts[i - 1];
    int32_t *sorted = allocate(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[starts[combining_class(marks[i])]++] = marks[i];
    memcpy(marks, sorted, count * sizeof *sorted);
    free(sorted);
}

static void order_marks(int32_t *points, size_t count)
{
    for (size_t start = 0, end; start < count; start = end + 1) {
        bool ordered = true;
        size_t before = 0;
        for (end = start; end < count; end++) {
            size_t class = combining_class(points[end]);
            if (!class)
                break;
            ordered &= before <= class;
            before = class;
        }
        if (!ordered)
            sort_marks(points + start, end - start);
    }
}

ALWAYS_INLINE uint8_t *cluster_write(cluster *pending, uint8_t *to)
{
    size_t count = pending->count;
    if (count > 1) {
        order_marks(pending->points, count);
        count = (size_t)utf8proc_normalize_utf32(pending->points, (utf8proc_ssize_t)count,
                                                 UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    }
    for (size_t i = 0; i < count; i++)
        to = write_point(pending->points[i], to);
    pending->count = 0;
    return to;
}

static void cluster_grow(cluster *pending)
{
    bool was_short = pending->points == pending->few;
    pending->capacity *= 2;
    pending->points = reallocate(was_short ? NULL : pending->points, pending->capacity, sizeof(int32_t));
    if (was_short)
        memcpy(pending->points, pending->few, sizeof pending->few);
}

ALWAYS_INLINE size_t expand(int32_t point, utf8proc_option_t how, int32_t to[MAX_EXPANSION])
{
    to[0] = how == UTF8PROC_CASEFOLD && point >= 'A' && point <= 'Z' ? point + ('a' - 'A') : point;
    return point < 0x80 ? 1 : (size_t)utf8proc_decompose_char(point, to, MAX_EXPANSION, how, NULL);
}

ALWAYS_INLINE uint8_t *cluster_add(cluster *pending, int32_t point, uint8_t *to)
{
    if (starts_cluster(point))
        to = cluster_write(pending, to);
    if (UNLIKELY(pending->count + MAX_EXPANSION > pending->capacity))
        cluster_grow(pending);
    pending->count += expand(point, UTF8PROC_DECOMPOSE, pending->points + pending->count);
    return to;
}

static uint8_t *rewrite_points(span text, bool fold, bool normalize, uint8_t *to)
{
    cluster pending = {.points = pending.few, .capacity = SHORT_CLUSTER};
    while (text.size) {
        int32_t points[MAX_EXPANSION];
        size_t size = read_point(text, points);
        if (points[0] < 0) {
            to = cluster_write(&pending, to);
            *to++ = text.data[0];
        } else {
            size_t count = fold ? expand(points[0], UTF8PROC_CASEFOLD, points) : 1;
            for (size_t i = 0; i < count; i++)
                to = normalize ? cluster_add(&pending, points[i], to) : write_point(points[i], to);
        }
        text = span_from(text, size);
    }
    to = cluster_write(&pending, to);
    if (pending.points != pending.few)
        free(pending.points);
    return to;
}

static bool may_need_normalizing(span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] >= FIRST_MARK_LEAD)
            return true;
    return false;
}

span unicode_rewrite(span text, bool fold, bool normalize, uint8_t *to)
{
    uint64_t seen = 0;
    for (size_t at = 0; at < text.size; at += 8) {
        uint64_t word = load_u64(text.data + at);
        seen |= word & word_inside(text.size - at);
        store_u64(to + at, word | word_between(word, 'A', 'Z') >> 2);
    }
    if (LIKELY(!(seen & EACH_BYTE(0x80))))
        return (span){fold ? to : text.data, text.size};
    if (!fold && !(normalize && may_need_normalizing(text)))
        return text;
    return (span){to, (size_t)(rewrite_points(text, fold, normalize, to) - to)};
}

uint64_t unicode_version(void)
{
    char *dot;
    uint64_t major = strtoull(utf8proc_unicode_version(), &dot, 10);
    return 100 * major + (*dot ? strtoull(dot + 1, NULL, 10) : 0);
}
