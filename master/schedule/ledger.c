#include "master/schedule/ledger.h"

#include <stdlib.h>

ledger ledger_new(size_t workers)
{
    return (ledger){workers, allocate(workers, sizeof(ledger_entry[KEEPING_COUNT]))};
}

static void forget(ledger_entry *entry)
{
    tally_free(&entry->counts);
    entry->rows_mapped = 0;
}

void ledger_free(ledger *book)
{
    for (size_t worker = 0; worker < book->workers; worker++)
        for (size_t how_long = 0; how_long < KEEPING_COUNT; how_long++)
            forget(&book->entries[worker][how_long]);
    free(book->entries);
}

void ledger_add(ledger *book, size_t worker, keeping how_long, const tally *counts, uint64_t rows_mapped)
{
    ledger_entry *entry = &book->entries[worker][how_long];
    if (!entry->counts.table_count)
        tally_init(&entry->counts, counts->table_count, 0);
    tally_add(&entry->counts, counts);
    entry->rows_mapped += rows_mapped;
}

void ledger_begin_epoch(ledger *book, const scheduler_view *view)
{
    for (size_t worker = 0, member = 0; worker < book->workers; worker++) {
        bool is_member = member < view->member_count && view->members[member] == worker;
        member += is_member;
        if (!view->first_phase)
            forget(&book->entries[worker][KEPT_WITH_REPLICAS]);
        if (!is_member)
            forget(&book->entries[worker][KEPT_WITH_WORKER]);
    }
}

uint64_t ledger_sum(const ledger *book, size_t worker, tally *total)
{
    uint64_t rows_mapped = 0;
    for (size_t how_long = 0; how_long < KEEPING_COUNT; how_long++) {
        const ledger_entry *entry = &book->entries[worker][how_long];
        if (entry->counts.table_count)
            tally_add(total, &entry->counts);
        rows_mapped += entry->rows_mapped;
    }
    return rows_mapped;
}
