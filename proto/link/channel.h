/* Numbers the messages on a link, and counts their bytes. */
#pragma once

#include "proto/link/link.h"
#include "proto/wire/message.h"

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
