/* The master's side of the storage seam: a place that one output goes to. A job's targets are all prepared,
 * then all committed, and if any step fails, all rolled back.
 *
 * One thread makes the calls, but for roll_back(), which a signal may cause on another while start(), write()
 * or flush() blocks. It never overlaps any other call, and only those three and release() can follow it. */
#pragma once

#include "storage/local/output_file.h"
#include "storage/storage.h"

/* What is lost if a commit has to be undone. A job's targets commit in this order. */
typedef enum {
    STAKE_NONE,       /* the name was free */
    STAKE_OLD_FILE,   /* it replaces something, which roll_back() can put back */
    STAKE_IRREVOCABLE /* it replaces something for good */
} commit_stake;

typedef enum { TICKET_FILLED, TICKET_PENDING, TICKET_FAILED } ticket_state;

typedef struct output_target output_target;

/* Any but write() and release() may be NULL. */
typedef struct {
    /* Comes first, and finds out what takes a server to tell. It may hold `memory_bytes` of what is written.
     */
    bool (*start)(output_target *self, size_t memory_bytes, failure *why);
    /* Only for a folder. Writes go to the new part until flush(). */
    bool (*begin_part)(output_target *self, failure *why);
    bool (*write)(output_target *self, span text, failure *why);
    /* Ends the file, or the open part if there is one. It does what is slow, and changes no name. With
     * `must_sync`, even a file that replaces none is to outlast a power cut. */
    bool (*flush)(output_target *self, bool must_sync, failure *why);

    /* Only for a folder: where workers may write parts, and the taking of one as the next. With
     * `for_other_users`, the workers are not this process. The place is empty if they had better not. */
    const char *(*staging)(output_target *self, bool for_other_users);
    bool (*adopt)(output_target *self, const unit_receipt *receipt, failure *why);
    /* For parts that are objects. It never waits: ask again after `bell` rings. `place` is the part's number,
     * or NO_OFFSET for any. */
    ticket_state (*fill_ticket)(output_target *self, upload_ticket *ticket, uint64_t place, int bell,
                                failure *why);

    /* Does all else that can fail, short of being seen. */
    bool (*prepare)(output_target *self, failure *why);
    /* Makes it seen. Nothing can fail after the commit that `is_last`, so that one need keep no way back. */
    bool (*commit)(output_target *self, bool is_last, failure *why);
    /* One of these two ends it. The first drops what was kept for the second, which leaves all as it was
     * before the job, from any state, and may be repeated. It fails only if something old stays displaced. */
    void (*keep)(output_target *self);
    bool (*roll_back)(output_target *self, failure *why);
    void (*release)(output_target *self);
} target_calls;

/* The first member of its implementation's state. */
struct output_target {
    const target_calls *calls;
    shown name;
    commit_stake stake;
    const char *part_extension; /* never NULL once a part is begun */
    output_file *file;          /* if other threads may write rows in it until flush() */
};
