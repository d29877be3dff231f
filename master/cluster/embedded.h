/* The worker that runs inside the master when there is no --workers. */
#pragma once

#include "worker/service/service.h"

typedef struct embedded_worker embedded_worker;

/* It listens at the network's embedded endpoint. */
embedded_worker *embedded_start(network *net, worker_settings settings, failure *why);
void embedded_stop(embedded_worker *worker); /* takes NULL */
