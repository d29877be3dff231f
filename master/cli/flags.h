/* The master's options as they were given, before they are checked against each other. */
#pragma once

#include "master/cli/options.h"

/* An option that is given once for all joins, or once for each. */
typedef struct {
    flag_value *values;
    size_t count;
} per_join;

typedef struct {
    master_options *options;
    per_join on, how, validate, pick;
    size_t scope, highest_scope; /* the N of --for; 0 before the first */
    bool is_scope_idle;          /* no input option has followed the last --for */
    const char *table_option;    /* one that was given and that tagged lines have no use for */
    size_t header_scope;         /* one more than the scope of the last --header, or 0 */
    bool has_order, has_codec;
    uint8_t format_separator; /* of --out-format csv or tsv; else 0 */
} given_options;

/* The places of --validate's choices, as bits. */
enum { VALIDATE_MANY_RIGHT = 1, VALIDATE_MANY_LEFT = 2 };

/* Their target is a given_options. */
extern const flag_group input_flags, condition_flags;

bool options_read(int argc, char *const *argv, given_options *given, failure *why);
bool options_read_character(const flag_value *value, uint8_t *character, failure *why);
/* Fails if the last --for applies to nothing, as when it is put after the option that it was meant for. */
bool options_end_scope(const given_options *given, failure *why);
/* Once each join has its options. */
bool options_check_conditions(const job_spec *spec, failure *why);
