/* Keys that often mean "no value", but are not null unless --null says so. */
#pragma once

#include "common/base/bytes.h"

enum { NULL_WORD_COUNT = 12 };

extern const char *const null_words[NULL_WORD_COUNT];

/* Its place in the list, or NULL_WORD_COUNT. */
size_t null_word_of(span text);
