/* Sends one stream's frames to the master's collector. */
#pragma once

#include "worker/stage/outbox.h"

output_writer *collector_writer_new(outbox *box, stream which);
