#include "storage/s3/write/upload.h"

#include "common/base/thread.h"
#include "common/base/url.h"
#include "storage/s3/bucket_listing.h"
#include "storage/s3/xml.h"

#include <inttypes.h>
#include <stdlib.h>

#define LISTED_UPLOAD "/ListMultipartUploadsResult/Upload"
enum { CLOCK_SLACK_SECONDS = 60, MOST_UNANSWERED = 8, CREATION_WAIT_MS = 2000 };

upload *upload_begin(char *name, int bell)
{
    upload *self = allocate(1, sizeof *self);
    *self = (upload){.mark = string_printf("%016" PRIx64, random_number()), .begun = time(NULL)};
    self->name = name;
    self->creation = request_new("POST", name, (const named_value[]){{"uploads", ""}, {0}},
                                 (const named_value[]){{UPLOAD_MARK_HEADER, self->mark}, {0}});
    self->creation->bell = bell;
    http_start(self->creation);
    return self;
}

bool upload_await(upload *self, patience limit, failure *why)
{
    if (self->id)
        return true;
    if (!http_wait(self->creation, limit))
        return request_fail_cancelled(why);
    self->may_have_twin = self->creation->sendings > (self->creation->outcome == HTTP_ANSWERED);
    if (!request_check(self->creation, TO_WRITE, self->name, why))
        return false;
    self->id = xml_find(bytes_span(&self->creation->text), "/InitiateMultipartUploadResult/UploadId");
    if (!self->id)
        return fail(why, STATUS_SYSTEM, "cannot write to %s: the answer is not S3's; check AWS_ENDPOINT_URL",
                    show_path(self->name).text);
    http_call_free(self->creation);
    self->creation = NULL;
    return true;
}

char *upload_part_url(const upload *self, uint32_t number, const named_value *headers)
{
    char *digits = string_printf("%" PRIu32, number);
    char *url =
        request_presign("PUT", self->name,
                        (const named_value[]){{"partNumber", digits}, {"uploadId", self->id}, {0}}, headers);
    free(digits);
    return url;
}

void upload_free(upload *self)
{
    http_call_free(self->creation);
    bytes_free(&self->etags);
    free(self->name);
    free(self->mark);
    free(self->id);
    free(self);
}

static http_call *call_about(const char *method, const char *name, const char *id)
{
    return request_new(method, name, (const named_value[]){{"uploadId", id}, {0}}, NULL);
}

/* What to ask about an upload, or NULL for nothing; and whether the answer is good. */
typedef struct {
    http_call *(*ask)(upload *self);
    bool (*judge)(upload *self, const http_call *call, failure *why);
} step;

/* After a failure it goes on, as far as the server answers at all. */
static bool take_step(upload *const *all, size_t count, step each, failure *why)
{
    http_call **calls = (http_call **)allocate(count + 1, sizeof *calls);
    for (size_t i = 0; i < count; i++)
        if ((calls[i] = each.ask(all[i])))
            http_start(calls[i]);
    size_t failures = 0, unanswered = 0;
    for (size_t i = 0; i < count; i++) {
        if (calls[i] && unanswered < MOST_UNANSWERED && http_wait(calls[i], (patience){0})) {
            failures += !each.judge(all[i], calls[i], failures ? &(failure){0} : why);
            unanswered = calls[i]->outcome == HTTP_ANSWERED ? 0 : unanswered + 1;
        }
        http_call_free(calls[i]);
    }
    free((void *)calls);
    return !failures;
}

static http_call *ask_to_complete(upload *self)
{
    if (!self->etags.size)
        return NULL;
    http_call *call = call_about("POST", self->name, self->id);
    bytes *list = &call->own_body;
    bytes_printf(list, "<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    size_t number = 0;
    for (const char *etag = (const char *)self->etags.data, *end; (end = strchr(etag, '\n'));
         etag = end + 1) {
        bytes_printf(list, "<Part><PartNumber>%zu</PartNumber><ETag>", ++number);
        xml_escape(list, (span){(const uint8_t *)etag, (size_t)(end - etag)});
        bytes_printf(list, "</ETag></Part>");
    }
    bytes_printf(list, "</CompleteMultipartUpload>");
    call->body = bytes_span(list);
    self->may_exist = true;
    return request_expect(call, "/CompleteMultipartUploadResult");
}

static bool object_is_ours(const upload *self)
{
    http_call *call = request_run(request_new("HEAD", self->name, NULL, NULL));
    bool is_ours = http_succeeded(call) && span_equal(bytes_span(&call->mark), span_of(self->mark));
    http_call_free(call);
    return is_ours;
}

/* An attempt whose answer was lost may have worked, and then the next finds no upload. */
static bool judge_completion(upload *self, const http_call *call, failure *why)
{
    self->is_completed = request_check(call, TO_WRITE, self->name, why) || object_is_ours(self);
    return self->is_closed = self->is_completed;
}

bool uploads_complete(upload *const *all, size_t count, failure *why)
{
    return take_step(all, count, (step){ask_to_complete, judge_completion}, why);
}

static http_call *hurried(http_call *call)
{
    call->is_hurried = true;
    return call;
}

typedef struct {
    const upload *first;
    char *key, *id;
    bool is_older;
    char **twins; /* their ids */
    size_t twin_count;
} twin_search;

static void note_if_twin(void *context, const char *path, span text)
{
    twin_search *search = context;
    bool is_key = strcmp(path, LISTED_UPLOAD "/Key") == 0;
    if (is_key || strcmp(path, LISTED_UPLOAD "/UploadId") == 0) {
        char **kept = is_key ? &search->key : &search->id;
        free(*kept);
        *kept = (char *)bytes_copy(text).data;
    }
    struct tm when = {0};
    if (strcmp(path, LISTED_UPLOAD "/Initiated") == 0 &&
        strptime((const char *)text.data, "%Y-%m-%dT%H:%M:%S", &when))
        search->is_older = timegm(&when) < search->first->begun - CLOCK_SLACK_SECONDS;
    if (strcmp(path, LISTED_UPLOAD) != 0)
        return;
    if (search->key && search->id && !search->is_older &&
        strcmp(search->key, url_key(search->first->name)) == 0)
        APPEND(search->twins, search->twin_count) = string_printf("%s", search->id);
    search->is_older = false;
}

static bool is_known(upload *const *all, size_t count, const char *id)
{
    for (size_t i = 0; i < count; i++)
        if (all[i]->id && strcmp(all[i]->id, id) == 0)
            return true;
    return false;
}

/* They are the uploads to this very name that are no older than ours, and that we do not know. */
static void abort_twins(upload *self, upload *const *all, size_t count)
{
    char *bucket = bucket_name_of(self->name);
    const named_value query[] = {{"uploads", ""}, {"prefix", url_key(self->name)}, {0}};
    http_call *listing = request_run(hurried(request_new("GET", bucket, query, NULL)));
    twin_search search = {.first = self};
    xml_read(bytes_span(&listing->text), note_if_twin, &search);
    for (size_t i = 0; i < search.twin_count; i++) {
        if (!is_known(all, count, search.twins[i]))
            http_call_free(request_run(hurried(call_about("DELETE", self->name, search.twins[i]))));
        free(search.twins[i]);
    }
    self->may_have_twin = false;
    free((void *)search.twins);
    free(search.key);
    free(search.id);
    http_call_free(listing);
    free(bucket);
}

static http_call *ask_to_abort(upload *self)
{
    return self->id && !self->is_closed ? hurried(call_about("DELETE", self->name, self->id)) : NULL;
}

static http_call *ask_to_abort_unused(upload *self)
{
    return self->etags.size ? NULL : ask_to_abort(self);
}

static bool judge_abort(upload *self, const http_call *call, failure *why)
{
    self->is_closed = true;
    return call->status == 404 || request_check(call, TO_WRITE, self->name, why) ||
           fail_within(why, "an upload is left open");
}

bool uploads_abort(upload *const *all, size_t count, bool unused_only, failure *why)
{
    const patience limit = {.until_ms = clock_ms() + CREATION_WAIT_MS};
    for (size_t i = 0; i < count; i++) {
        if (all[i]->is_closed || upload_await(all[i], limit, &(failure){0}))
            continue;
        all[i]->may_have_twin |= !http_has_ended(all[i]->creation);
        all[i]->is_closed = true;
        http_call_free(all[i]->creation);
        all[i]->creation = NULL;
    }
    bool ok =
        take_step(all, count, (step){unused_only ? ask_to_abort_unused : ask_to_abort, judge_abort}, why);
    for (size_t i = 0; i < count; i++)
        if (all[i]->may_have_twin)
            abort_twins(all[i], all, count);
    return ok;
}

static http_call *ask_to_delete(upload *self)
{
    return self->may_exist ? request_new("DELETE", self->name, NULL, NULL) : NULL;
}

static bool judge_deletion(upload *self, const http_call *call, failure *why)
{
    self->may_exist = false;
    return call->status == 404 || request_check(call, TO_WRITE, self->name, why) ||
           fail_within(why, "an object of the failed job is left");
}

bool uploads_delete(upload *const *all, size_t count, failure *why)
{
    return take_step(all, count, (step){ask_to_delete, judge_deletion}, why);
}
