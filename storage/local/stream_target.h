/* An output that is written in place, as the rows come: a pipe, a device or an inherited descriptor. */
#pragma once

#include "storage/output_target.h"

/* Takes over `fd`. */
output_target *stream_target_new(int fd, shown name);
