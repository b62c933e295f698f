/* The inside of a node, as the cluster's keys describe it or its file lists it. */
#pragma once

#include "topology/cluster.h"

const Wiring *node_wiring(Pool *pool, const Cluster *cluster, Error *error);
