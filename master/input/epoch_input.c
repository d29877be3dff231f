#include "master/input/epoch_input.h"

static void start_chunker(epoch_input *chunks, size_t index)
{
    chunker_settings settings = chunks->settings[index].chunker;
    settings.plan = &chunks->plan->tables[index];
    settings.range_bytes = chunks->settings[index].range_bytes;
    if (!chunks->chunkers[index])
        chunks->chunkers[index] = chunker_start(chunks->tables[index], &settings);
}

void epoch_input_begin(epoch_input *chunks, size_t phase_index)
{
    chunks->table = phase_table(chunks->plan, phase_at(chunks->plan, phase_index));
    chunks->taken_bytes = 0;
    start_chunker(chunks, chunks->table);
    while (++phase_index < phase_count(chunks->plan)) {
        phase later = phase_at(chunks->plan, phase_index);
        if (!phase_reads_table(later))
            continue;
        /* Tagged lines are one table read twice, which cannot be at the same time. */
        size_t next = phase_table(chunks->plan, later);
        if (chunks->tables[next] != chunks->tables[chunks->table])
            start_chunker(chunks, next);
        break;
    }
}

static void stop_chunker(epoch_input *chunks, size_t index)
{
    chunker_stop(chunks->chunkers[index]);
    chunks->chunkers[index] = NULL;
}

void epoch_input_stop(epoch_input *chunks)
{
    for (size_t i = 0; i < MAX_TABLES; i++)
        stop_chunker(chunks, i);
    ranges_drop(&chunks->cutter);
}

chunker_result epoch_input_next(epoch_input *chunks, chunk *next, failure *why)
{
    while (!ranges_are_left(&chunks->cutter)) {
        chunker *source = chunks->chunkers[chunks->table];
        chunker_result result = chunker_next(source, next, why);
        if (result == CHUNKER_END) {
            bool is_second_tag = chunks->table && chunks->tables[chunks->table] == chunks->tables[0];
            chunks->skipped_rows[chunks->table] = is_second_tag ? 0 : chunker_skipped_rows(source);
            chunks->filtered_rows[chunks->table] = chunker_filtered_rows(source);
            stop_chunker(chunks, chunks->table);
        }
        if (result != CHUNKER_CHUNK)
            return result;
        if (next->text || next->section_count > 1 || next->sections[0].rows || next->sections[0].is_packed) {
            for (size_t i = 0; i < next->section_count; i++)
                chunks->taken_bytes += next->sections[i].size;
            return result;
        }
        ranges_begin(&chunks->cutter, next->sections[0], chunks->settings[chunks->table].range_bytes,
                     chunks->surveys_at_once);
        chunk_free(next);
    }
    file_section range;
    if (!ranges_next_chunk(&chunks->cutter, &range))
        return CHUNKER_WAIT;
    *next = chunk_of(range, NULL);
    chunks->taken_bytes += range.size;
    return CHUNKER_CHUNK;
}

double epoch_input_progress(const epoch_input *chunks)
{
    const table *input = chunks->tables[chunks->table];
    if (!chunks->chunkers[chunks->table])
        return 1;
    double taken = chunker_progress(chunks->chunkers[chunks->table]);
    /* The chunker counts a range as taken before it is cut. */
    return taken < 0 ? taken
                     : taken - (double)chunks->cutter.rest.size / (double)(input->estimated_bytes + 1);
}
