#pragma once

#include "collsim/cluster.h"
#include "collsim/options.h"

#include <stdint.h>

/*
 * The time of one call on the first `gpus` GPUs of an otherwise idle cluster. The collective is
 * "allreduce", "allgather", "reducescatter", "alltoall", "broadcast", "reduce" or "sendrecv".
 * `bytes` is the size as nccl-tests counts it: for an all-gather, all the ranks' shares together.
 */
bool cs_time_collective(const char *collective, int64_t gpus, int64_t bytes,
                        const cs_cluster *cluster, const cs_options *options, int64_t *time_ns,
                        cs_error *error);
