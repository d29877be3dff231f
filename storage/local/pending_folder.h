/* A folder whose parts wait under _tmp until all are whole. They are on disk before _SUCCESS appears. */
#pragma once

#include "storage/output_target.h"

/* Makes the folder if need be, and refuses one that holds anything. */
output_target *pending_folder_open(const char *path, failure *why);
