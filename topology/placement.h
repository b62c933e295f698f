/* Which nodes a job's ranks fill, and so which GPU each rank runs on. */
#pragma once

#include "base/text.h"
#include "sim/slowdown.h"
#include "topology/topology.h"

#include <stdint.h>

typedef enum {
    PLACEMENT_ALIGNED,
    PLACEMENT_PACKED,
    PLACEMENT_RANDOM,
    PLACEMENT_LISTED
} PlacementKind;

/* What --placement asks for. */
typedef struct {
    PlacementKind kind;
    const char *path;
    ARRAY(int32_t) nodes; /* of a list */
    int32_t highest_node;
    int line_of_highest;
} NodeOrder;

/* `how` is NULL, "aligned", "packed", "random" or the path of a list. */
bool node_order_read(Pool *pool, const char *how, NodeOrder *order, Error *error);

/*
 * Leaves out the nodes of each NVLink domain that whole blocks of ranks do not fill, as a scheduler
 * does. A block is whole nodes, and fits in a domain. If the cluster has no room, it stays packed.
 */
void node_order_align(Pool *pool, const Cluster *cluster, int32_t rank_count, int32_t block_ranks,
                      NodeOrder *order);

/* A list in one line of text, such as "0-3,8". The caller says where it stood. */
bool node_order_parse(Pool *pool, const char *text, NodeOrder *order, Error *error);

/* Fills `nodes` for the kinds that have no list of their own. */
void node_order_list(Pool *pool, NodeOrder *order, int32_t node_count, uint64_t seed);

/* How many nodes the cluster must be built with for that many ranks in that order. */
bool node_order_count(const NodeOrder *order, const Cluster *cluster, int32_t rank_count,
                      int32_t *node_count, Error *error);

typedef struct {
    int32_t rank_count;
    const int32_t *gpu_of_rank;
} Placement;

bool placement_fill(Pool *pool, const Topology *topology, NodeOrder *order, int32_t rank_count,
                    Placement *placement, Error *error);

/* By GPU: its rank, or -1 if it is idle. */
const int32_t *placement_rank_of_gpu(Pool *pool, const Topology *topology,
                                     const Placement *placement);

/* By rank: the leaf of its node's first NIC. NULL unless the fabric is a tree of shared uplinks. */
const int32_t *placement_switch_of_rank(Pool *pool, const Topology *topology,
                                        const Placement *placement);

/* The faults of the GPUs that ranks run on, sorted by rank. */
const SlowdownWindow *placement_slowdown_windows(Pool *pool, const Topology *topology,
                                                 const Placement *placement, size_t *count);
