/*
 * The engine can only be later than this. Its calls last longer and wait for other members, and a
 * call that lasts longer slows the compute beside it for longer too.
 */
#include "studies/search/bounds/dry_run.h"

#include "base/fifo.h"
#include "base/ticks.h"
#include "workloads/job/routines.h"

#include <math.h>

typedef FIFO(double) Moments;

typedef struct {
    Turns turns;
    size_t next_turn; /* one past the last turn is the optimizer's step */
    const Op *op, *ops_end;
    double now_ns;
    double slowed_until_ns[2]; /* by ordinary calls, and by those that hold multiprocessors */
    double free_ns[PEERS_COUNT];
    Moments started[PEERS_COUNT]; /* when they end; of a slot that receives, when messages come */
} Runner;

typedef struct {
    Peers peers;
    bool holds_multiprocessors;
    ARRAY(double) call_ns;
} SlotTimes;

typedef struct {
    Pool *pool;
    const LinkLimits *limits;
    RoutineMaker maker;
    SlotTimes slots[PEERS_COUNT];
    size_t timed_routine_count;
    double losses[2];
    Runner *runners;
} DryRun;

static double least_call_ns(const DryRun *run, Peers peers, const Call *call)
{
    const Layout *layout = &run->maker.script->layout;
    if (peers <= PEERS_EXPERT_TP || peers == PEERS_REPLICA)
        return call_bound_ns(run->limits, layout_group_axis(layout, peers), call);
    if (call->collective == COLLECTIVE_SEND)
        return send_bound_ns(run->limits, layout, call);
    return call_bound_anywhere_ns(run->limits, layout_group_size(layout, peers), call);
}

static void time_new_calls(DryRun *run)
{
    const Slots *made = &run->maker.slots;
    for (int peers = 0; peers < PEERS_COUNT; peers++) {
        if (!made->of[peers].is_used)
            continue;
        SlotTimes *slot = &run->slots[made->of[peers].slot];
        slot->peers = (Peers)peers;
        slot->holds_multiprocessors = made->of[peers].multiprocessor_share > 0;
        while (slot->call_ns.count < made->of[peers].calls.count)
            array_push(
                run->pool, &slot->call_ns,
                least_call_ns(run, slot->peers, &made->of[peers].calls.items[slot->call_ns.count]));
    }
}

static void enter(DryRun *run, Runner *runner, Routine routine)
{
    runner->op = routine.ops;
    runner->ops_end = routine.ops ? routine.ops + routine.op_count : NULL;
    if (run->maker.made.count > run->timed_routine_count)
        time_new_calls(run);
    run->timed_routine_count = run->maker.made.count;
}

static void compute(const DryRun *run, Runner *runner, double work_ns)
{
    const double *until_ns = runner->slowed_until_ns;
    while (runner->now_ns < until_ns[0] || runner->now_ns < until_ns[1]) {
        double speed = 1;
        double change_ns = INFINITY;
        for (int i = 0; i < 2; i++) {
            if (runner->now_ns < until_ns[i]) {
                speed *= 1 - run->losses[i];
                change_ns = until_ns[i] < change_ns ? until_ns[i] : change_ns;
            }
        }
        double done_ns = (change_ns - runner->now_ns) * speed;
        if (work_ns <= done_ns) {
            runner->now_ns += work_ns / speed;
            return;
        }
        work_ns -= done_ns;
        runner->now_ns = change_ns;
    }
    runner->now_ns += work_ns;
}

static void deliver(DryRun *run, int32_t stage, Peers sending, double arrival_ns)
{
    int32_t stages = run->maker.script->layout.strategy.pp;
    bool goes_up = (sending - PEERS_TO_NEXT) % (PEERS_REVERSED - PEERS_TO_NEXT) == 0;
    Runner *receiver = &run->runners[(stage + (goes_up ? 1 : stages - 1)) % stages];
    fifo_push(run->pool, &receiver->started[sending + (PEERS_FROM_PREVIOUS - PEERS_TO_NEXT)],
              arrival_ns);
}

static void make_call(DryRun *run, int32_t stage, const Op *op)
{
    Runner *runner = &run->runners[stage];
    const SlotTimes *slot = &run->slots[op->slot];
    double *end_ns = &runner->free_ns[slot->peers];
    *end_ns = greater(*end_ns, runner->now_ns) + slot->call_ns.items[op->call];
    if (op->action == ACTION_CALL) {
        runner->now_ns = *end_ns;
        return;
    }
    double *slowed_until_ns = &runner->slowed_until_ns[slot->holds_multiprocessors];
    *slowed_until_ns = greater(*slowed_until_ns, *end_ns);
    if (slot->peers >= PEERS_TO_NEXT)
        deliver(run, stage, slot->peers, *end_ns);
    else
        fifo_push(run->pool, &runner->started[slot->peers], *end_ns);
}

/* False if the routine needs a message that is not sent yet. */
static bool finish_routine(DryRun *run, int32_t stage)
{
    Runner *runner = &run->runners[stage];
    for (const Op *op; (op = runner->op) != runner->ops_end; runner->op++) {
        Moments *started = &runner->started[run->slots[op->slot].peers];
        if (op->action == ACTION_RECEIVE && fifo_length(started) == 0)
            return false;
        compute(run, runner, (double)op->compute_ns);
        if (op->action == ACTION_CALL || op->action == ACTION_START)
            make_call(run, stage, op);
        if (op->action == ACTION_RECEIVE)
            runner->now_ns = greater(runner->now_ns, fifo_pop(started));
        while (op->action == ACTION_WAIT && fifo_length(started) > op->unfinished_calls)
            runner->now_ns = greater(runner->now_ns, fifo_pop(started));
    }
    return true;
}

/* Says whether the stage got any further. */
static bool advance(DryRun *run, int32_t stage, double limit_ns)
{
    Runner *runner = &run->runners[stage];
    const Op *op_before = runner->op;
    size_t turn_before = runner->next_turn;
    while (finish_routine(run, stage) && runner->next_turn <= runner->turns.count &&
           runner->now_ns <= limit_ns) {
        if (runner->next_turn++ == runner->turns.count) {
            enter(run, runner, routine_of_edge(&run->maker, stage, WHEN_END));
            continue;
        }
        const Turn *turn = &runner->turns.items[runner->next_turn - 1];
        runner->next_turn += turn->is_paired;
        enter(run, runner, routine_of_turn(&run->maker, stage, turn, 0, 0));
    }
    return runner->op != op_before || runner->next_turn != turn_before;
}

int64_t dry_run_ns(Pool *pool, const Generated *generated, const LinkLimits *limits,
                   int64_t limit_ns, const Progress *progress)
{
    const Header *header = &generated->workload.header;
    const Script *script = &generated->script;
    int32_t stages = script->layout.strategy.pp;
    const Unevenness even = {.places_per_draw = 1, .draw_count = 1, .load_count = 1};
    DryRun run = {pool, limits,
                  .maker = {pool, script, &generated->stages, &even, .numbers = {.pool = pool}},
                  .losses = {header->overlap_slowdown, header->dispatch_share},
                  .runners = pool_array(pool, Runner, stages)};
    for (int32_t stage = 0; stage < stages; stage++) {
        script_turns(pool, script, stage, &run.runners[stage].turns);
        enter(&run, &run.runners[stage], routine_of_edge(&run.maker, stage, WHEN_START));
    }
    for (bool moved = true; moved && progress_goes_on(progress, 0);) {
        moved = false;
        for (int32_t stage = 0; stage < stages; stage++)
            moved = advance(&run, stage, (double)limit_ns / BOUND_MARGIN) || moved;
    }
    double end_ns = 0;
    for (const Runner *runner = run.runners; runner < run.runners + stages; runner++)
        end_ns = fmax(fmax(end_ns, runner->now_ns),
                      fmax(runner->slowed_until_ns[0], runner->slowed_until_ns[1]));
    return ticks_round(ceil(BOUND_MARGIN * end_ns));
}
