/* What the warnings and the summary call a join's sides and keys. All of it is escaped. */
#pragma once

#include "master/explain/explain.h"

/* A table's name, or for the left of a later join, the join that made it. */
shown names_side(const explainer *labels, size_t join, side which);
shown names_key(const explainer *labels, size_t join, span key);

/* Appends as many distinct keys, in quotes, as fit in `columns`, then dots if there are others. */
void names_sample(const explainer *labels, size_t join, const sample *keys, size_t columns, bytes *to);
/* The least key that is above `after`, which may be NULL. A sample's own order differs from run to run. */
bool names_next_key(const sample *keys, const span *after, span *least);
