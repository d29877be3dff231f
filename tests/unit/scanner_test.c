/* Holds row_scan() to the rules of the manual, and the vector scanner to row_scan(). It uses no test library,
 * so that it can be cross-compiled and run under an emulator. */
#include "format/text/scanner.h"

#include "format/text/scanner_isa.h"
#include "tests/unit/dice.h"

#include <stdio.h>
#include <stdlib.h>

enum { SEEDS = 3000, LONG_SEEDS = 24, WIDE_SEEDS = 6, CUTS = 12 };

static const dialect csv = {',', '"', QUOTING_RFC, .comment_size = 1, .comment = "#"};
static const dialect tsv = {'\t', '"', .quoting = QUOTING_INSIDE};
static const dialect bare = {',', '"', .quoting = QUOTING_NONE};
static const dialect spark = {',', '"', QUOTING_RFC, .escape = '\\'};
static const dialect dump = {'\t', '"', QUOTING_NONE, .escape = '\\'};

static unsigned passed, failed;
static uint32_t ends[SCANNER_ROW_FIELDS];

static void expect(bool holds, const char *group, const char *name, size_t number)
{
    passed += holds;
    failed += !holds;
    if (!holds)
        printf("failed: %s: %s %zu\n", group, name, number);
}

/* The first row's values, with bars between them. */
static const struct {
    const dialect *format;
    const char *text, *values;
    row_form form;
    uint32_t next;
} row_cases[] = {
    {&csv, "a,b\nc", "a|b", ROW_REGULAR, 4},
    {&csv, "a,b\r\nc", "a|b", ROW_REGULAR, 5},
    {&csv, "a,b\rc", "a|b", ROW_REGULAR, 4},
    {&csv, "a,", "a|", ROW_REGULAR, 2},
    {&csv, "\n\n", "", ROW_REGULAR, 1},
    {&csv, "\"a,\r\n\"\"b\",\"\"\n", "a,\r\n\"b|", ROW_REGULAR, 13},
    {&csv, " \"a,b\"  , c \n", "a,b| c ", ROW_IRREGULAR, 13},
    {&csv, "9\" nail,x\"\n", "9\" nail|x\"", ROW_IRREGULAR, 11},
    {&csv, "\"Weird Al\" Yankovic,x", "\"Weird Al\" Yankovic|x", ROW_LITERAL, 21},
    {&csv, "\"a,b\"c,d\n", NULL, ROW_QUOTED_SEPARATOR, 9},
    {&csv, "\"a\nb\"c,d\n", NULL, ROW_QUOTED_LINE_BREAK, 9},
    {&csv, "a,\"b\nc\"\"\n", NULL, ROW_OPEN_QUOTE, 9},
    {&csv, "#\"a\nb\"", NULL, ROW_COMMENT, 4},
    {&csv, " #,#\n", " #|#", ROW_REGULAR, 5},
    {&tsv, "\"a\tb\"\t\"c\"\"d\"\n", "\"a|b\"|c\"d", ROW_REGULAR, 13},
    {&tsv, "\"a\"b\"\t\"\t\"c\nd\"", "\"a\"b\"|\"|\"c", ROW_REGULAR, 11},
    {&spark, "\"a\\\",\\\\\",c:\\\n", "a\",\\|c:\\", ROW_IRREGULAR, 13},
    {&spark, "\"a\\n\"\n", "a\\n", ROW_IRREGULAR, 6},
    {&dump, "a\\\tb\\\nc\t\\N\t\\\\n\\t\\'\n", "a\tb\nc|\\N|\\n\t'", ROW_IRREGULAR, 19},
    {&dump, "a\rb\t\"c\"\r\n", "a\rb|\"c\"", ROW_IRREGULAR, 9},
    {&bare, "\"a,b\",\"c\"\n", "\"a|b\"|\"c\"", ROW_REGULAR, 10},
};

static void test_rows(void)
{
    for (size_t i = 0; i < COUNT_OF(row_cases); i++) {
        span text = span_of(row_cases[i].text);
        row_extent row = row_scan(row_cases[i].format, text, 0, false, ends, COUNT_OF(ends));
        bytes values = {0};
        for (size_t field = 0; field < row.fields; field++) {
            uint8_t scratch[64];
            bytes_append(&values, span_of(field ? "|" : ""));
            bytes_append(
                &values,
                field_read(row_cases[i].format, row_field(text.data, 0, ends, field), scratch).value);
        }
        expect(row.form == row_cases[i].form && row.next == row_cases[i].next &&
                   (!row_cases[i].values || span_equal(bytes_span(&values), span_of(row_cases[i].values))),
               "row_scan", "case", i);
        bytes_free(&values);
    }
    const char *const unfinished[] = {"a", "a\r", "\"a\n", "\"a\n\"", "#a"};
    for (size_t i = 0; i < COUNT_OF(unfinished); i++)
        expect(row_scan(&csv, span_of(unfinished[i]), 0, true, NULL, 0).form == ROW_UNFINISHED, "row_scan",
               "unfinished", i);
    expect(row_scan(&csv, span_of("\"a\",\"b\n"), 0, false, NULL, 0).quote_at == 4, "row_scan", "open quote",
           0);
    expect(row_is_blank(&csv, span_of(" ,, ")) && !row_is_blank(&csv, span_of("\"\",")), "row_is_blank",
           "case", 0);
}

static const struct {
    const dialect *format;
    row_width width;
    const char *text, *reason;
} width_cases[] = {
    {&csv, {2, 2, false}, "a,b", NULL},
    {&csv, {2, 2, false}, "a", "1 field, but the table has 2 columns"},
    {&csv, {2, 2, true}, "a", NULL},
    {&csv, {2, 2, true}, "a,b,", "3 fields"},
    {&csv, {2, 4, false}, "a,b, ,\"\"", NULL},
    {&csv, {2, 4, false}, "a,b,,c", "4 fields"},
    {&csv, {1, 1, false}, "\"a", "never closes"},
    {&csv, {1, 1, false}, "\"a,\"b", "hold a separator"},
    {&tsv, {1, 1, false}, "\"a\tb\"", "2 fields"},
};

static void test_widths(void)
{
    for (size_t i = 0; i < COUNT_OF(width_cases); i++) {
        span text = span_of(width_cases[i].text);
        row_extent row = row_scan(width_cases[i].format, text, 0, false, ends, COUNT_OF(ends));
        failure why;
        bool good = row_check(width_cases[i].format, &width_cases[i].width, text, &row, ends, &why);
        expect(width_cases[i].reason ? !good && strstr(why.text, width_cases[i].reason) : good, "row_check",
               "case", i);
    }
}

static const struct {
    const dialect *in, *out;
    const char *raw, *written;
} conversions[] = {
    {&csv, &csv, "\"a\"", "\"a\""},
    {&csv, &csv, " \"a\" ", "a"},
    {&csv, &csv, "9\" nail", "\"9\"\" nail\""},
    {&csv, &tsv, "\"a,b\"", "a,b"},
    {&csv, &tsv, "9\" nail", "9\" nail"},
    {&csv, &tsv, "\"\"\"a\"", "\"\"\"a\""},
    {&csv, &tsv, "\"a\nb\"", "\"a\nb\""},
    {&csv, &tsv, "\"\"", "\"\""},
    {&spark, &csv, "\"3\\\" wide\"", "\"3\"\" wide\""},
    {&dump, &csv, "\\\\N", "\"\\N\""},
    {&dump, &tsv, "\"a\"", "\"\"\"a\"\"\""},
    {&csv, &bare, "\"a\"\"b\"", "a\"b"},
    {&tsv, &tsv, "\"a", "\"a"},
    {&tsv, &csv, "a,b", "\"a,b\""},
};

static void test_conversions(void)
{
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        uint8_t scratch[64], written[64];
        uint8_t *end = field_rewrite(conversions[i].in, conversions[i].out, span_of(conversions[i].raw),
                                     scratch, written);
        expect(span_equal((span){written, (size_t)(end - written)}, span_of(conversions[i].written)),
               "field_rewrite", "case", i);
    }
}

typedef struct {
    uint64_t dice;
    dialect format;
    size_t mess; /* one field in this many is noise */
    bytes text;
} maker;

static void put(maker *make, uint8_t byte, size_t times)
{
    memset(bytes_reserve(&make->text, times), byte, times);
    bytes_grew(&make->text, times);
}

static uint8_t any_mark(maker *make)
{
    const dialect *format = &make->format;
    const uint8_t marks[] = {format->separator,
                             format->quote,
                             format->quote,
                             format->comment[0],
                             '\n',
                             '\r',
                             ' ',
                             'x',
                             0,
                             0xff,
                             '\\',
                             format->escape};
    return DICE_PICK(&make->dice, marks);
}

static void put_field(maker *make, size_t longest)
{
    size_t size = dice_roll(&make->dice, longest + 1);
    if (dice_roll(&make->dice, make->mess) == 0) {
        for (size_t i = 0; i < size % 7; i++)
            put(make, any_mark(make), 1);
    } else if (dice_roll(&make->dice, 3)) {
        put(make, 'a', size);
    } else {
        put(make, ' ', dice_roll(&make->dice, make->mess) == 1 ? size : 0);
        put(make, make->format.quote, 1);
        for (size_t i = 0; i < size; i++) {
            uint8_t byte = any_mark(make);
            put(make, byte, byte == make->format.quote || byte == make->format.escape ? 2 : 1);
        }
        put(make, make->format.quote, 1);
        put(make, ' ', dice_roll(&make->dice, make->mess) == 1 ? size : 0);
    }
}

static void put_rows(maker *make, size_t rows, size_t fields, size_t longest)
{
    const char *const line_ends[] = {"\n", "\n", "\r\n", "\r"};
    for (size_t row = 0; row < rows; row++) {
        size_t count = dice_roll(&make->dice, 8) ? fields : dice_roll(&make->dice, fields + 3);
        put(make, make->format.comment[0], dice_roll(&make->dice, 20) == 0);
        bytes_append(&make->text, span_of(dice_roll(&make->dice, 20) ? "" : "\xef\xbb\xbf"));
        for (size_t field = 0; field < count; field++) {
            put(make, make->format.separator, field > 0);
            put_field(make, longest);
        }
        bytes_append(&make->text, span_of(DICE_PICK(&make->dice, line_ends)));
    }
}

static maker make_text(size_t seed)
{
    const uint8_t separators[] = {',', ',', '\t', 1, ' ', 0xfe, 0}, quotes[] = {'"', '"', '\''};
    const quoting_rule rules[] = {QUOTING_RFC, QUOTING_RFC, QUOTING_RFC, QUOTING_INSIDE, QUOTING_NONE};
    const size_t messes[] = {1, 8, 100, SIZE_MAX}, sizes[] = {0, 2, 10, 90};
    maker make = {.dice = seed};
    make.format.separator = DICE_PICK(&make.dice, separators);
    make.format.quote = DICE_PICK(&make.dice, quotes);
    make.format.quoting = DICE_PICK(&make.dice, rules);
    make.format.escape = make.format.quoting != QUOTING_INSIDE && dice_roll(&make.dice, 2) ? '\\' : 0;
    make.format.comment_size = (uint8_t)dice_roll(&make.dice, 3);
    make.format.comment[1] = 'a';
    const uint8_t comments[] = {'#', '#', '#', ' ', make.format.quote, make.format.separator};
    make.format.comment[0] = DICE_PICK(&make.dice, comments);
    make.mess = DICE_PICK(&make.dice, messes);
    put(&make, 'a', dice_roll(&make.dice, 2));
    size_t rows = dice_roll(&make.dice, seed % 16 ? 20 : 700), fields = 1 + dice_roll(&make.dice, 6);
    put_rows(&make, rows, fields, DICE_PICK(&make.dice, sizes));
    if (seed < WIDE_SEEDS) {
        put(&make, make.format.separator, SCANNER_ROW_FIELDS - 200 + 70 * seed);
        put_rows(&make, 3, 2, 4);
    } else if (seed < LONG_SEEDS) {
        put_rows(&make, 3, 2, 2 * (size_t)SCANNER_SOFT_BYTES);
        put_rows(&make, 2, SCANNER_SOFT_BYTES, seed % 2);
    }
    make.text.size -= dice_roll(&make.dice, size_min(make.text.size, 4) + 1);
    /* The slack is junk that looks like text, and a sanitizer sees any read beyond it. */
    size_t size = make.text.size;
    for (size_t i = 0; i < SLACK_BYTES; i++)
        put(&make, any_mark(&make), 1);
    make.text = (bytes){reallocate(make.text.data, size + SLACK_BYTES, 1), size, size};
    return make;
}

static bool batch_agrees(const dialect *format, span text, bool more, const scanned_rows *rows)
{
    bool all_regular = true;
    for (size_t i = 0; i < rows->count; i++) {
        row_extent row = row_scan(format, text, rows->start[i], more, ends, COUNT_OF(ends));
        size_t listed = size_min(row.fields, SCANNER_ROW_FIELDS);
        if (row.form == ROW_UNFINISHED || rows->form[i] != row.form || rows->end[i] != row.end ||
            rows->start[i + 1] != row.next || rows->first[i + 1] - rows->first[i] != listed ||
            memcmp(rows->ends + rows->first[i], ends, listed * sizeof *ends) != 0)
            return false;
        all_regular &= row.form == ROW_REGULAR;
        if (rows->one_line_each &&
            scanner_count_lines((span){text.data + row.start, row.next - row.start}) != 1)
            return false;
    }
    return rows->all_regular == all_regular;
}

static bool rows_agree(maker *make, bool more, scanned_rows *rows)
{
    span text = bytes_span(&make->text);
    for (uint32_t at = 0;; at = rows->start[rows->count]) {
        size_t max_rows = dice_roll(&make->dice, 2)
                              ? SCANNER_ROWS
                              : 1 + dice_roll(&make->dice, 1U << dice_roll(&make->dice, 9));
        scanner_next(&make->format, text, at, more, max_rows, rows);
        if (rows->start[0] != at || rows->count > max_rows || !batch_agrees(&make->format, text, more, rows))
            return false;
        if (!rows->count)
            return at == text.size || row_scan(&make->format, text, at, more, NULL, 0).form == ROW_UNFINISHED;
    }
}

static size_t plain_cut(const dialect *format, span text, size_t wanted, bool more)
{
    uint32_t at = 0;
    while (at < wanted && at < text.size) {
        row_extent row = row_scan(format, text, at, more, NULL, 0);
        if (row.form == ROW_UNFINISHED)
            return 0;
        at = row.next;
    }
    return at < wanted && more ? 0 : at;
}

static bool cuts_agree(maker *make, bool more)
{
    span text = bytes_span(&make->text);
    for (size_t i = 0; i < CUTS; i++) {
        size_t wanted = i < 3 ? size_max(text.size + i, 2) - 1 : 1 + dice_roll(&make->dice, text.size + 1);
        if (scanner_cut(&make->format, text, wanted, more) != plain_cut(&make->format, text, wanted, more))
            return false;
    }
    return true;
}

static uint64_t plain_line_count(span text)
{
    uint64_t lines = 0;
    for (size_t i = 0; i < text.size; i++)
        lines += text.data[i] == '\r' || (text.data[i] == '\n' && !(i && text.data[i - 1] == '\r'));
    return lines;
}

static void test_seed(size_t seed, scanned_rows *rows)
{
    maker make = make_text(seed);
    span text = bytes_span(&make.text);
    for (size_t set = 0; scanner_instruction_set(set); set++) {
        const char *name = scanner_instruction_set(set);
        scanner_use(set);
        expect(rows_agree(&make, false, rows) && rows_agree(&make, true, rows), name, "scanner_next, seed",
               seed);
        expect(cuts_agree(&make, false) && cuts_agree(&make, true), name, "scanner_cut, seed", seed);
        expect(scanner_count_lines(text) == plain_line_count(text), name, "scanner_count_lines, seed", seed);
    }
    bytes_free(&make.text);
}

int main(void)
{
    test_rows();
    test_widths();
    test_conversions();
    scanned_rows *rows = scanned_rows_new();
    for (size_t seed = 0; seed < SEEDS; seed++)
        test_seed(seed, rows);
    scanned_rows_free(rows);
    printf("%u passed, %u failed\n", passed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
