/* A stored file's bytes, front to back, through a range_reader. */
#pragma once

#include "storage/byte_stream.h"
#include "storage/storage.h"

byte_stream *range_stream_open(range_reader *files, const stored_file *file); /* borrows both */
