/* Makes the rows of pairs whose sort keys are ranks (worker/stage/ranking.h). */
#pragma once

#include "worker/join/state.h"

bool ranked_pairs_give(joiner *self, const pairing *rows);
