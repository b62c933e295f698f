#pragma once

#include "api/shared_pool.h"
#include "collsim/cluster.h"
#include "topology/cluster.h"

struct cs_cluster {
    SharedPool *memory;
    Cluster cluster;
};
