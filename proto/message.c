#include "proto/message.h"

#include "common/thread.h"
#include "proto/codec.h"

#include <stdlib.h>

static void codec_file(codec *wire, chunk_file *file)
{
    codec_bytes(wire, &file->name);
    CODEC(wire, file->most_fields);
    CODEC_ARRAY(wire, file->order, file->order_count, MAX_COLUMNS);
    for (size_t i = 0; i < file->order_count; i++)
        CODEC_UP_TO(wire, file->order[i], file->order_count - 1);
    codec_bytes(wire, &file->path);
    CODEC_UP_TO(wire, file->size, (uint64_t)1 << POSITION_OFFSET_BITS);
    CODEC(wire, file->modified_ns);
    CODEC(wire, file->fingerprint);
}

static void codec_members(codec *wire, message *content)
{
    CODEC_ARRAY(wire, content->members, content->member_count, MAX_WORKERS);
    for (size_t i = 0; i < content->member_count; i++) {
        address *where = &content->members[i];
        bytes host = wire->reading ? (bytes){0} : bytes_copy(span_of(where->host));
        codec_bytes(wire, &host);
        wire->ok &= host.size < sizeof where->host;
        if (wire->reading && wire->ok)
            memcpy(where->host, host.data, host.size);
        bytes_free(&host);
        CODEC(wire, where->port);
    }
    CODEC(wire, content->member);
}

static void codec_partitions(codec *wire, message *content)
{
    CODEC_ARRAY(wire, content->sizes, content->size_count, MAX_PARTITIONS);
    for (size_t i = 0; i < content->size_count; i++) {
        CODEC_UP_TO(wire, content->sizes[i].bytes, (uint64_t)1 << 50);
        CODEC_UP_TO(wire, content->sizes[i].records, content->sizes[i].bytes);
    }
    codec_sample(wire, &content->keys);
}

static void codec_worker(codec *wire, worker_facts *worker)
{
    CODEC(wire, worker->id);
    CODEC(wire, worker->memory_bytes);
    CODEC(wire, worker->free_bytes);
    CODEC(wire, worker->threads);
    CODEC(wire, worker->jobs);
}

static void codec_range(codec *wire, message *content)
{
    CODEC(wire, content->unit);
    CODEC(wire, content->start);
    CODEC(wire, content->end);
}

static void codec_between_workers(codec *wire, message *content)
{
    CODEC(wire, content->phase);
    CODEC(wire, content->sender);
    CODEC(wire, content->member);
    CODEC(wire, content->join);
    CODEC_UP_TO(wire, content->which, SIDE_RIGHT);
    CODEC(wire, content->unit);
    CODEC(wire, content->start);
}

static void codec_body(codec *wire, message *content)
{
    switch (content->kind) {
    case MESSAGE_HELLO:
        CODEC(wire, content->timeout_ms);
        break;
    case MESSAGE_RESERVE:
    case MESSAGE_GRANT:
    case MESSAGE_CREDIT:
        CODEC(wire, content->bytes);
        break;
    case MESSAGE_START:
        codec_job(wire, &content->plan);
        codec_members(wire, content);
        break;
    case MESSAGE_BEGIN:
        CODEC(wire, content->phase);
        codec_partitions(wire, content);
        codec_bytes(wire, &content->replicated);
        CODEC_UP_TO(wire, content->ranges, MAX_PARTITIONS);
        break;
    case MESSAGE_SURVEY:
        codec_file(wire, &content->file);
        codec_range(wire, content);
        CODEC_FLAG(wire, content->exact);
        break;
    case MESSAGE_SURVEYED:
        codec_range(wire, content);
        CODEC(wire, content->line);
        break;
    case MESSAGE_CHUNK:
        codec_file(wire, &content->file);
        CODEC(wire, content->line);
        CODEC(wire, content->bytes);
        __attribute__((fallthrough));
    case MESSAGE_PARTITION:
        CODEC(wire, content->unit);
        CODEC_FLAG(wire, content->muted);
        break;
    case MESSAGE_OUTPUT:
        CODEC(wire, content->unit);
        CODEC_UP_TO(wire, content->output, STREAM_COUNT - 1);
        break;
    case MESSAGE_DONE:
        CODEC(wire, content->bytes);
        CODEC(wire, content->rows_mapped);
        CODEC(wire, content->rows_out);
        __attribute__((fallthrough));
    case MESSAGE_FAILED:
        CODEC(wire, content->unit);
        codec_bytes(wire, &content->text);
        __attribute__((fallthrough));
    case MESSAGE_GOODBYE:
        CODEC_UP_TO(wire, content->status, STATUS_SYSTEM);
        break;
    case MESSAGE_WELCOME:
        codec_worker(wire, &content->worker);
        break;
    case MESSAGE_ENDED:
        codec_partitions(wire, content);
        codec_tally(wire, &content->counts);
        break;
    case MESSAGE_HEAVY:
        CODEC(wire, content->join);
        codec_heavy_key(wire, &content->heavy);
        break;
    case MESSAGE_PEER_LOST:
        CODEC(wire, content->unit);
        break;
    case MESSAGE_BATCH:
    case MESSAGE_REPLICA:
    case MESSAGE_MARKS:
    case MESSAGE_PING:
        codec_between_workers(wire, content);
        break;
    default:
        break;
    }
}

static void codec_message(codec *wire, message *content)
{
    CODEC_UP_TO(wire, content->kind, MESSAGE_KIND_COUNT - 1);
    CODEC(wire, content->job_id);
    CODEC(wire, content->epoch);
    CODEC(wire, content->sequence);
    codec_body(wire, content);
}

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

void message_free(message *content)
{
    if (!content)
        return;
    bytes_free(&content->text);
    bytes_free(&content->file.name);
    bytes_free(&content->file.path);
    free(content->file.order);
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

static uint64_t packet_bytes(const packet *frames)
{
    return frames->header->size + buffer_span(frames->payload).size;
}

bool channel_send(channel *line, message *content)
{
    content->job_id = line->job_id;
    content->sequence = line->sent++;
    packet outgoing = {line->route, message_encode(content), content->payload};
    content->payload = NULL;
    line->bytes_sent += packet_bytes(&outgoing);
    return link_send(line->link, &outgoing);
}

bool channel_accept(channel *line, const message *content)
{
    line->heard_ms = clock_ms();
    return content->version == PROTOCOL_VERSION && content->job_id == line->job_id &&
           content->sequence == line->received++;
}

message *message_receive(net_link *link, link_route *route, uint64_t *bytes_received)
{
    for (packet incoming; link_receive(link, &incoming);) {
        *route = incoming.route;
        *bytes_received += packet_bytes(&incoming);
        message *content = message_decode(buffer_span(incoming.header), incoming.payload);
        buffer_release(incoming.header);
        if (content)
            return content;
    }
    return NULL;
}
