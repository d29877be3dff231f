/* A word for no value that both sides repeat as a key multiplies rows, and so ends the job. */
#pragma once

#include "proto/plan/tally.h"

/* From this many probe rows on, which each meet several build rows. */
enum { NULL_STOP_ROWS = 2 };

bool null_stop_fail(const job *plan, size_t join, size_t word, failure *why);
/* For rows that no one worker saw enough of. */
bool null_stop_check(const job *plan, const tally *counts, failure *why);
