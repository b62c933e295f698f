#pragma once

#include "collsim/cluster.h"
#include "topology/cluster.h"

struct cs_cluster {
    Pool *pool;
    Cluster cluster;
};
