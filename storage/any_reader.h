/* Reads a range from whichever storage a file's path names. */
#pragma once

#include "storage/local/data_file.h"
#include "storage/s3/read/object_cache.h"

/* All is borrowed. */
range_reader *any_reader_new(const data_access *access, object_cache *objects, const atomic_bool *cancelled);
