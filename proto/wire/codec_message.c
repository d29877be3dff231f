/* The wire form of every message. */
#include "proto/wire/codec.h"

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

static void codec_riders(codec *wire, message *content)
{
    CODEC_ARRAY(wire, content->riders, content->rider_count, MAX_RIDERS);
    for (size_t i = 0; i < content->rider_count; i++) {
        chunk_rider *rider = &content->riders[i];
        codec_file(wire, &rider->file);
        CODEC(wire, rider->position);
        CODEC(wire, rider->first_line);
        CODEC(wire, rider->size);
    }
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

static void codec_from_master(codec *wire, message *content)
{
    switch (content->kind) {
    case MESSAGE_HELLO:
        CODEC(wire, content->timeout_ms);
        break;
    case MESSAGE_RESERVE:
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
    case MESSAGE_CHUNK:
        codec_file(wire, &content->file);
        CODEC(wire, content->line);
        CODEC(wire, content->bytes);
        codec_riders(wire, content);
        __attribute__((fallthrough));
    case MESSAGE_PARTITION:
        CODEC(wire, content->unit);
        CODEC_FLAG(wire, content->muted);
        break;
    case MESSAGE_GOODBYE:
        CODEC_UP_TO(wire, content->status, STATUS_SYSTEM);
        break;
    default:
        break;
    }
}

static void codec_to_master(codec *wire, message *content)
{
    switch (content->kind) {
    case MESSAGE_WELCOME:
        codec_worker(wire, &content->worker);
        break;
    case MESSAGE_GRANT:
        CODEC(wire, content->bytes);
        break;
    case MESSAGE_SURVEYED:
        codec_range(wire, content);
        CODEC(wire, content->line);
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
        CODEC_UP_TO(wire, content->status, STATUS_SYSTEM);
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
    default:
        break;
    }
}

void codec_message(codec *wire, message *content)
{
    CODEC_UP_TO(wire, content->kind, MESSAGE_KIND_COUNT - 1);
    CODEC(wire, content->job_id);
    CODEC(wire, content->epoch);
    CODEC(wire, content->sequence);
    if (content->kind <= MESSAGE_GOODBYE)
        codec_from_master(wire, content);
    else if (content->kind <= MESSAGE_PEER_LOST)
        codec_to_master(wire, content);
    else if (message_is_between_workers(content->kind))
        codec_between_workers(wire, content);
    else if (content->kind == MESSAGE_CREDIT)
        CODEC(wire, content->bytes);
}
