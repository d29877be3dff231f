/* Answers a survey of a text file. */
#pragma once

#include "format/format.h"

/* Whether lines are counted as they pass. If not, they are counted only to name the row that fails the job,
 * by reading the file again up to it. */
static inline bool survey_counts_lines(const reader_settings *settings, const input_file *file)
{
    return settings->keeps_rejects || stored_file_is_object(&file->stored);
}

/* Reads into *text, which may be NULL. */
bool survey_text(const reader_settings *settings, const input_file *file, buffer **text, survey *range);
/* Adds to *line the line ends of the file from byte `start`, where a row starts, up to `end`. */
bool survey_add_lines(const reader_settings *settings, const input_file *file, uint64_t start, uint64_t end,
                      uint64_t *line);
