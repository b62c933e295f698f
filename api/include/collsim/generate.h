/*
 * Workloads made from a model and a parallel layout. Both are given as options, by the names of
 * `collsim generate`'s flags: "model", "gpus", "tp", "global-batch", and so on.
 */
#pragma once

#include "collsim/cluster.h"
#include "collsim/workload.h"

#include <stdint.h>

typedef struct cs_generated cs_generated;

/* Takes about a millisecond. Refuses a layout that does not divide, but not one that is too big. */
cs_generated *cs_generate(const cs_cluster *cluster, const cs_options *options, cs_error *error);
void cs_generated_free(cs_generated *generated);

/* What is known without simulating. */
typedef struct {
    int64_t tp, cp, dp, pp, ep, chunks, micro_batches;
    int64_t step_tokens;
    double step_flops; /* without recomputation; MFU is this over time x GPUs x the peak */
    double gpu_peak_flops_per_s;
    const int64_t *stage_peak_bytes; /* `pp` of them */
    int64_t peak_bytes, capacity_bytes;
    /* No simulation on this cluster is faster, unless jitter or uneven loads shorten compute. */
    int64_t lower_bound_ns;
} cs_estimate;

const cs_estimate *cs_generated_estimate(const cs_generated *generated);
/* The estimate, with the model, its warnings and its notes. */
const char *cs_generated_json(const cs_generated *generated);

/* The workload file's text, or NULL if memory runs out. */
const char *cs_generated_text(cs_generated *generated, cs_error *error);

/* What loading that text gives. Free it as any workload. */
cs_workload *cs_generated_workload(cs_generated *generated, cs_error *error);
