/* Tells the user what a job did. The warnings and the summary go to the console, if it shows them. */
#pragma once

#include "master/explain/outcome.h"
#include "master/explain/style.h"

/* A job in the user's words. All is borrowed. Zero the rest. */
typedef struct {
    const job *plan;
    const char *table_names[MAX_TABLES]; /* not escaped */
    const char *key_names[MAX_TABLES];   /* by join and safe to print, such as "customer=id"; or NULL */
    const char *rejects_path;            /* not escaped; or NULL */
    bool warned_of_heavy_key[MAX_TABLES];
} explainer;

/* During the run, with a join's heaviest key and its rows so far. Warns once, past ten million pairs. */
void explain_heavy_key(explainer *labels, size_t join, const heavy_key *heaviest, uint64_t rows_out);
/* After the run: every warning that comes from the data. */
void explain_warnings(explainer *labels, const tally *counts);
void explain_summary(const explainer *labels, const outcome *result);

/* The JSON for --report, with the warnings that the console has kept. The caller frees it. */
bytes explain_report(const explainer *labels, const outcome *result);
