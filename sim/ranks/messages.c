/*
 * Sends and receives. A pair's oldest open send and its oldest message that has not been taken are
 * in its Mailbox. There is seldom more than one of each, and the rest queue in CommunicatorState.
 */
#include "sim/ranks/engine_state.h"

void messages_send(Engine *engine, Cursor *cursor)
{
    const Op *op = cursor->op;
    int32_t pair = cursor->communicators[op->slot];
    if (!calls_open(engine, cursor)) {
        fifo_push(engine->pool, &engine->communicators[pair].started,
                  (Gathering){op, cursor->routine, .latest_arrival_ns = cursor->clock_ns});
        return;
    }
    engine->mailboxes[pair].op = op;
    engine->mailboxes[pair].routine = cursor->routine;
    transfers_begin(engine->transfers, pair, op->call,
                    started_calls(engine, cursor, op->slot)->since_ns);
}

static void deliver(Engine *engine, int32_t pair, int64_t arrival_ns)
{
    Mailbox *mailbox = &engine->mailboxes[pair];
    if (mailbox->message_count++ == 0)
        mailbox->arrival_ns = arrival_ns;
    else
        fifo_push(engine->pool, &engine->communicators[pair].messages_ns, arrival_ns);
    if (mailbox->is_awaited)
        cursor_wake(engine, mailbox->receiver);
    mailbox->is_awaited = false;
}

void messages_hear_transfer_end(Engine *engine, FinishedTransfer finished)
{
    Mailbox *mailbox = &engine->mailboxes[finished.communicator];
    /* A send is over for its sender once the data has left. */
    int64_t left_ns = engine->queue.now_ns;
    bool has_more = calls_close(engine, mailbox->sender, mailbox->op, mailbox->routine, left_ns);
    deliver(engine, finished.communicator, finished.end_ns);
    mailbox->op = NULL;
    if (!has_more)
        return;
    Gathering next = fifo_pop(&engine->communicators[finished.communicator].started);
    mailbox->op = next.op;
    mailbox->routine = next.routine;
    transfers_begin(engine->transfers, finished.communicator, next.op->call,
                    max_i64(next.latest_arrival_ns, left_ns));
}

int64_t messages_receive(Engine *engine, Cursor *cursor)
{
    int32_t pair = cursor->communicators[cursor->op->slot];
    Mailbox *mailbox = &engine->mailboxes[pair];
    if (mailbox->message_count == 0) {
        cursor->awaits = AWAITS_MESSAGE;
        mailbox->is_awaited = true;
        return TICKS_NEVER;
    }
    int64_t arrival_ns = mailbox->arrival_ns;
    if (--mailbox->message_count > 0)
        mailbox->arrival_ns = fifo_pop(&engine->communicators[pair].messages_ns);
    return arrival_ns;
}
