/* Knows compressed bytes by how they start, and stacks the stream that undoes them. */
#pragma once

#include "storage/codec/decompress.h"

enum { DECODER_MAGIC_BYTES = 16 };

/* The codec's name, or NULL for bytes that are not compressed. */
const char *decoder_name(span first_bytes, const char *path);
/* Replaces *stream, if it is compressed, with one that takes it over. */
bool decoder_open(byte_stream **stream, const window_budget *windows, failure *why);
