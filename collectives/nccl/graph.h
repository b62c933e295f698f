/*
 * What NCCL's graph search finds for a group: how many routes, and the speed that it books for
 * each. These are NCCL's beliefs, in GB/s. They settle channel counts and feed its tuner, but no
 * simulated time comes from them.
 */
#pragma once

#include "collectives/group.h"

typedef struct {
    int32_t count;
    double inside_gbs;
    double between_gbs;
} Routes;

typedef struct {
    Routes ring;
    Routes tree;
    Routes nvls;        /* a route per head */
    bool tree_is_plain; /* one GPU of a node talks to both the parent and the children */
    bool is_all_nvlink;
    int32_t channels;
    int32_t nvls_channels;
} NcclGraph;

NcclGraph nccl_graph(Pool *pool, const Group *group);
