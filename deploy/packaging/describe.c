/* describe PROGRAM FORMAT FILE writes a man page or a shell's completions. Only the build runs it. */
#include "deploy/packaging/describe.h"

#include "master/cli/options.h"
#include "worker/service/options.h"

#include <err.h>

static const struct {
    const char *name;
    void (*write)(const flag_program *program, FILE *to);
} formats[] = {
    {"man", describe_man}, {"bash", describe_bash}, {"zsh", describe_zsh}, {"fish", describe_fish}};

int main(int argc, char **argv)
{
    flag_program long_name = master_program;
    long_name.name = "mtjoin-master";
    const flag_program *programs[] = {&master_program, &worker_program, &long_name};
    for (size_t program = 0; argc == 4 && program < COUNT_OF(programs); program++) {
        for (size_t format = 0; format < COUNT_OF(formats); format++) {
            if (strcmp(argv[1], programs[program]->name) != 0 || strcmp(argv[2], formats[format].name) != 0)
                continue;
            FILE *to = fopen(argv[3], "we");
            if (to)
                formats[format].write(programs[program], to);
            if (!to || ferror(to) || fclose(to) != 0)
                err(STATUS_SYSTEM, "%s", show_path(argv[3]).text);
            return STATUS_OK;
        }
    }
    errx(STATUS_USAGE, "usage: describe mtjoin|mtjoin-master|mtjoin-worker man|bash|zsh|fish FILE");
}
