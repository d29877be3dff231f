/* The range cutter among model workers, which guess badly and answer in any order. */
#include "master/input/ranges.h"

#include "tests/unit/dice.h"
#include "tests/unit/sandbox.h"

enum { SEEDS = 2000, MOST_ROWS = 120, FIRST_LINE = 2, MOST_TURNS = 100000 };
#define FILE_POSITION ((uint64_t)3 << POSITION_OFFSET_BITS)

typedef struct {
    uint64_t dice;
    size_t rows, one_wrong_in;
    uint64_t starts[MOST_ROWS + 1], lines[MOST_ROWS + 1]; /* of each row, then of the file's end */
    uint64_t step;
    survey *answers; /* on their way */
    size_t answer_count, surveys;
} model_file;

static void make_rows(model_file *file)
{
    static const size_t steps[] = {1, 7, 50, 400, 100000}, wrong[] = {1, 2, 10, SIZE_MAX};
    file->rows = 1 + dice_roll(&file->dice, MOST_ROWS);
    file->step = DICE_PICK(&file->dice, steps);
    file->one_wrong_in = DICE_PICK(&file->dice, wrong);
    file->starts[0] = dice_roll(&file->dice, 3) * 11;
    file->lines[0] = FIRST_LINE;
    for (size_t i = 0; i < file->rows; i++) {
        size_t longest = dice_roll(&file->dice, 15) ? 20 : 900;
        file->starts[i + 1] = file->starts[i] + 1 + dice_roll(&file->dice, longest);
        file->lines[i + 1] = file->lines[i] + 1 + dice_roll(&file->dice, 3);
    }
}

static size_t first_row_from(const model_file *file, uint64_t offset)
{
    size_t row = 0;
    while (row < file->rows && file->starts[row] < offset)
        row++;
    return row;
}

static survey answer(model_file *file, const survey *request)
{
    size_t first = first_row_from(file, request->start), next = first_row_from(file, request->end);
    assert_true(request->start < request->end && request->end < file->starts[file->rows]);
    assert_true(!request->is_exact || request->start == file->starts[first]);
    survey reply = {.id = request->id, .start = file->starts[first], .end = file->starts[next]};
    reply.lines = file->lines[next] - file->lines[first];
    if (request->is_exact || dice_roll(&file->dice, file->one_wrong_in))
        return reply;
    /* No line end in sight, one inside quotes, or a later row. From a false start, all that follows is false.
     */
    uint64_t guess = dice_roll(&file->dice, 4) ? request->start + dice_roll(&file->dice, 40) : NO_OFFSET;
    if (guess == reply.start)
        return reply;
    return (survey){.id = request->id,
                    .start = guess,
                    .end = guess == NO_OFFSET ? guess : size_max(guess, request->end + guess % 30),
                    .lines = 99};
}

static void take_turn(model_file *file, range_cutter *cutter)
{
    survey_message request;
    if (dice_roll(&file->dice, 2) && ranges_next_survey(cutter, &request)) {
        APPEND(file->answers, file->answer_count) = answer(file, &request.range);
        file->surveys++;
    } else if (file->answer_count && dice_roll(&file->dice, 2)) {
        survey *arrival = &file->answers[dice_roll(&file->dice, file->answer_count)];
        ranges_take_answer(cutter, arrival);
        *arrival = file->answers[--file->answer_count];
    }
}

/* Chunks are units, so they must be the same whatever was guessed: the rows that start in one range. */
static void cut(model_file *file, range_cutter *cutter, size_t chunks_wanted)
{
    uint64_t base = file->starts[0], size = file->starts[file->rows] - base;
    ranges_begin(cutter, (file_section){.position = FILE_POSITION + base, FIRST_LINE, .size = size},
                 file->step, 1 + dice_roll(&file->dice, 8));
    file->surveys = 0;
    for (size_t row = 0, turn = 0; row < file->rows && chunks_wanted; turn++) {
        assert_true(turn < MOST_TURNS && ranges_are_left(cutter));
        take_turn(file, cutter);
        file_section next;
        if (dice_roll(&file->dice, 2) || !ranges_next_chunk(cutter, &next))
            continue;
        size_t after =
            first_row_from(file, base + ((file->starts[row] - base) / file->step + 1) * file->step);
        assert_int_equal(next.position, FILE_POSITION + file->starts[row]);
        assert_int_equal(next.size, file->starts[after] - file->starts[row]);
        assert_int_equal(next.first_line, file->lines[row]);
        assert_int_equal(ranges_are_left(cutter), after < file->rows);
        row = after;
        chunks_wanted--;
    }
    /* At worst a guess and a correction for each range but the last. */
    assert_true(file->surveys <= 2 * ((size - 1) / file->step));
}

static void chunks_are_whole_rows_whatever_is_guessed(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        model_file file = {.dice = seed};
        range_cutter cutter = {0};
        /* The first file is given up midway, and answers about it arrive while the next is cut. */
        make_rows(&file);
        cut(&file, &cutter, dice_roll(&file.dice, 4));
        ranges_drop(&cutter);
        assert_false(ranges_next_survey(&cutter, &(survey_message){0}));
        take_turn(&file, &cutter);
        make_rows(&file);
        cut(&file, &cutter, SIZE_MAX);
        assert_false(ranges_next_survey(&cutter, &(survey_message){0}));
        ranges_drop(&cutter);
        free(file.answers);
    }
}

static void an_answer_that_cannot_be_true_makes_no_chunk(void **state)
{
    (void)state;
    static const uint64_t ends[] = {0, 10, 111, NO_OFFSET};
    range_cutter cutter = {0};
    ranges_begin(&cutter, (file_section){.position = 10, .size = 100}, 40, 1);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        survey_message request;
        assert_true(ranges_next_survey(&cutter, &request) && request.range.is_exact);
        ranges_take_answer(&cutter, &(survey){.id = request.range.id, .start = 10, .end = ends[i]});
        assert_false(ranges_next_chunk(&cutter, &(file_section){0}));
    }
    ranges_drop(&cutter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_are_whole_rows_whatever_is_guessed),
        cmocka_unit_test(an_answer_that_cannot_be_true_makes_no_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
