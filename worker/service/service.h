/* A worker: one loop that owns the links, and serves any number of masters. It never computes and never
 * touches a disk, so a busy worker still answers. */
#pragma once

#include "proto/link/link.h"
#include "worker/run/settings.h"

/* Serves until `stop` is readable. */
void service_run(const worker_settings *settings, network *net, net_link *listener, int stop);
