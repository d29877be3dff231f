/* The text of --help. */
#include "common/cli/flags.h"

enum { HELP_COLUMN = 30 };

static void print_flag(const flag *option, FILE *to)
{
    int used = option->letter ? fprintf(to, "  -%c, ", option->letter) : fprintf(to, "      ");
    used += fprintf(to, "--%s %s", option->name, option->placeholder ? option->placeholder : "");
    fprintf(to, "%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", option->help);
}

static void print_common_flags(const flag_program *program, FILE *to)
{
    fputs("\nCommon options:\n", to);
    for (const char *const *name = program->common; *name; name++)
        for (size_t group = 0; group < program->group_count; group++)
            for (size_t i = 0; i < program->groups[group]->count; i++)
                if (strcmp(program->groups[group]->flags[i].name, *name) == 0)
                    print_flag(&program->groups[group]->flags[i], to);
}

void flags_print_help(const flag_program *program, bool shows_all, FILE *to)
{
    fprintf(to, "%s: %s\n\nExamples:\n", program->name, program->about);
    for (const flag_example *example = program->examples; example->command; example++)
        fprintf(to, "  # %s\n  %s\n", example->about, example->command);
    fputs("\nUsage:\n", to);
    for (const char *const *usage = program->usages; *usage; usage++)
        fprintf(to, "  %s %s\n", program->name, *usage);
    shows_all = shows_all || !program->common;
    if (!shows_all)
        print_common_flags(program, to);
    for (size_t group = 0; shows_all && group < program->group_count; group++) {
        fprintf(to, "\n%s:\n", program->groups[group]->title);
        for (size_t i = 0; i < program->groups[group]->count; i++)
            print_flag(&program->groups[group]->flags[i], to);
    }
    fprintf(to, "\n%s\n", program->closing);
}
