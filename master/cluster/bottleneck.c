#include "master/cluster/bottleneck.h"

#include "common/base/bytes.h"

#include <stdlib.h>

/* A shorter or smaller job shows little, and has little to gain. */
static const double TELLING_SECONDS = 2;
#define TELLING_BYTES (32 * MIB)

/* As parts of what there is. A link rests at each barrier. */
static const double BUSY_CPU = 0.8, IDLE_WORKERS = 0.5, FULL_LINK = 0.5;
/* As parts of the master's traffic: what is worth a mention, and what the advice must take off it. */
static const double NOTABLE_TRAFFIC = 0.1, RELIEVING_TRAFFIC = 0.5;

bottleneck bottleneck_find(const job_load *load)
{
    if (load->seconds < TELLING_SECONDS || load->sent_bytes + load->received_bytes < TELLING_BYTES ||
        load->worker_busy_cpus > IDLE_WORKERS * load->worker_cpus)
        return BOTTLENECK_ELSEWHERE;
    /* With CPUs to spare, one of its threads can still be the limit. */
    double busy = load->master_busy_cpus;
    if (busy > BUSY_CPU * load->master_cpus || (busy > BUSY_CPU && busy > load->worker_busy_cpus))
        return BOTTLENECK_MASTER_CPU;
    return load->full_link_seconds > FULL_LINK * load->seconds ? BOTTLENECK_MASTER_NETWORK
                                                               : BOTTLENECK_ELSEWHERE;
}

/* All at once, so that following it does not lead to a second warning. NULL if it would change little. */
static const char *way_around_master(const job_load *load, avoidable_traffic avoidable)
{
    double all = (double)(load->sent_bytes + load->received_bytes);
    double input = (double)size_min(avoidable.input_bytes, load->sent_bytes) / all;
    double output = avoidable.output ? (double)load->received_bytes / all : 0;
    if (input + output < RELIEVING_TRAFFIC)
        return NULL;
    if (output < NOTABLE_TRAFFIC)
        return "let the workers read the input: add --shared-storage";
    return input < NOTABLE_TRAFFIC
               ? "let the workers write the output: add --shared-storage and -o DIR/"
               : "let the workers read the input and write the output: add --shared-storage and -o DIR/";
}

/* Moving the rows costs the workers about what it costs the master, and the rest of their work is the join.
 */
static bool is_quicker_alone(const job_load *load)
{
    return load->worker_busy_cpus - load->master_busy_cpus < BUSY_CPU * load->master_cpus;
}

char *bottleneck_describe(bottleneck found, const job_load *load, avoidable_traffic avoidable)
{
    bool is_cpu = found == BOTTLENECK_MASTER_CPU;
    char *sign =
        is_cpu ? string_printf("it kept %.2f of its %g CPUs busy", load->master_busy_cpus, load->master_cpus)
               : string_printf("its network links to the workers were full for %.0f%% of the time",
                               100 * load->full_link_seconds / load->seconds);
    const char *way = way_around_master(load, avoidable);
    const char *otherwise = is_quicker_alone(load) ? "join on this machine alone, with --workers local"
                            : is_cpu               ? "run the master on a faster machine"
                                                   : "run the master on a faster network";
    char *text = string_printf(
        "this master limits the job: %s, while the workers used %.0f%% of their CPUs; %s%s%s", sign,
        100 * load->worker_busy_cpus / load->worker_cpus, way ? way : "",
        way ? ", with the files under each worker's --data-dir or --data-url; or " : "", otherwise);
    free(sign);
    return text;
}
