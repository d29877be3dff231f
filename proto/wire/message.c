#include "proto/wire/message.h"

#include "proto/wire/codec.h"

#include <stdlib.h>

buffer *message_encode(const message *content)
{
    codec wire = {.ok = true};
    bytes_reserve(&wire.output, 256);
    codec_number(&wire, PROTOCOL_VERSION, UINT64_MAX);
    codec_message(&wire, (message *)content);
    return buffer_wrap(wire.output.data, wire.output.size, free, wire.output.data);
}

message *message_decode(span header, buffer *payload)
{
    message *content = allocate(1, sizeof *content);
    content->payload = payload;
    codec wire = {.reading = true, .ok = true, .input = header};
    CODEC(&wire, content->version);
    if (content->version == PROTOCOL_VERSION) {
        codec_message(&wire, content);
        wire.ok &= wire.input.size == 0;
    }
    if (wire.ok)
        return content;
    message_free(content);
    return NULL;
}

static void free_file(chunk_file *file)
{
    bytes_free(&file->name);
    bytes_free(&file->path);
    free(file->order);
}

void message_free(message *content)
{
    if (!content)
        return;
    bytes_free(&content->text);
    free_file(&content->file);
    for (size_t i = 0; i < content->rider_count; i++)
        free_file(&content->riders[i].file);
    free(content->riders);
    job_free(&content->plan);
    free(content->members);
    free(content->sizes);
    bytes_free(&content->replicated);
    sample_free(&content->keys);
    bytes_free(&content->heavy.key);
    tally_free(&content->counts);
    buffer_release(content->payload);
    free(content);
}

void message_queue_push(message_queue *queue, message *content)
{
    content->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = content;
    queue->last = content;
}

message *message_queue_pop(message_queue *queue)
{
    message *content = queue->first;
    if (content)
        queue->first = content->next;
    return content;
}

void message_queue_clear(message_queue *queue)
{
    while (queue->first)
        message_free(message_queue_pop(queue));
}
