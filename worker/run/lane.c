#include "worker/run/lane.h"

#include "storage/local/file_writer.h"
#include "storage/local/part_writer.h"
#include "storage/local/scratch_file.h"
#include "worker/join/join.h"
#include "worker/run/collector_writer.h"

static output_writer *rows_writer(const run_state *run)
{
    const worker_settings *settings = run->settings;
    if (run->plan->parts_folder.size && path_is_url((const char *)run->plan->parts_folder.data))
        return run_objects_writer(run->objects);
    /* A worker that can be lost needs a part for each unit. */
    if (run->plan->parts_folder.size)
        return part_writer_new((part_settings){&settings->files, &run->plan->parts_folder,
                                               bytes_span(&run->plan->output.header),
                                               output_file_packing(&run->plan->output), run->epoch,
                                               &run->phases_begun, settings->embedded ? PART_BYTES : 0});
    return settings->rows_file ? file_writer_new(settings->rows_file)
                               : collector_writer_new(run->box, STREAM_ROWS);
}

void lane_init(lane *self, run_state *run)
{
    size_t joins = run->plan->join_count;
    *self = (lane){run, .joins = allocate(joins, sizeof(joiner)),
                   .shuffles = allocate(joins + 1, sizeof(shuffler))};
    stage_context *context = &self->context;
    stage_context_init(context, run->plan, &run->limits, &run->cancelled, &run->long_row_turn);
    tally_init(&self->reported, run->plan->table_count, 0);

    output_writer *writers[STREAM_COUNT];
    for (int which = 0; which < STREAM_COUNT; which++)
        writers[which] =
            which == STREAM_ROWS ? rows_writer(run) : collector_writer_new(run->box, (stream)which);
    emitter_init(&self->emit, context, writers, !run->settings->embedded);
    for (size_t i = 0; i <= joins; i++)
        self->shuffles[i] = (shuffler){context, .target = &run->exchanges[i]};
    self->sort = (sorter){context, &run->sorting, shuffler_sink(&self->shuffles[joins]),
                          .out = emitter_rows(&self->emit)};

    record_sink next = emitter_finishing(&self->emit, run->plan->output.ordered ? sorter_sink(&self->sort)
                                                                                : emitter_rows(&self->emit));
    for (size_t i = joins; i-- > 0; next = join_sink(&self->joins[i], SIDE_LEFT))
        joiner_init(&self->joins[i], context, &run->joins[i],
                    (join_sinks){shuffler_sink(&self->shuffles[i]), next, emitter_lines(&self->emit)});
    self->map = (mapper){context, run_objects_reader(run->objects), emitter_lines(&self->emit),
                         .scratch = local_scratch_new(run->settings->temp_dir)};
}

static void drop_buffers(lane *self)
{
    mapper_free(&self->map);
    for (size_t i = 0; i < self->run->plan->join_count; i++)
        joiner_free(&self->joins[i]);
    stage_context_trim(&self->context);
}

void lane_free(lane *self)
{
    drop_buffers(self);
    self->map.files->release(self->map.files);
    self->map.scratch->release(self->map.scratch);
    for (size_t i = 0; i <= self->run->plan->join_count; i++)
        shuffler_free(&self->shuffles[i]);
    sorter_free(&self->sort);
    emitter_free(&self->emit);
    stage_context_free(&self->context);
    tally_free(&self->reported);
    free(self->joins);
    free(self->shuffles);
}

void lane_rest(lane *self)
{
    if (self->context.permit.is_held)
        drop_buffers(self);
    long_row_permit_return(&self->context.permit);
}

bool lane_flush(lane *self)
{
    for (size_t i = 0; i < self->run->plan->join_count; i++)
        joiner_flush(&self->joins[i]);
    for (size_t i = 0; i <= self->run->plan->join_count; i++)
        if (!shuffler_flush(&self->shuffles[i]))
            return false;
    return sorter_flush(&self->sort);
}
