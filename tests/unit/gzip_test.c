/* Reads gzip of several members, cut up in many ways. It also runs on AArch64, where ISA-L has a decoder of
 * its own, so it needs no test library. */
#include "storage/codec/inflate.h"
#include "tests/unit/dice.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRIALS = 20 };

typedef struct {
    byte_stream base;
    span rest;
    size_t step;
} source;

static ssize_t give_some(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    (void)why;
    source *self = (source *)base;
    size = size_min(size_min(size, self->step), self->rest.size);
    memcpy(to, self->rest.data, size);
    self->rest = span_from(self->rest, size);
    return (ssize_t)size;
}

static void append_by_gzip(bytes *packed, span text, size_t level)
{
    FILE *plain = tmpfile();
    fwrite(text.data, 1, text.size, plain);
    rewind(plain);
    char *command = string_printf("gzip -c%zu </dev/fd/%d", level, fileno(plain));
    FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c): a fixed command */
    bytes_grew(packed, fread(bytes_reserve(packed, 2 * text.size + KIB), 1, 2 * text.size + KIB, pipe));
    pclose(pipe);
    fclose(plain);
    free(command);
}

/* A decoder's output often fills up just as one of these blocks ends. On AArch64, ISA-L before 2.32 could
 * then take that block for the last. */
static void add_short_blocks(uint64_t *dice, bytes *plain, bytes *packed)
{
    static const uint8_t header[] = "\x1f\x8b\x08\0\0\0\0\0\0\3", last_block[] = "\3\0";
    static const uint8_t block[] =
        "\x04\xc1\x81\x00\x00\x00\x00\x00\x90\x56\xff\x13\x00\x00\x00\x00\x01\x00\x00\xff\xff";
    size_t start = plain->size;
    bytes_append(packed, (span){header, sizeof header - 1});
    for (size_t count = dice_roll(dice, 8000); count > 0; count--) {
        bytes_append(packed, (span){block, sizeof block - 1});
        bytes_append(plain, span_of("aaaaaaaaaaaaaaaaaaaaaaaaaaaaa"));
    }
    uint32_t size = (uint32_t)(plain->size - start);
    uint32_t trailer[] = {htole32(crc32_gzip_refl(0, plain->data + start, size)), htole32(size)};
    bytes_append(packed, (span){last_block, sizeof last_block - 1});
    bytes_append(packed, (span){(const uint8_t *)trailer, sizeof trailer});
}

static void add_numbers(uint64_t *dice, bytes *plain, bytes *packed)
{
    static const size_t row_counts[] = {0, 1, 30, 20000}, key_counts[] = {2, 1000, 1 << 30};
    size_t start = plain->size, keys = DICE_PICK(dice, key_counts);
    for (size_t rows = DICE_PICK(dice, row_counts); rows > 0; rows--)
        bytes_printf(plain, "%zu\n", dice_roll(dice, keys));
    append_by_gzip(packed, span_from(bytes_span(plain), start), 1 + dice_roll(dice, 9));
}

static bool reads_as(uint64_t *dice, span packed, span plain, failure *why)
{
    static const size_t steps[] = {1, 7, 100, 4 * KIB, 64 * KIB, MIB};
    source *stored = allocate(1, sizeof *stored);
    *stored = (source){{.produce = give_some, .name = "t"}, packed, DICE_PICK(dice, steps)};
    byte_stream *text = inflate_gzip(&stored->base);
    size_t step = DICE_PICK(dice, steps);
    bytes found = {0};
    ssize_t got;
    while ((got = byte_stream_read(text, bytes_reserve(&found, step), step, why)) > 0)
        bytes_grew(&found, (size_t)got);
    bool ok =
        got == 0 && (span_equal(bytes_span(&found), plain) || fail(why, STATUS_SYSTEM, "the text differs"));
    bytes_free(&found);
    byte_stream_free(text);
    return ok;
}

static bool try_seed(uint64_t dice, failure *why)
{
    bytes plain = bytes_copy(span_of("")), packed = {0};
    for (size_t members = 1 + dice_roll(&dice, 4); members > 0; members--)
        (dice_roll(&dice, 2) ? add_numbers : add_short_blocks)(&dice, &plain, &packed);
    bool ok = true;
    for (int turn = 0; ok && turn < 4; turn++)
        ok = reads_as(&dice, bytes_span(&packed), bytes_span(&plain), why);
    packed.data[packed.size - 1 - dice_roll(&dice, 8)] ^= 1;
    ok = ok && (!reads_as(&dice, bytes_span(&packed), bytes_span(&plain), why) ||
                fail(why, STATUS_SYSTEM, "a wrong trailer passed"));
    bytes_free(&plain);
    bytes_free(&packed);
    return ok;
}

int main(void)
{
    int failures = 0;
    for (int seed = 0; seed < TRIALS; seed++) {
        failure why;
        if (!try_seed((uint64_t)seed, &why) && ++failures)
            printf("seed %d: %s\n", seed, why.text);
    }
    return failures != 0;
}
