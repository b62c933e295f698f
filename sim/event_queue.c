/*
 * Hierarchical timing wheels (Varghese and Lauck, 1987), which set and cancel in constant time.
 *
 * Write times in base 512. A timer is on the wheel of the highest digit in which its time differs
 * from the clock, in the bucket of its own value of that digit. The first bucket of the lowest
 * wheel in use therefore holds the earliest timer. When the clock moves into a bucket, its timers
 * agree with the clock in that digit too, and are dealt out to lower wheels. Timers of one time are
 * always in one list, which keeps their order.
 */
#include "sim/event_queue.h"

#include "base/prefetch.h"
#include "base/ticks.h"

#include <assert.h>

/* Node 0 is left unused, the buckets' heads follow it, and then the timers. */
enum { DIGIT_BITS = 9, FIRST_HEAD = 1, FIRST_TIMER = FIRST_HEAD + BUCKET_COUNT };

void event_queue_init(EventQueue *queue, Pool *pool, size_t timer_count)
{
    *queue = (EventQueue){.nodes = pool_array(pool, QueueNode, FIRST_TIMER + timer_count)};
}

static uint32_t bucket_of(const EventQueue *queue, int64_t time_ns)
{
    uint32_t highest_bit = 63U - (uint32_t)__builtin_clzll((uint64_t)(time_ns ^ queue->now_ns) | 1);
    uint32_t wheel = highest_bit / DIGIT_BITS;
    return wheel * BUCKETS_PER_WHEEL +
           (uint32_t)(time_ns >> wheel * DIGIT_BITS) % BUCKETS_PER_WHEEL;
}

static uint32_t first_bucket(const EventQueue *queue)
{
    uint32_t word = (uint32_t)__builtin_ctzll(queue->words_in_use);
    return word * 64 + (uint32_t)__builtin_ctzll(queue->buckets_in_use[word]);
}

/* The nodes from `first` to `last` are linked already, and all have this time. */
static inline void append(EventQueue *queue, uint32_t first, uint32_t last, int64_t time_ns)
{
    QueueNode *nodes = queue->nodes;
    uint32_t bucket = bucket_of(queue, time_ns);
    uint32_t head = FIRST_HEAD + bucket;
    bool is_in_use = queue->buckets_in_use[bucket / 64] >> bucket % 64 & 1;
    uint32_t before = is_in_use ? nodes[head].previous : head;
    queue->buckets_in_use[bucket / 64] |= (uint64_t)1 << bucket % 64;
    queue->words_in_use |= (uint64_t)1 << bucket / 64;
    nodes[head].time_ns = is_in_use ? min_i64(nodes[head].time_ns, time_ns) : time_ns;
    nodes[first].previous = before;
    nodes[before].next = first;
    nodes[last].next = head;
    nodes[head].previous = last;
}

static inline void note_if_empty(EventQueue *queue, uint32_t bucket, bool is_empty)
{
    uint64_t *word = &queue->buckets_in_use[bucket / 64];
    *word &= ~((uint64_t)is_empty << bucket % 64);
    queue->words_in_use &= ~((uint64_t)(*word == 0) << bucket / 64);
}

static inline void take_out(EventQueue *queue, uint32_t node, uint32_t bucket)
{
    QueueNode *nodes = queue->nodes;
    QueueNode taken = nodes[node];
    QueueNode *head = &nodes[FIRST_HEAD + bucket];
    nodes[taken.previous].next = taken.next;
    nodes[taken.next].previous = taken.previous;
    nodes[node].next = 0;
    head->time_ns =
        bucket >= BUCKETS_PER_WHEEL && head->time_ns == taken.time_ns ? -1 : head->time_ns;
    note_if_empty(queue, bucket, taken.next == taken.previous);
    queue->size--;
}

bool event_queue_is_set(const EventQueue *queue, uint32_t timer)
{
    return queue->nodes[FIRST_TIMER + timer].next != 0;
}

void event_queue_prefetch(const EventQueue *queue, uint32_t timer)
{
    prefetch_lines(&queue->nodes[FIRST_TIMER + timer], sizeof(QueueNode));
}

void event_queue_cancel(EventQueue *queue, uint32_t timer)
{
    uint32_t node = FIRST_TIMER + timer;
    if (event_queue_is_set(queue, timer))
        take_out(queue, node, bucket_of(queue, queue->nodes[node].time_ns));
}

void event_queue_set(EventQueue *queue, uint32_t timer, int64_t time_ns)
{
    assert(time_ns >= queue->now_ns);
    event_queue_cancel(queue, timer);
    queue->nodes[FIRST_TIMER + timer].time_ns = time_ns;
    append(queue, FIRST_TIMER + timer, FIRST_TIMER + timer, time_ns);
    queue->size++;
}

static int64_t earliest_ns(QueueNode *nodes, uint32_t head)
{
    if (nodes[head].time_ns < 0) {
        nodes[head].time_ns = TICKS_NEVER;
        for (uint32_t node = nodes[head].next; node != head; node = nodes[node].next)
            nodes[head].time_ns = min_i64(nodes[head].time_ns, nodes[node].time_ns);
    }
    return nodes[head].time_ns;
}

int64_t event_queue_next_ns(const EventQueue *queue)
{
    return queue->size ? earliest_ns(queue->nodes, FIRST_HEAD + first_bucket(queue)) : TICKS_NEVER;
}

size_t event_queue_list_soon(const EventQueue *queue, uint32_t *timers, size_t most)
{
    enum { NEAR_BUCKETS = 2 * BUCKETS_PER_WHEEL };
    size_t count = 0;
    for (uint32_t word = 0; word < NEAR_BUCKETS / 64; word++) {
        for (uint64_t left = queue->buckets_in_use[word]; left && count < most; left &= left - 1) {
            uint32_t head = FIRST_HEAD + word * 64 + (uint32_t)__builtin_ctzll(left);
            for (uint32_t node = queue->nodes[head].next; node != head && count < most;
                 node = queue->nodes[node].next)
                timers[count++] = node - FIRST_TIMER;
        }
    }
    return count;
}

/* Moves the clock into the bucket, which is the first. */
static void deal_out(EventQueue *queue, uint32_t bucket)
{
    uint32_t head = FIRST_HEAD + bucket;
    queue->now_ns = earliest_ns(queue->nodes, head);
    note_if_empty(queue, bucket, true);
    const QueueNode *nodes = queue->nodes;
    for (uint32_t first = nodes[head].next, next; first != head; first = next) {
        /* The members of a group often set timers for one time, and those move together. */
        uint32_t last = first;
        while ((next = nodes[last].next) != head && nodes[next].time_ns == nodes[first].time_ns)
            last = next;
        append(queue, first, last, nodes[first].time_ns);
    }
}

uint32_t event_queue_fire(EventQueue *queue)
{
    assert(queue->size > 0);
    uint32_t bucket = first_bucket(queue);
    const QueueNode *head = &queue->nodes[FIRST_HEAD + bucket];
    if (bucket >= BUCKETS_PER_WHEEL && head->next != head->previous) {
        deal_out(queue, bucket);
        bucket = first_bucket(queue);
    }
    uint32_t node = queue->nodes[FIRST_HEAD + bucket].next;
    queue->now_ns = queue->nodes[node].time_ns;
    take_out(queue, node, bucket);
    queue->fired_count++;
    return node - FIRST_TIMER;
}
