#include "proto/plan/null_stop.h"

#include "common/base/shell_word.h"

bool null_stop_fail(const job *plan, size_t join, size_t word, failure *why)
{
    shown typed = show_shell_word(span_of(null_words[word]));
    bool is_folded = plan->keys.ignore_case;
    return fail(why, STATUS_INPUT,
                "the key '%s'%s is in several rows of both %s and %s, and so multiplies them. "
                "If it stands for no value, use --null %s%s; if it is a real key, use --not-null %s.",
                null_words[word], is_folded ? ", ignoring case," : "",
                join ? "the result so far" : show_path((const char *)plan->tables[0].name.data).text,
                show_path((const char *)plan->tables[join + 1].name.data).text,
                is_folded ? "WORD" : typed.text, is_folded ? " for each way that the input spells it" : "",
                typed.text);
}

/* Under comparisons a key's rows do not all pair, so each side must have a row with several partners. */
static bool multiplies(const join_plan *join, const join_tally *counts, size_t word)
{
    if (!join->conditions.count)
        return counts->null_word_repeats[word] >= NULL_STOP_ROWS;
    return counts->null_word_rows[word] > counts->null_word_matched[SIDE_LEFT][word] &&
           counts->null_word_rows[word] > counts->null_word_matched[SIDE_RIGHT][word];
}

bool null_stop_check(const job *plan, const tally *counts, failure *why)
{
    for (size_t join = 0; join < counts->join_count; join++)
        for (size_t word = 0; word < NULL_WORD_COUNT; word++)
            if (multiplies(&plan->joins[join], &counts->joins[join], word))
                return null_stop_fail(plan, join, word, why);
    return true;
}
