/* Opens the tables that the command line names. */
#pragma once

#include "master/cli/options.h"

typedef struct {
    table *tables[MAX_TABLES]; /* for tagged lines, the first two are the same */
    table_request requests[MAX_TABLES];
    size_t request_count;
    file_room room;
} table_set;

/* Close the set after a failure too. */
bool tables_open(table_set *set, const master_options *options, void (*warn)(void *context, const char *text),
                 failure *why);
void tables_close(table_set *set);
