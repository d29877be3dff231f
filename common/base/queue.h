/* A first-in, first-out list of items that start with a queue_link. Its user does the locking. */
#pragma once

#include <stddef.h>

typedef struct queue_link {
    struct queue_link *next;
} queue_link;

/* Zeroed means empty. */
typedef struct {
    queue_link *first, *last;
} queue;

static inline void queue_push(queue *items, queue_link *item)
{
    item->next = NULL;
    *(items->first ? &items->last->next : &items->first) = item;
    items->last = item;
}

/* NULL if it is empty. */
static inline void *queue_pop(queue *items)
{
    queue_link *item = items->first;
    if (item)
        items->first = item->next;
    return item;
}
