/* The wire form of every message. */
#include "proto/wire/codec.h"

static void codec_stored(codec *wire, stored_file *file)
{
    codec_bytes(wire, &file->name);
    codec_bytes(wire, &file->path);
    CODEC_UP_TO(wire, file->size, (uint64_t)1 << POSITION_OFFSET_BITS);
    CODEC(wire, file->modified_ns);
    CODEC(wire, file->fingerprint);
    codec_bytes(wire, &file->version);
}

static void codec_reach(codec *wire, reach_message *reach)
{
    CODEC(wire, reach->table);
    CODEC_FLAG(wire, reach->can_read);
    CODEC_ARRAY(wire, reach->files, reach->file_count, MAX_REACH_FILES);
    for (size_t i = 0; i < reach->file_count; i++)
        codec_stored(wire, &reach->files[i]);
}

static void codec_file(codec *wire, input_file *file)
{
    codec_stored(wire, &file->stored);
    CODEC(wire, file->most_fields);
    CODEC(wire, file->text.header.hash);
    CODEC(wire, file->text.header.name_start);
    CODEC(wire, file->text.header.name_size);
    CODEC_UP_TO(wire, file->text.header.fields, MAX_COLUMNS);
    CODEC_UP_TO(wire, file->text.usual_ending, ENDING_CR);
    CODEC_ARRAY(wire, file->order, file->order_count, MAX_COLUMNS);
    for (size_t i = 0; i < file->order_count; i++)
        CODEC(wire, file->order[i]);
    CODEC_ARRAY(wire, file->constants, file->constant_count, MAX_COLUMNS);
    for (size_t i = 0; i < file->constant_count; i++) {
        CODEC(wire, file->constants[i].column);
        codec_bytes(wire, &file->constants[i].value);
    }
}

static void codec_sections(codec *wire, task_message *task)
{
    CODEC_ARRAY(wire, task->sections, task->section_count, MAX_SECTIONS);
    for (size_t i = 0; i < task->section_count; i++) {
        file_section *section = &task->sections[i];
        codec_file(wire, &section->file);
        CODEC(wire, section->position);
        CODEC(wire, section->first_line);
        CODEC(wire, section->size);
        CODEC_FLAG(wire, section->ends_file);
        CODEC(wire, section->rows);
        codec_bytes(wire, &section->layout);
        CODEC_FLAG(wire, section->is_packed);
    }
}

static void codec_division(codec *wire, division *terms)
{
    CODEC_ARRAY(wire, terms->shares, terms->share_count, MAX_WORKERS);
    for (size_t i = 0; i < terms->share_count; i++)
        CODEC(wire, terms->shares[i]);
    codec_bytes(wire, &terms->finished);
}

static void codec_effort(codec *wire, effort *spent)
{
    CODEC(wire, spent->cpu_us);
    CODEC(wire, spent->work_us);
    CODEC(wire, spent->blocked_us);
    CODEC(wire, spent->stuck_ms);
}

static void codec_start(codec *wire, start_message *start)
{
    codec_job(wire, &start->plan);
    CODEC_ARRAY(wire, start->members, start->member_count, MAX_WORKERS);
    for (size_t i = 0; i < start->member_count; i++) {
        address *where = &start->members[i];
        bytes host = wire->reading ? (bytes){0} : bytes_copy(span_of(where->host));
        codec_bytes(wire, &host);
        wire->ok &= host.size < sizeof where->host;
        if (wire->reading && wire->ok)
            memcpy(where->host, host.data, host.size);
        bytes_free(&host);
        CODEC(wire, where->port);
    }
    CODEC(wire, start->member);
    codec_division(wire, &start->terms);
    CODEC(wire, start->first_phase);
}

static void codec_sizes(codec *wire, part_size **sizes, size_t *count)
{
    size_t parts = *count;
    CODEC_ARRAY(wire, *sizes, parts, MAX_PARTITIONS);
    if (wire->reading)
        *count = parts;
    for (size_t i = 0; i < parts; i++) {
        CODEC_UP_TO(wire, (*sizes)[i].bytes, (uint64_t)1 << 50);
        CODEC_UP_TO(wire, (*sizes)[i].records, (*sizes)[i].bytes);
    }
}

static void codec_worker(codec *wire, worker_facts *worker)
{
    CODEC(wire, worker->id);
    CODEC(wire, worker->memory_bytes);
    CODEC(wire, worker->free_bytes);
    CODEC(wire, worker->threads);
    CODEC(wire, worker->jobs);
    CODEC(wire, worker->unicode_version);
    CODEC_UP_TO(wire, worker->milli_cpus, UINT32_MAX);
    CODEC_UP_TO(wire, worker->reads_files, 1);
}

static void codec_survey(codec *wire, survey *range)
{
    CODEC(wire, range->id);
    CODEC(wire, range->start);
    CODEC(wire, range->end);
    CODEC(wire, range->lines);
    CODEC_FLAG(wire, range->is_exact);
}

static void codec_ticket(codec *wire, upload_ticket *ticket)
{
    CODEC(wire, ticket->unit);
    CODEC(wire, ticket->upload);
    CODEC(wire, ticket->first_part);
}

static void codec_peer(codec *wire, peer_message *peer)
{
    CODEC(wire, peer->phase);
    CODEC(wire, peer->sender);
    CODEC(wire, peer->receiver);
    CODEC(wire, peer->join);
    CODEC_UP_TO(wire, peer->which, SIDE_RIGHT);
    CODEC(wire, peer->partition);
    CODEC(wire, peer->offset);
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
        codec_start(wire, &content->start);
        break;
    case MESSAGE_BEGIN:
        CODEC(wire, content->begin.phase);
        codec_sizes(wire, &content->begin.sizes, &content->begin.size_count);
        codec_bytes(wire, &content->begin.replicated);
        codec_sample(wire, &content->begin.keys);
        CODEC_UP_TO(wire, content->begin.ranges, MAX_PARTITIONS);
        codec_division(wire, &content->begin.terms);
        codec_bytes(wire, &content->begin.poll);
        CODEC(wire, content->begin.filter_words);
        break;
    case MESSAGE_REACH:
        codec_reach(wire, &content->reach);
        break;
    case MESSAGE_SURVEY:
        codec_file(wire, &content->survey.file);
        codec_survey(wire, &content->survey.range);
        break;
    case MESSAGE_CHUNK:
        codec_sections(wire, &content->task);
        __attribute__((fallthrough));
    case MESSAGE_PARTITION:
        CODEC(wire, content->task.unit);
        CODEC_FLAG(wire, content->task.muted);
        break;
    case MESSAGE_TICKET:
        codec_ticket(wire, &content->ticket);
        codec_bytes(wire, &content->ticket.urls);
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
    case MESSAGE_REACHED:
        codec_reach(wire, &content->reach);
        break;
    case MESSAGE_SURVEYED:
        codec_survey(wire, &content->survey.range);
        break;
    case MESSAGE_OUTPUT:
        CODEC(wire, content->output.unit);
        CODEC_UP_TO(wire, content->output.which, STREAM_COUNT - 1);
        break;
    case MESSAGE_DONE:
        CODEC(wire, content->done.unit);
        CODEC(wire, content->done.rows_mapped);
        CODEC(wire, content->done.rows_out);
        CODEC(wire, content->done.receipt.sent_bytes);
        codec_bytes(wire, &content->done.receipt.part_name);
        codec_tally(wire, &content->done.counts);
        CODEC(wire, content->done.receipt.part_bytes);
        break;
    case MESSAGE_FAILED:
        CODEC(wire, content->failed.unit);
        codec_bytes(wire, &content->failed.text);
        CODEC_UP_TO(wire, content->failed.status, STATUS_SYSTEM);
        break;
    case MESSAGE_ENDED:
        codec_sizes(wire, &content->ended.sizes, &content->ended.size_count);
        codec_sample(wire, &content->ended.keys);
        codec_tally(wire, &content->ended.counts);
        codec_bytes(wire, &content->ended.met);
        break;
    case MESSAGE_HEAVY:
        CODEC(wire, content->heavy.join);
        codec_heavy_key(wire, &content->heavy.key);
        break;
    case MESSAGE_TICKET_WANTED:
        codec_ticket(wire, &content->ticket);
        break;
    case MESSAGE_PEER_LOST:
        CODEC(wire, content->lost_member);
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
        codec_peer(wire, &content->peer);
    else if (content->kind == MESSAGE_CREDIT)
        CODEC(wire, content->bytes);
    else
        codec_effort(wire, &content->spent);
}
