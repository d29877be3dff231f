#include "storage/s3/xml.h"

#include "common/base/library.h"
#include "common/base/shortage.h"

#include <ctype.h>
#include <expat.h>
#include <stdlib.h>

#define FUNCTIONS(F)                                                                                         \
    F(XML_ParserCreate)                                                                                      \
    F(XML_ParserFree) F(XML_SetUserData) F(XML_SetElementHandler) F(XML_SetCharacterDataHandler) F(XML_Parse)
SHARED_LIBRARY(expat, "libexpat.so.1", FUNCTIONS)

typedef struct {
    xml_visitor *visit;
    void *context;
    bytes path, text;
} parsing;

bool xml_load(failure *why)
{
    return expat_load(why);
}

static void begin_element(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    parsing *state = context;
    bytes_printf(&state->path, "/%s", name);
    state->text.size = 0;
}

static void take_text(void *context, const char *text, int size)
{
    bytes_append(&((parsing *)context)->text, (span){(const uint8_t *)text, (size_t)size});
}

static void end_element(void *context, const char *name)
{
    parsing *state = context;
    bytes_reserve(&state->text, 0)[0] = 0;
    state->visit(state->context, (const char *)state->path.data, bytes_span(&state->text));
    state->path.size -= strlen(name) + 1;
    state->path.data[state->path.size] = 0;
    state->text.size = 0;
}

bool xml_read(span document, xml_visitor *visit, void *context)
{
    /* While S3 completes an upload, it sends spaces to keep the connection open. */
    while (document.size && isspace(document.data[0]))
        document = span_from(document, 1);
    parsing state = {visit, .context = context};
    XML_Parser parser;
    for (unsigned tries = 0; !(parser = expat.XML_ParserCreate(NULL)); tries++)
        shortage_await(tries);
    expat.XML_SetUserData(parser, &state);
    expat.XML_SetElementHandler(parser, begin_element, end_element);
    expat.XML_SetCharacterDataHandler(parser, take_text);
    bool is_whole =
        expat.XML_Parse(parser, (const char *)document.data, (int)document.size, true) == XML_STATUS_OK;
    expat.XML_ParserFree(parser);
    bytes_free(&state.path);
    bytes_free(&state.text);
    return is_whole;
}

typedef struct {
    const char *path;
    char *text;
} search;

static void keep_if_sought(void *context, const char *path, span text)
{
    search *sought = context;
    if (!sought->text && strcmp(path, sought->path) == 0)
        sought->text = (char *)bytes_copy(text).data;
}

char *xml_find(span document, const char *path)
{
    search sought = {.path = path};
    xml_read(document, keep_if_sought, &sought);
    return sought.text;
}

void xml_escape(bytes *to, span text)
{
    for (size_t i = 0; i < text.size; i++)
        bytes_printf(to, strchr("<>&", text.data[i]) ? "&#%d;" : "%c", text.data[i]);
}
