#include "run/jobs/join.h"

#include "base/hash_index.h"
#include "base/quantity.h"
#include "sim/network/wires.h"

#include <string.h>

/* Every rank has an entry for the slots of all the jobs. */
#define MOST_RANK_SLOTS (1 << 26)

/* Where a member's numbers start in the joined job; or, past the last member, the totals. */
typedef struct {
    int32_t rank, program, slot, communicator;
} Offsets;

static Offsets offsets_of(const Simulation *members, size_t index)
{
    Offsets at = {0};
    for (const Simulation *member = members; member < members + index; member++) {
        const Job *job = member->request.job;
        at = (Offsets){at.rank + job->rank_count, at.program + job->program_count,
                       at.slot + job->slot_count, at.communicator + job->communicator_count};
    }
    return at;
}

/* Routines share their ops, and their copies do too. */
typedef struct {
    Pool *pool;
    int32_t first_slot;
    HashIndex index;
    ARRAY(const Op *) copies;
} OpCopier;

static const Op *renumbered_ops(OpCopier *copier, const Routine *routine)
{
    if (copier->first_slot == 0 || routine->op_count == 0)
        return routine->ops;
    uint32_t number = hash_index_number_key(&copier->index,
                                            (HashKey){(uintptr_t)routine->ops, routine->op_count});
    if (number < copier->copies.count)
        return copier->copies.items[number];
    Op *ops = pool_copy(copier->pool, routine->ops, routine->op_count, sizeof *ops);
    for (Op *op = ops; op < ops + routine->op_count; op++)
        if (action_uses_slot(op->action))
            op->slot = (uint16_t)(op->slot + copier->first_slot);
    array_push(copier->pool, &copier->copies, ops);
    return ops;
}

static void copy_programs(Pool *pool, const Simulation *member, int32_t first_slot,
                          Program *programs)
{
    const Job *job = member->request.job;
    OpCopier copier = {pool, first_slot, .index = {.pool = pool}};
    for (int32_t i = 0; i < job->program_count; i++) {
        Program program = job->programs[i];
        Stream *streams =
            pool_copy(pool, program.streams, (size_t)program.stream_count, sizeof *streams);
        for (Stream *stream = streams; stream < streams + program.stream_count; stream++) {
            Routine *routines = pool_array(pool, Routine, stream->routine_count);
            for (size_t at = 0; at < stream->routine_count; at++) {
                routines[at] = stream->routines[at];
                routines[at].ops = renumbered_ops(&copier, &stream->routines[at]);
            }
            stream->routines = routines;
        }
        program.streams = streams;
        program.start_ns += member->request.start_ns;
        program.step_count = member->step_count;
        programs[i] = program;
    }
}

static void copy_communicators(Pool *pool, const Job *job, Offsets at, Communicator *communicators)
{
    for (int32_t i = 0; i < job->communicator_count; i++) {
        Communicator communicator = job->communicators[i];
        int32_t *ranks = pool_array(pool, int32_t, communicator.size);
        for (int32_t member = 0; member < communicator.size; member++)
            ranks[member] = at.rank + communicator.ranks[member];
        communicator.ranks = ranks;
        communicator.slot = (uint16_t)(communicator.slot + at.slot);
        communicators[i] = communicator;
    }
}

static const Job *join_jobs(Pool *pool, const Simulation *members, size_t count)
{
    Offsets all = offsets_of(members, count);
    Program *programs = pool_array(pool, Program, all.program);
    int32_t *program_of_rank = pool_array(pool, int32_t, all.rank);
    Slot *slots = pool_array(pool, Slot, all.slot);
    Communicator *communicators = pool_array(pool, Communicator, all.communicator);
    int32_t *communicator_of = pool_array(pool, int32_t, (size_t)all.rank * (size_t)all.slot);
    for (size_t i = 0; i < (size_t)all.rank * (size_t)all.slot; i++)
        communicator_of[i] = NO_COMMUNICATOR;
    for (size_t index = 0; index < count; index++) {
        const Job *job = members[index].request.job;
        Offsets at = offsets_of(members, index);
        copy_programs(pool, &members[index], at.slot, programs + at.program);
        copy_communicators(pool, job, at, communicators + at.communicator);
        for (int32_t slot = 0; slot < job->slot_count; slot++)
            slots[at.slot + slot] = job->slots[slot];
        for (int32_t rank = 0; rank < job->rank_count; rank++) {
            program_of_rank[at.rank + rank] = at.program + job->program_of_rank[rank];
            int32_t *row = communicator_of + (size_t)(at.rank + rank) * (size_t)all.slot + at.slot;
            for (int32_t slot = 0; slot < job->slot_count; slot++) {
                int32_t own =
                    job->communicator_of[(size_t)rank * (size_t)job->slot_count + (size_t)slot];
                row[slot] = own == NO_COMMUNICATOR ? own : at.communicator + own;
            }
        }
    }
    Job joined = {.strategy = {.tp = 1, .cp = 1, .dp = all.rank, .pp = 1, .ep = 1},
                  .rank_count = all.rank,
                  .programs = programs,
                  .program_count = all.program,
                  .program_of_rank = program_of_rank,
                  .slots = slots,
                  .slot_count = all.slot,
                  .communicators = communicators,
                  .communicator_count = all.communicator,
                  .communicator_of = communicator_of};
    return pool_copy(pool, &joined, 1, sizeof joined);
}

static const Wires *join_wires(Pool *pool, const Simulation *members, size_t count)
{
    Wires *wires = pool_copy(pool, members->plans.plan_table.wires, 1, sizeof *wires);
    uint8_t *job_of = pool_array(pool, uint8_t, offsets_of(members, count).communicator);
    for (size_t index = 0; index < count; index++)
        memset(job_of + offsets_of(members, index).communicator, (int)index,
               (size_t)members[index].request.job->communicator_count);
    wires->job_of_communicator = job_of;
    return wires;
}

static JobPlans join_plans(Pool *pool, const Simulation *members, size_t count)
{
    int32_t communicator_count = offsets_of(members, count).communicator;
    PlanTable table = members->plans.plan_table;
    const Choice **choices = pool_array(pool, const Choice *, communicator_count);
    uint32_t *sets_taken = pool_array(pool, uint32_t, count);
    ARRAY(PlanSet) sets = {0};
    for (int32_t epoch = 0; epoch < table.epoch_count; epoch++) {
        for (size_t index = 0; index < count; index++) {
            const JobPlans *own = &members[index].plans;
            int32_t first = offsets_of(members, index).communicator;
            uint32_t *at = &sets_taken[index];
            while (*at < own->plan_table.set_count && own->plan_table.sets[*at].epoch == epoch) {
                PlanSet set = own->plan_table.sets[(*at)++];
                choices[first + set.communicator] = own->choices[set.communicator];
                set.communicator += first;
                array_push(pool, &sets, set);
            }
        }
    }
    plan_sets_chain(pool, sets.items, sets.count, communicator_count);
    table.wires = table.wires ? join_wires(pool, members, count) : NULL;
    table.sets = sets.items ? sets.items : table.sets;
    table.set_count = (uint32_t)sets.count;
    return (JobPlans){table, choices};
}

static Placement join_placements(Pool *pool, const Simulation *members, size_t count)
{
    int32_t *gpu_of_rank = pool_array(pool, int32_t, offsets_of(members, count).rank);
    int32_t rank_count = 0;
    for (const Simulation *member = members; member < members + count; member++)
        for (int32_t rank = 0; rank < member->placed.placement.rank_count; rank++)
            gpu_of_rank[rank_count++] = member->placed.placement.gpu_of_rank[rank];
    return (Placement){rank_count, gpu_of_rank};
}

bool simulations_join(Pool *pool, const Simulation *members, size_t count, Simulation *joined,
                      Error *error)
{
    Offsets all = offsets_of(members, count);
    *joined = *members;
    for (size_t i = 1; i < count; i++)
        joined->step_count = (int32_t)max_i64(joined->step_count, members[i].step_count);
    if (count > 1 && (all.slot > MAX_SLOTS || (int64_t)all.rank * all.slot > MOST_RANK_SLOTS ||
                      (int64_t)all.rank * joined->step_count > MOST_RANK_STEPS))
        return bad_input(
            error,
            "%zu jobs with %s GPUs and up to %d steps are too much to simulate together; use fewer",
            count, format_count(all.rank).text, joined->step_count);
    joined->request.job = join_jobs(pool, members, count);
    joined->request.neighbours = NULL;
    joined->request.start_ns = 0;
    joined->placed.placement = join_placements(pool, members, count);
    joined->plans = join_plans(pool, members, count);
    return true;
}

Outcome joined_outcome_of(Pool *pool, const Simulation *joined, const Simulation *members,
                          size_t index)
{
    const Simulation *member = &members[index];
    Offsets at = offsets_of(members, index);
    Outcome outcome = joined->outcome;
    outcome.class_of_rank += at.rank;
    const PlanTable *table = &joined->plans.plan_table;
    const PlanUse **use = pool_array(pool, const PlanUse *, member->plans.plan_table.set_count);
    int32_t end = at.communicator + member->request.job->communicator_count;
    for (uint32_t set = 0, own = 0; set < table->set_count; set++)
        if (table->sets[set].communicator >= at.communicator && table->sets[set].communicator < end)
            use[own++] = joined->outcome.plan_use[set];
    outcome.plan_use = use;
    return outcome;
}
