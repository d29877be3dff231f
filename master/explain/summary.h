/* A finished job at a glance. */
#pragma once

#include "master/explain/explain.h"

/* Appends whole lines. */
void summary_write(const explainer *labels, const outcome *result, const style *look, bytes *to);
