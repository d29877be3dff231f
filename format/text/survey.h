/* Answers a survey of a text file. */
#pragma once

#include "format/format.h"

/* Reads into *text, which may be NULL. */
bool survey_text(const reader_settings *settings, const input_file *file, buffer **text, survey *range);
