/* Splits lines of JSON into their top-level members, and numbers the names that it meets.
 *
 * Lines nearly always repeat the names of those before them. So each name remembers the bytes that last led
 * from its value to the next, and one comparison then takes the place of reading a name and looking it up. */
#pragma once

#include "common/base/failure.h"

#define NO_NAME UINT32_MAX

typedef struct {
    uint32_t name;
    uint32_t size;
    const uint8_t *data; /* of the value */
} json_member;

typedef struct json_name json_name;

/* Set the first three members of a zeroed one. */
typedef struct {
    size_t most_names, most_name_bytes; /* to learn */
    size_t kept_names;                  /* members with later names are passed over */

    json_name *names; /* after one that stands for a line's start, and one for any name not learned */
    size_t name_count, name_bytes;
    bool is_full;
    uint32_t *buckets;
    size_t bucket_count;
    bytes scratch;

    json_member *members; /* of each line in turn; its owner may lower the count */
    size_t member_count, member_capacity;
    size_t line_start; /* the last line's first member */
    bool is_in_order;  /* that line's members are in the order of their names' numbers */
    bool is_compact;   /* it has no other members, and no spaces or escapes outside their values */
} member_list;

/* Numbers a name, which needs no slack, even if a name before it was the same. */
void members_add_name(member_list *self, span name);
uint32_t members_find_name(const member_list *self, span name);
span members_name(const member_list *self, uint32_t number);

/* Adds a line's members. Of two with one name, the last counts. If the line is not an object it adds none,
 * and members_explain() says why. The line needs SLACK_BYTES after it. */
bool members_read(member_list *self, span line);
void members_explain(span line, failure *why);

/* These are for the last line. The first gives NULL if it has no such member. */
const json_member *members_of_line(const member_list *self, uint32_t name);
void members_add(member_list *self, uint32_t name, span value);
void members_sort(member_list *self);

void members_free(member_list *self);

/* A line less a byte-order mark, which joining files leaves there. Empty if it is blank. */
span json_line_text(span line);
