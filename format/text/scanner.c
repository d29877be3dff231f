#include "format/text/scanner.h"

#include "format/text/scanner_isa.h"

#include <stdlib.h>

#if defined(__x86_64__)
static const scanner_isa *const built[] = {&scanner_avx512, &scanner_avx2, &scanner_sse2};
#elif defined(__aarch64__)
static const scanner_isa *const built[] = {&scanner_neon};
#else
#error "mtjoin runs on x86-64 and AArch64"
#endif

static const scanner_isa *isa;

static const scanner_isa *supported(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(built); i++)
        if ((!built[i]->is_supported || built[i]->is_supported()) && index-- == 0)
            return built[i];
    return NULL;
}

const char *scanner_instruction_set(size_t index)
{
    const scanner_isa *found = supported(index);
    return found ? found->name : NULL;
}

void scanner_use(size_t index)
{
    isa = supported(index);
}

__attribute__((constructor)) static void use_best(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
#endif
    scanner_use(0);
}

scanned_rows *scanned_rows_new(void)
{
    scanned_rows *rows = allocate(1, sizeof *rows);
    /* Only as much of this is touched as the rows need. */
    rows->ends = reallocate(NULL, SCANNER_SOFT_BYTES + SCANNER_ROW_FIELDS + 256, sizeof *rows->ends);
    return rows;
}

void scanned_rows_free(scanned_rows *rows)
{
    if (rows)
        free(rows->ends);
    free(rows);
}

static bool list_one_row(const dialect *format, span text, bool more, scanned_rows *rows)
{
    size_t i = rows->count;
    row_extent row =
        row_scan(format, text, rows->start[i], more, rows->ends + rows->first[i], SCANNER_ROW_FIELDS);
    if (row.form == ROW_UNFINISHED)
        return false;
    rows->form[i] = (uint8_t)row.form;
    rows->all_regular &= row.form == ROW_REGULAR;
    rows->one_line_each = false;
    rows->end[i] = row.end;
    rows->start[i + 1] = row.next;
    rows->first[i + 1] = rows->first[i] + (uint32_t)size_min(row.fields, SCANNER_ROW_FIELDS);
    rows->count++;
    return true;
}

void scanner_next(const dialect *format, span text, uint32_t start, bool more, size_t max_rows,
                  scanned_rows *rows)
{
    rows->count = rows->first[0] = 0;
    rows->start[0] = start;
    rows->all_regular = rows->one_line_each = true;
    /* A last CR may be half of a CRLF. */
    span certain = {text.data, text.size - (more && text.size && text.data[text.size - 1] == '\r')};
    bool vectors = true;
    while (rows->count < max_rows && rows->start[rows->count] < text.size &&
           rows->start[rows->count] - start < SCANNER_SOFT_BYTES) {
        if (vectors)
            isa->list_rows(format, certain, max_rows, rows);
        else if (!list_one_row(format, text, more, rows))
            break;
        /* Rows that the vectors cannot read come in runs. */
        vectors = !vectors && rows->form[rows->count - 1] <= ROW_IRREGULAR;
    }
}

/* The start of a row before `limit`, found without reading fields where quotes and escapes cannot matter. */
static uint32_t row_start_before(const dialect *format, span text, size_t limit)
{
    if (format->quoting == QUOTING_RFC && memchr(text.data, format->quote, limit))
        return 0;
    if (dialect_escapes_everywhere(format) && memchr(text.data, format->escape, limit))
        return 0;
    const uint8_t *feed = memrchr(text.data, '\n', limit);
    return feed ? (uint32_t)(feed + 1 - text.data) : 0;
}

size_t scanner_cut(const dialect *format, span text, size_t wanted, bool more)
{
    if (wanted > text.size)
        return more ? 0 : text.size;
    /* If this ends inside a CRLF, the LF is taken for a blank row, which ends where the true one does. */
    span before = {text.data, wanted - 1};
    uint32_t at = row_start_before(format, text, before.size);
    while (at < wanted) {
        if (at < before.size)
            at = isa->skip_rows(format, before, at);
        row_extent row = row_scan(format, text, at, more, NULL, 0);
        if (row.form == ROW_UNFINISHED)
            return 0;
        at = row.next;
    }
    return at;
}

uint64_t scanner_count_lines(span text)
{
    return isa->count_lines(text);
}
