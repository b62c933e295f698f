/*
 * Fetches the state of the next few events into the cache. This changes nothing but the speed.
 *
 * The events of a large job hop between its ranks, whose state is far larger than the cache. Each
 * event follows some twenty pointers, and would wait for memory at every one. Here the same
 * pointers are followed for a batch of events, one step at a time, so that the waits overlap.
 */
#include "base/prefetch.h"
#include "sim/ranks/engine_state.h"

static void prefetch_pairs(const Engine *engine, const int32_t *communicators, size_t count)
{
    for (size_t i = 0; i < count; i++)
        prefetch(&engine->mailboxes[communicators[i]]);
    for (size_t i = 0; i < count; i++) {
        const Mailbox *mailbox = &engine->mailboxes[communicators[i]];
        prefetch_bytes(&engine->cursors[mailbox->sender], offsetof(Cursor, work_ns));
        if (mailbox->is_awaited)
            prefetch_bytes(&engine->cursors[mailbox->receiver], offsetof(Cursor, work_ns));
    }
    for (size_t i = 0; i < count; i++) {
        const Mailbox *mailbox = &engine->mailboxes[communicators[i]];
        if (!mailbox->op)
            continue;
        const Cursor *sender = &engine->cursors[mailbox->sender];
        prefetch(started_calls(engine, sender, mailbox->op->slot));
        prefetch(sender->statistics);
        if (mailbox->is_awaited) {
            prefetch(engine->cursors[mailbox->receiver].statistics);
            prefetch(engine->cursors[mailbox->receiver].communicators);
        }
    }
}

size_t look_ahead(const Engine *engine)
{
    uint32_t timers[PREFETCH_BATCH];
    int32_t ending[PREFETCH_BATCH];
    size_t count = event_queue_list_soon(&engine->queue, timers, PREFETCH_BATCH);
    for (size_t i = 0; i < count; i++)
        if (timers[i] < (uint32_t)engine->cursor_count)
            prefetch(&engine->cursors[timers[i]]);
    prefetch_pairs(engine, ending, transfers_prefetch(engine->transfers, timers, count, ending));
    return count;
}
