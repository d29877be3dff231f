/* Reads S3's answers, with expat. */
#pragma once

#include "common/base/failure.h"

/* Called as each element ends, with its path such as "/Error/Code" and, if it has no children, its text. */
typedef void xml_visitor(void *context, const char *path, span text);

bool xml_load(failure *why);
/* These need xml_load(). The first is false unless the document is whole. */
bool xml_read(span document, xml_visitor *visit, void *context);
/* The text of the element at `path`, or NULL. The caller frees it. */
char *xml_find(span document, const char *path);

void xml_escape(bytes *to, span text);
