/* Prints a digest of the table on standard input: its row count, a sum of its rows' hashes, and a hash of one
 * column's values in the order they came. The first two do not depend on the rows' order, and none depends on
 * which fields are quoted. It shares no code with the programs that it checks. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    long order_column; /* from 1; 0 when any order will do */
    bool has_header;
    uint64_t rows, sum, order;
    uint64_t header, row; /* hashes: of the first row, and of the current one so far */
    long column;
} digest;

static uint64_t chain(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U + 1;
    return hash ^ hash >> 32;
}

static void end_field(digest *seen, uint64_t field)
{
    seen->row = chain(seen->row, field);
    if (++seen->column == seen->order_column)
        seen->order = chain(seen->order, field);
}

/* The parts of a folder each repeat the header, which counts once. */
static void end_row(digest *seen)
{
    if (!seen->has_header || !seen->rows || seen->row != seen->header) {
        if (!seen->rows++)
            seen->header = seen->row;
        seen->sum += chain(seen->row, 0);
    }
    seen->row = 0;
    seen->column = 0;
}

int main(int count, char **arguments)
{
    if (count != 4) {
        fputs("usage: digest SEPARATOR HAS_HEADER ORDER_COLUMN < TABLE\n", stderr);
        return 2;
    }
    const uint8_t separator = (uint8_t)arguments[1][0];
    digest seen = {.has_header = arguments[2][0] == '1', .order_column = strtol(arguments[3], NULL, 10)};
    static uint8_t block[1 << 16];
    uint64_t field = 0;
    uint8_t previous = '\n';
    bool quoted = false;
    for (size_t size; (size = fread(block, 1, sizeof block, stdin));) {
        for (size_t at = 0; at < size; previous = block[at++]) {
            uint8_t byte = block[at];
            if (byte == '"') {
                quoted = !quoted;
                if (!quoted || previous != '"') /* of a doubled quote, the second is the value's */
                    continue;
            } else if (!quoted && (byte == separator || byte == '\n')) {
                end_field(&seen, field);
                field = 0;
                if (byte == '\n')
                    end_row(&seen);
                continue;
            }
            field = (field ^ byte) * 0x100000001b3U + 1;
        }
    }
    if (ferror(stdin) || quoted || previous != '\n') {
        fputs("digest: the table is unreadable or ends inside a row\n", stderr);
        return 1;
    }
    printf("%" PRIu64 " lines, sum %016" PRIx64 ", order %016" PRIx64 "\n", seen.rows, seen.sum, seen.order);
    return 0;
}
