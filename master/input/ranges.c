#include "master/input/ranges.h"

#include <stdlib.h>

typedef struct pending_survey {
    uint64_t id;
    bool is_answered;
    uint64_t start, end, lines;
} pending_survey;

static uint64_t confirmed(const range_cutter *cutter)
{
    return position_offset(cutter->rest.position);
}

static uint64_t range_end(const range_cutter *cutter, uint64_t range)
{
    return cutter->base + (range + 1) * cutter->step;
}

static pending_survey *survey_of(const range_cutter *cutter, uint64_t range)
{
    return &cutter->window[range % cutter->window_size];
}

void ranges_drop(range_cutter *cutter)
{
    free(cutter->window);
    /* Answers to surveys that no longer matter may still come, so ids are never reused. */
    *cutter = (range_cutter){.last_id = cutter->last_id};
}

void ranges_begin(range_cutter *cutter, file_section whole, uint64_t step_bytes, size_t surveys_at_once)
{
    ranges_drop(cutter);
    cutter->rest = whole;
    cutter->base = confirmed(cutter);
    cutter->step = step_bytes;
    cutter->window = allocate(cutter->window_size = surveys_at_once, sizeof(pending_survey));
}

/* The file's last range ends where the file does, and no line after it needs a number. */
static bool is_at_last_range(const range_cutter *cutter)
{
    return range_end(cutter, cutter->first) >= confirmed(cutter) + cutter->rest.size;
}

static bool guessed_wrong(const range_cutter *cutter)
{
    const pending_survey *head = survey_of(cutter, cutter->first);
    return cutter->first < cutter->issued && head->is_answered &&
           (head->start != confirmed(cutter) || head->end <= head->start ||
            head->end - head->start > cutter->rest.size);
}

bool ranges_next_survey(range_cutter *cutter, survey_message *request)
{
    if (!ranges_are_left(cutter) || is_at_last_range(cutter))
        return false;
    uint64_t range = cutter->first;
    if (!guessed_wrong(cutter)) {
        range = cutter->issued;
        if (range == cutter->first + cutter->window_size ||
            range_end(cutter, range) >= confirmed(cutter) + cutter->rest.size)
            return false;
        cutter->issued++;
    }
    *survey_of(cutter, range) = (pending_survey){.id = ++cutter->last_id};
    bool exact = range == cutter->first;
    *request = (survey_message){cutter->rest.file,
                                {cutter->last_id, exact ? confirmed(cutter) : range_end(cutter, range - 1),
                                 range_end(cutter, range), .is_exact = exact}};
    return true;
}

void ranges_take_answer(range_cutter *cutter, const survey *answer)
{
    for (uint64_t range = cutter->first; range < cutter->issued; range++)
        if (survey_of(cutter, range)->id == answer->id)
            *survey_of(cutter, range) =
                (pending_survey){answer->id, true, answer->start, answer->end, answer->lines};
}

bool ranges_next_chunk(range_cutter *cutter, file_section *next)
{
    const pending_survey *head = survey_of(cutter, cutter->first);
    *next = cutter->rest;
    if (!is_at_last_range(cutter)) {
        if (cutter->first == cutter->issued || !head->is_answered || guessed_wrong(cutter))
            return false;
        next->size = head->end - head->start;
    }
    cutter->rest.position += next->size;
    cutter->rest.size -= next->size;
    cutter->rest.first_line = next->first_line == UNCOUNTED || head->lines == UNCOUNTED
                                  ? UNCOUNTED
                                  : next->first_line + head->lines;
    /* A long row may cover whole ranges. */
    cutter->first = (confirmed(cutter) - cutter->base) / cutter->step;
    cutter->issued = size_max(cutter->issued, cutter->first);
    return true;
}
