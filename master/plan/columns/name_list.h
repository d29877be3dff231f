/* The names of some columns, and which of them the user means. */
#pragma once

#include "common/base/failure.h"

/* Zeroed means empty. */
typedef struct {
    bytes *names;
    uint32_t count;
    void *tree; /* by name, so that wide tables are planned quickly */
} name_list;

typedef enum {
    MATCH_NONE,
    MATCH_ONE,
    MATCH_SEVERAL,
    MATCH_NAME_AND_NUMBER, /* one column's name and another's number */
} match_kind;

typedef struct {
    match_kind kind;
    uint32_t column; /* the first with that name, if any has it */
    bool by_number;
} name_match;

void name_list_add(name_list *list, span name);
void name_list_free(name_list *list);

/* By the name's bytes alone. */
name_match name_list_exact(const name_list *list, span name);
/* Exactly, else ignoring case and surrounding spaces, else by number. */
name_match name_list_find(const name_list *list, span wanted);
/* The name that `wanted` may be a slip for; its data is NULL if there is none. */
span name_list_nearest(const name_list *list, span wanted);
/* Explains a match that is not MATCH_ONE, and returns false. `owner` is safe to print. */
bool name_list_fail(const name_list *list, span wanted, name_match match, const char *owner, failure *why);
