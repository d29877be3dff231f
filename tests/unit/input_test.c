#include "common/base/thread.h"
#include "format/text/recode.h"
#include "format/text/scanner.h"
#include "master/input/chunker.h"
#include "master/input/names.h"
#include "storage/codec/compress.h"
#include "storage/codec/frames.h"
#include "storage/codec/inflate.h"
#include "storage/local/file.h"
#include "tests/unit/dice.h"
#include "tests/unit/sandbox.h"

#include <fcntl.h>
#include <poll.h>

#define LITERAL(text) ((span){(const uint8_t *)(text), sizeof(text) - 1})

/* One table, from its request to all that a chunker gave. */
typedef struct {
    const char *path;
    span key;
    input_options options;
    table_request request;
    chunker_settings settings;
    table *input;
    failure why;
    bytes warnings, text;
    file_section first, last;
    size_t chunks;
    uint64_t skipped;
} trial;

static void note_warning(void *context, const char *text)
{
    bytes_printf(context, "%s\n", text);
}

static trial *trial_new(const char *path, const char *key)
{
    trial *run = allocate(1, sizeof *run);
    run->path = path;
    run->key = span_of(key ? key : "");
    run->request = (table_request){.paths = &run->path,
                                   .path_count = 1,
                                   .tagged = !key,
                                   .read_twice = !key,
                                   .options = &run->options,
                                   .key_names = &run->key,
                                   .key_name_count = key != NULL,
                                   .row_limit_bytes = MIB,
                                   .memory_bytes = 8 * MIB,
                                   .temp_dir = ".",
                                   .warn = note_warning,
                                   .warn_context = &run->warnings};
    run->settings = (chunker_settings){60 * KIB, 8 * MIB, 1, UINT64_MAX, .bell = bell_new()};
    bytes_reserve(&run->warnings, 0);
    return run;
}

static void trial_free(trial *run)
{
    table_free(run->input);
    close(run->settings.bell);
    bytes_free(&run->warnings);
    bytes_free(&run->text);
    free(run);
}

static bool trial_open(trial *run)
{
    if (!run->input)
        run->input = table_open(&run->request, &run->why);
    return run->input != NULL;
}

static chunker_result wait_for_chunk(trial *run, chunker *rows, chunk *next)
{
    for (;;) {
        bell_clear(run->settings.bell);
        chunker_result result = chunker_next(rows, next, &run->why);
        if (result != CHUNKER_WAIT)
            return result;
        poll(&(struct pollfd){run->settings.bell, POLLIN, 0}, 1, -1);
    }
}

/* With one reader, chunks follow each other, each ending at the first row start that it may. */
static void take_chunk(trial *run, chunk *next)
{
    span text = buffer_span(next->text);
    if (run->settings.threads == 1 && text.size && next->section_count == 1)
        assert_int_equal(scanner_cut(&run->input->format, text, run->settings.chunk_bytes, false), text.size);
    if (run->chunks++ == 0)
        run->first = next->sections[0];
    if (next->sections[0].file.stored.name.data == run->first.file.stored.name.data)
        assert_true(run->settings.threads > 1 ||
                    next->sections[0].position == run->first.position + run->text.size);
    run->last = next->sections[next->section_count - 1];
    bytes_append(&run->text, text);
    chunk_free(next);
}

static bool trial_read(trial *run)
{
    if (!trial_open(run))
        return false;
    run->chunks = 0;
    bytes_free(&run->text);
    bytes_reserve(&run->text, 0);
    chunker *rows = chunker_start(run->input, &run->settings);
    chunk next;
    chunker_result result;
    while ((result = wait_for_chunk(run, rows, &next)) == CHUNKER_CHUNK)
        take_chunk(run, &next);
    run->skipped = chunker_skipped_rows(rows);
    assert_true(result == CHUNKER_FAILED || chunker_progress(rows) == 1 || chunker_progress(rows) < 0);
    chunker_stop(rows);
    return result == CHUNKER_END;
}

static void expect_rows(trial *run, const char *rows)
{
    if (!trial_read(run))
        assert_string_equal(run->why.text, "");
    assert_string_equal(run->text.data, rows);
}

/* Frees the trial. */
static void expect_failure(trial *run, exit_status status, const char *words)
{
    assert_false(trial_read(run));
    assert_failure(&run->why, status, words);
    trial_free(run);
}

static void put_bytes(const char *path, span text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    assert_true(file_write(fd, text));
    close(fd);
}

/* Compresses each half on its own. */
static bytes pack(compression kind, span text)
{
    bytes packed = {0};
    compressor *packer = compressor_new(kind);
    span halves[] = {{text.data, text.size / 2}, span_from(text, text.size / 2)};
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        buffer *frame = compressor_run(packer, buffer_copy(halves[i]));
        bytes_append(&packed, buffer_span(frame));
        buffer_release(frame);
    }
    compressor_free(packer);
    return packed;
}

static void put_packed(const char *path, compression kind, span text)
{
    bytes packed = pack(kind, text);
    put_bytes(path, bytes_span(&packed));
    bytes_free(&packed);
}

static void names_are_alike_without_case_or_spaces(void **state)
{
    (void)state;
    assert_true(column_names_alike(span_of(" Part No"), span_of("part no ")));
    assert_true(column_names_alike(span_of("STRASSE"), span_of("straße")));
    assert_true(column_names_alike(span_of("\xff"), span_of(" \xff")));
    assert_false(column_names_alike(span_of("\xfe"), span_of("\xff")));
    assert_false(column_names_alike(span_of("id"), span_of("ids")));
}

static void dialects_and_headers_are_detected(void **state)
{
    (void)state;
    static const struct {
        const char *text, *key, *rows;
        uint8_t separator;
        quoting_rule quoting;
        uint32_t columns, most_fields, line, skipped;
        bool warns;
    } cases[] = {
        {"id,x\n1,p\n", "id", "1,p\n", ',', QUOTING_RFC, 2, 2, 2, 0, false},
        {"\xef\xbb\xbfid\x01x\r1\x01p", "id", "1\x01p", 1, QUOTING_INSIDE, 2, 2, 2, 0, false},
        {"id;x, EUR\n1;1,50\n", "id", "1;1,50\n", ';', QUOTING_RFC, 2, 2, 2, 0, false},
        {"id,x|z\n1,p\n", "1", "1,p\n", ',', QUOTING_RFC, 2, 2, 2, 0, false},
        {"id\tx\n1\t\"R\n2\tS\"\n", "id", "1\t\"R\n2\tS\"\n", '\t', QUOTING_INSIDE, 2, 2, 2, 0, false},
        {"id\tx\n1\t\"p\np\"\n", "id", "1\t\"p\np\"\n", '\t', QUOTING_RFC, 2, 2, 2, 0, false},
        {"\"a\nb\"\tid\n1\t2\n", "id", "1\t2\n", '\t', QUOTING_RFC, 2, 2, 3, 0, false},
        {"\n,\nid,x\n \n1,p,\n", "id", "1,p,\n", ',', QUOTING_RFC, 2, 3, 5, 3, false},
        {"Sales, 2026,\n\nID,x,z\n1,p,t\n", "id", "1,p,t\n", ',', QUOTING_RFC, 3, 3, 4, 2, true},
        {"a,b\nid,x\n", "id", "id,x\n", ',', QUOTING_RFC, 2, 2, 2, 0, false},
        {"a,\n1,2\n", "2", "1,2\n", ',', QUOTING_RFC, 2, 2, 2, 0, false},
        {"Sales\n2025,2026\n1,2\n", "2026", "1,2\n", ',', QUOTING_RFC, 2, 2, 3, 1, true},
        {"id,x\n1,a|id|b\n", "id", "1,a|id|b\n", ',', QUOTING_RFC, 2, 2, 2, 0, false},
        {"sep=:\r\nid:x\r\n1:p\r\n", "1", "1:p\r\n", ':', QUOTING_RFC, 2, 2, 3, 1, true},
        {"id;x;y\n1\n", "id", "1\n", ';', QUOTING_RFC, 3, 3, 2, 0, false},
        {"id\n1\n", "id", "1\n", ',', QUOTING_RFC, 1, 1, 2, 0, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_file("t", cases[i].text);
        trial *run = trial_new("t", cases[i].key);
        expect_rows(run, cases[i].rows);
        assert_int_equal(run->input->format.separator, cases[i].separator);
        assert_int_equal(run->input->format.quoting, cases[i].quoting);
        assert_int_equal(run->input->columns, cases[i].columns);
        assert_int_equal(run->first.file.most_fields, cases[i].most_fields);
        assert_int_equal(run->first.first_line, cases[i].line);
        assert_int_equal(run->skipped, cases[i].skipped);
        assert_int_equal(scanner_count_lines(bytes_span(&run->warnings)), cases[i].warns);
        assert_int_equal(run->input->estimated_bytes, strlen(cases[i].text));
        trial_free(run);
    }
}

static void options_shape_the_start(void **state)
{
    (void)state;
    put_file("t", "a,\"b\n# it's \"new\n1|p|\n");
    trial *run = trial_new("t", "id");
    bytes names[] = {bytes_copy(span_of("id")), bytes_copy(span_of("x"))};
    run->options = (input_options){
        .skip_rows = 1, .comment_size = 1, .comment = "#", .column_names = names, .column_count = 2};
    expect_rows(run, "1|p|\n");
    assert_true(run->input->has_names && !run->input->raw_names && run->input->format.separator == '|');
    assert_true(run->first.file.most_fields == 3 && run->first.first_line == 3 && run->skipped == 0);
    trial_free(run);
    bytes_free(&names[0]);
    bytes_free(&names[1]);

    put_file("t.tsv", "1,5\n");
    run = trial_new("t.tsv", "1");
    run->options.no_header = true;
    expect_rows(run, "1,5\n");
    assert_string_equal(run->input->names[1].data, "column2");
    trial_free(run);

    put_file("t", "");
    run = trial_new("t", "1");
    run->options.no_header = true;
    expect_rows(run, "");
    assert_int_equal(run->input->columns, 0);
    trial_free(run);
}

static void bad_starts_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"", "t is empty"},
                                           {"\xff\xfei", "not valid UTF-16"},
                                           {"\nid,\"x\n1,p\n", "t:2: a quote opens"},
                                           {"\x1f\x8b\x08", "gzip data is truncated"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_file("t", cases[i][0]);
        expect_failure(trial_new("t", "id"), STATUS_INPUT, cases[i][1]);
    }
    bytes header = bytes_copy(span_of("id"));
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        bytes_append(&header, span_of(",c"));
    put_bytes("t", bytes_span(&header));
    expect_failure(trial_new("t", "id"), STATUS_INPUT, "65,536");
    trial *run = trial_new("t", "id");
    run->request.row_limit_bytes = 64 * KIB;
    expect_failure(run, STATUS_INPUT, "t:1: the row is over the limit of 64 KiB");
    bytes_free(&header);
    expect_failure(trial_new("missing", "id"), STATUS_INPUT, "cannot read missing");
    expect_failure(trial_new("u/*", "id"), STATUS_INPUT, "no file matches u/*");
}

static void folders_are_listed_and_lined_up(void **state)
{
    (void)state;
    assert_int_equal(
        mkdir("t", 0755) | mkdir("t/y=1", 0755) | mkdir("t/y=2", 0755) | symlink("..", "t/y=1/up"), 0);
    put_file("t/a", "");
    put_file("t/_SUCCESS", "no");
    put_file("t/.crc", "no");
    put_file("t/y=1/b", "id,x,x\n1,p,q\n");
    put_packed("t/y=2/c", COMPRESSION_GZIP, span_of("Title\nx,x,id\nr,s,2\n"));
    trial *run = trial_new("t", "id");
    expect_rows(run, "1,p,q\nr,s,2\n");
    assert_true(run->input->file_count == 3 && !run->input->is_plain && !run->first.file.order);
    assert_true(run->chunks == 1 && run->first.size == 6 && run->last.first_line == 3);
    assert_memory_equal(run->last.file.order, ((uint32_t[]){2, 0, 1}), 3 * sizeof(uint32_t));
    assert_int_equal(run->last.position >> POSITION_OFFSET_BITS, 2);
    assert_int_equal(scanner_count_lines(bytes_span(&run->warnings)), 1);
    trial_free(run);

    run = trial_new("t/*[2S]", "id");
    expect_rows(run, "r,s,2\n");
    trial_free(run);
    put_file("t/y=2/z", "id,x,x,w\n");
    expect_failure(trial_new("t", "id"), STATUS_INPUT, "t/y=2/z:1: the header adds the column 'w'");
}

static bytes random_table(uint64_t *dice, size_t rows)
{
    static const char *const values[] = {"p", "\"a\nb\"", "9\" nail", "\"\"\"\r\n,\"", ""};
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    bytes text = bytes_copy(span_of("id,x\n"));
    for (size_t i = 0; i < rows; i++) {
        int width = dice_roll(dice, 2000) ? 1 : (int)dice_roll(dice, 200000);
        const char *value = DICE_PICK(dice, values);
        bytes_printf(&text, "%0*zu,%s%s", width, i, value, DICE_PICK(dice, ends));
    }
    return text;
}

static void chunks_add_up_to_the_rows(void **state)
{
    (void)state;
    static const size_t sizes[] = {1, 7, 4000, 60 * KIB, MIB};
    for (uint64_t seed = 0; seed < 30; seed++) {
        uint64_t dice = seed;
        bytes text = random_table(&dice, 1 + dice_roll(&dice, 6000));
        put_packed("t", (compression)(seed % 3), bytes_span(&text));
        trial *run = trial_new("t", "id");
        run->settings.chunk_bytes = sizes[seed % COUNT_OF(sizes)];
        run->options.encoding = seed % 4 ? NULL : "latin1";
        expect_rows(run, (char *)text.data + strlen("id,x\n"));
        assert_int_equal(run->last.first_line,
                         1 + scanner_count_lines((span){text.data, run->last.position}));
        bytes rows = table_sample(run->input, 32 * KIB);
        assert_in_range(rows.size, 1, 32 * KIB);
        bytes_free(&rows);
        trial_free(run);
        bytes_free(&text);
    }
}

static void a_long_row_ends_its_file(void **state)
{
    (void)state;
    bytes text = {0};
    bytes_printf(&text, "id,x\n1,p\n%0*d,q\n3,r\n", (int)(3 * MIB), 2);
    put_bytes("t", bytes_span(&text));
    trial *run = trial_new("t", "id");
    run->settings.chunk_bytes = 1;
    assert_true(trial_read(run));
    assert_int_equal(run->chunks, 2);
    assert_in_range(run->last.size, MIB + 1, MIB + 8);
    trial_free(run);
    bytes_free(&text);
}

typedef struct {
    byte_stream base;
    span rest;
} trickle;

static ssize_t give_one_byte(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    (void)size, (void)why;
    trickle *self = (trickle *)base;
    if (self->rest.size == 0)
        return 0;
    *to = self->rest.data[0];
    self->rest = span_from(self->rest, 1);
    return 1;
}

/* Decodes stored bytes that arrive one at a time. */
static bool decodes_to(compression kind, span stored, const char *expected, failure *why)
{
    trickle *bottom = allocate(1, sizeof *bottom);
    *bottom = (trickle){{.produce = give_one_byte, .name = "t"}, stored};
    byte_stream *text = kind == COMPRESSION_GZIP ? inflate_gzip(&bottom->base)
                        : kind == COMPRESSION_ZSTD
                            ? frames_open_zstd(&bottom->base, &(window_budget){.most_bytes = MIB})
                            : recode_open(&bottom->base, "UTF-16", why);
    bool ok = byte_stream_look(text, KIB, why) && span_equal(byte_stream_ahead(text), span_of(expected));
    byte_stream_free(text);
    return ok;
}

static void decoders_take_any_split_and_notice_damage(void **state)
{
    (void)state;
    failure why = {0};
    const char *text = "id,x\n1,p\n2,s\n3,p\n4,s\n5,p\n";
    for (compression kind = COMPRESSION_GZIP; kind <= COMPRESSION_ZSTD; kind++) {
        bytes packed = pack(kind, span_of(text));
        assert_true(decodes_to(kind, bytes_span(&packed), text, &why));
        for (size_t lost = 1; lost < 20; lost++) {
            assert_false(decodes_to(kind, (span){packed.data, packed.size - lost}, text, &why));
            assert_failure(&why, STATUS_INPUT, "truncated");
        }
        for (int extra = 1; extra < 9; extra++) {
            bytes_append(&packed, span_of("\n"));
            assert_false(decodes_to(kind, bytes_span(&packed), text, &why));
            assert_failure(&why, STATUS_INPUT, "damaged: other bytes follow its end");
        }
        bytes_free(&packed);
    }
    /* An extra field, a name and a comment, then a stored block, the trailer and padding. */
    uint8_t member[] = "\x1f\x8b\x08\x1c\0\0\0\0\0\3\2\0xyname\0note\0\1\1\0\xfe\xff"
                       "a\x43\xbe\xb7\xe8\1\0\0\0\0";
    assert_true(decodes_to(COMPRESSION_GZIP, (span){member, sizeof member}, "a", &why));
    member[29] = 'b';
    assert_false(decodes_to(COMPRESSION_GZIP, (span){member, sizeof member}, "b", &why));
    assert_failure(&why, STATUS_INPUT, "checksum");
    assert_true(decodes_to(COMPRESSION_ZSTD,
                           LITERAL("\x50\x2a\x4d\x18\1\0\0\0z\x28\xb5\x2f\xfd\x20\1\x09\0\0q"), "q", &why));
    assert_false(decodes_to(COMPRESSION_ZSTD, LITERAL("\x28\xb5\x2f\xfd\0\x88\x09\0\0q"), "q", &why));
    assert_failure(&why, STATUS_SYSTEM, "--memory");
    assert_true(decodes_to(COMPRESSION_ZSTD, LITERAL("\x28\xb5\x2f\xfd\0\x50\x09\0\0q"), "q", &why));
    assert_false(decodes_to(COMPRESSION_ZSTD, LITERAL("\x28\xb5\x2f\xfd\0\x51\x09\0\0q"), "q", &why));
    assert_failure(&why, STATUS_SYSTEM, "takes 1152 KiB");
    assert_false(decodes_to(COMPRESSION_ZSTD, LITERAL("\x28\xb5\x2f\xfd\xa0\0\0\x20\0\x09\0\0q"), "q", &why));
    assert_failure(&why, STATUS_SYSTEM, "takes 2048 KiB");
    /* A window is never larger than the content. */
    assert_true(
        decodes_to(COMPRESSION_ZSTD, LITERAL("\x28\xb5\x2f\xfd\x80\x88\1\0\0\0\x09\0\0q"), "q", &why));
    assert_true(decodes_to(COMPRESSION_NONE, LITERAL("\xff\xfe\x0a\x4e\n\0"), "上\n", &why));
    assert_false(decodes_to(COMPRESSION_NONE, LITERAL("\xff\xfe\r\0\n\0\0\xdcq\0"), "", &why));
    assert_failure(&why, STATUS_INPUT, "t:2: the text is not valid UTF-16");
    assert_false(recode_check_name("no such", &why));
    assert_failure(&why, STATUS_USAGE, "--encoding");
}

static void zstd_headers_that_cannot_be_served_are_named(void **state)
{
    (void)state;
    failure why = {0};
    assert_false(decodes_to(COMPRESSION_ZSTD, LITERAL("\x28\xb5\x2f\xfd\x21\7\1\x09\0\0q"), "q", &why));
    assert_failure(&why, STATUS_INPUT, "t: the zstd data needs a dictionary");
    /* A window of 128 MiB, and the content size that libzstd also returns for an error. */
    assert_false(decodes_to(COMPRESSION_ZSTD,
                            LITERAL("\x28\xb5\x2f\xfd\xc0\x88\xfe\xff\xff\xff\xff\xff\xff\xff\x10\0\0qr"),
                            "qr", &why));
    assert_failure(&why, STATUS_INPUT, "damaged: a frame's header is not valid");
}

static void a_bad_character_amid_good_ones_is_not_skipped(void **state)
{
    (void)state;
    put_file("t", "id,x\n1,p\n2,q\xa2\xe8r\n");
    trial *run = trial_new("t", "id");
    run->options.encoding = "CP949";
    expect_failure(run, STATUS_INPUT, "t:3: the text is not valid CP949");
}

static void characters_that_convert_to_several_survive_any_buffer(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"SHIFT_JISX0213", "\x82\xf5", "\u304b\u309a"},
                                           {"EUC-JISX0213", "\xa4\xf7", "\u304b\u309a"},
                                           {"TSCII", "\x82", "\u0bb8\u0bcd\u0bb0\u0bc0"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bytes stored = bytes_copy(span_of("id\n")), rows = {0};
        for (size_t n = 0; n < 30000; n++) {
            bytes_append(&stored, span_of(cases[i][1]));
            bytes_append(&rows, span_of(cases[i][2]));
        }
        put_bytes("t", bytes_span(&stored));
        trial *run = trial_new("t", "id");
        run->options.encoding = cases[i][0];
        assert_true(trial_read(run) && span_equal(bytes_span(&run->text), bytes_span(&rows)));
        trial_free(run);
        bytes_free(&stored);
        bytes_free(&rows);
    }
}

static void compressed_files_are_read_side_by_side(void **state)
{
    (void)state;
    uint64_t dice = 1;
    bytes text = random_table(&dice, 5000);
    for (char name[] = "p0"; name[1] < '8'; name[1]++)
        put_packed(name, (compression)(name[1] % 3), bytes_span(&text));
    trial *run = trial_new("p*", "id");
    run->settings.threads = 4;
    assert_true(trial_read(run));
    assert_int_equal(run->text.size, 8 * (text.size - strlen("id,x\n")));
    trial_free(run);
    bytes_free(&text);
}

typedef struct {
    int fd;
    span text;
} writing;

static void *write_and_close(void *context)
{
    writing *job = context;
    file_write(job->fd, job->text);
    close(job->fd);
    return NULL;
}

static void a_silent_pipe_holds_nothing_up_and_is_replayed(void **state)
{
    (void)state;
    bytes text = bytes_copy(span_of("id,x\n"));
    for (size_t i = 0; i < 300000; i++)
        bytes_printf(&text, "%06zu,p\n", i);
    assert_int_equal(mkfifo("t", 0600), 0);
    size_t early = strlen("id,x\n") + 100 * strlen("000000,p\n");
    writing rest = {open("t", O_RDWR), span_from(bytes_span(&text), early)};
    assert_true(file_write(rest.fd, (span){text.data, early}));
    trial *run = trial_new("t", "id");
    run->request.read_twice = true;
    assert_true(trial_open(run) && !run->input->is_sized);
    chunker_stop(chunker_start(run->input, &run->settings));
    pthread_t writer = thread_start("writer", write_and_close, &rest);
    expect_rows(run, (char *)text.data + strlen("id,x\n"));
    pthread_join(writer, NULL);
    expect_rows(run, (char *)text.data + strlen("id,x\n"));
    trial_free(run);
    bytes_free(&text);
}

static void plain_files_come_as_ranges_until_they_change(void **state)
{
    (void)state;
    put_file("t", "\xef\xbb\xbfid,x\n1,p\n");
    trial *run = trial_new("t", "id");
    run->settings.ranges_from_bytes = 1;
    expect_rows(run, "");
    assert_true(run->chunks == 1 && run->first.position == 8 && run->first.size == 4);
    assert_true(run->first.file.stored.size == 12 && run->first.file.stored.path.data[0] == '/');
    put_file("t", "id,x\n");
    expect_failure(run, STATUS_INPUT, "t changed");
}

static void pasted_lines_get_their_tabs_back(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"note\nA:p q\t1\nA:x B:y\n", "note\nA:p q\t1\nA:x B:y\n"},
        {"A:Red Star  1 \r\nb:1 New York", "A:Red Star\t1\r\nb:1\tNew York"},
        {"List: A:p 1\nA:NASA: x 2 B:2 y B:3\n", "List:\nA:p\t1\nA:NASA: x\t2\nB:2\ty\nB:3\t\n"},
        {"\n \n", "\n \n"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_file("t", cases[i][0]);
        trial *run = trial_new("t", NULL);
        run->settings.ranges_from_bytes = i ? 1 : UINT64_MAX;
        expect_rows(run, cases[i][1]);
        trial_free(run);
    }
    bytes line = {0};
    for (size_t i = 0; i < 200000; i++)
        bytes_printf(&line, "A:name %zu ", i);
    put_bytes("t", bytes_span(&line));
    trial *run = trial_new("t", NULL);
    assert_true(trial_read(run));
    assert_int_equal(scanner_count_lines(bytes_span(&run->text)), 199999);
    trial_free(run);
    bytes_free(&line);
}

static void some_input_must_have_a_tag(void **state)
{
    (void)state;
    put_file("p1", "id,x\n");
    expect_failure(trial_new("p*", NULL), STATUS_INPUT, "--on");
    put_file("p2", "A:p\t1\n");
    trial *run = trial_new("p*", NULL);
    expect_rows(run, "id,x\nA:p\t1\n");
    trial_free(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_alike_without_case_or_spaces),
        SANDBOXED(dialects_and_headers_are_detected),
        SANDBOXED(options_shape_the_start),
        SANDBOXED(bad_starts_are_refused),
        SANDBOXED(folders_are_listed_and_lined_up),
        SANDBOXED(chunks_add_up_to_the_rows),
        SANDBOXED(a_long_row_ends_its_file),
        cmocka_unit_test(decoders_take_any_split_and_notice_damage),
        cmocka_unit_test(zstd_headers_that_cannot_be_served_are_named),
        SANDBOXED(a_bad_character_amid_good_ones_is_not_skipped),
        SANDBOXED(characters_that_convert_to_several_survive_any_buffer),
        SANDBOXED(compressed_files_are_read_side_by_side),
        SANDBOXED(a_silent_pipe_holds_nothing_up_and_is_replayed),
        SANDBOXED(plain_files_come_as_ranges_until_they_change),
        SANDBOXED(pasted_lines_get_their_tabs_back),
        SANDBOXED(some_input_must_have_a_tag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
