#include "common/cli/flags.h"

#include "common/cli/nearest.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { OPERAND = 1, FIRST_CODE = 256 };

static const char digits[] = "0123456789", size_units[] = "KMGT";

typedef struct {
    size_t group, index;
    const flag *option;
} known_flag;

/* A program's options as getopt_long() wants them. `longs[i]` describes `known[i]`. */
typedef struct {
    known_flag *known;
    size_t count;
    struct option *longs;
    bytes letters;
} parser;

static parser parser_new(const flag_program *program)
{
    /* "-" hands over operands in place, and ":" tells a missing value from an unknown option. */
    parser state = {.letters = bytes_copy(span_of("-:"))};
    for (size_t group = 0; group < program->group_count; group++)
        for (size_t i = 0; i < program->groups[group]->count; i++)
            APPEND(state.known, state.count) = (known_flag){group, i, &program->groups[group]->flags[i]};
    state.longs = allocate(state.count + 1, sizeof *state.longs);
    for (size_t i = 0; i < state.count; i++) {
        const flag *option = state.known[i].option;
        bool has_value = option->kind != FLAG_SWITCH;
        state.longs[i] = (struct option){option->name, has_value ? required_argument : no_argument, NULL,
                                         option->letter ? option->letter : FIRST_CODE + (int)i};
        if (option->letter)
            bytes_printf(&state.letters, "%c%s", option->letter, has_value ? ":" : "");
    }
    return state;
}

static const known_flag *find_code(const parser *state, int code)
{
    for (size_t i = 0; i < state->count; i++)
        if (state->longs[i].val == code)
            return &state->known[i];
    return NULL;
}

static span name_in(const char *after_dashes)
{
    return (span){(const uint8_t *)after_dashes, strcspn(after_dashes, "=")};
}

static bool is_option_name(const parser *state, const char *after_dashes)
{
    for (size_t i = 0; i < state->count; i++)
        if (span_equal(name_in(after_dashes), span_of(state->longs[i].name)))
            return true;
    return false;
}

/* The option that has `name` among its choices, as --how has "left". */
static const flag *find_chooser(const parser *state, span name)
{
    for (size_t i = 0; i < state->count; i++)
        for (const char *const *choice = state->known[i].option->choices; choice && *choice; choice++)
            if (span_equal(name, span_of(*choice)))
                return state->known[i].option;
    return NULL;
}

static bool fail_unknown(const parser *state, const char *argument, failure *why)
{
    nearest search = {.typed = name_in(argument + strspn(argument, "-"))};
    /* What was meant for the output is not met by an option that changes how input is read. */
    bool is_for_output = search.typed.size > 3 && memmem(search.typed.data, search.typed.size, "out", 3) &&
                         !memmem(search.typed.data, search.typed.size, "timeout", 7);
    for (size_t i = 0; i < state->count; i++)
        if (!is_for_output || strstr(state->longs[i].name, "out"))
            nearest_offer(&search, span_of(state->longs[i].name));
    shown typed = show(name_in(argument));
    const flag *chooser = find_chooser(state, search.typed);
    if (chooser)
        return fail(why, STATUS_USAGE, "unknown option %s; did you mean --%s %s?", typed.text, chooser->name,
                    show(search.typed).text);
    if (search.best.data)
        return fail(why, STATUS_USAGE, "unknown option %s; did you mean --%s?", typed.text,
                    show(search.best).text);
    return fail(why, STATUS_USAGE, "unknown option %s; --help-all lists the options", typed.text);
}

/* getopt_long() would take an abbreviation, which a new option could break, and would read -on as -o n. */
static bool is_misspelled(const parser *state, const char *argument)
{
    if (argument[0] != '-')
        return false;
    if (argument[1] == '-')
        return argument[2] && !is_option_name(state, argument + 2);
    return is_option_name(state, argument + 1);
}

/* What one of the value counts for, given the text after its digits; 0 if that is no unit of this kind. */
static double unit_of(flag_kind kind, const char *suffix)
{
    if (kind == FLAG_SECONDS)
        return *suffix ? 0 : 1000;
    if (kind == FLAG_NUMBER)
        return *suffix ? 0 : 1;
    const char *unit = *suffix ? strchr(size_units, toupper((unsigned char)*suffix)) : NULL;
    const char *rest = unit ? suffix + 1 : suffix;
    if (*rest && strcasecmp(rest, "B") != 0 && !(unit && strcasecmp(rest, "iB") == 0))
        return 0;
    return unit ? pow(1024, (double)(unit - size_units + 1)) : 1;
}

static shown show_number(flag_kind kind, uint64_t number)
{
    shown result;
    if (kind == FLAG_SECONDS)
        snprintf(result.text, sizeof result.text, "%g", (double)number / 1000);
    else if (kind == FLAG_SIZE && number >= MIB)
        snprintf(result.text, sizeof result.text, "%" PRIu64 "M", number / MIB);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64, number);
    return result;
}

static bool read_number(flag_value *value, failure *why)
{
    const flag *option = value->option;
    const char *end = value->text + strspn(value->text, digits);
    if (*end == '.' && option->kind != FLAG_NUMBER)
        end += 1 + strspn(end + 1, digits);
    char *parsed;
    double unit = unit_of(option->kind, end), number = round(strtod(value->text, &parsed) * unit);
    if (end == value->text || parsed != end || unit == 0)
        return fail(why, STATUS_USAGE, "--%s takes %s, not '%s'", option->name,
                    option->kind == FLAG_SIZE      ? "a size such as 512M or 1.5G"
                    : option->kind == FLAG_SECONDS ? "seconds, such as 10 or 0.5"
                                                   : "a whole number",
                    show(span_of(value->text)).text);
    uint64_t most = option->most ? option->most : (uint64_t)1 << 52;
    bool is_low = number < (double)option->least;
    if (is_low || number > (double)most)
        return fail(why, STATUS_USAGE, "--%s must be at %s %s, not %s", option->name,
                    is_low ? "least" : "most", show_number(option->kind, is_low ? option->least : most).text,
                    show(span_of(value->text)).text);
    value->number = (uint64_t)number;
    return true;
}

static bool read_choice(flag_value *value, failure *why)
{
    const char *const *choices = value->option->choices;
    for (value->number = 0; choices[value->number]; value->number++)
        if (strcasecmp(choices[value->number], value->text) == 0)
            return true;
    bytes list = {0};
    for (size_t i = 0; choices[i]; i++)
        bytes_printf(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    fail(why, STATUS_USAGE, "--%s takes %s, not '%s'", value->option->name, show_path((char *)list.data).text,
         show(span_of(value->text)).text);
    bytes_free(&list);
    return false;
}

static bool read_value(flag_value *value, failure *why)
{
    if (!value->text)
        return true;
    switch (value->option->kind) {
    case FLAG_TEXT:
        return true;
    case FLAG_FILE:
    case FLAG_FOLDER:
        return *value->text || fail(why, STATUS_USAGE, "the path after --%s is empty", value->option->name);
    case FLAG_CHOICE:
        return read_choice(value, why);
    default:
        return read_number(value, why);
    }
}

/* Takes what getopt_long() returned for `argument`, which is not an operand. */
static bool take_option(const parser *state, int code, const char *argument, const flag_program *program,
                        void *const *targets, failure *why)
{
    const known_flag *known = find_code(state, code == '?' || code == ':' ? optopt : code);
    if (!known)
        return fail_unknown(state, argument, why);
    const flag *option = known->option;
    if (code == '?')
        return fail(why, STATUS_USAGE, "--%s takes no value", option->name);
    flag_value value = {option, known->index, option->kind == FLAG_SWITCH ? NULL : optarg, 0};
    bool took_an_option = value.text && !strchr(argument, '=') && strncmp(value.text, "--", 2) == 0 &&
                          is_option_name(state, value.text + 2);
    if (code == ':' || took_an_option)
        return fail(why, STATUS_USAGE, "--%s needs a value: --%s %s", option->name, option->name,
                    option->placeholder);
    return read_value(&value, why) && program->groups[known->group]->take(targets[known->group], &value, why);
}

bool flags_parse(const flag_program *program, int argc, char *const *argv, void *const *targets,
                 const char ***operands, size_t *operand_count, failure *why)
{
    parser state = parser_new(program);
    bool ok = true;
    int next = 1;
    optind = 0; /* forgets any earlier command line */
    for (; ok && next < argc; next = optind) {
        if (is_misspelled(&state, argv[next])) {
            ok = fail_unknown(&state, argv[next], why);
            break;
        }
        int code = getopt_long(argc, argv, (char *)state.letters.data, state.longs, NULL);
        if (code == -1) {
            next = optind;
            break;
        }
        if (code == OPERAND)
            APPEND(*operands, *operand_count) = optarg;
        else
            ok = take_option(&state, code, argv[next], program, targets, why);
    }
    for (; ok && next < argc; next++)
        APPEND(*operands, *operand_count) = argv[next];
    free(state.known);
    free(state.longs);
    bytes_free(&state.letters);
    return ok;
}
