/* NCCL's row: its rules for what may run, its channel counts, its tuner and its costs. */
#include "collectives/library.h"

#include "collectives/algorithms/all_pairs.h"
#include "collectives/nccl/channels.h"
#include "collectives/nccl/costs.h"
#include "collectives/nccl/graph_costs.h"
#include "collectives/nccl/tuner.h"

static const char *algorithm_exclusion(const Algorithm *algorithm, Collective collective,
                                       bool is_in_nccl_algo)
{
    (void)is_in_nccl_algo;
    return algorithm->nccl_serves >> collective & 1 ? NULL : "NCCL lacks it for this collective";
}

static const char *protocol_exclusion(const GroupPlanner *planner, const Call *call,
                                      const Choice *choice)
{
    const Policy *policy = planner->policy;
    bool is_allowed = policy->protocols[call->collective] >> choice->protocol & 1;
    if (!is_allowed && !kernel_has_protocols(choice->algorithm->kernel))
        return policy->options->proto ? "it has only Simple, and --proto asks for another"
                                      : "it has only Simple, which NCCL_PROTO leaves out";
    if (!is_allowed)
        return policy->options->proto ? "--proto asks for another" : "NCCL_PROTO leaves it out";
    if (choice->protocol != PROTOCOL_LL128 || policy->protocols_are_chosen)
        return NULL;
    if (!planner->graph.is_all_nvlink)
        return "NCCL enables LL128 only over NVLink";
    if (planner->group.island_count > 1 && !planner->group.cluster->nccl.network_ll128)
        return "this network has no LL128";
    return NULL;
}

/* RCCL ships MSCCL programs for a whole node with a process for each GPU. That for small
 * AllReduces needs a multiple of 256 elements. */
static bool runs_all_pairs(const GroupPlanner *planner, const Call *call)
{
    enum { NODE_GPUS = 8, UNIT_BYTES = 1 << 10, MOST_BYTES = 512 << 10 };
    const Group *group = &planner->group;
    const Policy *policy = planner->policy;
    const GroupPolicy *own = &policy->groups[planner->kind];
    return group->cluster->nccl.variant == VARIANT_RCCL && group->size == NODE_GPUS &&
           group->island_count == 1 && planner->graph.is_all_nvlink && !group->is_one_process &&
           call->collective == COLLECTIVE_ALLREDUCE && call->bytes % UNIT_BYTES == 0 &&
           call->bytes <= MOST_BYTES && !own->forced && !own->by_threshold &&
           !policy->options->nccl_algo;
}

static Choice make_choice(const GroupPlanner *planner, const Call *call, const Algorithm *algorithm,
                          Protocol protocol)
{
    const Group *group = &planner->group;
    int32_t available = kernel_is_nvls(algorithm->kernel)
                            ? policy_nvls_channels(planner->policy, planner->graph.nvls_channels)
                            : policy_limit_channels(planner->policy, planner->graph.channels);
    if (algorithm == &DIRECT)
        return nccl_p2p_choice(group, &planner->graph, call, available);
    if (algorithm == &RING && protocol == PROTOCOL_LL && runs_all_pairs(planner, call))
        return (Choice){&ALL_PAIRS, protocol, 1, 1, available};
    return (Choice){algorithm, protocol,
                    nccl_collective_channels(group, call, algorithm->kernel, protocol, available),
                    planner->graph.ring.count, available};
}

static double estimate_ns(GroupPlanner *planner, const Call *call, const Choice *choice,
                          double rival_ns)
{
    if (choice->algorithm->is_graph)
        return IDEAL_LIBRARY.estimate_ns(planner, call, choice, rival_ns);
    return tuner_estimate_ns(&planner->group, &planner->graph, call, choice->algorithm->kernel,
                             choice->protocol);
}

static Pacing pacing(const Group *group, const Call *call, const Choice *choice,
                     const Pattern *pattern)
{
    return pattern->shape == SHAPE_GRAPH ? nccl_graph_pacing(group, call, choice, pattern)
                                         : nccl_pacing(group, call, choice, pattern);
}

const CollectiveLibrary NCCL_LIBRARY = {
    .estimator = "NCCL's tuner",
    .has_protocols = true,
    .uses_pxn = true,
    .has_launches = true,
    .algorithm_exclusion = algorithm_exclusion,
    .protocol_exclusion = protocol_exclusion,
    .make_choice = make_choice,
    .estimate_ns = estimate_ns,
    .pacing = pacing,
    .link_factors = nccl_link_factors,
};
