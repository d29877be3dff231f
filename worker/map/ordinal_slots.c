#include "worker/map/ordinal_slots.h"

static bool has_kind(uint32_t kinds, value_kind kind)
{
    return kinds >> kind & 1;
}

static bool reject(stage_context *context, const table_plan *table, const slot_plan *slot, row_sieve *sieve,
                   size_t row, span value)
{
    /* A message names the kind only if the column or its partner has settled that. */
    bool is_open = has_kind(slot->kinds, KIND_NONE) && compared_kind(&table->values, value) == KIND_NONE;
    compared_fail(&table->values, is_open ? KIND_NONE : (value_kind)__builtin_ctz(slot->kinds & ~1U), value,
                  &context->why);
    return row_sieve_reject(sieve, row);
}

bool ordinal_slots_fill(stage_context *context, const table_plan *table, const slot_plan *slot,
                        row_sieve *sieve, arena *made, span *slots)
{
    sieve->reader->values(sieve->reader, slot->column, slots);
    for (size_t row = 0, count = row_sieve_kept(sieve) < sieve->count ? sieve->count : 0; row < count; row++)
        slots[row].size = sieve->dropped[row] ? 0 : slots[row].size;
    bool is_settled = !(slot->kinds & (slot->kinds - 1));
    value_kind kind = is_settled ? (value_kind)__builtin_ctz(slot->kinds) : KIND_NONE;
    for (size_t row = 0;;) {
        row += compared_read_all(&table->values, &table->nulls, kind, slots + row, sieve->count - row, made);
        if (row == sieve->count)
            return true;
        value_kind found = compared_kind(&table->values, slots[row]);
        if (found != kind && found != KIND_NONE && has_kind(slot->kinds, found)) {
            kind = found;
            context->counts.joins[slot->comparison / MAX_COMPARISONS]
                .late_kinds[slot->comparison % MAX_COMPARISONS] |= 1U << kind;
            continue;
        }
        if (!reject(context, table, slot, sieve, row, slots[row]))
            return false;
        slots[row++].size = 0;
    }
}
