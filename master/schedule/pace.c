#include "master/schedule/pace.h"

#include <math.h>
#include <stdlib.h>

enum { ROUND_MS = 350, CHUNKS_TO_COMPARE = 32, WORK_TO_COMPARE_US = 50000 };
/* How many rounds must agree: beside others that work too, and against what they did earlier. */
enum { ROUNDS_BESIDE = 3, ROUNDS_ALONE = 8 };
static const double LAGGING = 0.6, FAR_SLOWER = 1.0 / 6;
/* No busy machine leaves a thread so little of a CPU. */
static const double STARVED = 0.05;
/* Caches and page faults make processors that are alike differ by less than the first. */
static const double SLOWER_PROCESSOR = 0.7, SLOWEST_PROCESSOR = 1.0 / 3;

/* Times for which a worker had tasks: any, and weighted by the lanes and the CPUs that they could keep busy.
 */
typedef struct {
    double any_ms, lane_ms, cpu_ms;
} tenure;

typedef struct {
    tenure held;
    effort spent;
    uint64_t chunks, chunk_bytes;
    bool is_complete;
} round_sums;

typedef struct {
    worker_size size;
    unsigned tasks;
    uint64_t since_ms;
    tenure unheard; /* since its last heartbeat */
    round_sums round;

    /* In the last round that showed them: parts of the CPU time that it could use, and of its lanes' time. */
    double used, blocked;
    uint64_t chunks, chunk_bytes, chunk_work_us; /* over all the rounds that had only chunks */
    double processor;                            /* against the best */
    bool is_fresh;
    unsigned streak;
    double last_ratio, factor;
    bool was_far, is_far;
} worker_pace;

struct pace_book {
    worker_pace *workers;
    const size_t *members;
    size_t member_count;
    uint64_t round_start_ms;
    bool is_void, has_other_work;
};

pace_book *pace_new(const worker_size *sizes, size_t workers)
{
    pace_book *book = allocate(1, sizeof *book);
    book->workers = allocate(workers, sizeof *book->workers);
    for (size_t i = 0; i < workers; i++)
        book->workers[i] = (worker_pace){.size = sizes[i], .processor = 1, .factor = 1};
    return book;
}

void pace_free(pace_book *book)
{
    free(book->workers);
    free(book);
}

static worker_pace *member_at(const pace_book *book, size_t index)
{
    return &book->workers[book->members[index]];
}

static void begin_round(pace_book *book, uint64_t now_ms)
{
    book->round_start_ms = now_ms;
    book->is_void = book->has_other_work = false;
    for (size_t i = 0; i < book->member_count; i++)
        member_at(book, i)->round = (round_sums){0};
}

void pace_begin_epoch(pace_book *book, const size_t *members, size_t member_count, uint64_t now_ms)
{
    book->members = members;
    book->member_count = member_count;
    for (size_t i = 0; i < member_count; i++) {
        member_at(book, i)->tasks = 0;
        member_at(book, i)->unheard = (tenure){0};
    }
    begin_round(book, now_ms);
}

void pace_hold(pace_book *book, size_t worker, unsigned tasks, uint64_t now_ms)
{
    worker_pace *one = &book->workers[worker];
    double passed_ms = one->tasks ? (double)(now_ms - one->since_ms) : 0;
    one->unheard.any_ms += passed_ms;
    one->unheard.lane_ms += passed_ms * fmin(one->tasks, one->size.lanes);
    one->unheard.cpu_ms += passed_ms * fmin(one->tasks, one->size.milli_cpus / 1000.0);
    one->tasks = tasks;
    one->since_ms = now_ms;
}

void pace_note_chunk(pace_book *book, size_t worker, uint64_t extent)
{
    book->workers[worker].round.chunks++;
    book->workers[worker].round.chunk_bytes += extent;
}

void pace_note_other_work(pace_book *book)
{
    book->has_other_work = true;
}

/* A round in which it did nothing at all shows no pace: it is frozen, cut off or stuck, which others judge.
 */
static void measure_speed(worker_pace *one, uint64_t round_ms)
{
    const round_sums *round = &one->round;
    one->is_fresh = round->spent.work_us && round->held.any_ms >= (double)round_ms / 2;
    if (!one->is_fresh)
        return;
    one->blocked = (double)round->spent.blocked_us / 1000 / round->held.lane_ms;
    one->used = (double)round->spent.cpu_us / 1000 / round->held.cpu_ms;
}

/* What it would have used had it not waited for other workers. That flatters one that mostly waits, since a
 * thread that has slept is the first to run, so only this much of the waiting is allowed for. */
static double speed_of(const worker_pace *one, double most_excused)
{
    return fmin(1, one->used / (1 - fmin(one->blocked, most_excused)));
}

static double bytes_for_cpu(const worker_pace *one)
{
    return one->chunks >= CHUNKS_TO_COMPARE && one->chunk_work_us >= WORK_TO_COMPARE_US
               ? (double)one->chunk_bytes / (double)one->chunk_work_us
               : 0;
}

/* Chunks are alike, as partitions are not, so they show whose processor does more in a second. */
static void compare_processors(pace_book *book)
{
    double best = 0;
    size_t compared = 0;
    for (size_t i = 0; i < book->member_count; i++) {
        worker_pace *one = member_at(book, i);
        if (!book->has_other_work && one->round.chunks) {
            one->chunks += one->round.chunks;
            one->chunk_bytes += one->round.chunk_bytes;
            one->chunk_work_us += one->round.spent.work_us;
        }
        best = fmax(best, bytes_for_cpu(member_at(book, i)));
        compared += bytes_for_cpu(member_at(book, i)) > 0;
    }
    for (size_t i = 0; compared > 1 && i < book->member_count; i++) {
        double ratio = bytes_for_cpu(member_at(book, i)) / best;
        if (ratio > 0)
            member_at(book, i)->processor = ratio < SLOWER_PROCESSOR ? fmax(ratio, SLOWEST_PROCESSOR) : 1;
    }
}

/* What the other workers show. */
typedef struct {
    double speed; /* on average, for one that is not known to be slow */
    double most_done;
    bool are_beside;
} witnesses;

static double work_done(const worker_pace *one)
{
    return (double)one->round.spent.cpu_us * one->processor;
}

static witnesses hear_others(const pace_book *book, const worker_pace *judged)
{
    witnesses others = {0};
    for (size_t i = 0; i < book->member_count; i++)
        others.are_beside |= member_at(book, i) != judged && member_at(book, i)->is_fresh;
    bool is_starved = judged->used < STARVED;
    double promised = 0;
    for (size_t i = 0; i < book->member_count; i++) {
        const worker_pace *other = member_at(book, i);
        if (other == judged || !(others.are_beside ? other->is_fresh : other->used > 0))
            continue;
        others.speed += speed_of(other, is_starved ? 0.9 : 0.75) * other->processor;
        others.most_done =
            fmax(others.most_done, work_done(other) / (is_starved ? 1 - fmin(other->blocked, 0.9) : 1));
        promised += other->factor;
    }
    others.speed = promised > 0 ? others.speed / promised : 0;
    return others;
}

static void judge(pace_book *book, worker_pace *one)
{
    witnesses others = hear_others(book, one);
    if (!one->is_fresh || one->blocked > 0.5 || others.speed <= 0)
        return;
    double ratio = speed_of(one, 0.5) * one->processor / others.speed, recent = fmax(ratio, one->last_ratio);
    /* Workers that are fed alike do alike, however large one of them is. */
    bool lags = others.are_beside
                    ? ratio < LAGGING * one->factor && work_done(one) < LAGGING * others.most_done
                    : ratio < FAR_SLOWER * one->factor;
    bool is_far = others.are_beside && ratio / one->processor < FAR_SLOWER;
    one->streak = lags ? one->streak + 1 : 0;
    if (one->streak >= (others.are_beside ? ROUNDS_BESIDE : ROUNDS_ALONE)) {
        one->factor = recent;
        one->streak = 0;
    } else if (others.are_beside && fmin(ratio, one->last_ratio) * LAGGING > one->factor) {
        one->factor = fmin(1, fmin(ratio, one->last_ratio));
    }
    one->is_far = one->factor < FAR_SLOWER && (one->is_far || (is_far && one->was_far));
    one->was_far = is_far;
    one->last_ratio = ratio;
}

static void add_beat(worker_pace *one, const effort *spent)
{
    round_sums *round = &one->round;
    round->held.any_ms += one->unheard.any_ms;
    round->held.lane_ms += one->unheard.lane_ms;
    round->held.cpu_ms += one->unheard.cpu_ms;
    one->unheard = (tenure){0};
    round->spent.cpu_us += spent->cpu_us;
    round->spent.work_us += spent->work_us;
    round->spent.blocked_us += spent->blocked_us;
}

uint64_t pace_hear(pace_book *book, size_t worker, const effort *spent, bool is_held_up, uint64_t now_ms)
{
    worker_pace *one = &book->workers[worker];
    uint64_t round_ms = now_ms - book->round_start_ms;
    pace_hold(book, worker, one->tasks, now_ms);
    add_beat(one, spent);
    book->is_void |= is_held_up || spent->stuck_ms > ROUND_MS;
    one->round.is_complete = round_ms >= ROUND_MS;
    for (size_t i = 0; i < book->member_count; i++)
        if (!member_at(book, i)->round.is_complete)
            return 0;
    if (!book->is_void) {
        for (size_t i = 0; i < book->member_count; i++)
            measure_speed(member_at(book, i), round_ms);
        compare_processors(book);
        for (size_t i = 0; i < book->member_count; i++)
            judge(book, member_at(book, i));
    }
    bool counts = !book->is_void;
    begin_round(book, now_ms);
    return counts ? round_ms : 0;
}

uint32_t pace_of(const pace_book *book, size_t worker)
{
    return (uint32_t)fmax(1, book->workers[worker].size.milli_cpus * book->workers[worker].factor);
}

double pace_factor(const pace_book *book, size_t worker)
{
    return book->workers[worker].factor;
}

bool pace_is_far_slower(const pace_book *book, size_t worker)
{
    return book->workers[worker].is_far;
}
