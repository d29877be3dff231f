/* The limit on open files. libzmq crashes or stalls when it meets that, so links are counted beforehand. */
#pragma once

#include "common/base/failure.h"

enum {
    DESCRIPTORS_TO_CALL = 4,  /* the connection, and a mailbox for its socket and each end of its monitor */
    DESCRIPTORS_TO_ANSWER = 1 /* the connection */
};

/* What libzmq opens as it starts, with a listener, and the few bells and files of any process. */
static inline size_t descriptors_to_start(unsigned io_threads)
{
    return 16 + 2 * (size_t)io_threads;
}

/* Raises the limit as far as it may go. */
size_t descriptors_free(void);

/* Whether one more call could be made at this moment. It is quick however many are open. */
bool descriptors_are_spare(failure *why);

/* Says that `what` takes `wanted` descriptors, where only `available` are. */
bool fail_for_descriptors(const char *what, size_t wanted, size_t available, failure *why);
