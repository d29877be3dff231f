/* Every message. docs/protocol.md says when each is sent. */
#pragma once

#include "common/base/queue.h"
#include "proto/plan/chunk.h"
#include "proto/plan/effort.h"
#include "proto/plan/tally.h"
#include "proto/wire/address.h"
#include "proto/wire/record.h"

enum { PROTOCOL_VERSION = 2 };
/* A loop checks its timers at least this often, however fast messages come. */
enum { MESSAGES_IN_A_TURN = 256 };
#define NO_UNIT UINT64_MAX

/* Each comment names the member of the message's union that the kind carries. */
typedef enum {
    /* From the master. */
    MESSAGE_HELLO,     /* timeout_ms */
    MESSAGE_RESERVE,   /* bytes */
    MESSAGE_START,     /* start */
    MESSAGE_BEGIN,     /* begin */
    MESSAGE_REACH,     /* reach */
    MESSAGE_SURVEY,    /* survey */
    MESSAGE_CHUNK,     /* task; a payload, unless the worker reads the sections itself */
    MESSAGE_PARTITION, /* task, with no sections */
    MESSAGE_TICKET,    /* ticket */
    MESSAGE_END,
    MESSAGE_GOODBYE, /* status */

    /* To the master. */
    MESSAGE_WELCOME, /* worker */
    MESSAGE_GRANT,   /* bytes */
    MESSAGE_READY,
    MESSAGE_REACHED,       /* reach, with no files */
    MESSAGE_SURVEYED,      /* survey, with no file */
    MESSAGE_OUTPUT,        /* output; a payload */
    MESSAGE_DONE,          /* done */
    MESSAGE_FAILED,        /* failed */
    MESSAGE_ENDED,         /* ended */
    MESSAGE_HEAVY,         /* heavy */
    MESSAGE_TICKET_WANTED, /* ticket, with no URLs */
    MESSAGE_PEER_LOST,     /* lost_member */

    /* Between workers. All carry `peer`, and all but a ping a payload. */
    MESSAGE_BATCH,
    MESSAGE_REPLICA,
    MESSAGE_MARKS,
    MESSAGE_CENSUS,
    MESSAGE_PING,

    /* Either way. */
    MESSAGE_CREDIT,    /* bytes */
    MESSAGE_HEARTBEAT, /* spent, from a worker */
    MESSAGE_KIND_COUNT
} message_kind;

static inline bool message_is_between_workers(message_kind kind)
{
    return kind >= MESSAGE_BATCH && kind <= MESSAGE_PING;
}

/* Often enough that a few may be late, and that a failed send soon shows a master that has gone. */
static inline uint64_t heartbeat_interval_ms(uint64_t timeout_ms)
{
    return size_clamp(timeout_ms / 5, 1, 200);
}

typedef struct {
    uint64_t id; /* random for each process, to know a worker that is reached twice */
    uint64_t memory_bytes, free_bytes;
    uint32_t threads, jobs;
    uint64_t unicode_version;
    uint64_t milli_cpus;  /* thousandths of a CPU that its threads may use */
    uint64_t reads_files; /* 1 if it is allowed any */
} worker_facts;

typedef struct {
    job plan;
    address *members;
    size_t member_count;
    uint32_t member;      /* the receiver's own place */
    division terms;       /* of every join; its `finished` are the last one's */
    uint32_t first_phase; /* 0, or the scan, with the replicas of the epoch before */
} start_message;

typedef struct {
    uint32_t phase;
    part_size *sizes; /* for PHASE_SHARE, by partition */
    size_t size_count;
    bytes replicated;      /* likewise, a flag for each */
    sample keys;           /* for PHASE_SPREAD */
    uint32_t ranges;       /* or for PHASE_SHARE, the bins of an embedded worker that should rank */
    division terms;        /* of the ranges */
    bytes poll;            /* for PHASE_LOAD: see proto/plan/key_poll.h */
    uint32_t filter_words; /* for each partition of the join, once that is decided */
} begin_message;

enum { MAX_REACH_FILES = 256 };

typedef struct {
    uint32_t table;
    bool can_read; /* in the answer: all of them */
    stored_file *files;
    size_t file_count;
} reach_message;

typedef struct {
    input_file file;
    survey range;
} survey_message;

typedef struct {
    uint64_t unit;
    bool muted; /* an earlier epoch committed it, so its rows are only counted */
    file_section *sections;
    size_t section_count;
} task_message;

typedef struct {
    uint64_t unit;
    stream which;
} output_message;

typedef struct {
    uint64_t unit, rows_mapped, rows_out;
    unit_receipt receipt;
    tally counts; /* the unit's, with no samples; none where no later epoch could skip it */
} done_message;

typedef struct {
    uint64_t unit;
    exit_status status;
    bytes text;
} failed_message;

typedef struct {
    part_size *sizes; /* by partition after PHASE_LOAD; of all rows to sort before PHASE_SPREAD */
    size_t size_count;
    sample keys;  /* before PHASE_SPREAD */
    tally counts; /* after the last phase: all that no DONE had */
    bytes met;    /* after PHASE_LOAD: the answer to its poll */
} ended_message;

typedef struct {
    uint32_t join;
    heavy_key key;
} heavy_message;

typedef struct {
    uint32_t phase, sender, receiver;
    uint32_t join; /* of a batch; join_count for rows to sort */
    side which;
    uint64_t partition, offset; /* of a replica's records or marks */
} peer_message;

typedef struct {
    queue_link link;
    size_t destination; /* while it waits in an outbox */
    uint64_t version;   /* if it is not ours, nothing else was read */
    message_kind kind;
    uint32_t epoch;
    uint64_t job_id, sequence;
    buffer *payload;
    union {
        start_message start; /* first, as the largest: an initializer that names none of them zeroes it */
        uint32_t timeout_ms;
        uint64_t bytes;
        exit_status status;
        worker_facts worker;
        begin_message begin;
        reach_message reach;
        survey_message survey;
        task_message task;
        output_message output;
        upload_ticket ticket;
        done_message done;
        failed_message failed;
        ended_message ended;
        heavy_message heavy;
        effort spent;
        uint32_t lost_member;
        peer_message peer;
    };
} message;

buffer *message_encode(const message *content);
/* NULL if the header is malformed. Takes over the payload either way. */
message *message_decode(span header, buffer *payload);
void message_free(message *content); /* and all that it points to; takes NULL */

void message_queue_clear(queue *messages);
