#include "format/jsonl/members.h"

#include "format/jsonl/syntax.h"

#include <stdlib.h>
#include <xxhash.h>

enum { LEAD_BYTES = 48, FEW_MEMBERS = 32 };
enum { LINE_START, UNLEARNED, FIRST_NAME }; /* places in `names` */

struct json_name {
    uint8_t lead[LEAD_BYTES]; /* from the end of its value to the start of the next, as in `, "id": ` */
    uint8_t lead_size;        /* 0 if there is none */
    uint16_t past_lead;       /* a bit for each of the first 16 bytes that is not in it */
    bool is_lead_short;       /* it has from 1 to 16 bytes */
    bool lead_is_compact;
    uint32_t follower; /* the place of the name in `lead` */
    uint32_t member;   /* its latest */
    bytes text;
};

span members_name(const member_list *self, uint32_t number)
{
    return bytes_span(&self->names[FIRST_NAME + number].text);
}

/* A bucket holds a name's number plus one. */
static uint32_t *bucket_of(const member_list *self, span name)
{
    for (size_t at = XXH3_64bits(name.data, name.size);; at++) {
        uint32_t *bucket = &self->buckets[at & (self->bucket_count - 1)];
        if (!*bucket || span_equal(members_name(self, *bucket - 1), name))
            return bucket;
    }
}

uint32_t members_find_name(const member_list *self, span name)
{
    return self->buckets ? *bucket_of(self, name) - 1 : NO_NAME;
}

static void make_room_for_name(member_list *self)
{
    if (self->names && 2 * (self->name_count + FIRST_NAME) < self->bucket_count)
        return;
    size_t had = self->bucket_count / 2;
    self->bucket_count = size_max(2 * self->bucket_count, 32);
    self->names = reallocate(self->names, self->bucket_count / 2, sizeof *self->names);
    memset(self->names + had, 0, (self->bucket_count / 2 - had) * sizeof *self->names);
    free(self->buckets);
    self->buckets = allocate(self->bucket_count, sizeof *self->buckets);
    for (uint32_t number = 0; number < self->name_count; number++)
        *bucket_of(self, members_name(self, number)) = number + 1;
}

void members_add_name(member_list *self, span name)
{
    make_room_for_name(self);
    self->names[FIRST_NAME + self->name_count].text = bytes_copy(name);
    self->name_bytes += name.size;
    *bucket_of(self, name) = (uint32_t)++self->name_count;
}

static uint32_t place_of(member_list *self, span name)
{
    uint32_t number = members_find_name(self, name);
    if (number != NO_NAME)
        return FIRST_NAME + number;
    if (self->name_count >= self->most_names || self->name_bytes + name.size > self->most_name_bytes) {
        self->is_full = true;
        return UNLEARNED;
    }
    members_add_name(self, name);
    return FIRST_NAME + (uint32_t)self->name_count - 1;
}

/* Reads up to the value of the member that follows the one named at `place`, and makes that its lead. */
static const uint8_t *learn_lead(member_list *self, uint32_t place, const uint8_t *at, const uint8_t *end)
{
    const uint8_t *mark = json_pass_spaces(at, end), *value;
    span spelled;
    if (*mark != (place == LINE_START ? '{' : ',') || !(value = json_pass_name(mark + 1, end, &spelled)))
        return NULL;
    span name = json_name_value(spelled, &self->scratch);
    uint32_t follower = place_of(self, name);
    json_name *before = &self->names[place];
    size_t size = (size_t)(value - at);
    memcpy(before->lead, at, LEAD_BYTES);
    before->lead_size = size <= LEAD_BYTES ? (uint8_t)size : 0;
    before->lead_is_compact = size == name.size + strlen(",\"\":");
    before->is_lead_short = size <= sizeof(json_bytes);
    before->past_lead = (uint16_t)(UINT32_MAX << size_min(size, sizeof(json_bytes)));
    before->follower = follower;
    return value;
}

ALWAYS_INLINE bool lead_holds(const json_name *before, const uint8_t *at)
{
    if ((json_mask(json_load(at) == json_load(before->lead)) | before->past_lead) != UINT16_MAX)
        return false;
    if (LIKELY(before->is_lead_short))
        return true;
    size_t size = before->lead_size, same = sizeof(json_bytes);
    for (size_t done = same; done < size && same == done; done += sizeof(json_bytes))
        same += json_first(json_load(at + done) != json_load(before->lead + done));
    return size && size <= same;
}

const json_member *members_of_line(const member_list *self, uint32_t name)
{
    size_t member = self->names[FIRST_NAME + name].member;
    bool is_there = member >= self->line_start && member < self->member_count;
    return is_there && self->members[member].name == name ? &self->members[member] : NULL;
}

void members_add(member_list *self, uint32_t name, span value)
{
    const json_member *earlier = members_of_line(self, name);
    if (self->member_count == self->member_capacity && !earlier) {
        self->member_capacity = 2 * self->member_capacity + 64;
        self->members = reallocate(self->members, self->member_capacity, sizeof *self->members);
    }
    if (self->member_count > self->line_start && name <= self->members[self->member_count - 1].name)
        self->is_in_order = self->is_compact = false;
    size_t member = earlier ? (size_t)(earlier - self->members) : self->member_count++;
    self->members[member] = (json_member){name, (uint32_t)value.size, value.data};
    self->names[FIRST_NAME + name].member = (uint32_t)member;
}

/* Whether the rest of a line closes its object. */
static bool ends_line(uint32_t place, const uint8_t *at, const uint8_t *end)
{
    at = json_pass_spaces(at, end);
    if (place == LINE_START) {
        if (*at != '{')
            return false;
        at = json_pass_spaces(at + 1, end);
    }
    return *at == '}' && json_pass_spaces(at + 1, end) == end;
}

/* Where a line has been read to. */
typedef struct {
    const uint8_t *at;
    uint32_t place; /* of the name before it */
    uint32_t least; /* any name from this number on is in order */
} line_cursor;

/* Takes members for as long as all is as it was in the line before. It is apart so that it needs few
 * registers. */
ALWAYS_INLINE void take_usual_members(member_list *self, line_cursor *cursor, const uint8_t *end)
{
    json_name *names = self->names, *before = names + cursor->place;
    json_member *members = self->members;
    size_t count = self->member_count, kept = self->kept_names, capacity = self->member_capacity;
    const uint8_t *at = cursor->at;
    uint32_t least = cursor->least;
    bool is_compact = true;
    while (lead_holds(before, at)) {
        const uint8_t *value = at + before->lead_size,
                      *after = value < end ? json_pass_value(value, end) : NULL;
        uint32_t name = before->follower - FIRST_NAME;
        if (UNLIKELY(!after || after >= end || name < least || count == capacity))
            break;
        is_compact &= before->lead_is_compact;
        before = names + before->follower;
        at = after;
        if (UNLIKELY(name >= kept)) {
            is_compact = false;
            continue;
        }
        before->member = (uint32_t)count;
        members[count++] = (json_member){name, (uint32_t)(after - value), value};
        least = name + 1;
    }
    self->member_count = count;
    self->is_compact &= is_compact;
    *cursor = (line_cursor){at, (uint32_t)(before - names), least};
}

ALWAYS_INLINE bool take_any_member(member_list *self, line_cursor *cursor, const uint8_t *end)
{
    const uint8_t *value = learn_lead(self, cursor->place, cursor->at, end);
    if (!value || !(cursor->at = json_pass_value(value, end)) || cursor->at >= end)
        return false;
    const json_name *before = &self->names[cursor->place];
    uint32_t name = (cursor->place = before->follower) - FIRST_NAME;
    self->is_compact &= before->lead_is_compact && name < self->kept_names;
    if (name < self->kept_names) {
        members_add(self, name, (span){value, (size_t)(cursor->at - value)});
        cursor->least = (uint32_t)size_max(cursor->least, name + 1);
    }
    return true;
}

ROW_LOOP bool members_read(member_list *self, span line)
{
    if (UNLIKELY(!self->names))
        make_room_for_name(self);
    const uint8_t *end = line.data + line.size;
    line_cursor cursor = {line.data, LINE_START, 0};
    self->line_start = self->member_count;
    self->is_in_order = self->is_compact = true;
    do {
        take_usual_members(self, &cursor, end);
        if (LIKELY(cursor.at + 1 == end && *cursor.at == '}' && cursor.place != LINE_START) ||
            ends_line(cursor.place, cursor.at, end))
            return true;
    } while (take_any_member(self, &cursor, end));
    self->member_count = self->line_start;
    return false;
}

void members_explain(span line, failure *why)
{
    const uint8_t *end = line.data + line.size, *at = json_pass_spaces(line.data, end), *after = at;
    span name;
    if (*at != '{') {
        bool is_list = *at == '[' && ((at = json_pass_spaces(at + 1, end)) == end || *at == '{');
        fail(why, STATUS_INPUT, "the line is not a JSON object%s",
             is_list ? "; if the file is one array, jq -c '.[]' makes it JSON Lines" : "");
        return;
    }
    if (json_pass_spaces(at + 1, end) == end) {
        fail(why, STATUS_INPUT,
             "the line only opens a JSON object; if objects span lines, jq -c . makes them JSON Lines");
        return;
    }
    const uint8_t *half = json_find_lone_surrogate(at, end);
    if (half) {
        fail(why, STATUS_INPUT, "the escape %.*s at byte %zu is half a surrogate pair, and so no character",
             JSON_LONG_ESCAPE_BYTES, (const char *)half, (size_t)(half - line.data) + 1);
        return;
    }
    do {
        at = after;
        after = json_pass_name(at + 1, end, &name);
        after = after && after < end ? json_pass_value(after, end) : after;
    } while (after && (after = json_pass_spaces(after, end)) < end && *after == ',');
    at = after && after < end ? after + (*after == '}') : at + 1;
    if (after >= end || at == end)
        fail(why, STATUS_INPUT, "the line ends before its JSON object does");
    else
        fail(why, STATUS_INPUT, "the line is not valid JSON from byte %zu on: %s",
             (size_t)(at - line.data) + 1, show((span){at, (size_t)(end - at)}).text);
}

static int compare_members(const void *a, const void *b)
{
    return (int)((const json_member *)a)->name - (int)((const json_member *)b)->name;
}

void members_sort(member_list *self)
{
    json_member *members = self->members + self->line_start;
    size_t count = self->member_count - self->line_start;
    if (count > FEW_MEMBERS) {
        qsort(members, count, sizeof *members, compare_members);
        return;
    }
    /* Counting those before each has no branch to mispredict. */
    json_member given[FEW_MEMBERS];
    memcpy(given, members, count * sizeof *members);
    for (size_t i = 0; i < count; i++) {
        size_t before = 0;
        for (size_t k = 0; k < count; k++)
            before += given[k].name < given[i].name;
        members[before] = given[i];
    }
}

void members_free(member_list *self)
{
    for (size_t i = 0; i < self->name_count; i++)
        bytes_free(&self->names[FIRST_NAME + i].text);
    free(self->names);
    free(self->buckets);
    free(self->members);
    bytes_free(&self->scratch);
}

span json_line_text(span line)
{
    line = span_from(line, utf8_mark_size(line));
    return json_pass_spaces(line.data, line.data + line.size) == line.data + line.size ? (span){line.data, 0}
                                                                                       : line;
}
