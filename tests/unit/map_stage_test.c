#include "worker/map/mapper.h"

#include "tests/unit/stage_fixture.h"
#include "tests/unit/stored_text.h"

/* Maps the text as table 0, from line 2 on: as a chunk's own bytes, or as a range for it to read. */
static bool map(const char *text, bool is_range)
{
    stored = bytes_copy(span_of(text));
    file_section section = {{.stored = {bytes_copy(span_of("a.csv")), .size = stored.size}},
                            .first_line = 2,
                            .size = stored.size};
    chunk rows = {&section, 1, is_range ? NULL : buffer_copy(span_of(text))};
    mapper stage = {&context, &(range_reader){.read = read_stored}, .rejects = {NULL, write_down_lines}};
    assert_true(mapper_accepts(&plan.tables[0].format, &rows));
    bool ok = mapper_read(&stage, (map_input){.judges_all = true}, &rows,
                          (record_sink){.take = write_down_records});
    mapper_free(&stage);
    buffer_release(rows.text);
    bytes_free(&section.file.stored.name);
    bytes_free(&stored);
    return ok;
}

static void a_row_becomes_its_key_and_the_bytes_of_the_output(void **state)
{
    (void)state;
    begin_job("--on id --ignore-case --out-delimiter ';'");
    assert_true(map("Ab,p\n\n \"C\" ,q\n,r\n", false));
    assert_string_equal(text_of(&results), "ab|Ab;p;c|C;q;-|;r;");
    assert_true(context.rows_mapped == 3 && context.counts.tables[0].skipped == 1);
    end_job();
}

static void a_range_is_read_a_stretch_at_a_time(void **state)
{
    (void)state;
    bytes text = {0}, expected = {0};
    for (int row = 0; row < 30000; row++) {
        bytes_printf(&text, "%d,\"two\nlines\"\n", row);
        bytes_printf(&expected, "%d|%d,\"two\nlines\";", row, row);
    }
    bytes_printf(&text, "short\n");
    begin_job("--on id");
    assert_false(map(text_of(&text), true));
    assert_failure(&context.why, STATUS_INPUT, "a.csv:60002: the row has 1 field");
    assert_true(reads > 2 && results.size > expected.size / 2);
    assert_memory_equal(results.data, expected.data, results.size);
    bytes_free(&text);
    bytes_free(&expected);
    end_job();
}

static void a_bad_row_goes_to_the_rejects_unless_the_unit_is_muted(void **state)
{
    (void)state;
    begin_job("--on id --rejects bad");
    assert_true(map("1,p,extra\n2,q\n", false));
    context.muted = true;
    assert_true(map("3,p,extra\n", false));
    assert_string_equal(text_of(&results), "2|2,q;");
    assert_non_null(strstr(text_of(&side_lines), "3:a.csv:2: the row has 3 fields"));
    assert_null(strstr(text_of(&side_lines), "3,p,extra"));
    assert_int_equal(context.counts.tables[0].rejected, 2);
    end_job();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_row_becomes_its_key_and_the_bytes_of_the_output),
        SANDBOXED(a_range_is_read_a_stretch_at_a_time),
        SANDBOXED(a_bad_row_goes_to_the_rejects_unless_the_unit_is_muted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
