#include "master/cluster/embedded.h"

#include "common/base/thread.h"

#include <stdlib.h>
#include <unistd.h>

struct embedded_worker {
    worker_settings settings;
    network *net;
    net_link *listener;
    int stop;
    pthread_t thread;
};

static void *serve(void *context)
{
    embedded_worker *worker = context;
    service_run(&worker->settings, worker->net, worker->listener, worker->stop);
    return NULL;
}

embedded_worker *embedded_start(network *net, worker_settings settings, failure *why)
{
    net_link *listener = link_listen(net, NULL, why);
    if (!listener)
        return NULL;
    embedded_worker *worker = allocate(1, sizeof *worker);
    *worker = (embedded_worker){settings, net, listener, .stop = bell_new()};
    worker->thread = thread_start("worker", serve, worker);
    return worker;
}

void embedded_stop(embedded_worker *worker)
{
    if (!worker)
        return;
    bell_ring(worker->stop);
    pthread_join(worker->thread, NULL);
    link_close(worker->listener);
    close(worker->stop);
    free(worker);
}
