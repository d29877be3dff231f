#include "storage/codec/compress.h"

#include "tests/unit/sandbox.h"

#include <zstd.h>

static const size_t frame_sizes[] = {0, 1, 300, 65535, 65536, 0, MIB - SLACK_BYTES, 3 * MIB + 1};

/* Frames of random bytes under `mask`, laid end to end. */
static void pack_frames(compression kind, uint8_t mask, bytes *plain, bytes *packed)
{
    compressor *packer = compressor_new(kind);
    unsigned seed = 1;
    for (size_t i = 0; i < COUNT_OF(frame_sizes); i++) {
        buffer *frame = buffer_new(frame_sizes[i]);
        while (frame->size < frame_sizes[i])
            frame->data[frame->size++] = (uint8_t)(rand_r(&seed) >> 8) & mask;
        bytes_append(plain, buffer_span(frame));
        frame = compressor_run(packer, frame);
        assert_true(frame->size > 0);
        bytes_append(packed, buffer_span(frame));
        buffer_release(frame);
    }
    compressor_free(packer);
}

static size_t run_gunzip(span packed, uint8_t *to, size_t room)
{
    FILE *file = fopen("frames.gz", "w");
    assert_int_equal(fwrite(packed.data, 1, packed.size, file), packed.size);
    fclose(file);
    FILE *gunzip = popen("gzip -dc frames.gz", "r"); /* NOLINT(cert-env33-c): a fixed command */
    size_t size = fread(to, 1, room, gunzip);
    assert_int_equal(pclose(gunzip), 0);
    return size;
}

static void assert_round_trip(compression kind, uint8_t mask)
{
    bytes plain = {0}, packed = {0};
    pack_frames(kind, mask, &plain, &packed);
    uint8_t *back = allocate(plain.size + 1, 1);
    size_t size = kind == COMPRESSION_GZIP ? run_gunzip(bytes_span(&packed), back, plain.size + 1)
                                           : ZSTD_decompress(back, plain.size + 1, packed.data, packed.size);
    assert_true(span_equal((span){back, size}, bytes_span(&plain)));
    assert_true(mask == UINT8_MAX || packed.size < plain.size / 2);
    free(back);
    bytes_free(&plain);
    bytes_free(&packed);
}

static void frames_make_one_file(void **state)
{
    (void)state;
    for (compression kind = COMPRESSION_GZIP; kind <= COMPRESSION_ZSTD; kind++) {
        assert_round_trip(kind, 3);
        assert_round_trip(kind, UINT8_MAX);
    }
}

static void none_makes_no_copy(void **state)
{
    (void)state;
    compressor *packer = compressor_new(COMPRESSION_NONE);
    buffer *plain = buffer_copy(span_of("row\n")), *packed = compressor_run(packer, plain);
    assert_ptr_equal(packed, plain);
    buffer_release(packed);
    compressor_free(packer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SANDBOXED(frames_make_one_file), cmocka_unit_test(none_makes_no_copy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
