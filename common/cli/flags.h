/* Command lines, read by tables. --help, the man pages and the shell completions come from the same tables.
 */
#pragma once

#include "common/base/failure.h"

#include <stdio.h>

typedef enum {
    FLAG_SWITCH, /* takes no value */
    FLAG_TEXT,
    FLAG_FILE,
    FLAG_FOLDER,
    FLAG_CHOICE,
    FLAG_NUMBER,  /* whole */
    FLAG_SIZE,    /* in bytes: 4096, 64M, 1.5G */
    FLAG_SECONDS, /* may be fractional; `least`, `most` and the value read are in milliseconds */
} flag_kind;

typedef struct {
    const char *name;        /* without dashes */
    const char *placeholder; /* for the value; NULL for a switch */
    const char *help;
    const char *const *choices; /* for FLAG_CHOICE; ends with NULL */
    uint64_t least, most;       /* for the numeric kinds; a `most` of 0 sets no limit */
    flag_kind kind;
    char letter;  /* or 0 */
    bool repeats; /* may be given more than once */
} flag;

/* One option as it was given. */
typedef struct {
    const flag *option;
    size_t index;     /* of the option in its group */
    const char *text; /* NULL for a switch */
    uint64_t number;  /* of a numeric kind, or the place of a choice */
} flag_value;

typedef struct {
    const char *title;
    const flag *flags;
    size_t count;
    bool (*take)(void *target, const flag_value *value, failure *why);
} flag_group;

typedef struct {
    const char *command, *about;
} flag_example;

typedef struct {
    const char *name, *about;
    const char *const *usages;    /* each follows the name; ends with NULL */
    const flag_example *examples; /* ends with a zeroed one */
    const flag_group *const *groups;
    size_t group_count;
    const char *closing; /* a last paragraph */
    const char *const
        *common; /* the names of the options that --help shows, and then NULL; or NULL for all */
} flag_program;

/* Hands each option, in order, to its group's take() with that group's entry of `targets`. The other
 * arguments are appended to *operands, which the caller frees. For one thread at a time. */
bool flags_parse(const flag_program *program, int argc, char *const *argv, void *const *targets,
                 const char ***operands, size_t *operand_count, failure *why);
void flags_print_help(const flag_program *program, bool shows_all, FILE *to);
