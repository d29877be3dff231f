#include "storage/codec/decoder.h"

#include "storage/codec/frames.h"
#include "storage/codec/hadoop_blocks.h"
#include "storage/codec/inflate.h"
#include "storage/codec/rare_codecs.h"

typedef enum { PLAIN, GZIP, ZSTD, ZLIB, XZ, BZIP2, LZ4, LEGACY_LZ4, HADOOP_SNAPPY, HADOOP_LZ4 } codec_kind;

static bool has_at(span text, size_t at, const char *mark, size_t size)
{
    return text.size >= at + size && memcmp(text.data + at, mark, size) == 0;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* Two of zlib's four headers are also text: "x^", and a column x before Hive's separator. */
static bool is_zlib(span start, const char *path)
{
    static const uint8_t levels[] = {0x01, 0x5e, 0x9c, 0xda};
    if (start.size < 3 || start.data[0] != 'x' || !memchr(levels, start.data[1], sizeof levels))
        return false;
    bool is_utf8 = start.data[1] < 0x80 || (start.data[1] == 0xda && (start.data[2] & 0xc0) == 0x80);
    return !is_utf8 || has_extension(path, ".deflate") || has_extension(path, ".zz");
}

static codec_kind kind_of(span start, const char *path)
{
    compression usual = compression_of(start);
    if (usual != COMPRESSION_NONE)
        return usual == COMPRESSION_GZIP ? GZIP : ZSTD;
    if (has_at(start, 0, "\3757zXZ", 5))
        return XZ;
    if (has_at(start, 0, "BZh", 3) && (has_at(start, 4, "1AY&SY", 6) || has_at(start, 4, "\x17rE8P\x90", 6)))
        return BZIP2;
    if (magic_number_of(start) == LZ4_FRAME_MAGIC)
        return LZ4;
    if (has_at(start, 0, "\2!L\x18", 4))
        return LEGACY_LZ4;
    if (is_zlib(start, path))
        return ZLIB;
    if (!start.size || start.data[0])
        return PLAIN;
    if (has_extension(path, ".lz4"))
        return HADOOP_LZ4;
    return has_extension(path, ".snappy") || hadoop_blocks_are_snappy(start) ? HADOOP_SNAPPY : PLAIN;
}

const char *decoder_name(span first_bytes, const char *path)
{
    static const char *const names[] = {NULL,    "gzip", "zstd", "deflate", "xz",
                                        "bzip2", "lz4",  "lz4",  "snappy",  "lz4"};
    return names[kind_of(first_bytes, path)];
}

/* Reads far enough to tell the codec, and no further than a pipe of text has to give. */
static bool decoder_look(byte_stream *stored, failure *why)
{
    if (!byte_stream_look(stored, COMPRESSION_MAGIC_BYTES, why))
        return false;
    span start = byte_stream_ahead(stored);
    bool may_be_longer = has_at(start, 0, "", 1) || has_at(start, 0, "BZh", 3) || has_at(start, 0, "\375", 1);
    return !may_be_longer || byte_stream_look(stored, DECODER_MAGIC_BYTES, why);
}

static byte_stream *stack_decoder(codec_kind kind, byte_stream *below, const window_budget *windows,
                                  failure *why)
{
    switch (kind) {
    case PLAIN:
        return below;
    case GZIP:
        return inflate_gzip(below);
    case ZSTD:
        return frames_open_zstd(below, windows);
    case ZLIB:
        return inflate_zlib(below);
    case XZ:
        return rare_codec_open(below, RARE_XZ, windows, why);
    case BZIP2:
        return rare_codec_open(below, RARE_BZIP2, windows, why);
    case LZ4:
        return frames_open_lz4(below, windows);
    case LEGACY_LZ4:
        return rare_codec_open(below, RARE_LZ4, windows, why);
    default:
        return hadoop_blocks_open(below, kind == HADOOP_LZ4, windows);
    }
}

bool decoder_open(byte_stream **stream, const window_budget *windows, failure *why)
{
    if (!decoder_look(*stream, why))
        return false;
    byte_stream *decoded =
        stack_decoder(kind_of(byte_stream_ahead(*stream), (*stream)->name), *stream, windows, why);
    if (decoded)
        *stream = decoded;
    return decoded;
}
