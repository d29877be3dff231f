/* Writes each unit's rows as the parts of an upload that the master began for it, and will complete. */
#pragma once

#include "storage/codec/compress.h"
#include "storage/s3/write/part_sender.h"
#include "storage/storage.h"

/* All is borrowed. */
typedef struct {
    part_sender_settings sending; /* less `part_url` and its context */
    span header;
    compression packing; /* which the frames have, and the header needs */
    /* Has the master fill a ticket. False if the job is cancelled first. */
    bool (*ask)(void *context, upload_ticket *ticket);
    void *context;
} upload_writer_settings;

output_writer *upload_writer_new(upload_writer_settings settings);
