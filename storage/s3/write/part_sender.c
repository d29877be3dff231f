#include "storage/s3/write/part_sender.h"

#include "common/base/buffer.h"
#include "storage/s3/write/part_digest.h"

#include <stdlib.h>

#define FIRST_PART_BYTES (8 * MIB)
enum { PARTS_OF_ONE_SIZE = 1000, MOST_AT_ONCE = 16, MOST_ON_DISK = 3 };

typedef struct {
    queue_link link;
    uint32_t number;
    bool has_digest;
    size_t size, limit_bytes;
    buffer *text; /* or NULL, if it is in the file */
    temp_file file;
    http_call *call;
} part;

struct part_sender {
    part_sender_settings settings;
    part *open;
    queue sent; /* in order, and not yet known to have arrived */
    uint32_t begun, arrived;
    bytes etags;
};

part_sender *part_sender_new(part_sender_settings settings)
{
    part_sender *sender = allocate(1, sizeof *sender);
    sender->settings = settings;
    return sender;
}

static void part_free(part *gone)
{
    http_call_free(gone->call);
    buffer_release(gone->text);
    temp_file_close(&gone->file);
    free(gone);
}

void part_sender_free(part_sender *sender)
{
    if (!sender)
        return;
    if (sender->open)
        part_free(sender->open);
    while (sender->sent.first)
        part_free(queue_pop(&sender->sent));
    bytes_free(&sender->etags);
    free(sender);
}

static bool start_call(part_sender *self, part *full, failure *why)
{
    span text = full->text ? (span){full->text->data, full->size} : span_of("");
    part_digest digest;
    full->has_digest = self->settings.needs_digests && *self->settings.needs_digests;
    if (full->has_digest && !part_digest_make(text, &full->file, &digest, why))
        return false;
    const named_value headers[] = {{full->has_digest ? DIGEST_HEADER : NULL, digest.text}, {0}};
    char *url = self->settings.part_url(self->settings.context, full->number, headers, why);
    if (!url)
        return false;
    http_call_free(full->call);
    full->call = request_new("PUT", url, NULL, headers);
    free(url);
    full->call->allowed = self->settings.allowed;
    full->call->body = text;
    full->call->body_file = full->text ? NULL : &full->file;
    http_start(full->call);
    return true;
}

static bool await_part(part_sender *self, part *sent, failure *why)
{
    const part_sender_settings *settings = &self->settings;
    if (settings->needs_digests && !sent->has_digest && http_wait(sent->call, settings->limit) &&
        request_lacked_digest(sent->call)) {
        *settings->needs_digests = true;
        if (!start_call(self, sent, why))
            return false;
    }
    return request_await(sent->call, TO_WRITE, settings->name, settings->limit, why) &&
           (sent->call->etag.size ||
            fail(why, STATUS_SYSTEM, "cannot write to %s: the server gave a part no ETag",
                 show_path(settings->name).text));
}

static bool await_oldest(part_sender *self, failure *why)
{
    part *oldest = queue_pop(&self->sent);
    bool ok = await_part(self, oldest, why);
    if (ok)
        bytes_printf(&self->etags, "%s\n", oldest->call->etag.data);
    self->arrived++;
    part_free(oldest);
    return ok;
}

/* Parts double in size every so often, so that S3's 10,000 of them can hold its largest object. */
static bool open_part(part_sender *self, failure *why)
{
    if (self->begun == MOST_UPLOAD_PARTS)
        return fail(why, STATUS_SYSTEM, "%s is too large for one object; end -o with a / to write parts",
                    show_path(self->settings.name).text);
    size_t size = FIRST_PART_BYTES << (self->begun / PARTS_OF_ONE_SIZE),
           fitting = self->settings.memory_bytes / size;
    size_t most = fitting < 2 ? MOST_ON_DISK : size_min(fitting, MOST_AT_ONCE);
    while (self->sent.first &&
           (self->begun - self->arrived >= most || http_has_ended(((part *)self->sent.first)->call)))
        if (!await_oldest(self, why))
            return false;
    self->open = allocate(1, sizeof *self->open);
    *self->open =
        (part){.number = ++self->begun, .limit_bytes = size, .file.folder = self->settings.temp_dir};
    if (fitting >= 2)
        self->open->text = buffer_new(self->open->limit_bytes);
    return true;
}

static bool send_part(part_sender *self, failure *why)
{
    part *full = self->open;
    if (!start_call(self, full, why))
        return false;
    self->open = NULL;
    queue_push(&self->sent, &full->link);
    return true;
}

bool part_sender_write(part_sender *sender, span text, failure *why)
{
    while (text.size) {
        if (!sender->open && !open_part(sender, why))
            return false;
        part *open = sender->open;
        span piece = {text.data, size_min(text.size, open->limit_bytes - open->size)};
        if (open->text)
            memcpy(open->text->data + open->size, piece.data, piece.size);
        else if (!temp_file_append(&open->file, piece, why))
            return false;
        open->size += piece.size;
        text = span_from(text, piece.size);
        if (open->size == open->limit_bytes && !send_part(sender, why))
            return false;
    }
    return true;
}

bool part_sender_finish(part_sender *sender, bytes *etags, failure *why)
{
    /* Even an empty object needs a part. */
    if ((!sender->begun && !open_part(sender, why)) || (sender->open && !send_part(sender, why)))
        return false;
    while (sender->sent.first)
        if (!await_oldest(sender, why))
            return false;
    bytes_append(etags, bytes_span(&sender->etags));
    return true;
}
