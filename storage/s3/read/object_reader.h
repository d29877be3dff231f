/* Reads objects through a cache, and keeps requests in flight ahead of the ranges that it was told to expect.
 */
#pragma once

#include "storage/byte_stream.h"
#include "storage/s3/read/object_cache.h"

range_reader *object_reader_new(object_cache *cache, patience limit);
/* Borrows what `file` points to. A wait fails once `stop_bell`, which may be -1, is readable. */
byte_stream *object_stream_open(object_cache *cache, stored_file file, int stop_bell);
