/* One --fault, read and matched to the part that it names. */
#pragma once

#include "topology/topology.h"

typedef struct {
    const char *part; /* as messages name it: "NIC 3 (nic3)" */
    int64_t start_ns;
    int64_t end_ns; /* or TICKS_NEVER */

    int32_t first_gpu;
    int32_t gpu_count; /* 0 for a fault of cables alone */
    double slowdown;

    ARRAY(uint32_t) cables;
    double factor; /* on their bandwidth; 0 is down */
} Fault;

typedef ARRAY(Fault) Faults;

static inline bool fault_is_active(const Fault *fault, int64_t time_ns)
{
    return fault->start_ns <= time_ns && time_ns < fault->end_ns;
}

/* False if they are all plainly of GPUs. Otherwise reading them takes a topology with cables. */
bool faults_may_name_cables(const TextList *texts);

bool fault_read(Pool *pool, const Topology *topology, const char *text, Fault *fault, Error *error);
