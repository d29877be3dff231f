/* A run's dealings with objects: fetching ahead of its lanes, and asking the master for URLs to upload to. */
#pragma once

#include "proto/plan/grant.h"
#include "storage/s3/read/object_cache.h"
#include "worker/run/settings.h"
#include "worker/stage/outbox.h"

typedef struct run_objects run_objects;

/* All is borrowed. */
run_objects *run_objects_new(const job *plan, const worker_settings *settings, const grant *limits,
                             outbox *box, const atomic_bool *cancelled);
void run_objects_free(run_objects *self);

/* For a lane. The reader is of files too, and the writer is for a parts_folder that is a prefix. */
range_reader *run_objects_reader(run_objects *self);
output_writer *run_objects_writer(run_objects *self);

/* Starts to fetch what a survey or a chunk will read, while it waits for a lane. */
void run_objects_expect(run_objects *self, const table_format *table, const message *task);
/* False if no lane is waiting for it. */
bool run_objects_take_ticket(run_objects *self, const upload_ticket *filled);
/* Call once the run is cancelled. */
void run_objects_wake(run_objects *self);
