#include "workloads/generate/kernels.h"

#include <math.h>

static double flops_per_ns(const GpuSpec *gpu)
{
    return gpu->peak_tflops * 1000;
}

static double traffic_ns(const GpuSpec *gpu, double bytes, double efficiency)
{
    return bytes / (gpu->memory_bytes_per_ns * efficiency);
}

double streaming_ns(const GpuSpec *gpu, double bytes)
{
    return gpu->kernel_ns + traffic_ns(gpu, bytes, gpu->memory_efficiency);
}

PassTimes streaming_times(const GpuSpec *gpu, double forward_bytes, double backward_bytes)
{
    return (PassTimes){streaming_ns(gpu, forward_bytes), streaming_ns(gpu, backward_bytes), 0};
}

/* Two sorts, by rank and then by expert, each of which reads and writes every token. */
PassTimes routing_times(const GpuSpec *gpu, double bytes)
{
    double time_ns = 2 * (gpu->kernel_ns + traffic_ns(gpu, 2 * bytes, gpu->routing_efficiency));
    return (PassTimes){time_ns, time_ns, 0};
}

PassTimes times_sum(PassTimes a, PassTimes b)
{
    return (PassTimes){a.forward_ns + b.forward_ns, a.input_gradient_ns + b.input_gradient_ns,
                       a.weight_gradient_ns + b.weight_gradient_ns};
}

/* `count` results of rows x columns, each a sum over `depth`. */
typedef struct {
    double rows, columns, depth, count, speedup;
} Product;

/* Multiprocessors take a tile each, in waves. The library picks the tile that wastes least. */
static double outputs_in_whole_waves(const GpuSpec *gpu, Product product)
{
    static const double TILES[][2] = {{256, 128}, {128, 256}, {128, 128}, {128, 64}, {64, 128}};
    double processors = (double)gpu->multiprocessors;
    double least = INFINITY;
    for (unsigned i = 0; i < sizeof TILES / sizeof TILES[0]; i++) {
        double tiles =
            product.count * ceil(product.rows / TILES[i][0]) * ceil(product.columns / TILES[i][1]);
        least = fmin(least, ceil(tiles / processors) * processors * TILES[i][0] * TILES[i][1]);
    }
    return least;
}

/* A tile's start and end cost as much as `matrix_half_depth` steps of its sum. */
static double product_ns(const GpuSpec *gpu, Product product)
{
    double flops =
        2 * outputs_in_whole_waves(gpu, product) * (product.depth + gpu->matrix_half_depth);
    double values =
        product.rows * product.columns + (product.rows + product.columns) * product.depth;
    return fmax(gpu->kernel_ns +
                    flops / (flops_per_ns(gpu) * gpu->matrix_efficiency * product.speedup),
                streaming_ns(gpu, 2 * product.count * values));
}

PassTimes linear_times(const GpuSpec *gpu, Linear linear)
{
    /* Adding into an fp32 gradient reads and writes 8 bytes, in place of a 2-byte result. */
    const double accumulation_bytes = 6 * linear.count * linear.inputs * linear.outputs;
    double speedup = linear.is_fp8 ? gpu->fp8_speedup : 1;
    double count = linear.count;
    return (PassTimes){
        product_ns(gpu, (Product){linear.tokens, linear.outputs, linear.inputs, count, speedup}),
        product_ns(gpu, (Product){linear.tokens, linear.inputs, linear.outputs, count, speedup}),
        product_ns(gpu, (Product){linear.inputs, linear.outputs, linear.tokens, count, speedup}) +
            traffic_ns(gpu, accumulation_bytes, gpu->memory_efficiency),
    };
}

/* The causal mask halves the square. Backward makes five products where forward makes two. */
PassTimes flash_attention_times(const GpuSpec *gpu, Attention attention)
{
    double flops = attention.heads * (attention.queries + gpu->flash_half_length) * attention.keys *
                   (attention.key_size + attention.value_size);
    double forward_ns = flops / (flops_per_ns(gpu) * gpu->flash_efficiency);
    return (PassTimes){gpu->kernel_ns + forward_ns, gpu->kernel_ns + 2.5 * forward_ns, 0};
}

/* The whole square of scores goes through memory: for softmax, dropout and its 1-byte mask. */
PassTimes unfused_attention_times(const GpuSpec *gpu, Attention attention, bool dropout)
{
    const double dropout_bytes = dropout ? 2 + 2 + 1 : 0;
    const double forward_score_bytes = 2 + 2 + dropout_bytes;
    const double backward_score_bytes = 2 + 2 + 2 + dropout_bytes;
    const double launches_ns = (dropout ? 2 : 1) * gpu->kernel_ns;
    double queries = attention.queries;
    double keys = attention.keys;
    double scores = attention.heads * queries * keys;
    double scoring_ns =
        product_ns(gpu, (Product){queries, keys, attention.key_size, attention.heads, 1});
    double mixing_ns =
        product_ns(gpu, (Product){queries, attention.value_size, keys, attention.heads, 1});
    return (PassTimes){
        scoring_ns + mixing_ns + launches_ns +
            traffic_ns(gpu, forward_score_bytes * scores, gpu->softmax_efficiency),
        scoring_ns + 3 * mixing_ns + launches_ns +
            traffic_ns(gpu, backward_score_bytes * scores, gpu->softmax_efficiency),
        0,
    };
}
