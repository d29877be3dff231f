/* One call's attempts, as libcurl makes them. Only the thread that runs the call uses these. */
#pragma once

#include "common/base/library.h"
#include "storage/s3/http.h"

#define CURL_DISABLE_TYPECHECK /* it would make macros of the functions' names */
#include <curl/curl.h>

typedef struct http_transfer {
    http_call *call;
    struct http_loop *loop;
    atomic_bool is_unwanted, has_ended;

    CURL *handle; /* during an attempt */
    struct curl_slist *headers;
    bytes answered;  /* the answer's header lines, each with a NUL after it */
    uint64_t due_ms; /* of the next attempt, or during one, when it has stalled */
    unsigned failures, stalls, redirects;
    bool has_whole_headers, has_judged_headers, takes_object;
    uint64_t sent_bytes, received_before;
    curl_off_t moved_bytes;
} http_transfer;

/* False if the call has ended instead. */
bool transfer_begin(http_transfer *self);
/* Ends an attempt whose handle has left its multi handle. True if another is due at `due_ms`. */
bool transfer_end(http_transfer *self, CURLcode result);
