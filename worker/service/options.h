/* The command line of mtjoin-worker, and the part of it that mtjoin-master has too. Text is borrowed from the
 * arguments and the environment. */
#pragma once

#include "common/cli/flags.h"

#define MIN_MEMORY_BYTES (32 * MIB)
enum { MAX_THREADS = 1024 };

typedef struct {
    bool help, version; /* with either, nothing else was checked */
    bool help_is_full;
    uint32_t threads;
    size_t memory_bytes;
    const char *temp_dir;
    uint64_t temp_limit_bytes; /* or 0 */
    const char *secret_file;   /* --secret-file or NULL, for secret_path() */
    bool insecure;
} shared_options;

typedef struct {
    shared_options shared;
    const char *listen; /* or NULL, for address_for_listening() */
    const char **data_dirs;
    size_t data_dir_count;
    const char **data_urls;
    size_t data_url_count;
    bool new_secret;
    bool has_temp_dir; /* by option, and not by default */
} worker_options;

/* Its target is a shared_options. */
extern const flag_group shared_flags;
extern const flag_program worker_program;

/* Fills in the defaults. */
void shared_options_settle(shared_options *options);
/* Holds the process to --memory and --temp-limit. Call before any thread starts. */
void shared_options_enforce(const shared_options *options);
/* Prints --help or --version to standard output, and returns whether either was asked for. */
bool shared_options_answer(const shared_options *options, const flag_program *program);

/* Free the options after a failure too. */
bool worker_options_parse(int argc, char *const *argv, worker_options *options, failure *why);
void worker_options_free(worker_options *options);
