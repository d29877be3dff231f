/* The format of each thing that a job writes. */
#pragma once

#include "proto/plan/job.h"

/* It borrows from the job. Only a join of two tables has files of unmatched rows. */
static inline output_format job_stream_format(const job *plan, stream which)
{
    if (which == STREAM_UNMATCHED_LEFT || which == STREAM_UNMATCHED_RIGHT)
        return output_like(&plan->tables[which == STREAM_UNMATCHED_RIGHT].format);
    return which == STREAM_ROWS ? plan->output.format : (output_format){.kind = FORMAT_TEXT};
}
