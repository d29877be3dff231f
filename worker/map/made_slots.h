/* The slots that --merge and a diff need, made from what every reader gives. They are for the rows of the
 * reader's last next(). */
#pragma once

#include "format/row_keys.h"
#include "proto/plan/job.h"

void made_slots_unless_null(const key_maker *keys, row_reader *reader, column_run run, size_t count,
                            span *slots);
void made_slots_unless_key(const group *keyed, row_reader *reader, column_run run, span *slots);
void made_slots_fields(const output_format *output, row_reader *reader, column_run run, size_t count,
                       arena *made, span *slots);
