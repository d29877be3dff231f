#include "deploy/packaging/describe.h"

/* Writes text so that roff prints it as it is, and a command can be copied from the page. */
static void put_text(const char *text, FILE *to)
{
    static const char *const escapes[UINT8_MAX + 1] = {
        ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha"};
    for (const char *next = text; *next; next++) {
        if (*next == '.' && (next == text || next[-1] == '\n'))
            fputs("\\&", to);
        if (escapes[(uint8_t)*next])
            fputs(escapes[(uint8_t)*next], to);
        else
            fputc(*next, to);
    }
}

static void put_between(const char *before, const char *text, const char *after, FILE *to)
{
    fputs(before, to);
    put_text(text, to);
    fputs(after, to);
}

static void put_option(const flag *option, FILE *to)
{
    fputs(".TP\n", to);
    if (option->letter)
        fprintf(to, "\\fB\\-%c\\fR, ", option->letter);
    put_between("\\fB\\-\\-", option->name, "\\fR", to);
    if (option->placeholder)
        put_between(" \\fI", option->placeholder, "\\fR", to);
    put_between("\n", option->help, "\n", to);
}

void describe_man(const flag_program *program, FILE *to)
{
    put_between(".TH ", program->name, " 1 \"\" \"mtjoin " MTJOIN_VERSION "\"\n.nh\n.ad l\n", to);
    put_between(".SH NAME\n", program->name, " \\- ", to);
    put_between("", program->about, "\n.SH SYNOPSIS\n.nf\n", to);
    for (const char *const *usage = program->usages; *usage; usage++) {
        put_between("\\fB", program->name, "\\fR", to);
        put_between(" ", *usage, "\n", to);
    }
    put_between(".fi\n.SH DESCRIPTION\n", program->closing, "\n.SH OPTIONS\n", to);
    FOR_EACH_OPTION(program)
    {
        if (option == program->groups[group]->flags)
            put_between(".SS ", program->groups[group]->title, "\n", to);
        put_option(option, to);
    }
    fputs(".SH EXAMPLES\n", to);
    for (const flag_example *example = program->examples; example->command; example++) {
        put_between(".TP 2\n", example->about, ":\n", to);
        put_between(".nf\n\\fB", example->command, "\\fR\n.fi\n", to);
    }
    fputs(".SH SEE ALSO\n.BR mtjoin (1),\n.BR mtjoin\\-master (1),\n.BR mtjoin\\-worker (1)\n", to);
}
