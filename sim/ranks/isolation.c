/*
 * Finds the communicators whose blocking calls can be timed without events.
 *
 * A call cannot begin before all its callers have made it. So while a group is blocked in a call,
 * no communicator that shares a calling stream with it can begin anything new. If all the traffic
 * that can reach the group's links is of that kind, and none of it is under way, the call runs
 * alone.
 */
#include "sim/network/rates.h"
#include "sim/ranks/engine_state.h"

typedef struct {
    const Engine *engine;
    int32_t *shares_caller_with; /* per communicator: the last one found to, plus one */
    int32_t *link_seen_by;       /* likewise, per link */
    int64_t *demand;             /* per link; zero between uses */
} Marks;

static void mark_neighbours(const Marks *marks, int32_t communicator)
{
    const Job *job = marks->engine->job;
    const Communicator *group = &job->communicators[communicator];
    for (int32_t i = 0; i < group->size; i++) {
        const Cursor *cursor =
            &marks->engine->cursors[marks->engine->communicators[communicator].cursors[i]];
        const int32_t *of_slot = cursor->communicators;
        for (int32_t slot = 0; slot < job->slot_count; slot++)
            if (job->slots[slot].role != SLOT_RECEIVE && of_slot[slot] != NO_COMMUNICATOR &&
                started_calls(marks->engine, cursor, slot)->stream == cursor->stream)
                marks->shares_caller_with[of_slot[slot]] = communicator + 1;
    }
}

static bool only_neighbours_reach(const Marks *marks, int32_t communicator, const Traffic *traffic)
{
    const Engine *engine = marks->engine;
    for (uint32_t i = 0; i < traffic->load_count; i++) {
        uint32_t link = traffic->loads[i].link;
        if (marks->link_seen_by[link] == communicator + 1)
            continue;
        marks->link_seen_by[link] = communicator + 1;
        size_t count;
        const uint32_t *users = transfers_link_users(engine->transfers, link, &count);
        for (size_t user = 0; user < count; user++) {
            int32_t other = transfers_owner(engine->transfers, users[user]);
            uint32_t bit = slot_bit(engine->job->communicators[other].slot);
            if (marks->shares_caller_with[other] != communicator + 1 ||
                (!bit && other != communicator))
                return false;
            engine->communicators[communicator].rival_slots |= bit;
        }
    }
    return true;
}

/* Under symmetry one communicator carries its whole class's traffic, which may overload a link. */
static bool fits_its_links(const Marks *marks, const double *bytes_per_ns, const Traffic *traffic)
{
    bool fits = true;
    double top_rate = rate_alone(traffic);
    for (const LinkLoad *load = traffic->loads; load < traffic->loads + traffic->load_count;
         load++) {
        int64_t capacity = rate_of_link(bytes_per_ns[load->link]);
        marks->demand[load->link] += load->copies * rate_demanded(top_rate, load, capacity);
        fits = fits && marks->demand[load->link] <= capacity;
    }
    for (uint32_t i = 0; i < traffic->load_count; i++)
        marks->demand[traffic->loads[i].link] = 0;
    return fits;
}

static bool has_only_neighbours(const Marks *marks, int32_t communicator)
{
    const PlanTable *table = marks->engine->setup->plan_table;
    mark_neighbours(marks, communicator);
    for (const PlanSet *set = &table->sets[communicator]; set; set = plan_set_next(table, set))
        for (const Plan *plan = set->list->plans; plan < set->list->plans + plan_set_size(set);
             plan++)
            if (plan->flow_count == 1 &&
                !only_neighbours_reach(marks, communicator, &plan->flows->slice))
                return false;
    return true;
}

static void rule_out_overloads(Pool *pool, const Marks *marks)
{
    const PlanTable *table = marks->engine->setup->plan_table;
    CapacityWalk capacities = plan_table_capacities(pool, table);
    for (const PlanSet *set = table->sets; set < table->sets + table->set_count; set++) {
        CommunicatorState *state = &marks->engine->communicators[set->communicator];
        const double *bytes_per_ns = capacities_in_epoch(&capacities, set->epoch);
        for (const Plan *plan = set->list->plans; plan < set->list->plans + plan_set_size(set);
             plan++)
            if (state->is_isolated && plan->flow_count == 1)
                state->is_isolated = fits_its_links(marks, bytes_per_ns, &plan->flows->slice);
    }
}

void isolation_find(Engine *engine)
{
    const Job *job = engine->job;
    Pool *pool = pool_create(engine->pool);
    Marks marks = {engine, pool_array(pool, int32_t, job->communicator_count),
                   pool_array(pool, int32_t, engine->setup->plan_table->link_count),
                   pool_array(pool, int64_t, engine->setup->plan_table->link_count)};
    for (int32_t i = 0; i < job->communicator_count; i++)
        engine->communicators[i].is_isolated =
            job->slots[job->communicators[i].slot].role == SLOT_COLLECTIVE &&
            has_only_neighbours(&marks, i);
    rule_out_overloads(pool, &marks);
    pool_destroy(pool);
}
