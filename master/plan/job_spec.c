#include "master/plan/job_spec.h"

const char *const join_kind_names[] = {"inner", "left",  "right", "full",  "semi",
                                       "anti",  "cross", "diff",  "outer", NULL};

const char *const output_names[OUTPUT_COUNT] = {"the output", "--unmatched-left", "--unmatched-right",
                                                "--rejects", "--report"};

const char *job_spec_output(const job_spec *spec, size_t output)
{
    const char *const paths[OUTPUT_COUNT] = {spec->output.path ? spec->output.path : "-",
                                             spec->unmatched[SIDE_LEFT], spec->unmatched[SIDE_RIGHT],
                                             spec->rejects, spec->report};
    return paths[output];
}
