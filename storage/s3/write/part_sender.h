/* Cuts one object's bytes into the parts of an upload, and sends several at a time. One thread uses it. */
#pragma once

#include "storage/s3/request.h"

/* All is borrowed. */
typedef struct {
    const char *name; /* for messages */
    /* Gives the URL to put a part to, which the sender frees; or fails. Parts are numbered from 1. */
    char *(*part_url)(void *context, uint32_t number, const named_value *headers, failure *why);
    void *context;
    const data_urls *allowed;
    size_t memory_bytes; /* if two parts do not fit, they wait in `temp_dir` */
    const char *temp_dir;
    patience limit;
    /* Set once the bucket refuses a part with no digest, since MD5 is slower than the join. S3 takes one only
     * if it is signed, so this is NULL where the URLs were signed beforehand. */
    bool *needs_digests;
} part_sender_settings;

typedef struct part_sender part_sender;

enum { MOST_UPLOAD_PARTS = 10000 };

part_sender *part_sender_new(part_sender_settings settings);
void part_sender_free(part_sender *sender); /* breaks off what is on its way; takes NULL */
bool part_sender_write(part_sender *sender, span text, failure *why);
/* Sends the rest, and waits. It adds each part's ETag and a line feed to `etags`. */
bool part_sender_finish(part_sender *sender, bytes *etags, failure *why);
