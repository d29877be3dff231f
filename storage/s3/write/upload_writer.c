#include "storage/s3/write/upload_writer.h"

#include "common/base/url.h"
#include "storage/s3/request.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    output_writer base;
    upload_writer_settings settings;
    part_sender *sender; /* from a unit's first rows on */
    upload_ticket ticket;
    size_t used_bytes; /* of its URLs */
    bool has_failed;
} upload_writer;

static char *part_url(void *context, uint32_t number, const named_value *headers, failure *why)
{
    (void)headers; /* there are none without `needs_digests` */
    upload_writer *self = context;
    upload_ticket *ticket = &self->ticket;
    if (self->used_bytes >= ticket->urls.size) {
        bytes_free(&ticket->urls);
        self->used_bytes = 0;
        ticket->first_part = number;
        if (!self->settings.ask(self->settings.context, ticket)) {
            request_fail_cancelled(why);
            return NULL;
        }
    }
    const char *url = ticket->urls.size ? (const char *)ticket->urls.data + self->used_bytes : "";
    size_t size = strcspn(url, "\n");
    self->used_bytes += size + 1;
    /* A worker signs nothing, whatever keys its machine has. */
    return string_printf("%.*s", url_is_web(url) ? (int)size : 0, url);
}

static bool write_frame(output_writer *base, uint64_t unit, uint64_t offset, buffer *frame, failure *why)
{
    (void)offset;
    upload_writer *self = (upload_writer *)base;
    bool ok = true;
    if (!self->sender) {
        self->ticket.unit = unit;
        self->sender = part_sender_new(self->settings.sending);
        buffer *header = compress_text(self->settings.packing, self->settings.header);
        ok = request_prepare("", why) && part_sender_write(self->sender, buffer_span(header), why);
        buffer_release(header);
    }
    ok = ok && part_sender_write(self->sender, buffer_span(frame), why);
    buffer_release(frame);
    self->has_failed |= !ok;
    return ok;
}

static void forget_unit(upload_writer *self)
{
    part_sender_free(self->sender);
    bytes_free(&self->ticket.urls);
    *self = (upload_writer){self->base, .settings = self->settings};
}

static bool end_unit(output_writer *base, unit_receipt *receipt, failure *why)
{
    upload_writer *self = (upload_writer *)base;
    bytes etags = {0};
    bool ok = !self->sender || self->has_failed || part_sender_finish(self->sender, &etags, why);
    if (etags.size)
        bytes_printf(&receipt->part_name, "%" PRIu32 "\n%s", self->ticket.upload, etags.data);
    bytes_free(&etags);
    forget_unit(self);
    return ok;
}

static void release(output_writer *base)
{
    forget_unit((upload_writer *)base);
    free(base);
}

output_writer *upload_writer_new(upload_writer_settings settings)
{
    upload_writer *self = allocate(1, sizeof *self);
    settings.sending.part_url = part_url;
    settings.sending.context = self;
    *self = (upload_writer){{.write = write_frame, .end_unit = end_unit, .release = release},
                            .settings = settings};
    return &self->base;
}
