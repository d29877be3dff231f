/* Writes one seeded table for the benchmark; data.py says what each argument means.
 *
 * Every value has one spelling (no trailing zero after a decimal point, ISO dates), so that a peer that reads
 * typed columns writes the same text back. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PRODUCTS = 1000,
    WIDE_COLUMNS = 200,
    NOTE_BYTES = 102,
    ROW_BYTES = 4096,
    FIXED_WIDTH_FROM = 100000000
};

typedef enum { LEFT, RIGHT, PRODUCT } table_side;
typedef enum { PLAIN, CRLF, QUOTED, WIDE, TAGGED } row_shape;
typedef enum { UNIFORM, ZIPF, SORTED, HOT } key_spread;
typedef enum { NUMBER, FIXED, UUID, LONG, COMPOSITE, CASED, ACCENTED, PADDED, ZEROS, NA, EMPTY } key_style;

typedef struct {
    table_side side;
    row_shape shape;
    key_spread spread;
    key_style style;
    uint64_t rows, keys, seed;
    uint64_t draws; /* the state of the random numbers */
} table;

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static uint64_t draw(table *made, uint64_t below)
{
    return mix(made->draws += 0x9e3779b97f4a7c15U) % below;
}

/* Permutes [0, count): each round permutes the next power of two, and results out of range go round again. */
static uint64_t shuffle(uint64_t value, uint64_t count, uint64_t seed)
{
    int bits = 64 - __builtin_clzll(count | 2);
    uint64_t mask = ((uint64_t)1 << bits) - 1;
    do {
        for (uint64_t round = 1; round <= 3; round++) {
            value = (value * 0x9e3779b97f4a7c15U + mix(seed + round)) & mask;
            value ^= value >> bits / 2;
        }
    } while (value >= count);
    return value;
}

/* The right table has nine of each ten keys that the left one draws from. */
static uint64_t key_of_row(table *made, uint64_t row)
{
    uint64_t absent = made->keys / 9 + 1, all = made->keys + absent, rank;
    if (made->spread == SORTED)
        return made->side == LEFT ? row * all / made->rows : row + row / 9;
    if (made->side == RIGHT)
        rank = shuffle(row, made->rows, ~made->seed) % made->keys;
    else if (made->spread == HOT && draw(made, 2) == 0)
        rank = 0;
    else if (draw(made, 10) == 0)
        rank = made->keys + draw(made, absent);
    else if (made->spread == ZIPF)
        rank = (uint64_t)pow((double)made->keys + 1, (double)draw(made, 1U << 30) / (1U << 30)) - 1;
    else
        rank = draw(made, made->keys);
    return shuffle(rank, all, made->seed);
}

static char *put_number(char *at, uint64_t value)
{
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + value % 10);
    while (value /= 10);
    return mempcpy(at, digits + first, sizeof digits - first);
}

/* Copies `pattern`, with a digit from 1 to 9 for each '#', a letter for '@' and a hexadecimal digit for '%'.
 */
static char *put_pattern(char *at, const char *pattern, uint64_t seed)
{
    for (; *pattern; pattern++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        uint32_t pick = (uint32_t)(seed >> 33);
        if (*pattern == '#')
            *at++ = (char)('1' + pick % 9);
        else if (*pattern == '@')
            *at++ = (char)('a' + pick % 26);
        else if (*pattern == '%')
            *at++ = "0123456789abcdef"[pick % 16];
        else
            *at++ = *pattern;
    }
    return at;
}

static char *put_random(char *at, table *made, const char *pattern)
{
    return put_pattern(at, pattern, draw(made, UINT64_MAX));
}

static char *put_key(char *at, table *made, uint64_t row)
{
    uint64_t key = key_of_row(made, row);
    bool respelled = made->side == LEFT && draw(made, 2), accent = key % 4 == 0;
    switch (made->style) {
    case FIXED:
        return put_number(at, FIXED_WIDTH_FROM + key);
    case UUID:
        return put_pattern(at, "%%%%%%%%-%%%%-4%%%-a%%%-%%%%%%%%%%%%", mix(key));
    case LONG:
        at = put_pattern(at, "catalogue/warehouse/inventory/items/@@@@@@@@@@@@@@@@/@@@@@@@@@@@@@@@@/",
                         mix(key));
        return put_number(stpcpy(at, "revisions/current/details/"), key);
    case COMPOSITE:
        return put_number(stpcpy(put_number(at, key / 16), ",p"), key % 16);
    case CASED:
        return put_number(stpcpy(stpcpy(at, respelled ? "CAF" : "caf"), !accent     ? "-"
                                                                        : respelled ? "É"
                                                                                    : "é"),
                          key);
    case ACCENTED:
        return put_number(stpcpy(at, !accent ? "cafe" : respelled ? "cafe\u0301" : "caf\u00e9"), key);
    case PADDED:
        return respelled ? stpcpy(put_number(stpcpy(at, "\" "), key), "  \"") : put_number(at, key);
    case ZEROS:
        return put_number(stpcpy(at, respelled ? "00" : ""), key);
    case NA:
    case EMPTY:
        if (made->side == LEFT ? draw(made, 50) == 0 : row == 0)
            return stpcpy(at, made->style == NA ? "NA" : "");
        break;
    case NUMBER:
        break;
    }
    return put_number(at, key);
}

static char *put_note(char *at, table *made)
{
    static const char *const words[] = {"@@@@@ ",   "@@@ ", "@@@@@@@ ", "@@@@ ",
                                        "@@@@@@, ", "@@, ", "@@@@@@@@ "};
    const char *end = at + NOTE_BYTES;
    *at++ = '"';
    while (at < end) {
        uint64_t pick = draw(made, 70);
        at = put_random(at, made, pick < 2 ? "\"\"@@@@\"\" " : pick == 2 ? "@@@.\n" : words[pick % 7]);
    }
    return stpcpy(at, "end\"");
}

static char *put_left_row(char *at, table *made, uint64_t row)
{
    if (made->shape == TAGGED)
        return put_key(put_random(at, made, "A:@@@@@@@ @@@@@@@@ @@@@@\t"), made, row);
    at = put_key(stpcpy(put_number(at, row + 1), ","), made, row);
    at = put_random(at, made, ",#.##,202#-0#-1#,");
    at = made->shape == QUOTED ? put_note(at, made) : put_number(at, draw(made, PRODUCTS));
    for (int column = 5; made->shape == WIDE && column < WIDE_COLUMNS; column++)
        at = put_random(at, made, column % 2 ? ",###" : ",x@@");
    return at;
}

static char *put_right_row(char *at, table *made, uint64_t row)
{
    if (made->shape == TAGGED)
        return put_random(put_key(stpcpy(at, "B:"), made, row), made, "\t@@@@@@@@ @@@@@@@@");
    at = put_random(put_key(at, made, row), made, ",@@@@@@@ @@@@@,R@@,");
    return made->shape == QUOTED ? put_note(at, made) : put_random(at, made, "####");
}

static char *put_row(char *at, table *made, uint64_t row)
{
    if (made->side == PRODUCT)
        return put_random(put_number(at, row), made, ",@@@@@@@@@@,##.##");
    return made->side == LEFT ? put_left_row(at, made, row) : put_right_row(at, made, row);
}

static bool write_file(const char *path, const char *header, table *made, uint64_t first_row,
                       uint64_t end_row)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    const char *line_end = made->shape == CRLF ? "\r\n" : "\n";
    if (made->shape != TAGGED)
        fprintf(file, "%s%s", header, line_end);
    for (uint64_t row = first_row; row < end_row; row++) {
        char text[ROW_BYTES];
        const char *end = stpcpy(put_row(text, made, row), line_end);
        fwrite_unlocked(text, 1, (size_t)(end - text), file);
    }
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

/* The place of `word` among the space-separated `choices`. */
static unsigned choose(const char *word, const char *choices)
{
    for (unsigned place = 0; *choices; place++) {
        size_t length = strcspn(choices, " ");
        if (strlen(word) == length && strncmp(word, choices, length) == 0)
            return place;
        choices += length + (choices[length] == ' ');
    }
    fprintf(stderr, "generate: unknown word '%s'\n", word);
    exit(2);
}

int main(int count, char **arguments)
{
    enum { FIRST_FILE = 9 };
    if (count <= FIRST_FILE) {
        fputs("usage: generate SIDE SHAPE SPREAD STYLE ROWS KEYS SEED HEADER FILE...\n", stderr);
        return 2;
    }
    table made = {
        .side = choose(arguments[1], "left right product"),
        .shape = choose(arguments[2], "plain crlf quoted wide tagged"),
        .spread = choose(arguments[3], "uniform zipf sorted hot"),
        .style =
            choose(arguments[4], "number fixed uuid long composite cased accented padded zeros na empty"),
        .rows = strtoull(arguments[5], NULL, 10),
        .keys = strtoull(arguments[6], NULL, 10),
        .seed = mix(strtoull(arguments[7], NULL, 10)),
    };
    made.draws = mix(made.seed + made.side);
    uint64_t files = (uint64_t)(count - FIRST_FILE);
    for (uint64_t file = 0; file < files; file++) {
        const char *path = arguments[FIRST_FILE + file];
        if (!write_file(path, arguments[8], &made, made.rows * file / files,
                        made.rows * (file + 1) / files)) {
            perror(path);
            return 1;
        }
    }
    return 0;
}
