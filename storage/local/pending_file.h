/* A file that takes its name only when it is whole. One that replaces another is on disk by then, and gives
 * everybody the access that they had. */
#pragma once

#include "storage/output_target.h"

/* Refuses a file that could not be replaced. `path` is not a link. */
output_target *pending_file_open(const char *path, shown name, failure *why);
