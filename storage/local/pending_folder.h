/* A folder whose parts wait under _tmp until all are whole. A call that fails and takes no
 * failure leaves the cause in errno. */
#pragma once

#include "common/base/failure.h"
#include "storage/local/folder.h"

/* Zeroed means none. */
typedef struct {
    char *path, *staging; /* absolute */
    made_folders made;
    size_t parts, published_parts;
    bool is_staging; /* _tmp is ours, and what we put in the folder is not yet a result */
} pending_folder;

bool pending_folder_open(pending_folder *folder, const char *path, failure *why);
/* Returns a descriptor for the next part, or -1. */
int pending_folder_add(pending_folder *folder);
bool pending_folder_adopt(pending_folder *folder, const char *name);
bool pending_folder_finish(pending_folder *folder);
bool pending_folder_publish(pending_folder *folder);
/* Removes all that was made, unless it was published. */
void pending_folder_drop(pending_folder *folder);
void pending_folder_free(pending_folder *folder);
