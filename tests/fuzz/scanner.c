/* Any text in any dialect: every instruction set finds the rows that row_scan() does. */
#include "format/text/scanner.h"

#include "tests/fuzz/fuzz.h"

typedef struct {
    dialect format;
    span text;
    bool more;
    row_extent *rows;
    size_t row_count;
    uint32_t *ends; /* of every row's fields, end to end */
} reference;

static void scan_plainly(reference *plain)
{
    size_t fields = 0, room = plain->text.size + 1;
    plain->ends = allocate(room, sizeof *plain->ends);
    plain->rows = allocate(room, sizeof *plain->rows);
    for (uint32_t at = 0; at < plain->text.size;) {
        row_extent row =
            row_scan(&plain->format, plain->text, at, plain->more, plain->ends + fields, room - fields);
        if (row.form == ROW_UNFINISHED) {
            REQUIRE(plain->more);
            break;
        }
        REQUIRE(row.start == at && at <= row.end && row.end <= row.next && at < row.next);
        REQUIRE(row.next <= plain->text.size && row.fields <= room - fields);
        plain->rows[plain->row_count++] = row;
        fields += row.fields;
        at = row.next;
    }
}

static void check_rows(const reference *plain, size_t max_rows, scanned_rows *rows)
{
    const uint32_t *ends = plain->ends;
    size_t seen = 0;
    uint32_t at = 0;
    do {
        scanner_next(&plain->format, plain->text, at, plain->more, max_rows, rows);
        REQUIRE(rows->count <= max_rows && rows->count <= plain->row_count - seen && rows->start[0] == at);
        size_t regular = 0;
        for (size_t i = 0; i < rows->count; i++) {
            const row_extent *row = &plain->rows[seen++];
            uint32_t listed = rows->first[i + 1] - rows->first[i];
            REQUIRE(rows->form[i] == row->form && rows->end[i] == row->end);
            REQUIRE(rows->start[i + 1] == row->next && listed == size_min(row->fields, SCANNER_ROW_FIELDS));
            REQUIRE(memcmp(rows->ends + rows->first[i], ends, listed * sizeof *ends) == 0);
            ends += row->fields;
            regular += row->form == ROW_REGULAR;
        }
        REQUIRE(rows->all_regular == (regular == rows->count));
        at = rows->start[rows->count];
    } while (rows->count);
    REQUIRE(seen == plain->row_count);
}

static void check_cut(const reference *plain, size_t wanted)
{
    size_t expected = plain->more ? 0 : plain->text.size;
    for (size_t i = plain->row_count; i-- > 0 && plain->rows[i].next >= wanted;)
        expected = plain->rows[i].next;
    REQUIRE(scanner_cut(&plain->format, plain->text, wanted, plain->more) == expected);
}

static uint64_t count_line_ends(span text)
{
    uint64_t count = 0;
    for (size_t i = 0; i < text.size; i++) {
        bool opens_pair = text.data[i] == '\r' && i + 1 < text.size && text.data[i + 1] == '\n';
        count += (text.data[i] == '\r' || text.data[i] == '\n') && !opens_pair;
    }
    return count;
}

/* The limits that job_is_sound() sets. */
static bool is_allowed(const scanner_choices *choices)
{
    return !memchr(choices, '\n', offsetof(scanner_choices, flags)) &&
           !memchr(choices, '\r', offsetof(scanner_choices, flags)) && choices->separator != choices->quote &&
           choices->quote != ' ';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static scanned_rows *rows;
    const scanner_choices *choices = (const scanner_choices *)data;
    if (size < sizeof *choices || !is_allowed(choices))
        return 0;
    rows = rows ? rows : scanned_rows_new();
    span given = span_from((span){data, size}, sizeof *choices);
    uint8_t *text = copy_with_junk(given);
    reference plain = {.format = {choices->separator, choices->quote, (quoting_rule)(choices->flags / 4 % 3),
                                  .comment_size = choices->flags & 1, .comment = {choices->comment}},
                       .text = {text, given.size},
                       .more = choices->flags & 2};
    if (choices->flags & 0x80 && choices->separator != '\\' && choices->quote != '\\' &&
        plain.format.quoting != QUOTING_INSIDE)
        plain.format.escape = '\\';
    scan_plainly(&plain);
    uint64_t lines = count_line_ends(plain.text);
    for (size_t set = 0; scanner_instruction_set(set); set++) {
        scanner_use(set);
        check_rows(&plain, choices->max_rows + 1U, rows);
        check_cut(&plain, 1 + given.size * choices->cut / UINT8_MAX);
        check_cut(&plain, size_max(given.size, 1));
        REQUIRE(scanner_count_lines(plain.text) == lines);
    }
    free(plain.rows);
    free(plain.ends);
    free(text);
    return 0;
}
