#include "worker/emit/emitter.h"

#include "tests/unit/stage_fixture.h"

typedef struct {
    output_writer base;
    bytes text;
    size_t frames;
    uint64_t last_offset, last_size;
} recorder;

static recorder recorders[STREAM_COUNT];
static emitter stage;

static bool record(output_writer *base, uint64_t unit, uint64_t offset, buffer *frame, failure *why)
{
    (void)unit, (void)why;
    recorder *self = (recorder *)base;
    assert_int_equal(frame->data[frame->size - 1], '\n');
    bytes_append(&self->text, buffer_span(frame));
    self->frames++;
    self->last_offset = offset;
    self->last_size = frame->size;
    buffer_release(frame);
    return true;
}

static void release(output_writer *base)
{
    bytes_free(&((recorder *)base)->text);
}

static void begin(const char *arguments, uint64_t offset)
{
    begin_job(arguments);
    output_writer *writers[STREAM_COUNT];
    for (int which = 0; which < STREAM_COUNT; which++) {
        recorders[which] = (recorder){.base = {.write = record, .release = release}};
        writers[which] = &recorders[which].base;
    }
    emitter_init(&stage, &context, writers, false);
    emitter_begin_unit(&stage, offset);
}

static void end(void)
{
    emitter_free(&stage);
    end_job();
}

static bool give_rows(const char *rows)
{
    return give_records(emitter_finishing(&stage, emitter_rows(&stage)), RESULT_FIELDS, rows);
}

static void frames_hold_whole_rows_and_follow_each_other(void **state)
{
    (void)state;
    begin("--on id", 1000);
    for (int row = 0; row < 20000; row++)
        assert_true(give_rows("|1,p,q\n;|22,r,s\n;"));
    assert_true(emitter_end_unit(&stage, true, &(unit_receipt){0}));
    const recorder *rows = &recorders[STREAM_ROWS];
    assert_true(rows->frames > 1 && rows->text.size == 20000 * strlen("1,p,q\n22,r,s\n"));
    assert_int_equal(rows->last_offset + rows->last_size, 1000 + rows->text.size);
    end();
}

static bool take_as_rejects(void *sink, group *records)
{
    const line_sink *lines = sink;
    return lines->take(lines->stage, STREAM_REJECTS, group_all(records), 0);
}

static void a_unit_that_failed_or_is_muted_writes_nothing(void **state)
{
    (void)state;
    begin("--on id", NO_OFFSET);
    line_sink lines = emitter_lines(&stage);
    for (int unit = 0; unit < 3; unit++) {
        context.muted = unit == 1;
        assert_true(give_rows("|row\n;") &&
                    give_records((record_sink){&lines, take_as_rejects, NULL}, 1, "line;"));
        assert_int_equal(emitter_end_unit(&stage, unit != 0, &(unit_receipt){0}), unit != 0);
    }
    assert_string_equal(text_of(&recorders[STREAM_ROWS].text), "row\n");
    assert_string_equal(text_of(&recorders[STREAM_REJECTS].text), "line\n");
    end();
}

static void the_format_has_the_last_word_on_a_row(void **state)
{
    (void)state;
    begin("--on id --select x", NO_OFFSET);
    assert_true(give_rows("|\n;|p\n;") && emitter_end_unit(&stage, true, &(unit_receipt){0}));
    assert_string_equal(text_of(&recorders[STREAM_ROWS].text), "\"\"\np\n");
    end();
    begin("--on id --out-quote none", NO_OFFSET);
    assert_false(give_rows("|1,p,q,r\n;"));
    assert_failure(&context.why, STATUS_INPUT, "--out-quote none");
    end();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(frames_hold_whole_rows_and_follow_each_other),
        SANDBOXED(a_unit_that_failed_or_is_muted_writes_nothing),
        SANDBOXED(the_format_has_the_last_word_on_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
