#include "master/explain/explain.h"

#include "common/base/shell_word.h"
#include "master/explain/console.h"
#include "master/explain/names.h"
#include "master/explain/near_escape.h"
#include "master/explain/near_miss.h"
#include "master/explain/summary.h"

enum { HEAVY_FROM_ROWS = 100000, HEAVY_EARLY_PAIRS = 10000000, EXAMPLE_COLUMNS = 60 };

/* A message shows a key as it is compared, but --null takes it as it is written. */
#define SPELLINGS_ADVICE "If it stands for no value, give --null for each way that the input spells it"

static const char *heavy_key_advice(const job *plan, size_t join, span key)
{
    if (plan->keys.match_null && key_has_null(plan->joins[join].key_parts, key))
        return "It is null, and matches only because of --match-null";
    if (plan->keys.ignore_case || plan->keys.numeric || plan->keys.normalize)
        return SPELLINGS_ADVICE;
    return "If it stands for no value, name it with --null";
}

static void warn_of_heavy_key(explainer *labels, size_t join, const heavy_key *heaviest, uint64_t rows_out,
                              const char *when)
{
    uint64_t pairs = heavy_key_pairs(heaviest);
    bool makes_pairs = labels->plan->joins[join].pair.field_count && labels->plan->joins[join].key_parts;
    if (labels->warned_of_heavy_key[join] || !makes_pairs || heaviest->rows[SIDE_LEFT] < 2 ||
        heaviest->rows[SIDE_RIGHT] < 2 || pairs <= rows_out / 2)
        return;
    labels->warned_of_heavy_key[join] = true;
    console_warn("the key '%s' makes %s rows%s: it is in %s rows of %s and %s of %s\n"
                 "  %s; --validate refuses repeated keys.",
                 names_key(labels, join, bytes_span(&heaviest->key)).text, figure_count(pairs).text, when,
                 figure_count(heaviest->rows[SIDE_LEFT]).text, names_side(labels, join, SIDE_LEFT).text,
                 figure_count(heaviest->rows[SIDE_RIGHT]).text, names_side(labels, join, SIDE_RIGHT).text,
                 heavy_key_advice(labels->plan, join, bytes_span(&heaviest->key)));
}

void explain_heavy_key(explainer *labels, size_t join, const heavy_key *heaviest, uint64_t rows_out)
{
    if (heavy_key_pairs(heaviest) > HEAVY_EARLY_PAIRS)
        warn_of_heavy_key(labels, join, heaviest, rows_out, " so far");
}

static void warn_of_near_misses(const explainer *labels, size_t join, const join_tally *counts)
{
    near_miss found[NEAR_MISS_SETS];
    near_miss_find(&labels->plan->keys, &labels->plan->joins[join], counts, found);
    for (unsigned set = 0; set < NEAR_MISS_SETS; set++) {
        const near_miss *miss = &found[set];
        if (!miss->rows)
            continue;
        side other = side_other(miss->from);
        bytes options = {0};
        near_miss_describe(set, &options);
        console_warn(
            "about %s unmatched row%s of %s would match with %s\n  For example, '%s' is '%s' in %s.",
            figure_count(miss->rows).text, plural(miss->rows), names_side(labels, join, miss->from).text,
            (const char *)options.data, names_key(labels, join, miss->example[miss->from]).text,
            names_key(labels, join, miss->example[other]).text, names_side(labels, join, other).text);
        bytes_free(&options);
    }
}

static void warn_of_escaped_keys(const explainer *labels, size_t join, const join_tally *counts)
{
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        near_escape found = near_escape_find(labels->plan, join, counts, which);
        if (found.escaped.data)
            console_warn("some unmatched rows of %s would match with --for %zu --escape '\\'\n  For example, "
                         "'%s' is '%s' in %s.",
                         names_side(labels, join, which).text, found.table + 1,
                         names_key(labels, join, found.escaped).text,
                         names_key(labels, join, found.plain).text,
                         names_side(labels, join, side_other(which)).text);
    }
}

static void warn_if_nothing_matched(const explainer *labels, size_t join, const join_tally *counts)
{
    if (!labels->plan->joins[join].key_parts || counts->no_partner || counts->outside_within ||
        counts->matched[SIDE_LEFT] || counts->matched[SIDE_RIGHT] || !counts->unmatched[SIDE_LEFT] ||
        !counts->unmatched[SIDE_RIGHT])
        return;
    bytes text = bytes_copy(span_of("no key matched"));
    if (labels->key_names[join])
        bytes_printf(&text, " on %s", show_path(labels->key_names[join]).text);
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        bytes_printf(&text, "%s%s has ", which == SIDE_LEFT ? "\n  " : "; ",
                     names_side(labels, join, which).text);
        if (counts->null_keys[which] == counts->unmatched[which])
            bytes_append(&text, span_of("only null keys"));
        else
            names_sample(labels, join, &counts->unmatched_keys[which], EXAMPLE_COLUMNS, &text);
    }
    console_warn("%s", (const char *)text.data);
    bytes_free(&text);
}

static void warn_of_null_words(const explainer *labels, size_t join, const join_tally *counts)
{
    for (size_t word = 0; word < NULL_WORD_COUNT; word++) {
        uint64_t pairs = counts->null_word_rows[word];
        if (!pairs)
            continue;
        bool is_folded = labels->plan->keys.ignore_case;
        console_warn("'%s'%s matched as a key in %s pair%s of rows of %s and %s\n  %s%s", null_words[word],
                     is_folded ? ", ignoring case," : "", figure_count(pairs).text, plural(pairs),
                     names_side(labels, join, SIDE_LEFT).text, names_side(labels, join, SIDE_RIGHT).text,
                     is_folded ? SPELLINGS_ADVICE : "If it stands for no value, use --null ",
                     is_folded ? ": --null does not ignore case."
                               : show_shell_word(span_of(null_words[word])).text);
    }
}

static void warn_of_dropped_rows(const explainer *labels, const tally *counts)
{
    table_tally all = tally_all_tables(counts);
    if (all.untagged)
        console_warn("skipped %s line%s with no A: or B: tag", figure_count(all.untagged).text,
                     plural(all.untagged));
    if (all.rejected && labels->rejects_path)
        console_warn("left out %s bad row%s; see %s", figure_count(all.rejected).text, plural(all.rejected),
                     show_path(labels->rejects_path).text);
}

void explain_warnings(explainer *labels, const tally *counts)
{
    if (!console_takes_warnings())
        return;
    warn_of_dropped_rows(labels, counts);
    for (size_t j = 0; j < counts->join_count; j++) {
        const join_tally *join = &counts->joins[j];
        warn_if_nothing_matched(labels, j, join);
        warn_of_near_misses(labels, j, join);
        warn_of_escaped_keys(labels, j, join);
        warn_of_null_words(labels, j, join);
        if (join->rows_out >= HEAVY_FROM_ROWS)
            warn_of_heavy_key(labels, j, &join->heaviest, join->rows_out, "");
    }
}

void explain_summary(const explainer *labels, const outcome *result)
{
    if (console_shows_summary()) {
        style look = console_style();
        bytes text = {0};
        summary_write(labels, result, &look, &text);
        console_print(bytes_span(&text));
        bytes_free(&text);
    }
}
