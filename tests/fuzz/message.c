/* Any header: decoding is safe, and what decodes is encoded to something that decodes alike. */
#include "proto/plan/phase.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/message_model.h"

/* A worker indexes with these, and checks none of them again. */
static void check_sound_job(const job *plan)
{
    for (size_t i = 0; i < phase_count(plan); i++) {
        phase step = phase_at(plan, i);
        REQUIRE(step.kind >= PHASE_SPREAD || step.join < plan->join_count);
        REQUIRE(!phase_reads_table(step) || phase_table(plan, step) < plan->table_count);
    }
    for (size_t j = 0; j < plan->join_count; j++)
        REQUIRE(job_record_fields(plan, j, SIDE_LEFT) && job_record_fields(plan, j, SIDE_RIGHT));
}

/* What the master does with the end of a phase. */
static void add_up(const ended_message *ended)
{
    sample keys = {.max_count = 4, .max_bytes = 64};
    sample_merge(&keys, &ended->keys);
    sample_free(&keys);
    if (ended->counts.table_count < 2 || ended->counts.join_count != ended->counts.table_count - 1)
        return;
    tally total = {0};
    tally_init(&total, ended->counts.table_count, 4 * KIB);
    tally_add(&total, &ended->counts);
    tally_add(&total, &ended->counts);
    tally_free(&total);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    message *first = message_decode((span){data, size}, NULL);
    if (first && first->version == PROTOCOL_VERSION) {
        buffer *header = message_encode(first);
        message *second = message_decode(buffer_span(header), NULL);
        REQUIRE(second && header->size <= size && messages_equal(first, second));
        if (first->kind == MESSAGE_START && job_is_sound(&first->start.plan))
            check_sound_job(&first->start.plan);
        if (first->kind == MESSAGE_ENDED)
            add_up(&first->ended);
        message_free(second);
        buffer_release(header);
    }
    message_free(first);
    return 0;
}
