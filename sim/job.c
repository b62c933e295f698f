#include "sim/job.h"

const char *const COLLECTIVE_NAMES[] = {
    "allreduce", "allgather", "reducescatter", "alltoall", "broadcast",
    "reduce",    "sendrecv",  "send",          NULL,
};
