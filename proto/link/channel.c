#include "proto/link/channel.h"

#include "common/base/thread.h"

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
