/* Settles the output's format and codec from the options and its name, and which names any output may have.
 */
#pragma once

#include "master/cli/flags.h"

extern const char *const output_format_names[], *const codec_names[];

/* Takes a place in output_format_names. */
void output_format_take_choice(size_t choice, given_options *given);

bool output_format_settle(const given_options *given, failure *why);
/* A file of one format under the name of another would fail only later, in whatever opens it. */
bool output_format_check_name(const job_spec *spec, size_t output, failure *why);
/* The same for the unmatched rows of a table, once its format is known. */
bool output_format_check_side_file(const job_spec *spec, side which, const table *input, failure *why);
