#include "deploy/packaging/describe.h"

/* A usage line names any files after "[OPTIONS]". */
static bool takes_files(const flag_program *program)
{
    return strcmp(program->usages[0], "[OPTIONS]") != 0;
}

/* Writes text for the inside of single quotes, with a backslash before each of `special`. */
static void put_quoted(const char *text, const char *special, FILE *to)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", to);
        else
            fprintf(to, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void put_choices(const flag *option, const char *special, FILE *to)
{
    for (const char *const *choice = option->choices; *choice; choice++) {
        fputs(choice == option->choices ? "" : " ", to);
        put_quoted(*choice, special, to);
    }
}

static void put_bash_case(const flag *option, FILE *to)
{
    fprintf(to, "    --%s", option->name);
    if (option->letter)
        fprintf(to, " | -%c", option->letter);
    fputs(") ", to);
    if (option->kind == FLAG_CHOICE) {
        fputs("mapfile -t COMPREPLY < <(compgen -W '", to);
        put_choices(option, "", to);
        fputs("' -- \"$cur\"); __ltrim_colon_completions \"$cur\"; ", to);
    } else if (option->kind == FLAG_FILE || option->kind == FLAG_FOLDER) {
        fputs(option->kind == FLAG_FILE ? "_filedir; " : "_filedir -d; ", to);
    }
    fputs("return ;;\n", to);
}

void describe_bash(const flag_program *program, FILE *to)
{
    fprintf(to,
            "_%s() {\n"
            "    local cur prev words cword split\n"
            "    _init_completion -s -n : || return\n"
            "    case $prev in\n",
            program->name);
    FOR_EACH_OPTION(program)
    {
        if (option->kind != FLAG_SWITCH)
            put_bash_case(option, to);
    }
    fprintf(to, "    esac\n    if [[ $cur == %s ]]; then\n        mapfile -t COMPREPLY < <(compgen -W '",
            takes_files(program) ? "-*" : "*");
    FOR_EACH_OPTION(program)
    {
        fprintf(to, " --%s", option->name);
    }
    fprintf(to, "' -- \"$cur\")\n    else\n        _filedir\n    fi\n}\ncomplete -F _%s %s\n", program->name,
            program->name);
}

/* What follows an option's name in a specification for _arguments. */
static void put_zsh_meaning(const flag *option, FILE *to)
{
    fputc('[', to);
    put_quoted(option->help, "\\[]:", to);
    fputc(']', to);
    if (option->kind != FLAG_SWITCH) {
        fputc(':', to);
        put_quoted(option->placeholder, "\\:", to);
        if (option->kind == FLAG_CHOICE) {
            fputs(":(", to);
            put_choices(option, "\\:", to);
            fputc(')', to);
        } else {
            fputs(option->kind == FLAG_FILE     ? ":_files"
                  : option->kind == FLAG_FOLDER ? ":_files -/"
                                                : ": ",
                  to);
        }
    }
    fputc('\'', to);
}

void describe_zsh(const flag_program *program, FILE *to)
{
    fprintf(to, "#compdef %s\n_arguments -s -S", program->name);
    FOR_EACH_OPTION(program)
    {
        const char *repeats = option->repeats ? "*" : "";
        bool has_value = option->kind != FLAG_SWITCH;
        fprintf(to, " \\\n    '%s--%s%s", repeats, option->name, has_value ? "=" : "");
        put_zsh_meaning(option, to);
        if (option->letter) {
            fprintf(to, " \\\n    '%s-%c%s", repeats, option->letter, has_value ? "+" : "");
            put_zsh_meaning(option, to);
        }
    }
    fputs(takes_files(program) ? " \\\n    '*:file:_files'\n" : "\n", to);
}

void describe_fish(const flag_program *program, FILE *to)
{
    if (!takes_files(program))
        fprintf(to, "complete -c %s -f\n", program->name);
    FOR_EACH_OPTION(program)
    {
        fprintf(to, "complete -c %s -l %s", program->name, option->name);
        if (option->letter)
            fprintf(to, " -s %c", option->letter);
        if (option->kind != FLAG_SWITCH)
            fputs(option->kind == FLAG_FILE ? " -r -F" : " -x", to);
        if (option->kind == FLAG_FOLDER)
            fputs(" -a '(__fish_complete_directories)'", to);
        if (option->kind == FLAG_CHOICE) {
            fputs(" -a '", to);
            put_choices(option, "\\", to);
            fputc('\'', to);
        }
        fputs(" -d '", to);
        put_quoted(option->help, "\\", to);
        fputs("'\n", to);
    }
}
