/* A stream that converts text to UTF-8. */
#pragma once

#include "storage/byte_stream.h"

bool recode_check_name(const char *encoding, failure *why);
/* Takes over `below` if it succeeds. */
byte_stream *recode_open(byte_stream *below, const char *encoding, failure *why);
