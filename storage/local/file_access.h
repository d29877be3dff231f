/* Who may read and write a file. */
#pragma once

#include <stdbool.h>

/* Gives the new file `fd` the owner, group, mode, ACL and attributes of the one at `old_path`. Where we may
 * not give it that owner or group, an ACL grants them what they had. False, with errno, if somebody's access
 * would change all the same. */
bool file_access_copy(const char *old_path, int fd);
