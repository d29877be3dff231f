/* Checks the master's options against each other, and works out what they leave unsaid. */
#include "master/cli/options.h"

#include "master/cli/column_list.h"
#include "master/cli/flags.h"
#include "master/cli/output_format.h"
#include "master/output/destination.h"
#include "storage/local/folder.h"

#include <stdlib.h>

enum { DEFAULT_TIMEOUT_MS = 10 * 1000 };

static bool settle_cluster(master_options *options, failure *why)
{
    cluster_options *cluster = &options->cluster;
    if (!cluster->workers)
        cluster->workers = getenv("MTJOIN_WORKERS");
    if (cluster->workers && (!*cluster->workers || strcmp(cluster->workers, "local") == 0))
        cluster->workers = NULL;
    if (!cluster->workers && (cluster->status || cluster->min_workers > 1))
        return fail(why, STATUS_USAGE, "--%s needs --workers HOST,HOST,... or $MTJOIN_WORKERS",
                    cluster->status ? "status" : "min-workers");
    if (cluster->status && options->job.path_count)
        return fail(why, STATUS_USAGE, "--status joins nothing; leave out either it or the files");
    cluster->shared_storage = cluster->shared_storage && cluster->workers;
    return true;
}

static bool has_cross_join(const given_options *given)
{
    for (size_t i = 0; i < given->how.count; i++)
        if (given->how.values[i].number == JOIN_CROSS)
            return true;
    return false;
}

static bool settle_tables(const given_options *given, failure *why)
{
    master_options *options = given->options;
    options->job.tagged = !given->on.count && !has_cross_join(given);
    if (!options->job.path_count)
        return fail(why, STATUS_USAGE, "no files to join; try --on id left.csv right.csv, or --help");
    if (options->job.tagged && given->table_option)
        return fail(why, STATUS_USAGE,
                    "--%s is for tables, and without --on the files are read as tagged lines",
                    given->table_option);
    size_t count = options->job.tagged ? 2 : options->job.path_count, standard_inputs = 0;
    if (count < 2)
        return fail(why, STATUS_USAGE, "a join needs two tables or more, and only %s is given",
                    show_path(options->job.paths[0]).text);
    if (count > MAX_TABLES)
        return fail(why, STATUS_INPUT,
                    "%zu tables are over the limit of %d; to read many files as one table, give their folder "
                    "or put the glob in quotes",
                    count, MAX_TABLES);
    if (given->highest_scope > count)
        return fail(why, STATUS_USAGE, "--for %zu names no table: there are %zu", given->highest_scope,
                    count);
    for (size_t i = 0; i < options->job.path_count; i++)
        standard_inputs += strcmp(options->job.paths[i], "-") == 0;
    if (standard_inputs > 1)
        return fail(why, STATUS_USAGE, "standard input (-) can be read only once");
    options->job.table_count = count;
    options->job.join_count = count - 1;
    return true;
}

static bool check_marks(const input_options *input, failure *why)
{
    uint8_t quote = input->has_quote ? input->quote : '"';
    if (input->has_separator && input->separator == quote)
        return fail(why, STATUS_USAGE, "--delimiter is the same as the quote; --quote sets another");
    if (memchr(input->long_separator.text, quote, input->long_separator.size) && !input->no_quote)
        return fail(why, STATUS_USAGE, "--delimiter holds the quote; --quote sets another");
    if (input->escape == ' ' || (input->escape && input->has_separator && input->escape == input->separator))
        return fail(why, STATUS_USAGE, "--escape cannot be a space, or the same as --delimiter");
    if (input->has_quote && quote == ' ')
        return fail(why, STATUS_USAGE, "--quote cannot be a space");
    if (input->comment_size == 1 && input->has_separator && input->comment[0] == input->separator)
        return fail(why, STATUS_USAGE, "--comment is the same as --delimiter");
    if (input->comment_size == 1 && !input->no_quote && input->comment[0] == quote)
        return fail(why, STATUS_USAGE, "--comment is the same as the quote; --quote sets another");
    return true;
}

static bool check_count(const per_join *option, size_t joins, const char *hint, failure *why)
{
    if (option->count <= 1 || option->count == joins)
        return true;
    const char *name = option->values[0].option->name;
    if (joins == 1)
        return fail(why, STATUS_USAGE, "--%s is given %zu times for one join%s", name, option->count, hint);
    return fail(why, STATUS_USAGE,
                "--%s is given %zu times for %zu joins; give it once for all, or once for each", name,
                option->count, joins);
}

static const flag_value *value_for(const per_join *option, size_t join)
{
    return &option->values[option->count > 1 ? join : 0];
}

/* Someone who repeats --on for one join means a key of several columns. */
static bool check_key_count(const per_join *on, size_t keyed_joins, failure *why)
{
    bytes meant = {0};
    for (size_t i = 0; i < on->count; i++)
        bytes_printf(&meant, "%s%s", i ? "," : "", on->values[i].text);
    char *hint = string_printf("; a key of several columns is written --on a,b, so try --on %s",
                               show(bytes_span(&meant)).text);
    bool ok = check_count(on, keyed_joins, hint, why);
    free(hint);
    bytes_free(&meant);
    return ok;
}

static bool settle_keys(const given_options *given, size_t keyed_joins, failure *why)
{
    master_options *options = given->options;
    if (options->job.tagged)
        return true;
    if (keyed_joins && !given->on.count)
        return fail(why, STATUS_USAGE, "every join but a cross join needs --on");
    if (keyed_joins < options->job.join_count && given->on.count > keyed_joins)
        return fail(why, STATUS_USAGE, "a cross join takes no --on");
    if (!check_key_count(&given->on, keyed_joins, why))
        return false;
    for (size_t j = 0, keyed = 0; j < options->job.join_count; j++)
        if (options->job.joins[j].how != JOIN_CROSS &&
            !column_list_parse_keys(value_for(&given->on, keyed++)->text, &options->job.joins[j], why))
            return false;
    return true;
}

/* Cross joins may be counted, as for --how, or passed over, as for --on. */
static bool settle_validation(const given_options *given, size_t keyed_joins, failure *why)
{
    master_options *options = given->options;
    bool for_each = given->validate.count == options->job.join_count || !keyed_joins;
    if (!check_count(&given->validate, for_each ? options->job.join_count : keyed_joins, "", why))
        return false;
    for (size_t j = 0, counted = 0; given->validate.count && j < options->job.join_count; j++) {
        join_options *join = &options->job.joins[j];
        if (join->how == JOIN_CROSS && !for_each)
            continue;
        uint64_t rule = value_for(&given->validate, counted++)->number;
        join->unique[SIDE_LEFT] = !(rule & VALIDATE_MANY_LEFT);
        join->unique[SIDE_RIGHT] = !(rule & VALIDATE_MANY_RIGHT);
        if (join->how == JOIN_CROSS && (join->unique[SIDE_LEFT] || join->unique[SIDE_RIGHT]))
            return fail(why, STATUS_USAGE, "a cross join has no key, so its --validate can only be m:m");
    }
    return true;
}

static bool settle_diff(const given_options *given, failure *why)
{
    job_spec *spec = &given->options->job;
    for (size_t j = 0; j < spec->join_count; j++) {
        if (spec->joins[j].how != JOIN_DIFF)
            continue;
        if (spec->tagged)
            return fail(why, STATUS_USAGE, "a diff needs --on, to know which rows belong together");
        if (spec->join_count > 1)
            return fail(why, STATUS_USAGE, "a diff is of two tables, and there are %zu", spec->table_count);
        if (given->validate.count && !(spec->joins[j].unique[SIDE_LEFT] && spec->joins[j].unique[SIDE_RIGHT]))
            return fail(why, STATUS_USAGE, "a diff takes no repeated key, so its --validate can only be 1:1");
        spec->joins[j].unique[SIDE_LEFT] = spec->joins[j].unique[SIDE_RIGHT] = true;
    }
    return true;
}

static bool settle_joins(const given_options *given, failure *why)
{
    master_options *options = given->options;
    if (!check_count(&given->how, options->job.join_count, "", why) ||
        !check_count(&given->pick, options->job.join_count, "", why))
        return false;
    options->job.has_on_for_each = given->on.count > 1;
    options->job.has_how = given->how.count > 0;
    size_t keyed_joins = 0;
    for (size_t j = 0; j < options->job.join_count; j++) {
        options->job.joins[j].how =
            options->job.has_how ? (join_kind)value_for(&given->how, j)->number : JOIN_INNER;
        options->job.joins[j].pick =
            given->pick.count ? (pick_rule)value_for(&given->pick, j)->number : PICK_ALL;
        keyed_joins += options->job.joins[j].how != JOIN_CROSS;
    }
    return settle_keys(given, keyed_joins, why) && settle_validation(given, keyed_joins, why) &&
           options_check_conditions(&options->job, why) && settle_diff(given, why);
}

static bool settle_output(const given_options *given, failure *why)
{
    output_options *output = &given->options->job.output;
    if (given->options->job.tagged && strpbrk(output->fill, "\t\n\r"))
        return fail(why, STATUS_USAGE,
                    "--fill cannot hold a tab or a line break: tagged lines have no quoting");
    if (given->options->job.tagged && !given->has_order)
        output->order = ORDER_KEY;
    if (!output_format_settle(given, why))
        return false;
    return output->separator != '"' || fail(why, STATUS_USAGE, "--out-delimiter cannot be the quote");
}

static bool check_apart(const master_options *options, size_t first, size_t second, failure *why)
{
    const char *a = job_spec_output(&options->job, first), *b = job_spec_output(&options->job, second);
    if (!a)
        return true;
    const char *named = strcmp(a, "-") == 0 ? b : a;
    bool both_standard = strcmp(named, "-") == 0;
    if (!both_standard && !destination_paths_clash(a, b))
        return true;
    return fail(why, STATUS_USAGE, "%s and %s both go to %s; give each a path of its own",
                output_names[first], output_names[second],
                both_standard ? "standard output" : show_path(named).text);
}

static bool check_destinations(const master_options *options, failure *why)
{
    if (options->job.table_count > 2 &&
        (options->job.unmatched[SIDE_LEFT] || options->job.unmatched[SIDE_RIGHT]))
        return fail(why, STATUS_USAGE, "--unmatched-%s is for a join of two tables, and there are %zu",
                    options->job.unmatched[SIDE_LEFT] ? "left" : "right", options->job.table_count);
    for (size_t output = 0; output < OUTPUT_COUNT; output++) {
        const char *path = job_spec_output(&options->job, output);
        if (!path)
            continue;
        if (!output_format_check_name(&options->job, output, why))
            return false;
        if (output != STREAM_ROWS && destination_is_folder(path))
            return fail(why, STATUS_USAGE, "%s takes a file, not the folder %s", output_names[output],
                        show_path(path).text);
        for (size_t earlier = 0; earlier < output; earlier++)
            if (!check_apart(options, earlier, output, why))
                return false;
    }
    return true;
}

static void settle_resources(master_options *options)
{
    resources *means = &options->means;
    means->memory_bytes = options->shared.memory_bytes;
    means->threads = options->shared.threads;
    means->temp_dir = options->shared.temp_dir;
    means->has_workers = options->cluster.workers != NULL;
    means->shared_storage = options->cluster.shared_storage;
}

static bool settle(const given_options *given, failure *why)
{
    master_options *options = given->options;
    if (options->shared.help || options->shared.version)
        return true;
    shared_options_settle(&options->shared);
    if (!settle_cluster(options, why))
        return false;
    if (options->cluster.status)
        return true;
    settle_resources(options);
    if (!settle_tables(given, why) || !options_end_scope(given, why))
        return false;
    for (size_t i = 0; i < options->job.table_count; i++)
        if (!check_marks(&options->job.inputs[i], why))
            return false;
    return settle_joins(given, why) && settle_output(given, why) && check_destinations(options, why);
}

bool master_options_parse(int argc, char *const *argv, master_options *options, failure *why)
{
    *options = (master_options){.job.output.fill = "",
                                .cluster = {.timeout_ms = DEFAULT_TIMEOUT_MS, .min_workers = 1}};
    given_options given = {.options = options};
    bool ok = options_read(argc, argv, &given, why) && settle(&given, why);
    free(given.on.values);
    free(given.how.values);
    free(given.pick.values);
    free(given.validate.values);
    return ok;
}

void master_options_free(master_options *options)
{
    job_spec_free(&options->job);
    *options = (master_options){0};
}
