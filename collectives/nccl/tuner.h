/*
 * NCCL's own estimate of a call's time, by which it chooses an algorithm and a protocol. It is
 * followed even where it chooses badly, since that is what runs on the real machine.
 */
#pragma once

#include "collectives/algorithm.h"
#include "collectives/nccl/graph.h"

typedef struct {
    double latency_us;
    double algorithm_gbs; /* 0 where NCCL would never choose it */
} TunerModel;

TunerModel tuner_model(const Group *group, const NcclGraph *graph, Collective collective,
                       Kernel kernel, Protocol protocol);

/* The model, with the corrections that depend on the size. Infinite where it has no bandwidth. */
double tuner_estimate_ns(const Group *group, const NcclGraph *graph, const Call *call,
                         Kernel kernel, Protocol protocol);
