/* Streams that undo zstd and lz4, whose files are frames end to end. Both take over `below`. */
#pragma once

#include "storage/codec/decompress.h"

enum { LZ4_FRAME_MAGIC = 0x184d2204 };

byte_stream *frames_open_zstd(byte_stream *below, const window_budget *budget);
byte_stream *frames_open_lz4(byte_stream *below, const window_budget *budget);
