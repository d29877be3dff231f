/* Unicode's white space, case folding and NFC, for text in which some bytes may not be UTF-8. */
#pragma once

#include "common/base/bytes.h"

/* That of the tables in use, as 1501 for 15.1. Letters that are new in one fold only from there on. */
uint64_t unicode_version(void);

span unicode_trim(span text);

/* Folds case, then normalizes. Bytes that are not UTF-8 stay as they are. The result is `text` itself, or
 * starts at `to` and is at most three times its size. Both ends need SLACK_BYTES. */
span unicode_rewrite(span text, bool fold, bool normalize, uint8_t *to);
