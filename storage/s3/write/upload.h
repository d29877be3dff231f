/* A multipart upload, as the master makes it. Its object appears when it is completed, and once it is aborted
 * nobody can add to it. So a worker that holds URLs for its parts can never make an object. */
#pragma once

#include "storage/s3/request.h"

typedef struct {
    char *name, *mark;   /* the mark is random, and tells our object from any other of that name */
    http_call *creation; /* until upload_await() has taken `id` from it */
    char *id;
    time_t begun;
    bool may_have_twin; /* an attempt to create it got no answer, and may have made another */
    bytes etags;        /* each part's and a line feed, once all are sent */
    bool may_exist;     /* completing it was tried */
    bool is_completed;
    bool is_closed; /* completed or aborted */
} upload;

/* Takes over the name, and does not wait. Rings `bell`, unless it is -1, when upload_await() would not. */
upload *upload_begin(char *name, int bell);
bool upload_await(upload *self, patience limit, failure *why);
char *upload_part_url(const upload *self, uint32_t number, const named_value *headers);
void upload_free(upload *self);

/* Each makes its calls side by side. The first is for those that have parts, the second for all others too,
 * unless they are `unused_only`, and the third for those that may exist. */
bool uploads_complete(upload *const *all, size_t count, failure *why);
bool uploads_abort(upload *const *all, size_t count, bool unused_only, failure *why);
bool uploads_delete(upload *const *all, size_t count, failure *why);
