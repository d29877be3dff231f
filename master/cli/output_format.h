/* Settles the output's format and codec from the options and its name, and which names any output may have.
 */
#pragma once

#include "master/cli/flags.h"

extern const char *const input_format_names[], *const output_format_names[], *const codec_names[];

/* These take the place of a choice in the lists above. */
format_kind output_format_of_input_choice(size_t choice);
void output_format_take_choice(size_t choice, given_options *given);
bool output_format_take_types(const char *text, output_options *output, failure *why);

bool output_format_settle(const given_options *given, failure *why);
/* A file of one format under the name of another would fail only later, in whatever opens it. */
bool output_format_check_name(const job_spec *spec, size_t output, failure *why);
/* The same for the unmatched rows of a table, once its format is known. */
bool output_format_check_side_file(const job_spec *spec, side which, const table *input, failure *why);
