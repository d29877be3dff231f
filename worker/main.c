#include "common/base/descriptors.h"
#include "storage/local/file.h"
#include "worker/service/log.h"
#include "worker/service/options.h"
#include "worker/service/service.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool find_secret(const worker_options *options, secret *key, failure *why)
{
    char *path = secret_path(options->shared.secret_file, why);
    bool created = false;
    bool ok = path && secret_create(path, &created, why) && secret_read(path, key, why);
    if (ok && (created || options->new_secret))
        log_line("%s %s; copy it to the master and the other workers",
                 created ? "made the secret" : "kept the existing secret", show_path(path).text);
    free(path);
    return ok;
}

static bool resolve_data_dirs(const worker_options *options, char **resolved, failure *why)
{
    for (size_t i = 0; i < options->data_dir_count; i++)
        if (!(resolved[i] = realpath(options->data_dirs[i], NULL)))
            return fail(why, STATUS_USAGE, "--data-dir %s: %m", show_path(options->data_dirs[i]).text);
    return true;
}

/* The default folder may be read-only, as in a container, and a worker that never spills needs none. */
static bool check_temp_dir(const worker_options *options, failure *why)
{
    const char *folder = options->shared.temp_dir;
    return !options->has_temp_dir || temp_file_try(folder) ||
           fail(why, STATUS_USAGE, "--temp-dir %s: %m", show_path(folder).text);
}

static bool check_descriptors(const worker_options *options, failure *why)
{
    size_t wanted = descriptors_to_start(network_threads(options->shared.threads)),
           available = descriptors_free();
    return options->new_secret || wanted <= available ||
           fail_for_descriptors("a worker", wanted, available, why);
}

static int stop_on_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static bool listen_and_serve(const worker_options *options, const worker_settings *settings, address *where,
                             failure *why)
{
    secret key;
    if (!options->shared.insecure && !find_secret(options, &key, why))
        return false;
    if (options->new_secret)
        return true;
    int stop = stop_on_signals();
    network *net =
        network_new(options->shared.insecure ? NULL : &key, network_threads(settings->threads), why);
    explicit_bzero(&key, sizeof key);
    net_link *listener = net ? link_listen(net, where, why) : NULL;
    if (listener) {
        printf("listening on %s\n", address_show(where).text);
        fflush(stdout);
        service_run(settings, net, listener, stop);
    }
    link_close(listener);
    network_free(net);
    close(stop);
    return listener != NULL;
}

static bool serve(const worker_options *options, failure *why)
{
    const shared_options *shared = &options->shared;
    char **data_dirs = (char **)allocate(options->data_dir_count, sizeof *data_dirs);
    worker_settings settings = {
        .threads = shared->threads,
        .memory_bytes = shared->memory_bytes,
        .temp_dir = shared->temp_dir,
        .files = {
            false, data_dirs, options->data_dir_count, {options->data_urls, options->data_url_count, NULL}}};
    address where;
    shared_options_enforce(shared);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    log_open();
    bool ok = check_descriptors(options, why) && check_temp_dir(options, why) &&
              resolve_data_dirs(options, data_dirs, why) && data_urls_check(&settings.files.urls, why) &&
              address_for_listening(options->listen, shared->insecure, &where, why) &&
              listen_and_serve(options, &settings, &where, why);
    for (size_t i = 0; i < options->data_dir_count; i++)
        free(data_dirs[i]);
    free((void *)data_dirs);
    return ok;
}

int main(int argc, char **argv)
{
    worker_options options;
    failure why;
    bool ok = worker_options_parse(argc, argv, &options, &why) &&
              (shared_options_answer(&options.shared, &worker_program) || serve(&options, &why));
    if (!ok)
        fprintf(stderr, "mtjoin-worker: %s\n", why.text);
    worker_options_free(&options);
    return ok ? STATUS_OK : (int)why.status;
}
