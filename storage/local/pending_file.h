/* A file that takes its name only when it is whole. A call that fails leaves the cause in
 * errno. */
#pragma once

#include "common/base/bytes.h"

/* Zeroed means none. */
typedef struct {
    char *target;
    char *hidden; /* its name beside the target, if it has one yet */
} pending_file;

/* Returns the descriptor to write, or -1. It has the mode of the file that it will replace, and where
 * possible its owner. `target` is not a link. */
int pending_file_open(pending_file *file, const char *target);
/* Gives it a hidden name, after which the descriptor can be closed. */
bool pending_file_finish(pending_file *file, int fd);
bool pending_file_publish(pending_file *file);
/* Removes it unless it was published. */
void pending_file_drop(pending_file *file);
