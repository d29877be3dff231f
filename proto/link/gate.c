#include "proto/link/gate.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HANDSHAKE_BYTES = 16384, HANDSHAKE_MS = 5000, CHECK_INTERVAL_MS = 2, PAUSE_MS = 500 };

typedef struct stranger {
    int descriptor;
    uint64_t deadline_ms, arrived_bytes;
} stranger;

void gate_note_closed(gate *self, int descriptor)
{
    for (size_t i = self->count; i-- > 0;)
        if (self->strangers[i].descriptor == descriptor)
            self->strangers[i] = self->strangers[--self->count];
}

void gate_note_accepted(gate *self, int descriptor, uint64_t now_ms)
{
    gate_note_closed(self, descriptor);
    if (!self->count)
        self->due_ms = now_ms + CHECK_INTERVAL_MS;
    APPEND(self->strangers, self->count) = (stranger){descriptor, now_ms + HANDSHAKE_MS, 0};
}

/* libzmq owns the descriptor, and may have closed it. What has its number now is left alone unless it too
 * came to our port. */
static void hang_up(const gate *self, int descriptor)
{
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    struct sockaddr_in6 local = {0}; /* an IPv4 address has its port in the same place */
    int socket = copy < 0 ? descriptor : copy;
    if (getsockname(socket, (struct sockaddr *)&local, &(socklen_t){sizeof local}) == 0 &&
        ntohs(local.sin6_port) == self->port) {
        /* A reset drops what the kernel holds for it too. */
        (void)connect(socket, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
        shutdown(socket, SHUT_RDWR);
    }
    if (copy >= 0)
        close(copy);
}

void gate_check(gate *self, const remote_set *callers, uint64_t now_ms)
{
    if (!self->count || now_ms < self->due_ms)
        return;
    /* Time in which this process did not run is not the caller's fault. */
    uint64_t paused_ms = now_ms - self->due_ms > PAUSE_MS ? now_ms - self->due_ms : 0;
    self->due_ms = now_ms + CHECK_INTERVAL_MS;
    for (size_t i = self->count; i-- > 0;) {
        stranger *each = &self->strangers[i];
        each->deadline_ms += paused_ms;
        uint64_t before = each->arrived_bytes;
        each->arrived_bytes = link_watch_arrived_bytes(each->descriptor);
        bool is_within_bounds = now_ms < each->deadline_ms && each->arrived_bytes <= HANDSHAKE_BYTES;
        /* Looking through all callers for each quiet one would take the square of their number. */
        if (is_within_bounds && each->arrived_bytes == before)
            continue;
        if (!remotes_have_admitted(callers, each->descriptor)) {
            if (is_within_bounds)
                continue;
            hang_up(self, each->descriptor);
        }
        *each = self->strangers[--self->count];
    }
}

void gate_free(gate *self)
{
    free(self->strangers);
}
