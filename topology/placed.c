#include "topology/placed.h"

#include "base/quantity.h"
#include "topology/faults/epochs.h"
#include "topology/faults/fault.h"

static bool place(Pool *pool, const Cluster *cluster, const TopologyOptions *options,
                  int32_t rank_count, uint64_t seed, PlacedTopology *placed, Error *error)
{
    if (rank_count < 1 || rank_count > CLUSTER_MAX_GPUS)
        return bad_input(error, "a job of %s GPUs is out of range; use 1 to %s",
                         format_count(rank_count).text, format_count(CLUSTER_MAX_GPUS).text);
    NodeOrder order;
    int32_t node_count;
    if (!link_down_policy_read(pool, options, &placed->link_down, error) ||
        !node_order_read(pool, options->placement, &order, error))
        return false;
    node_order_align(pool, cluster, rank_count, options->block_ranks, &order);
    if (!node_order_count(&order, cluster, rank_count, &node_count, error))
        return false;
    placed->healthy = (options->is_for_routes && !faults_may_name_cables(&options->faults)
                           ? topology_build_for_routes
                           : topology_build)(pool, cluster, node_count, seed, error);
    return placed->healthy &&
           placement_fill(pool, placed->healthy, &order, rank_count, &placed->placement, error) &&
           topology_set_faults(pool, &options->faults, placed, error);
}

bool topology_place(Pool *pool, const Cluster *cluster, const TopologyOptions *options,
                    int32_t rank_count, uint64_t seed, PlacedTopology *placed, Error *error)
{
    if (place(pool, cluster, options, rank_count, seed, placed, error))
        return true;
    if (options->faults.count == 0 || cluster->fabric.spine_cables > 0)
        return false;
    /* Faults written for collsim 0.1 may name spines that packing has done away with. */
    Cluster unpacked = *cluster;
    unpacked.fabric.spine_cables = 1;
    unpacked.notes = text_list_copy(pool, &cluster->notes);
    text_list_note(pool, &unpacked.notes,
                   "a fault names a spine that exists only if spines are not packed, so "
                   "fabric.spine_cables is 1");
    Error unused;
    return place(pool, &unpacked, options, rank_count, seed, placed, &unused);
}

bool topology_set_faults(Pool *pool, const TextList *faults, PlacedTopology *placed, Error *error)
{
    placed->topology = faults->count == 0
                           ? placed->healthy
                           : topology_with_faults(pool, placed->healthy, faults, &placed->link_down,
                                                  &placed->placement, error);
    return placed->topology != NULL;
}
