#include "storage/codec/decompress.h"

#include <zstd.h>

uint32_t magic_number_of(span first_bytes)
{
    uint32_t magic = 0;
    memcpy(&magic, first_bytes.data, size_min(first_bytes.size, sizeof magic));
    return magic;
}

compression compression_of(span first_bytes)
{
    uint32_t magic = magic_number_of(first_bytes);
    if ((magic & 0xffff) == 0x8b1f)
        return COMPRESSION_GZIP;
    bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return magic == ZSTD_MAGICNUMBER || skippable ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

bool decompress_fail_damaged(const byte_stream *input, const char *kind, const char *cause, failure *why)
{
    return fail(why, STATUS_INPUT, "%s: the %s data is damaged: %s", show_path(input->name).text, kind,
                cause);
}

bool decompress_need(byte_stream *input, const char *kind, size_t size, failure *why)
{
    return byte_stream_look(input->below, size, why) &&
           (byte_stream_ahead(input->below).size >= size ||
            fail(why, STATUS_INPUT, "%s: the %s data is truncated", show_path(input->name).text, kind));
}

bool decompress_need_more(byte_stream *input, const char *kind, failure *why)
{
    return decompress_need(input, kind, byte_stream_ahead(input->below).size + 1, why);
}

bool decompress_take(byte_stream *input, const char *kind, void *to, size_t size, failure *why)
{
    if (!decompress_need(input, kind, size, why))
        return false;
    memcpy(to, byte_stream_ahead(input->below).data, size);
    byte_stream_skip(input->below, size);
    return true;
}

bool window_claim_grow(window_claim *claim, const byte_stream *input, const char *kind, size_t size,
                       failure *why)
{
    const window_budget *budget = &claim->budget;
    if (budget->largest_bytes)
        *budget->largest_bytes = size_max(*budget->largest_bytes, size);
    if (size > budget->most_bytes)
        return fail(why, STATUS_SYSTEM,
                    "%s: its %s window takes %zu KiB, and there is room for %zu KiB; raise --memory, or "
                    "decompress the file into a pipe",
                    show_path(input->name).text, kind, size / KIB, budget->most_bytes / KIB);
    if (budget->large_lock && size > budget->share_bytes && !claim->holds_lock) {
        pthread_mutex_lock(budget->large_lock);
        claim->holds_lock = true;
    }
    return true;
}

void window_claim_end(window_claim *claim)
{
    if (claim->holds_lock)
        pthread_mutex_unlock(claim->budget.large_lock);
    claim->holds_lock = false;
}
