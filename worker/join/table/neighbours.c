#include "worker/join/table/neighbours.h"

typedef struct {
    const hash_table *table;
    size_t width;
    uint8_t *start, *to;
} mover;

bool neighbours_would_help(const hash_table *table, uint64_t count)
{
    return table->lists && !table->matches && 2 * hash_table_key_count(table) <= count;
}

/* Returns the new place of the key that is at `place`. */
ALWAYS_INLINE uint32_t move_record(mover *self, uint32_t place)
{
    size_t lead = record_lead_bytes(self->width);
    const uint8_t *key = self->table->records + place;
    span last = record_field_at(key, self->width - 1);
    uint32_t moved = (uint32_t)((size_t)(self->to - self->start) + lead);
    self->to = copy_with_slack(self->to, (span){key - lead, (size_t)(last.data - key) + last.size + lead});
    return moved;
}

ALWAYS_INLINE void move_entry(mover *self, table_entry *entry)
{
    if (!(*entry & ENTRY_REPEATED)) {
        *entry = move_record(self, *entry & ENTRY_PLACE) | (*entry & ENTRY_MATCHED);
        return;
    }
    key_list *list = hash_table_list(self->table, *entry);
    for (uint32_t i = list->count; i-- > 0;)
        list->places[i] = move_record(self, list->places[i]);
}

ROW_LOOP void neighbours_gather(hash_table *table, uint8_t *records, size_t width, uint8_t *room)
{
    mover moving = {table, width, room, room};
    if (table->nulls)
        move_entry(&moving, &table->nulls);
    for (bucket *place = table->buckets; place < table->buckets + table->bucket_count; place++)
        for (size_t i = 0; i < place->used; i++)
            move_entry(&moving, &place->entries[i]);
    memcpy(records, room, (size_t)(moving.to - room));
    table->repeated_key = (span){0};
}
