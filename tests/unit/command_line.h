/* Command lines for tests, split as a shell would. */
#pragma once

#include "master/cli/options.h"
#include "tests/unit/sandbox.h"

#include <wordexp.h>

/* The words last until the next call, since options borrow them. */
static inline const wordexp_t *command_words(const char *arguments)
{
    static wordexp_t words;
    char *line = string_printf("program %s", arguments);
    assert_int_equal(wordexp(line, &words, WRDE_NOCMD | (words.we_wordv ? WRDE_REUSE : 0)), 0);
    free(line);
    return &words;
}

static inline bool parse_master(const char *arguments, master_options *options, failure *why)
{
    const wordexp_t *words = command_words(arguments);
    return master_options_parse((int)words->we_wordc, words->we_wordv, options, why);
}

static inline const char *text_of(const bytes *text)
{
    return text->data ? (const char *)text->data : "";
}
