/* Objects as the master finds and opens them. */
#pragma once

#include "storage/input_source.h"

/* Takes over the file, even if it fails. */
typedef bool object_visitor(void *context, listed_file file, failure *why);

/* Visits the objects that a URL names: one, all below a prefix, or those that a glob matches, by the rules
 * for files. They borrow `given`. */
bool object_source_list(const char *given, object_visitor *visit, void *context, failure *why);
