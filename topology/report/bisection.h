#pragma once

#include "topology/topology.h"

/*
 * The most that the first half of the islands can send to the second at nominal rates, faults
 * included. In a cluster of one island, the halves are of its GPUs. 0 for a single GPU.
 */
double topology_bisection_bytes_per_ns(Pool *pool, const Topology *topology);
