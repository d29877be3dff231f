/* A source that converts text to UTF-8. */
#pragma once

#include "master/input/source.h"

bool recode_check_name(const char *encoding, failure *why);
/* Takes over `below` if it succeeds. */
source *recode_open(source *below, const char *encoding, failure *why);
