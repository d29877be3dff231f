#include "storage/s3/write/object_target.h"

#include "common/base/url.h"
#include "storage/local/folder.h"
#include "storage/s3/bucket_listing.h"
#include "storage/s3/master_share.h"
#include "storage/s3/write/part_digest.h"
#include "storage/s3/write/part_sender.h"
#include "storage/s3/write/upload.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { URLS_IN_A_TICKET = 16 };

typedef struct {
    output_target base;
    char *name;
    size_t memory_bytes;
    atomic_bool is_cancelled;

    /* Held by the calls that roll_back() may overlap, which return soon once the target is cancelled. */
    pthread_mutex_t sending;
    upload *current;
    part_sender *sender;
    bool needs_digests;

    upload **uploads;
    size_t upload_count;
    int bell;

    char *backup; /* the name of a copy of the object that was replaced */
    bool has_marker;
} object_target;

static patience patience_of(const object_target *self)
{
    return (patience){.cancelled = &self->is_cancelled};
}

static bool lock_sending(object_target *self, failure *why)
{
    pthread_mutex_lock(&self->sending);
    return !self->is_cancelled || request_fail_cancelled(why);
}

static bool unlock_sending(object_target *self, bool result)
{
    pthread_mutex_unlock(&self->sending);
    return result;
}

static char *part_url(void *context, uint32_t number, const named_value *headers, failure *why)
{
    const object_target *self = context;
    return upload_await(self->current, patience_of(self), why)
               ? upload_part_url(self->current, number, headers)
               : NULL;
}

/* A prefix's part is named when its upload begins. Returns the number by which a worker knows the upload. */
static uint32_t add_upload(object_target *self, uint64_t place, int bell)
{
    place = place == NO_OFFSET ? self->upload_count : place;
    char *name = self->base.calls->begin_part
                     ? string_printf("%spart-%05" PRIu64 "%s", self->name, place, self->base.part_extension)
                     : string_printf("%s", self->name);
    APPEND(self->uploads, self->upload_count) = upload_begin(name, bell);
    return (uint32_t)self->upload_count;
}

static upload *upload_numbered(const object_target *self, uint64_t number)
{
    return number && number <= self->upload_count ? self->uploads[number - 1] : NULL;
}

static bool begin_upload(output_target *base, failure *why)
{
    (void)why;
    object_target *self = (object_target *)base;
    self->current = upload_numbered(self, add_upload(self, NO_OFFSET, -1));
    self->sender = part_sender_new((part_sender_settings){self->name, part_url, self, NULL,
                                                          self->memory_bytes, master_share_get()->temp_dir,
                                                          patience_of(self), &self->needs_digests});
    return true;
}

static bool check_empty(object_target *self, failure *why)
{
    bucket_listing list = {.prefix = self->name};
    bool ok = true;
    while (ok && !list.has_ended && (ok = bucket_listing_next(&list, TO_WRITE, patience_of(self), why)))
        for (size_t i = 0; ok && i < list.count; i++)
            ok = bucket_entry_is_marker(&list.entries[i]) ||
                 fail(why, STATUS_USAGE, "the prefix %s already holds '%s'; give -o a new or empty prefix",
                      self->base.name.text, show(span_of(list.entries[i].name + strlen(self->name))).text);
    bucket_listing_free(&list);
    return ok;
}

static bool start_prefix(output_target *base, size_t memory_bytes, failure *why)
{
    object_target *self = (object_target *)base;
    self->memory_bytes = memory_bytes;
    return unlock_sending(self, lock_sending(self, why) && check_empty(self, why));
}

static bool open_object(object_target *self, failure *why)
{
    http_call *look = request_new("HEAD", self->name, NULL, NULL);
    http_start(look);
    bool ok = begin_upload(&self->base, why) && upload_await(self->current, patience_of(self), why) &&
              (http_wait(look, patience_of(self)) || request_fail_cancelled(why));
    /* Keys that may only write are not told whether there is an object. */
    self->base.stake = ok && look->status == 404 ? STAKE_NONE : STAKE_IRREVOCABLE;
    http_call_free(look);
    return ok;
}

static bool start_object(output_target *base, size_t memory_bytes, failure *why)
{
    object_target *self = (object_target *)base;
    self->memory_bytes = memory_bytes;
    return unlock_sending(self, lock_sending(self, why) && open_object(self, why));
}

static bool write_text(output_target *base, span text, failure *why)
{
    object_target *self = (object_target *)base;
    return unlock_sending(self, lock_sending(self, why) && part_sender_write(self->sender, text, why));
}

static void drop_sender(object_target *self)
{
    part_sender_free(self->sender);
    self->sender = NULL;
}

static bool flush(output_target *base, bool must_sync, failure *why)
{
    (void)must_sync;
    object_target *self = (object_target *)base;
    bool ok = lock_sending(self, why) && part_sender_finish(self->sender, &self->current->etags, why);
    drop_sender(self);
    return unlock_sending(self, ok);
}

static const char *staging(output_target *base, bool for_other_users)
{
    return for_other_users ? ((object_target *)base)->name : "";
}

static ticket_state fill_ticket(output_target *base, upload_ticket *ticket, uint64_t place, int bell,
                                failure *why)
{
    object_target *self = (object_target *)base;
    if (self->bell < 0) /* a call may end after the caller has closed its own */
        self->bell = fcntl(bell, F_DUPFD_CLOEXEC, 0);
    if (!ticket->upload)
        ticket->upload = add_upload(self, place, self->bell);
    upload *lent = upload_numbered(self, ticket->upload);
    if (!lent) {
        fail(why, STATUS_SYSTEM, "a worker named an upload that it was not given");
        return TICKET_FAILED;
    }
    if (lent->creation && !http_has_ended(lent->creation))
        return TICKET_PENDING;
    if (!upload_await(lent, (patience){0}, why))
        return TICKET_FAILED;
    for (uint32_t i = 0; i < URLS_IN_A_TICKET; i++) {
        char *url = upload_part_url(lent, ticket->first_part + i, NULL);
        bytes_printf(&ticket->urls, "%s\n", url);
        free(url);
    }
    return TICKET_FILLED;
}

static bool adopt(output_target *base, const unit_receipt *receipt, failure *why)
{
    char *rest;
    upload *taken =
        upload_numbered((object_target *)base, strtoull((const char *)receipt->part_name.data, &rest, 10));
    if (!taken || !taken->id || taken->etags.size || rest[0] != '\n' || !rest[1])
        return fail(why, STATUS_SYSTEM, "a worker named an upload that it was not given");
    taken->etags = bytes_copy(span_of(rest + 1));
    return true;
}

/* The uploads that no unit committed are those of lost workers. Another job may have filled the prefix. */
static bool prepare_prefix(output_target *base, failure *why)
{
    object_target *self = (object_target *)base;
    return uploads_abort(self->uploads, self->upload_count, true, why) && check_empty(self, why);
}

static bool prepare_object(output_target *base, failure *why)
{
    const object_target *self = (object_target *)base;
    return uploads_abort(self->uploads, self->upload_count, true, why);
}

/* Takes over the call. */
static bool run_and_check(http_call *call, const char *name, failure *why)
{
    bool ok = request_check(request_run(call), TO_WRITE, name, why);
    http_call_free(call);
    return ok;
}

static bool call_on_marker(const object_target *self, const char *method, const named_value *headers,
                           failure *why)
{
    char *marker = string_printf("%s_SUCCESS", self->name);
    bool ok = run_and_check(request_new(method, marker, NULL, headers), marker, why);
    free(marker);
    return ok;
}

static bool commit_prefix(output_target *base, bool is_last, failure *why)
{
    (void)is_last;
    object_target *self = (object_target *)base;
    self->has_marker = uploads_complete(self->uploads, self->upload_count, why);
    return self->has_marker &&
           call_on_marker(self, "PUT", (const named_value[]){{DIGEST_HEADER, DIGEST_OF_NOTHING}, {0}}, why);
}

static bool copy_object(const char *from, const char *to, failure *why)
{
    bytes source = {0};
    url_encode(&source, span_of(from + strlen(S3_SCHEME)), "/");
    const named_value headers[] = {{"x-amz-copy-source", (const char *)source.data}, {0}};
    bool ok =
        run_and_check(request_expect(request_new("PUT", to, NULL, headers), "/CopyObjectResult"), to, why);
    bytes_free(&source);
    return ok;
}

static void drop_backup(output_target *base)
{
    object_target *self = (object_target *)base;
    if (self->backup)
        run_and_check(request_new("DELETE", self->backup, NULL, NULL), self->backup, &(failure){0});
    free(self->backup);
    self->backup = NULL;
}

static bool commit_object(output_target *base, bool is_last, failure *why)
{
    object_target *self = (object_target *)base;
    if (base->stake != STAKE_NONE && !is_last) {
        const char *own = basename(self->name);
        self->backup =
            string_printf("%.*s.mtjoin-%s", (int)(own - self->name), self->name, self->current->mark);
        /* S3 copies up to 5 GiB, and only for keys that may read. Beyond that there is no way back. */
        if (!copy_object(self->name, self->backup, &(failure){0}))
            drop_backup(base);
    }
    return uploads_complete(self->uploads, self->upload_count, why);
}

static bool put_back(object_target *self, failure *why)
{
    upload *own = self->current;
    bool is_replaced = own && own->may_exist && (own->is_completed || self->backup);
    if (own)
        own->may_exist = false;
    if (is_replaced && !self->backup)
        return fail(why, STATUS_SYSTEM, "%s was already replaced", self->base.name.text);
    if (is_replaced && !copy_object(self->backup, self->name, why)) {
        fail_within(why, "the old object is now %s", show_path(self->backup).text);
        free(self->backup);
        self->backup = NULL;
        return false;
    }
    drop_backup(&self->base);
    return true;
}

static bool roll_back(output_target *base, failure *why)
{
    object_target *self = (object_target *)base;
    self->is_cancelled = true;
    pthread_mutex_lock(&self->sending);
    drop_sender(self);
    bool ok = !self->has_marker || call_on_marker(self, "DELETE", NULL, why);
    self->has_marker = false;
    ok &= uploads_abort(self->uploads, self->upload_count, false, why);
    ok &= base->stake == STAKE_NONE ? uploads_delete(self->uploads, self->upload_count, why)
                                    : put_back(self, why);
    return unlock_sending(self, ok);
}

static void keep(output_target *base)
{
    object_target *self = (object_target *)base;
    drop_backup(base);
    for (; self->upload_count; self->upload_count--)
        upload_free(self->uploads[self->upload_count - 1]);
    self->current = NULL;
    self->has_marker = false;
}

static void release(output_target *base)
{
    object_target *self = (object_target *)base;
    roll_back(base, &(failure){0});
    keep(base);
    if (self->bell >= 0)
        close(self->bell);
    free((void *)self->uploads);
    free(self->name);
    free(self);
}

static const target_calls object_calls = {.start = start_object,
                                          .write = write_text,
                                          .flush = flush,
                                          .prepare = prepare_object,
                                          .commit = commit_object,
                                          .keep = keep,
                                          .roll_back = roll_back,
                                          .release = release};

static const target_calls prefix_calls = {.start = start_prefix,
                                          .begin_part = begin_upload,
                                          .write = write_text,
                                          .flush = flush,
                                          .staging = staging,
                                          .fill_ticket = fill_ticket,
                                          .adopt = adopt,
                                          .prepare = prepare_prefix,
                                          .commit = commit_prefix,
                                          .keep = keep,
                                          .roll_back = roll_back,
                                          .release = release};

output_target *object_target_new(const char *name, failure *why)
{
    bool is_prefix = path_ends_with(span_of(name), "/");
    if (url_is_web(name)) {
        fail(why, STATUS_USAGE,
             "cannot write to %s: a web URL can only be read; give a path, or s3://BUCKET/KEY",
             show_path(name).text);
        return NULL;
    }
    if (!request_prepare(name, why))
        return NULL;
    if (!is_prefix && !*url_key(name)) {
        fail(why, STATUS_USAGE, "%s is a bucket; add the object's name, or for parts a /",
             show_path(name).text);
        return NULL;
    }
    object_target *self = allocate(1, sizeof *self);
    *self = (object_target){{is_prefix ? &prefix_calls : &object_calls, .name = show_path(name)},
                            string_printf("%s", name),
                            .sending = PTHREAD_MUTEX_INITIALIZER,
                            .bell = -1};
    return &self->base;
}
