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

static void free_stored(stored_file *file)
{
    bytes_free(&file->name);
    bytes_free(&file->path);
    bytes_free(&file->version);
}

static void free_file(input_file *file)
{
    free_stored(&file->stored);
    input_file_free(file);
}

static void free_body(message *content)
{
    switch (content->kind) {
    case MESSAGE_START:
        job_free(&content->start.plan);
        free(content->start.members);
        division_free(&content->start.terms);
        break;
    case MESSAGE_BEGIN:
        free(content->begin.sizes);
        bytes_free(&content->begin.replicated);
        sample_free(&content->begin.keys);
        division_free(&content->begin.terms);
        bytes_free(&content->begin.poll);
        break;
    case MESSAGE_REACH:
    case MESSAGE_REACHED:
        for (size_t i = 0; i < content->reach.file_count; i++)
            free_stored(&content->reach.files[i]);
        free(content->reach.files);
        break;
    case MESSAGE_SURVEY:
        free_file(&content->survey.file);
        break;
    case MESSAGE_CHUNK:
        for (size_t i = 0; i < content->task.section_count; i++) {
            free_file(&content->task.sections[i].file);
            bytes_free(&content->task.sections[i].layout);
        }
        free(content->task.sections);
        break;
    case MESSAGE_TICKET:
        bytes_free(&content->ticket.urls);
        break;
    case MESSAGE_DONE:
        bytes_free(&content->done.receipt.part_name);
        tally_free(&content->done.counts);
        break;
    case MESSAGE_FAILED:
        bytes_free(&content->failed.text);
        break;
    case MESSAGE_ENDED:
        free(content->ended.sizes);
        sample_free(&content->ended.keys);
        tally_free(&content->ended.counts);
        bytes_free(&content->ended.met);
        break;
    case MESSAGE_HEAVY:
        bytes_free(&content->heavy.key.key);
        break;
    default:
        break;
    }
}

void message_free(message *content)
{
    if (!content)
        return;
    free_body(content);
    buffer_release(content->payload);
    free(content);
}

void message_queue_clear(queue *messages)
{
    while (messages->first)
        message_free(queue_pop(messages));
}
