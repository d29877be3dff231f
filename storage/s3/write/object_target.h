/* An output that is one object, or a prefix of parts. All its uploads stay open until the job commits. */
#pragma once

#include "storage/output_target.h"

/* It asks the server nothing before start(). */
output_target *object_target_new(const char *name, failure *why);
