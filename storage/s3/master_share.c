#include "storage/s3/master_share.h"

#define LEAST_READ_BYTES (32 * MIB) /* less could not hide a round trip */

static master_share share;

void master_share_set(size_t read_bytes, size_t upload_bytes, unsigned readers, const char *temp_dir)
{
    share = (master_share){object_cache_new((object_cache_settings){read_bytes, LEAST_READ_BYTES, readers,
                                                                    .temp_dir = temp_dir}),
                           upload_bytes, temp_dir};
}

const master_share *master_share_get(void)
{
    return &share;
}
