/*
 * The simulation's clock: a fixed set of numbered timers. Timers fire in order of time, and at one
 * time in the order in which they were set.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdint.h>

enum { WHEEL_COUNT = 7, BUCKETS_PER_WHEEL = 512, BUCKET_COUNT = WHEEL_COUNT * BUCKETS_PER_WHEEL };

/* A timer in a bucket's circular list, or the head of that list. */
typedef struct {
    int64_t time_ns; /* in a head, the earliest of its list, or negative if that is not known */
    uint32_t next;   /* 0 in a timer that is not set */
    uint32_t previous;
} QueueNode;

typedef struct {
    int64_t now_ns;
    uint64_t fired_count;
    uint32_t size;
    QueueNode *nodes;
    uint64_t words_in_use;                      /* a bit for each of the next that is not 0 */
    uint64_t buckets_in_use[BUCKET_COUNT / 64]; /* a bit each, the lowest wheel's first */
} EventQueue;

void event_queue_init(EventQueue *queue, Pool *pool, size_t timer_count);

/* Moves the timer if it is set already. The time is now or later. */
void event_queue_set(EventQueue *queue, uint32_t timer, int64_t time_ns);
void event_queue_cancel(EventQueue *queue, uint32_t timer);
bool event_queue_is_set(const EventQueue *queue, uint32_t timer);

void event_queue_prefetch(const EventQueue *queue, uint32_t timer);

/* Whether a timer is set for now. */
static inline bool event_queue_has_due(const EventQueue *queue)
{
    uint64_t bucket = (uint64_t)queue->now_ns % BUCKETS_PER_WHEEL;
    return queue->buckets_in_use[bucket / 64] >> bucket % 64 & 1;
}

/* TICKS_NEVER when no timer is set. */
int64_t event_queue_next_ns(const EventQueue *queue);

/* Lists timers that will fire within a millisecond or less, roughly in order. Returns how many. */
size_t event_queue_list_soon(const EventQueue *queue, uint32_t *timers, size_t most);

/* Advances the clock to the earliest timer, and returns it. */
uint32_t event_queue_fire(EventQueue *queue);
