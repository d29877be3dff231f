#include "master/cli/join_command.h"
#include "master/cli/status_command.h"
#include "master/explain/console.h"
#include "master/output/outputs.h"

static bool run(const master_options *options, failure *why)
{
    verbosity level = options->verbose ? VERBOSITY_VERBOSE : VERBOSITY_NORMAL;
    console_open(options->quiet ? VERBOSITY_QUIET : level);
    return options->cluster.status ? status_command(options, why) : join_command(options, why);
}

int main(int argc, char **argv)
{
    static master_options options;
    failure why;
    bool ok = master_options_parse(argc, argv, &options, &why) &&
              (shared_options_answer(&options.shared, &master_program) || run(&options, &why));
    if (!ok) {
        outputs_yield_to_signal();
        console_error(&why);
    }
    master_options_free(&options);
    return ok ? STATUS_OK : (int)why.status;
}
