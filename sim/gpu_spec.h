/* What a cluster says of its GPU: the `gpu.*` keys. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *name;

    /* From the data sheet. */
    int64_t memory_bytes;
    double memory_bytes_per_ns;
    double peak_tflops; /* dense 16-bit matrix products */
    int64_t multiprocessors;

    int64_t reserved_bytes; /* taken by the driver and the libraries */

    /* What kernels reach. */
    double matrix_efficiency; /* of the peak, by a very large product */
    double matrix_half_depth; /* the inner dimension at which a product reaches half of that */
    double fp8_speedup;       /* of a product over its 16-bit form; 0 without FP8 */
    double memory_efficiency;
    double flash_efficiency;   /* of the peak, by fused attention over a very long sequence */
    double flash_half_length;  /* the sequence length at which it reaches half of that */
    double softmax_efficiency; /* of the memory bandwidth, by unfused attention's softmax */
    double routing_efficiency; /* likewise, by the kernels that sort tokens to experts */
    double kernel_ns;          /* added to every kernel */
    double overlap_slowdown;   /* the share of its speed that compute loses beside a collective */
} GpuSpec;
