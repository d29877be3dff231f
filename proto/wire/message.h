/* Every message, and the channels that carry them. docs/protocol.md says when each is sent. */
#pragma once

#include "proto/link/link.h"
#include "proto/plan/chunk.h"
#include "proto/plan/tally.h"
#include "proto/wire/record.h"

enum { PROTOCOL_VERSION = 1 };
/* A loop checks its timers at least this often, however fast messages come. */
enum { MESSAGES_IN_A_TURN = 256 };
#define NO_UNIT UINT64_MAX
#define NO_OFFSET UINT64_MAX

/* Each comment names the members that the kind carries. */
typedef enum {
    /* From the master. */
    MESSAGE_HELLO,     /* timeout_ms */
    MESSAGE_RESERVE,   /* bytes */
    MESSAGE_START,     /* plan, members, member */
    MESSAGE_BEGIN,     /* phase; sizes and replicated for PHASE_SHARE; keys and ranges for PHASE_SPREAD */
    MESSAGE_SURVEY,    /* file, unit, start, end, exact */
    MESSAGE_CHUNK,     /* file, unit, line, bytes, muted; a payload and riders, unless it is a range */
    MESSAGE_PARTITION, /* unit, muted */
    MESSAGE_END,
    MESSAGE_GOODBYE, /* status */
    /* To the master. */
    MESSAGE_WELCOME, /* worker */
    MESSAGE_GRANT,   /* bytes */
    MESSAGE_READY,
    MESSAGE_SURVEYED,  /* unit, start, end, line */
    MESSAGE_OUTPUT,    /* unit, output, payload */
    MESSAGE_DONE,      /* unit, bytes, rows_mapped, rows_out, text: the part that it wrote, if any */
    MESSAGE_FAILED,    /* unit, status, text */
    MESSAGE_ENDED,     /* sizes, keys, counts */
    MESSAGE_HEAVY,     /* join, heavy */
    MESSAGE_PEER_LOST, /* unit: the member that cannot be reached */
    /* Between workers. All carry phase, sender and member, the one that they are meant for. */
    MESSAGE_BATCH,   /* join, which, payload */
    MESSAGE_REPLICA, /* unit, start, payload */
    MESSAGE_MARKS,   /* unit, start, payload */
    MESSAGE_PING,
    /* Either way. */
    MESSAGE_CREDIT, /* bytes */
    MESSAGE_HEARTBEAT,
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
} worker_facts;

typedef struct message {
    uint64_t version; /* if it is not ours, nothing else was read */
    message_kind kind;
    uint64_t job_id, sequence;
    uint32_t epoch;

    uint64_t unit, bytes, start, end, line, rows_mapped, rows_out;
    uint32_t timeout_ms, phase, join, ranges, member, sender;
    bool muted, exact;
    side which;
    stream output;
    exit_status status;
    bytes text;
    worker_facts worker;
    chunk_file file;
    chunk_rider *riders;
    size_t rider_count;
    job plan;
    address *members;
    size_t member_count;
    part_size *sizes; /* by partition */
    size_t size_count;
    bytes replicated; /* a flag for each partition */
    sample keys;
    heavy_key heavy;
    tally counts;
    buffer *payload;

    struct message *next; /* for queues */
} message;

buffer *message_encode(const message *content);
/* NULL if the header is malformed. Takes over the payload either way. */
message *message_decode(span header, buffer *payload);
void message_free(message *content); /* and all that it points to; takes NULL */

typedef struct {
    message *first, *last;
} message_queue;

void message_queue_push(message_queue *queue, message *content);
message *message_queue_pop(message_queue *queue); /* NULL if it is empty */
void message_queue_clear(message_queue *queue);

/* One end of a conversation about one job. A link can lose messages when it breaks, so they are numbered. */
typedef struct {
    net_link *link;
    link_route route;
    uint64_t job_id, sent, received;
    uint64_t bytes_sent, bytes_received;
    uint64_t heard_ms;
} channel;

/* Takes over the payload, and nothing else. False if the other end is gone. */
bool channel_send(channel *line, message *content);
/* Notes a message's arrival. False if it does not come next. */
bool channel_accept(channel *line, const message *content);
/* The next message that can be decoded, or NULL. */
message *message_receive(net_link *link, link_route *route, uint64_t *bytes_received);
