#include "worker/service/options.h"

#include "common/base/buffer.h"
#include "common/base/machine.h"
#include "common/base/shortage.h"
#include "storage/local/file.h"

#include <errno.h>
#include <stdlib.h>

enum { THREADS, MEMORY, TEMP_DIR, TEMP_LIMIT, SECRET_FILE, INSECURE, HELP, HELP_ALL, VERSION };

static const flag shared_table[] = {
    [THREADS] = {"threads", "N", "threads to join on (default: all allowed CPUs)", .kind = FLAG_NUMBER,
                 .least = 1, .most = MAX_THREADS},
    [MEMORY] = {"memory", "SIZE", "such as 4G (default: half of what is allowed)", .kind = FLAG_SIZE,
                .least = MIN_MEMORY_BYTES},
    [TEMP_DIR] = {"temp-dir", "DIR", "where to spill (default: $TMPDIR or /var/tmp)", .kind = FLAG_FOLDER},
    [TEMP_LIMIT] = {"temp-limit", "SIZE", "fail a job that would spill more (default: none)",
                    .kind = FLAG_SIZE, .least = 1},
    [SECRET_FILE] = {"secret-file", "FILE", "the secret that the cluster shares", .kind = FLAG_FILE},
    [INSECURE] = {"insecure", NULL, "no secret and no encryption; give it on both sides",
                  .kind = FLAG_SWITCH},
    [HELP] = {"help", NULL, "print examples and the common options", .letter = 'h'},
    [HELP_ALL] = {"help-all", NULL, "print every option", .kind = FLAG_SWITCH},
    [VERSION] = {"version", NULL, "print the version", .kind = FLAG_SWITCH},
};

static bool take_shared(void *target, const flag_value *value, failure *why)
{
    shared_options *options = target;
    switch (value->index) {
    case THREADS:
        options->threads = (uint32_t)value->number;
        break;
    case MEMORY:
        options->memory_bytes = value->number;
        break;
    case TEMP_DIR:
        options->temp_dir = value->text;
        break;
    case TEMP_LIMIT:
        options->temp_limit_bytes = value->number;
        break;
    case SECRET_FILE:
        options->secret_file = value->text;
        break;
    case INSECURE:
        options->insecure = true;
        break;
    case HELP:
    case HELP_ALL:
        options->help = true;
        options->help_is_full |= value->index == HELP_ALL;
        break;
    default:
        options->version = true;
    }
    return !(options->insecure && options->secret_file) ||
           fail(why, STATUS_USAGE, "--insecure uses no secret; leave out either it or --secret-file");
}

const flag_group shared_flags = {"General", shared_table, COUNT_OF(shared_table), take_shared};

void shared_options_settle(shared_options *options)
{
    machine_limits allowed = machine_allowance();
    if (!options->threads)
        options->threads = (uint32_t)size_min((allowed.milli_cpus + 999) / 1000, MAX_THREADS);
    if (!options->memory_bytes)
        options->memory_bytes = size_max(allowed.memory_bytes / 2, MIN_MEMORY_BYTES);
    if (!options->temp_dir) {
        const char *folder = getenv("TMPDIR");
        options->temp_dir = folder && *folder ? folder : "/var/tmp";
    }
}

void shared_options_enforce(const shared_options *options)
{
    buffer_allow(options->memory_bytes);
    shortage_cover_cpp();
    temp_files_limit(options->temp_limit_bytes);
}

bool shared_options_answer(const shared_options *options, const flag_program *program)
{
    if (options->help)
        flags_print_help(program, options->help_is_full, stdout);
    else if (options->version)
        printf("%s %s\n", program_invocation_short_name, MTJOIN_VERSION);
    return options->help || options->version;
}

enum { LISTEN, DATA_DIR, DATA_URL, NEW_SECRET };

static const flag service_table[] = {
    [LISTEN] = {"listen", "[HOST:]PORT", "default: 7437 on all addresses; 0 picks a port", .kind = FLAG_TEXT},
    [DATA_DIR] = {"data-dir", "DIR", "allow jobs the files under DIR", .kind = FLAG_FOLDER, .repeats = true},
    [DATA_URL] = {"data-url", "PREFIX", "allow jobs the objects under it, as in s3://lake/",
                  .kind = FLAG_TEXT, .repeats = true},
    [NEW_SECRET] = {"new-secret", NULL, "make the secret unless there is one, and exit", .kind = FLAG_SWITCH},
};

static bool take_service(void *target, const flag_value *value, failure *why)
{
    (void)why;
    worker_options *options = target;
    if (value->index == LISTEN)
        options->listen = value->text;
    else if (value->index == DATA_DIR)
        APPEND(options->data_dirs, options->data_dir_count) = value->text;
    else if (value->index == DATA_URL)
        APPEND(options->data_urls, options->data_url_count) = value->text;
    else
        options->new_secret = true;
    return true;
}

static const flag_group service_flags = {"Serving", service_table, COUNT_OF(service_table), take_service};
static const flag_group *const groups[] = {&service_flags, &shared_flags};

const flag_program worker_program = {
    .name = "mtjoin-worker",
    .about = "do a share of the joins that mtjoin-master sends",
    .usages = (const char *const[]){"[OPTIONS]", NULL},
    .examples =
        (const flag_example[]){
            {"mtjoin-worker", "Serve on port 7437, making a secret on first use"},
            {"mtjoin-worker --listen 7500 --threads 8 --memory 4G", "Use a part of this machine"},
            {"mtjoin-worker --data-dir /mnt/data", "Read and write files on shared storage"},
            {0},
        },
    .groups = groups,
    .group_count = COUNT_OF(groups),
    .closing = "The secret is in --secret-file, $MTJOIN_SECRET_FILE or ~/.config/mtjoin/secret.\n"
               "Copy it to every machine, then run mtjoin-master --workers HOST,HOST ...",
};

bool worker_options_parse(int argc, char *const *argv, worker_options *options, failure *why)
{
    *options = (worker_options){0};
    void *targets[] = {options, &options->shared};
    const char **operands = NULL;
    size_t operand_count = 0;
    bool ok = flags_parse(&worker_program, argc, argv, targets, &operands, &operand_count, why);
    const char *stray = operand_count ? operands[0] : NULL;
    free(operands);
    if (!ok || options->shared.help || options->shared.version)
        return ok;
    if (stray)
        return fail(why, STATUS_USAGE,
                    "unexpected '%s': files go to mtjoin-master, and an address after --listen",
                    show_path(stray).text);
    if (options->new_secret && options->shared.insecure)
        return fail(why, STATUS_USAGE, "--insecure uses no secret; leave out either it or --new-secret");
    options->has_temp_dir = options->shared.temp_dir != NULL;
    shared_options_settle(&options->shared);
    return true;
}

void worker_options_free(worker_options *options)
{
    free(options->data_dirs);
    free(options->data_urls);
    *options = (worker_options){0};
}
