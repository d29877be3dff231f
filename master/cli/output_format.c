#include "master/cli/output_format.h"

#include "master/output/destination.h"
#include "storage/local/folder.h"

enum { CHOICE_CSV, CHOICE_TSV, CHOICE_PARQUET, CHOICE_JSONL };

const char *const output_format_names[] = {"csv", "tsv", "parquet", "jsonl", NULL};
const char *const codec_names[] = {[COMPRESSION_NONE] = "none",
                                   [COMPRESSION_GZIP] = "gzip",
                                   [COMPRESSION_ZSTD] = "zstd",
                                   [COMPRESSION_SNAPPY] = "snappy",
                                   NULL};

void output_format_take_choice(size_t choice, given_options *given)
{
    output_options *output = &given->options->job.output;
    output->has_format = true;
    output->format = choice == CHOICE_PARQUET ? FORMAT_PARQUET
                     : choice == CHOICE_JSONL ? FORMAT_JSONL
                                              : FORMAT_TEXT;
    given->format_separator = choice == CHOICE_CSV ? ',' : choice == CHOICE_TSV ? '\t' : 0;
}

/* Less .gz or .zst, or a folder's slash. */
static bool has_extension(const char *path, const char *extension)
{
    size_t end = strlen(path);
    if (destination_packing(path) != COMPRESSION_NONE)
        end = (size_t)(strrchr(path, '.') - path);
    else if (destination_is_folder(path))
        end--;
    return path_ends_with((span){(const uint8_t *)path, end}, extension);
}

static format_kind kind_by_name(const char *path)
{
    if (has_extension(path, ".parquet"))
        return FORMAT_PARQUET;
    return has_extension(path, ".jsonl") || has_extension(path, ".ndjson") ? FORMAT_JSONL : FORMAT_TEXT;
}

/* An option that only delimited text has a use for, or NULL. */
static const char *text_option(const output_options *output)
{
    return output->has_separator                              ? "delimiter"
           : output->bare                                     ? "quote"
           : output->bom                                      ? "bom"
           : output->no_header                                ? "no-header"
           : output->crlf && output->format == FORMAT_PARQUET ? "crlf"
                                                              : NULL;
}

static bool settle_codec(bool is_given, output_options *output, failure *why)
{
    compression named = destination_packing(output->path);
    if (output->format == FORMAT_PARQUET) {
        output->packing = is_given ? output->packing : COMPRESSION_SNAPPY;
        return named == COMPRESSION_NONE ||
               fail(why, STATUS_USAGE,
                    "Parquet is compressed inside, so end its name in .parquet, and give --compress %s",
                    codec_names[named]);
    }
    if (!is_given)
        output->packing = named;
    if (output->packing == COMPRESSION_SNAPPY)
        return fail(why, STATUS_USAGE, "--compress snappy is only for Parquet; text takes gzip or zstd");
    return named == COMPRESSION_NONE || named == output->packing ||
           fail(why, STATUS_USAGE, "--compress %s goes against the name %s", codec_names[output->packing],
                show_path(output->path).text);
}

bool output_format_settle(const given_options *given, failure *why)
{
    output_options *output = &given->options->job.output;
    uint8_t separator = given->format_separator;
    if (!output->has_format && output->path) {
        output->format = kind_by_name(output->path);
        separator = has_extension(output->path, ".tsv")   ? '\t'
                    : has_extension(output->path, ".csv") ? ','
                                                          : 0;
        output->has_format = separator || format_is_typed(output->format);
    }
    const char *option = text_option(output);
    if (option && format_is_typed(output->format))
        return fail(why, STATUS_USAGE, "--out-%s is for delimited text, and the output is %s", option,
                    format_name(output->format));
    output->has_format |= option != NULL;
    if (!output->has_separator && separator) {
        output->has_separator = true;
        output->separator = separator;
    }
    return settle_codec(given->has_codec, output, why);
}

bool output_format_check_name(const job_spec *spec, size_t output, failure *why)
{
    static const char *const others[] = {".xlsx", ".xls",  ".ods",   ".zip",  ".bz2", ".xz",
                                         ".lz4",  ".json", ".arrow", ".avro", ".orc", ".parquet"};
    const char *path = job_spec_output(spec, output);
    bool is_rows = output != STREAM_REJECTS && output != OUTPUT_REPORT;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        bool is_json = strcmp(others[i], ".json") == 0;
        if (destination_is_folder(path) || !has_extension(path, others[i]) || (is_json && !is_rows) ||
            (is_rows && kind_by_name(path) == FORMAT_PARQUET) ||
            (is_json && output == STREAM_ROWS && spec->output.format == FORMAT_JSONL))
            continue;
        return fail(why, STATUS_USAGE, "%s cannot be a %s file: %s", output_names[output], others[i],
                    is_json ? "name it .jsonl for JSON Lines, which has an object on each line"
                    : is_rows
                        ? "mtjoin writes Parquet, and delimited text or JSON Lines, plain or as .gz or .zst"
                        : "it is text, plain or as .gz or .zst");
    }
    return true;
}

bool output_format_check_side_file(const job_spec *spec, side which, const table *input, failure *why)
{
    const char *path = spec->unmatched[which];
    if (path && input->kind == FORMAT_PARQUET && destination_packing(path) != COMPRESSION_NONE)
        return fail(
            why, STATUS_USAGE,
            "%s has the rows of %s as Parquet, which is compressed inside, so end its name in .parquet",
            output_names[STREAM_UNMATCHED_LEFT + which], show_path(input->name).text);
    if (!path || kind_by_name(path) == input->kind)
        return true;
    bool is_named_text = has_extension(path, ".csv") || has_extension(path, ".tsv");
    if (kind_by_name(path) == FORMAT_TEXT && !(is_named_text && format_is_typed(input->kind)))
        return true;
    return fail(why, STATUS_USAGE, "%s cannot be %s: it has the rows of %s in their own format, which is %s",
                output_names[STREAM_UNMATCHED_LEFT + which], format_name(kind_by_name(path)),
                show_path(input->name).text, format_name(input->kind));
}
