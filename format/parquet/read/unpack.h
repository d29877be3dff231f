/* Checks a page against its checksum and undoes its codec: in memory, or else into the scratch file. */
#pragma once

#include "format/parquet/read/cursor.h"
#include "format/parquet/read/page.h"

/* The page as it was before compression. It lasts until `block` is next used or, unless `is_kept`, until the
 * walk goes on. */
bool page_unpack(page_walk *walk, const page_header *header, bool is_kept, buffer **block, page_bytes *page);
