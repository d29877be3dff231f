/* Streams that undo xz, bzip2 and lz4's legacy format, through libarchive. */
#pragma once

#include "storage/codec/decompress.h"

typedef enum { RARE_XZ, RARE_BZIP2, RARE_LZ4 } rare_codec;

/* Takes over `below` if it succeeds. */
byte_stream *rare_codec_open(byte_stream *below, rare_codec kind, const window_budget *windows, failure *why);
