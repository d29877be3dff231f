/* A stream that undoes zlib, which Hadoop writes as .deflate. */
#pragma once

#include "storage/byte_stream.h"

/* Takes over `below`. */
byte_stream *zlib_stream_open(byte_stream *below);
