/* How long a GPU takes over one operator. Every constant comes from the GPU's preset. */
#pragma once

#include "sim/gpu_spec.h"

#include <stdbool.h>

typedef struct {
    double forward_ns, input_gradient_ns, weight_gradient_ns;
} PassTimes;

/* `count` matrices of `inputs` x `outputs` weights, each applied to `tokens` rows. */
typedef struct {
    double tokens, inputs, outputs, count;
    bool is_fp8;
} Linear;

PassTimes linear_times(const GpuSpec *gpu, Linear linear);

/* `heads` counts those of all the sequences on the GPU. */
typedef struct {
    double heads, queries, keys, key_size, value_size;
} Attention;

PassTimes flash_attention_times(const GpuSpec *gpu, Attention attention);
PassTimes unfused_attention_times(const GpuSpec *gpu, Attention attention, bool dropout);

/* A memory-bound kernel that reads and writes so many bytes. */
double streaming_ns(const GpuSpec *gpu, double bytes);

/* A memory-bound operator with no weights to speak of. */
PassTimes streaming_times(const GpuSpec *gpu, double forward_bytes, double backward_bytes);

/* Sorting `bytes` of tokens by expert, or back. */
PassTimes routing_times(const GpuSpec *gpu, double bytes);

PassTimes times_sum(PassTimes a, PassTimes b);
