/* Scratch room in a temporary file, which is made only if it is used. */
#pragma once

#include "storage/scratch.h"

scratch_file *local_scratch_new(const char *folder);
