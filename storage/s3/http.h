/* HTTP calls that run side by side on threads of their own, over connections that the whole process reuses.
 * A call is tried again, with back-off, after a reset, a stall or a server's passing fault. */
#pragma once

#include "common/base/queue.h"
#include "storage/local/file.h"
#include "storage/s3/data_url.h"

#include <stdatomic.h>

typedef enum {
    HTTP_ANSWERED,      /* `status` says how */
    HTTP_FAILED,        /* `trouble` says why */
    HTTP_CHANGED,       /* the object is not of this `version` and `total_bytes` */
    HTTP_RANGE_IGNORED, /* the server began to send more than the range */
    HTTP_FORBIDDEN,     /* the URL, or a redirect, is not `allowed` */
    HTTP_CANCELLED,
} http_outcome;

#define UNKNOWN_SIZE UINT64_MAX

typedef struct http_call http_call;

struct http_call {
    queue_link link;

    /* The question. What it points to lasts until the call is freed. */
    const char *method;
    char *url;
    bytes headers;            /* lines, each ended by a NUL */
    const data_urls *allowed; /* NULL for anywhere */
    span body;
    bytes own_body;             /* a place for `body` to point to */
    const temp_file *body_file; /* in place of `body` */
    /* An object's bytes go to one of these. */
    uint8_t *memory;
    temp_file *file;
    /* A range is resumed where it broke off. With no size, the whole object is wanted, in a file. */
    uint64_t offset, size;
    bool (*should_repeat)(const http_call *call); /* for faults that only an answer's text shows; or NULL */
    bool is_hurried;                              /* gives up sooner */
    bool is_slow;                                 /* the server may rightly be silent for long */
    const char *result_element;                   /* that a 200 must hold to be a success; or NULL */
    int bell;                                     /* rung at the end, unless it is -1 */

    /* An object's ETag or time, and its size. The first answer fills in what is not known; later ones must
     * agree. */
    bytes version;
    uint64_t total_bytes;

    /* The answer, once the call has ended. */
    http_outcome outcome;
    long status;
    uint64_t received_bytes;  /* of the range */
    bytes text;               /* any other body */
    bytes etag, region, mark; /* from headers; the last is UPLOAD_MARK_HEADER */
    unsigned attempts;
    unsigned sendings; /* libcurl repeats a request by itself if a reused connection breaks */
    char *trouble;     /* never holds the URL */

    struct http_transfer *transfer;
};

#define UPLOAD_MARK_HEADER "x-amz-meta-mtjoin-upload"

/* What ends a wait early. Zeroed, nothing does. */
typedef struct {
    const atomic_bool *cancelled;
    const int *stop_bell;
    uint64_t until_ms;
} patience;

bool http_load(failure *why);
/* Needs http_load(). Takes over the URL. */
http_call *http_call_new(const char *method, char *url);
void http_add_header(http_call *call, const char *name, const char *value);
void http_start(http_call *call);
bool http_has_ended(const http_call *call);
/* False if patience ran out first. Several threads may wait. */
bool http_wait(const http_call *call, patience limit);
/* Stops it first if it is under way. Takes NULL. */
void http_call_free(http_call *call);

static inline bool http_succeeded(const http_call *call)
{
    return call->outcome == HTTP_ANSWERED && call->status / 100 == 2;
}
