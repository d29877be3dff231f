/* Streams that undo gzip, and zlib, which Hadoop writes as .deflate. Both take over `below`. */
#pragma once

#include "storage/byte_stream.h"

byte_stream *inflate_gzip(byte_stream *below);
byte_stream *inflate_zlib(byte_stream *below);
