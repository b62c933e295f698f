#include "sim/symmetry/footprint.h"

#include "base/hash.h"
#include "base/hash_index.h"
#include "sim/network/rates.h"

static uint64_t hash_timing(uint64_t hash, const Plan *plan)
{
    hash = hash_mix(hash, plan->spreads_latency);
    hash = hash_mix_real(hash_mix_real(hash, plan->flows->slice.work_ns),
                         plan->flows->slice.connection_bytes);
    return hash_mix(hash_mix(hash_mix(hash, (uint64_t)plan->startup_ns), (uint64_t)plan->finish_ns),
                    (uint64_t)plan->flows->latency_ns);
}

static const Footprint *measure(Pool *pool, const PlanSet *set, const double *bytes_per_ns,
                                LinkNumbers *numbers)
{
    plan_list_number_links(set->list, numbers);
    uint32_t count = (uint32_t)numbers->links.count;
    uint64_t *labels = pool_array(pool, uint64_t, count);
    int64_t *peaks = pool_array(pool, int64_t, count);
    /* In a loop of their own, the processor fetches many of these at once. */
    Pool *scratch = pool_create(pool);
    double *capacities = pool_array(scratch, double, count);
    const uint32_t *links = set->links ? set->links : numbers->links.items;
    for (uint32_t place = 0; place < count; place++)
        capacities[place] = bytes_per_ns[links[place]];
    uint64_t colour = 0;
    const Plan *plans = set->list->plans;
    for (size_t i = 0; i < plan_set_size(set); i++) {
        if (plans[i].flow_count == 0) {
            colour = hash_mix(hash_mix(colour, UINT32_MAX), (uint64_t)plans[i].startup_ns);
            continue;
        }
        size_t alike = first_plan_with_loads(plans, i);
        colour = hash_timing(hash_mix(colour, alike), &plans[i]);
        if (alike < i)
            continue;
        const Traffic *traffic = &plans[i].flows->slice;
        double top_rate = rate_highest_with_loads(plans + i, plans + plan_set_size(set));
        for (const LinkLoad *load = traffic->loads, *end = load + traffic->load_count; load < end;
             load++) {
            uint32_t place = numbers->place_of_link[load->link];
            int64_t capacity = rate_of_link(capacities[place]);
            peaks[place] = max_i64(peaks[place], rate_demanded(top_rate, load, capacity));
            labels[place] = hash_mix_real(labels[place] + 2 * i, load->connections) | 1;
        }
    }
    pool_destroy(scratch);
    Footprint *footprint = pool_new(pool, Footprint);
    *footprint =
        (Footprint){colour, count, pool_copy(pool, numbers->links.items, count, sizeof(uint32_t)),
                    labels, peaks};
    return footprint;
}

const Footprint *const *footprints_find(Pool *pool, const PlanTable *table)
{
    const Footprint **of_set = pool_array(pool, const Footprint *, table->set_count);
    Pool *scratch = pool_create(pool);
    LinkNumbers numbers = {scratch,
                           .place_of_link = pool_array(scratch, uint32_t, table->link_count)};
    CapacityWalk capacities = plan_table_capacities(scratch, table);
    HashIndex lists = {.pool = scratch};
    ARRAY(const Footprint *) of_list = {0};
    for (uint32_t i = 0; i < table->set_count; i++) {
        const PlanSet *set = &table->sets[i];
        if (i > 0 && set->list == set[-1].list) {
            of_set[i] = of_set[i - 1];
            continue;
        }
        uint32_t number = hash_index_number(&lists, (uintptr_t)set->list);
        if (number >= of_list.count)
            array_push(scratch, &of_list,
                       measure(pool, set, capacities_in_epoch(&capacities, set->epoch), &numbers));
        of_set[i] = of_list.items[number];
    }
    pool_destroy(scratch);
    return of_set;
}
