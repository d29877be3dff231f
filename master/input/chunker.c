#include "master/input/chunker.h"

#include "common/base/queue.h"
#include "common/base/thread.h"
#include "format/cutter.h"
#include "format/text/scanner.h"
#include "master/input/direct.h"
#include "master/input/gather.h"
#include "master/input/table_file.h"
#include "master/input/text/no_tags.h"
#include "master/input/typed/parquet_cutter.h"

#include <stdlib.h>
#include <unistd.h>

enum { QUEUE_CHUNKS = 1024, CHUNKS_AHEAD = 8 };
#define READER_BYTES (512 * KIB) /* look-ahead and a decompressor, less its window */
#define MAX_CHUNK_BYTES (1024 * MIB)

typedef struct {
    queue_link link;
    chunk piece;
    uint64_t stored_bytes; /* its share of the table's progress */
} queued_chunk;

struct chunker {
    table *input;
    chunker_settings settings;
    window_budget windows;
    pthread_mutex_t large_window_lock;
    size_t queue_limit_bytes;
    pthread_t *threads;
    size_t thread_count;
    int stop_bell;
    atomic_uint_least64_t skipped_rows, filtered_rows, taken_bytes;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_room;
    queue chunks;
    size_t queue_count, queue_bytes;
    size_t next_file, running;
    bool stopping;
    failure problem;
};

static size_t held_bytes(const chunk *piece)
{
    return piece->text ? piece->text->capacity : 0;
}

static bool queue_is_full(const chunker *self, size_t more_bytes)
{
    return self->queue_count == QUEUE_CHUNKS ||
           (self->queue_count && self->queue_bytes + more_bytes > self->queue_limit_bytes);
}

/* Takes over the chunk. False once the chunker is stopping. */
static bool enqueue(chunker *self, chunk *piece, uint64_t stored_bytes)
{
    pthread_mutex_lock(&self->lock);
    while (!self->stopping && queue_is_full(self, held_bytes(piece)))
        pthread_cond_wait(&self->has_room, &self->lock);
    bool is_wanted = !self->stopping;
    if (is_wanted) {
        queued_chunk *queued = allocate(1, sizeof *queued);
        *queued = (queued_chunk){.piece = *piece, .stored_bytes = stored_bytes};
        queue_push(&self->chunks, &queued->link);
        self->queue_count++;
        self->queue_bytes += held_bytes(piece);
    }
    pthread_mutex_unlock(&self->lock);
    if (is_wanted)
        bell_ring(self->settings.bell);
    else
        chunk_free(piece);
    return is_wanted;
}

/* Passes on the chunk that a reader has gathered, if it has one. */
static bool send_off(chunker *self, gathered_chunk *gathered)
{
    gathered_chunk full = *gathered;
    *gathered = (gathered_chunk){0};
    return !full.rows.section_count || enqueue(self, &full.rows, full.stored_bytes);
}

/* Takes over the text, which is NULL if the worker reads the section. */
static bool gather(chunker *self, gathered_chunk *gathered, file_section section, buffer *text,
                   uint64_t stored_bytes)
{
    bool ok = gather_has_room(gathered, text, self->settings.chunk_bytes) || send_off(self, gathered);
    gather_add(gathered, section, text, stored_bytes, self->settings.chunk_bytes);
    return ok;
}

static file_section section_at_front(const table_file *file)
{
    return (file_section){.file = file_state_at(file->input, file->index)->description,
                          .position =
                              (uint64_t)file->index << POSITION_OFFSET_BITS | file->front.text->offset,
                          .first_line = file->front.line};
}

/* All the file's rows, for a worker to read. */
static bool give_range(chunker *self, const table_file *file, const listed_file *listed,
                       gathered_chunk *gathered)
{
    file_section section = section_at_front(file);
    section.is_packed = file->is_packed;
    section.size = listed->size - (file->is_packed ? 0 : file->stored->offset);
    return !section.size || gather(self, gathered, section, NULL, listed->size);
}

static bool give_chunks(chunker *self, table_file *file, const listed_file *listed, gathered_chunk *gathered,
                        bool is_alone, failure *why)
{
    uint64_t expected = listed->size * (table_file_is_plain(file) ? 1 : EXPECTED_EXPANSION), counted = 0;
    cutter rows = {.text = file->front.text,
                   .format = &self->input->format,
                   .chunk_bytes = self->settings.chunk_bytes,
                   .row_limit_bytes = file->front.row_limit_bytes,
                   .expected_bytes = listed->is_regular ? expected : 2 * self->input->estimated_bytes};
    for (;;) {
        file_section section = section_at_front(file);
        buffer *text;
        if (!cutter_next(&rows, &text, why))
            return false;
        if (!text) {
            self->taken_bytes += listed->size - size_min(counted, listed->size);
            return true;
        }
        uint64_t stored_bytes = file->stored->offset - counted;
        counted += stored_bytes;
        section.size = text->size;
        section.ends_file = rows.is_at_end;
        file->front.line += scanner_count_lines(buffer_span(text));
        if (!gather(self, gathered, section, text, stored_bytes) || (is_alone && !send_off(self, gathered)))
            return false;
    }
}

/* If so, it is now described for workers. */
static bool can_be_range(const chunker *self, const table_file *file, const listed_file *listed)
{
    /* Even a small Parquet file may be much work, and the master could only cut it by decoding it. */
    uint64_t size = file->parquet ? ONLY_PARQUET_AS_RANGES : listed->size;
    return table_file_is_plain(file) && size >= self->settings.ranges_from_bytes &&
           direct_is_worthwhile(self->input, file->index) && direct_describe(self->input, file->index);
}

/* Likewise. Text that is converted or mended on its way has a stream above the decompressor. */
static bool can_be_unpacked_there(const chunker *self, const table_file *file, const listed_file *listed,
                                  size_t window_bytes)
{
    return file->is_packed && file->front.text->below == file->stored &&
           listed->size <= self->settings.packed_up_to_bytes &&
           window_bytes <= self->settings.packed_window_bytes &&
           direct_is_worthwhile(self->input, file->index) && direct_describe(self->input, file->index);
}

typedef struct {
    chunker *chunks;
    gathered_chunk *gathered;
    bool is_alone;
} section_taker;

static bool take_section(void *context, file_section section, buffer *text, uint64_t stored_bytes)
{
    const section_taker *taker = context;
    chunker *self = taker->chunks;
    gathered_chunk *gathered = taker->gathered;
    bool ok = gather(self, gathered, section, text, stored_bytes);
    /* Only files with few rows share a chunk. */
    bool is_full = section.rows > self->settings.range_bytes / 8 / MAX_SECTIONS ||
                   gathered->rows.section_count == MAX_SECTIONS;
    return ok && (!(taker->is_alone || is_full) || send_off(self, gathered));
}

static bool give_row_groups(section_taker *taker, table_file *file, const listed_file *listed, failure *why)
{
    chunker *self = taker->chunks;
    parquet_cut cut = {self->settings.plan,
                       can_be_range(self, file, listed),
                       .unit_bytes = self->settings.range_bytes,
                       .text_bytes = self->settings.chunk_bytes,
                       .memory_bytes = self->settings.memory_bytes / 2 / self->thread_count,
                       .give = take_section,
                       .context = taker};
    bool ok = parquet_cut_file(file->parquet, &cut, why);
    self->filtered_rows += cut.ruled_out_rows;
    return ok;
}

static bool read_file(chunker *self, size_t index, gathered_chunk *gathered, bool is_alone, failure *why)
{
    const listed_file *listed = &self->input->files->list.files[index];
    /* Of a file that workers read, only the start is read here. */
    bool is_read_here = self->settings.ranges_from_bytes && self->input->kind != FORMAT_PARQUET;
    listing_expect(&self->input->files->list, index,
                   is_read_here ? self->settings.chunk_bytes * CHUNKS_AHEAD : 1);
    table_file file;
    size_t window_bytes = 0;
    window_budget windows = self->windows;
    windows.largest_bytes = &window_bytes;
    bool ok = table_file_open(&file, self->input, index, &windows, self->stop_bell, why);
    self->skipped_rows += file.front.skipped;
    if (ok && file.parquet)
        ok = give_row_groups(&(section_taker){self, gathered, is_alone}, &file, listed, why);
    else if (ok &&
             (can_be_range(self, &file, listed) || can_be_unpacked_there(self, &file, listed, window_bytes)))
        ok = give_range(self, &file, listed, gathered);
    else if (ok)
        ok = give_chunks(self, &file, listed, gathered, is_alone, why);
    table_file_close(&file);
    return ok;
}

/* Call with the lock held. */
static void stop_readers(chunker *self)
{
    self->stopping = true;
    self->next_file = self->input->file_count;
    pthread_cond_broadcast(&self->has_room);
    bell_ring(self->stop_bell);
}

/* Takes the next file, or a chunk's worth of small ones. The runs are the same whoever takes them. */
static bool claim_files(chunker *self, size_t *first, size_t *end)
{
    uint64_t small_bytes = self->settings.chunk_bytes / 4;
    pthread_mutex_lock(&self->lock);
    *first = self->next_file;
    self->next_file = *end =
        gather_run_end(&self->input->files->list, *first, small_bytes, self->settings.chunk_bytes);
    pthread_mutex_unlock(&self->lock);
    return *end > *first;
}

static void *read_files(void *context)
{
    chunker *self = context;
    failure why = {0};
    bool ok = true;
    for (size_t first, end; ok && claim_files(self, &first, &end);) {
        gathered_chunk gathered = {0};
        for (size_t index = first; ok && index < end; index++)
            ok = read_file(self, index, &gathered, end - first == 1, &why);
        ok &= send_off(self, &gathered);
    }
    pthread_mutex_lock(&self->lock);
    if (!ok && !self->stopping) {
        self->problem = why;
        stop_readers(self);
    }
    self->running--;
    pthread_mutex_unlock(&self->lock);
    bell_ring(self->settings.bell);
    return NULL;
}

/* Half of the memory at most goes to the readers, each with the chunk that it fills and one that it gathers,
 * and a quarter to the windows that they hold at once. The rest is the queue's. */
static void share_memory(chunker *self)
{
    const table *input = self->input;
    size_t memory = self->settings.memory_bytes,
           each = size_min(input->file_count, 2) * self->settings.chunk_bytes + READER_BYTES;
    self->thread_count =
        size_max(1, size_min(size_min(self->settings.threads, input->file_count), memory / 2 / each));
    size_t windows_bytes = input->may_be_packed ? memory / 4 : 0;
    self->windows = (window_budget){input->files->request->memory_bytes, windows_bytes / self->thread_count,
                                    &self->large_window_lock, NULL};
    self->queue_limit_bytes = memory - size_min(memory, windows_bytes + self->thread_count * each);
}

chunker *chunker_start(table *input, const chunker_settings *settings)
{
    chunker *self = allocate(1, sizeof *self);
    self->input = input;
    self->settings = *settings;
    self->settings.chunk_bytes = size_clamp(settings->chunk_bytes, 1, MAX_CHUNK_BYTES);
    self->stop_bell = bell_new();
    pthread_mutex_init(&self->lock, NULL);
    pthread_mutex_init(&self->large_window_lock, NULL);
    pthread_cond_init(&self->has_room, NULL);
    share_memory(self);
    self->running = self->thread_count;
    self->threads = allocate(self->thread_count, sizeof *self->threads);
    for (size_t i = 0; i < self->thread_count; i++)
        self->threads[i] = thread_start("mtjoin-read", read_files, self);
    return self;
}

static queued_chunk dequeue(chunker *self)
{
    queued_chunk *taken = queue_pop(&self->chunks), first = *taken;
    free(taken);
    self->queue_count--;
    self->queue_bytes -= held_bytes(&first.piece);
    return first;
}

void chunker_stop(chunker *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    stop_readers(self);
    pthread_mutex_unlock(&self->lock);
    for (size_t i = 0; i < self->thread_count; i++)
        pthread_join(self->threads[i], NULL);
    while (self->queue_count) {
        queued_chunk unused = dequeue(self);
        chunk_free(&unused.piece);
    }
    pthread_cond_destroy(&self->has_room);
    pthread_mutex_destroy(&self->large_window_lock);
    pthread_mutex_destroy(&self->lock);
    close(self->stop_bell);
    free(self->threads);
    free(self);
}

static bool check_tags(const table *input, failure *why)
{
    const tags_seen *tags = &input->files->tags;
    return !tags->has_text || tags->has_tag || no_tags_fail(input->files->request, why);
}

chunker_result chunker_next(chunker *self, chunk *next, failure *why)
{
    chunker_result result = CHUNKER_WAIT;
    pthread_mutex_lock(&self->lock);
    /* The chunks before a failure go first, since one of them may hold an earlier bad row. */
    if (self->queue_count) {
        queued_chunk first = dequeue(self);
        *next = first.piece;
        self->taken_bytes += first.stored_bytes;
        pthread_cond_broadcast(&self->has_room);
        result = CHUNKER_CHUNK;
    } else if (self->problem.status != STATUS_OK) {
        *why = self->problem;
        result = CHUNKER_FAILED;
    } else if (self->running == 0) {
        result = check_tags(self->input, why) ? CHUNKER_END : CHUNKER_FAILED;
    }
    pthread_mutex_unlock(&self->lock);
    return result;
}

double chunker_progress(const chunker *self)
{
    const table_files *files = self->input->files;
    if (files->has_pipe)
        return -1;
    uint64_t taken = self->taken_bytes;
    return taken < files->stored_bytes ? (double)taken / (double)files->stored_bytes : 1;
}

uint64_t chunker_skipped_rows(const chunker *self)
{
    return self->skipped_rows;
}

uint64_t chunker_filtered_rows(const chunker *self)
{
    return self->filtered_rows;
}
