/* Calls to S3, signed with this process's keys, and what their failures mean. */
#pragma once

#include "storage/s3/http.h"
#include "storage/s3/signature.h"

/* Loads the libraries, and for an s3:// name checks the settings. It comes before all else in this folder. */
bool request_prepare(const char *name, failure *why);

/* A URL that a worker can use without keys. A web URL is its own. The caller frees it. */
char *request_presign(const char *method, const char *name, const named_value *query,
                      const named_value *headers);
/* Not yet started. `name` is s3:// or a web URL. The last two may be NULL. */
http_call *request_new(const char *method, const char *name, const named_value *query,
                       const named_value *headers);
/* For a call that S3 answers with 200 before it has done the work. Only this element shows that it has. */
http_call *request_expect(http_call *call, const char *result_element);
/* Starts it and waits for its end. */
http_call *request_run(http_call *call);

/* Whether an ended call failed with this S3 error code. */
bool request_failed_with(const http_call *call, const char *code);
/* Whether it was refused for want of a checksum, as buckets with Object Lock do. */
bool request_lacked_digest(const http_call *call);

typedef enum { TO_READ, TO_WRITE } request_purpose;

/* Whether an ended call did what it asked. No message repeats the server's words, which may quote a key. */
bool request_check(const http_call *call, request_purpose purpose, const char *name, failure *why);
/* Waits for a started call, and checks it. */
bool request_await(const http_call *call, request_purpose purpose, const char *name, patience limit,
                   failure *why);
bool request_fail_cancelled(failure *why);
