#include "master/input/supply.h"

static void start_feed(supply *chunks, size_t index)
{
    if (!chunks->feeds[index])
        chunks->feeds[index] = feed_start(chunks->tables[index], &chunks->settings[index].feed);
}

void supply_begin(supply *chunks, size_t phase_index)
{
    chunks->table = phase_table(chunks->plan, phase_at(chunks->plan, phase_index));
    chunks->taken_bytes = 0;
    start_feed(chunks, chunks->table);
    while (++phase_index < phase_count(chunks->plan)) {
        phase later = phase_at(chunks->plan, phase_index);
        if (!phase_reads_table(later))
            continue;
        /* Tagged lines are one table read twice, which cannot be at the same time. */
        size_t next = phase_table(chunks->plan, later);
        if (chunks->tables[next] != chunks->tables[chunks->table])
            start_feed(chunks, next);
        break;
    }
}

static void stop_feed(supply *chunks, size_t index)
{
    feed_stop(chunks->feeds[index]);
    chunks->feeds[index] = NULL;
}

void supply_stop(supply *chunks)
{
    for (size_t i = 0; i < MAX_TABLES; i++)
        stop_feed(chunks, i);
    ranges_drop(&chunks->cutter);
}

feed_result supply_next(supply *chunks, chunk *next, failure *why)
{
    while (!ranges_are_left(&chunks->cutter)) {
        feed *source = chunks->feeds[chunks->table];
        feed_result result = feed_next(source, next, why);
        if (result == FEED_END) {
            bool is_second_tag = chunks->table && chunks->tables[chunks->table] == chunks->tables[0];
            chunks->skipped_rows[chunks->table] = is_second_tag ? 0 : feed_skipped_rows(source);
            stop_feed(chunks, chunks->table);
        }
        if (result != FEED_CHUNK)
            return result;
        if (next->text) {
            chunks->taken_bytes += next->text->size;
            return result;
        }
        ranges_begin(&chunks->cutter, *next, chunks->settings[chunks->table].range_bytes,
                     chunks->surveys_at_once);
    }
    if (!ranges_next_chunk(&chunks->cutter, next))
        return FEED_WAIT;
    chunks->taken_bytes += next->size;
    return FEED_CHUNK;
}

double supply_progress(const supply *chunks)
{
    const table *input = chunks->tables[chunks->table];
    if (!chunks->feeds[chunks->table])
        return 1;
    double taken = feed_progress(chunks->feeds[chunks->table]);
    /* The feed counts a range as taken before it is cut. */
    return taken < 0 ? taken
                     : taken - (double)chunks->cutter.rest.size / (double)(input->estimated_bytes + 1);
}
