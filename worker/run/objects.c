#include "worker/run/objects.h"

#include "format/format.h"
#include "storage/any_reader.h"
#include "storage/s3/master_share.h"
#include "storage/s3/write/upload_writer.h"

#include <pthread.h>

/* Both neighbours read the stretch where two ranges meet, so it is a request of its own. */
#define SEAM_BYTES (16 * KIB)

typedef struct question {
    upload_ticket *ticket;
    bool is_answered;
    struct question *next;
} question;

struct run_objects {
    const job *plan;
    const worker_settings *settings;
    const grant *limits;
    outbox *box;
    const atomic_bool *cancelled;
    object_cache *cache;

    pthread_mutex_t lock;
    pthread_cond_t answer;
    question *questions;
};

run_objects *run_objects_new(const job *plan, const worker_settings *settings, const grant *limits,
                             outbox *box, const atomic_bool *cancelled)
{
    run_objects *self = allocate(1, sizeof *self);
    *self = (run_objects){plan,
                          settings,
                          limits,
                          box,
                          cancelled,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .answer = PTHREAD_COND_INITIALIZER};
    self->cache = settings->embedded ? master_share_get()->cache
                                     : object_cache_new((object_cache_settings){
                                           limits->fetch_bytes, limits->lanes * GRANT_LEAST_FETCH_BYTES,
                                           limits->lanes, settings->temp_dir, &settings->files.urls});
    return self;
}

void run_objects_free(run_objects *self)
{
    if (!self->settings->embedded)
        object_cache_free(self->cache);
    free(self);
}

range_reader *run_objects_reader(run_objects *self)
{
    return any_reader_new(&self->settings->files, self->cache, self->cancelled);
}

static bool ask_master(void *context, upload_ticket *ticket)
{
    run_objects *self = context;
    const message asking = {.kind = MESSAGE_TICKET_WANTED, .ticket = *ticket};
    pthread_mutex_lock(&self->lock);
    question own = {ticket, .next = self->questions};
    self->questions = &own;
    pthread_mutex_unlock(&self->lock);
    bool is_sent = outbox_send(self->box, TO_MASTER, asking);
    pthread_mutex_lock(&self->lock);
    while (is_sent && !own.is_answered && !*self->cancelled)
        pthread_cond_wait(&self->answer, &self->lock);
    question **place = &self->questions;
    while (*place != &own)
        place = &(*place)->next;
    *place = own.next;
    pthread_mutex_unlock(&self->lock);
    return own.is_answered;
}

bool run_objects_take_ticket(run_objects *self, const upload_ticket *filled)
{
    pthread_mutex_lock(&self->lock);
    question *asker = self->questions;
    while (asker && (asker->is_answered || asker->ticket->unit != filled->unit))
        asker = asker->next;
    if (asker) {
        asker->ticket->upload = filled->upload;
        asker->ticket->urls = bytes_copy(bytes_span(&filled->urls));
        asker->is_answered = true;
        pthread_cond_broadcast(&self->answer);
    }
    pthread_mutex_unlock(&self->lock);
    return asker != NULL;
}

void run_objects_wake(run_objects *self)
{
    pthread_mutex_lock(&self->lock);
    pthread_cond_broadcast(&self->answer);
    pthread_mutex_unlock(&self->lock);
}

output_writer *run_objects_writer(run_objects *self)
{
    return upload_writer_new((upload_writer_settings){{.name = (const char *)self->plan->parts_folder.data,
                                                       .allowed = &self->settings->files.urls,
                                                       .memory_bytes = self->limits->upload_bytes,
                                                       .temp_dir = self->settings->temp_dir,
                                                       .limit.cancelled = self->cancelled},
                                                      bytes_span(&self->plan->output.header),
                                                      output_file_packing(&self->plan->output),
                                                      ask_master,
                                                      self});
}

static size_t lane_share_bytes(const run_objects *self)
{
    return object_cache_share(self->cache);
}

static void fetch(const run_objects *self, const stored_file *file, uint64_t offset, uint64_t end)
{
    object_cache_fetch(self->cache, file, offset, end, object_request_bytes(lane_share_bytes(self)));
}

static void expect_survey(const run_objects *self, const stored_file *file, survey range)
{
    uint64_t start = range.start - (range.start && !range.is_exact), end = size_min(range.end, file->size);
    fetch(self, file, start, start + SEAM_BYTES);
    if (end > start)
        fetch(self, file, end - 1, end - 1 + SEAM_BYTES);
    fetch(self, file, start, size_min(end, start + lane_share_bytes(self)));
}

typedef struct {
    const run_objects *objects;
    const stored_file *file;
    size_t room_bytes;
} waiting_chunk;

static void expect_range(void *context, uint64_t offset, uint64_t size)
{
    waiting_chunk *rows = context;
    size = size_min(size, rows->room_bytes);
    rows->room_bytes -= size;
    fetch(rows->objects, rows->file, offset, offset + size);
}

void run_objects_expect(run_objects *self, const table_format *table, const message *task)
{
    if (task->kind == MESSAGE_SURVEY && stored_file_is_object(&task->survey.file.stored))
        expect_survey(self, &task->survey.file.stored, task->survey.range);
    /* A lane has up to three chunks waiting, and needs room to run ahead in the one that it is reading. */
    waiting_chunk rows = {self, .room_bytes = self->cache ? lane_share_bytes(self) / 5 : 0};
    for (size_t i = 0; task->kind == MESSAGE_CHUNK && !task->payload && i < task->task.section_count; i++)
        if (stored_file_is_object(rows.file = &task->task.sections[i].file.stored))
            format_section_ranges(table, &task->task.sections[i], expect_range, &rows);
}
