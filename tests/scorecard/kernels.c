/*
 * Fits each GPU's kernel constants to timings of single kernels, and prints them with their errors.
 * The kernels were timed in short bursts. A preset's two efficiencies are therefore these times a
 * share for sustained work, which scorecard_training fits for each generation.
 *
 *   scorecard_kernels [FOLDER]       FOLDER holds gemm.csv, attention.csv and moe-layer.csv
 */
#include "workloads/generate/parts/kernels.h"
#include "base/io/csv.h"
#include "studies/measured/log_fit.h"
#include "topology/cluster.h"
#include "topology/cluster/gpu_keys.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { PRODUCT, ATTENTION_FORWARD, ATTENTION_BACKWARD, EXPERTS, KIND_COUNT } KernelKind;

typedef struct {
    KernelKind kind;
    Linear linear; /* of experts: the downward one */
    Attention attention;
    bool is_for_inference; /* of attention: from TensorRT-LLM, and not from cuDNN */
    double measured_ns;
} Timing;

/* The GPU's name in the tables, and a preset that has it. */
static const char *const GPUS[][2] = {
    {"A100", "dgx-a100"}, {"H100", "dgx-h100"},     {"H200", "dgx-h200"},     {"B200", "dgx-b200"},
    {"B300", "dgx-b300"}, {"GB200", "gb200-nvl72"}, {"GB300", "gb300-nvl72"},
};

static const struct {
    const char *key;
    double usual;
} CONSTANTS[] = {
    {"gpu.matrix_efficiency", 0.75}, {"gpu.matrix_half_depth", 150},
    {"gpu.grouped_half_depth", 300}, {"gpu.fp8_speedup", 1.7},
    {"gpu.fp8_block_speedup", 1.6},  {"gpu.nvfp4_speedup", 3},
    {"gpu.flash_efficiency", 0.65},  {"gpu.flash_half_length", 512},
    {"gpu.flash_softmax_width", 64}, {"gpu.flash_backward_ratio", 3.1},
    {"gpu.flash_fp8_speedup", 1.3},
};

/* Inference's attention has its own rate and start-up, so it shows only what narrow heads cost. */
enum { INFERENCE_EFFICIENCY = COUNT_OF(CONSTANTS), INFERENCE_HALF_LENGTH, PARAMETER_COUNT };

typedef struct {
    Pool *pool;
    const char *name;
    GpuSpec gpu;
    ARRAY(Timing) timings;
    LogParameter parameters[PARAMETER_COUNT];
} GpuFit;

/* Training works on thousands of tokens at a time. */
enum { FEWEST_TOKENS = 2048 };

static const char *cell(const CsvReader *csv, const char *column)
{
    return csv_cell(csv, csv_column(csv, column));
}

/* 0 for an empty cell. */
static double number(const CsvReader *csv, const char *column)
{
    return strtod(cell(csv, column), NULL);
}

static void add(GpuFit *fit, Timing timing, double measured_us)
{
    timing.measured_ns = 1000 * measured_us;
    if (measured_us > 0)
        array_push(fit->pool, &fit->timings, timing);
}

static void add_products(GpuFit *fit, const CsvReader *csv)
{
    static const char *const COLUMNS[] = {[PRECISION_BF16] = "bf16_us",
                                          [PRECISION_FP8] = "fp8_us",
                                          [PRECISION_FP8_BLOCK] = "fp8_block_us",
                                          [PRECISION_NVFP4] = "nvfp4_us"};
    for (size_t type = 0; type < COUNT_OF(COLUMNS); type++) {
        Linear linear = {number(csv, "m"), number(csv, "k"), number(csv, "n"), 1, (Precision)type};
        if (COLUMNS[type] && linear.tokens >= FEWEST_TOKENS)
            add(fit, (Timing){PRODUCT, .linear = linear}, number(csv, COLUMNS[type]));
    }
}

static void add_attention(GpuFit *fit, const CsvReader *csv)
{
    double seq = number(csv, "seq");
    double window = number(csv, "window");
    bool is_fp8 = strcmp(cell(csv, "dtype"), "bf16") != 0;
    double keys = window > 0 ? fmin(window, seq) : seq;
    Attention shape = {number(csv, "heads") * number(csv, "batch"),
                       seq,
                       seq,
                       number(csv, "qk_dim"),
                       number(csv, "v_dim"),
                       keys * (1 - keys / seq / 2),
                       is_fp8};
    if (shape.heads * seq < 32 * FEWEST_TOKENS)
        return;
    bool is_for_inference = strcmp(cell(csv, "library"), "cudnn") != 0;
    add(fit, (Timing){ATTENTION_FORWARD, .attention = shape, is_for_inference},
        number(csv, "forward_us"));
    add(fit, (Timing){ATTENTION_BACKWARD, .attention = shape}, number(csv, "backward_us"));
}

static void add_experts(GpuFit *fit, const CsvReader *csv)
{
    double experts = number(csv, "experts");
    Linear down = {number(csv, "tokens") * number(csv, "topk") / experts, number(csv, "expert_ffn"),
                   number(csv, "hidden"), experts / number(csv, "ep"), PRECISION_BF16};
    if (strcmp(cell(csv, "dtype"), "bf16") == 0 && strcmp(cell(csv, "routing"), "balanced") == 0 &&
        number(csv, "tokens") >= FEWEST_TOKENS)
        add(fit, (Timing){EXPERTS, .linear = down}, number(csv, "forward_us"));
}

static bool read_table(GpuFit *fit, const char *folder, const char *name,
                       void (*add_row)(GpuFit *, const CsvReader *), Error *error)
{
    static const char *const KEY_COLUMNS[] = {"gpu", NULL};
    TextFile file;
    CsvReader csv;
    if (!text_file_read(fit->pool, text_format(fit->pool, "%s/%s", folder, name), &file, error) ||
        !csv_open(fit->pool, &file, KEY_COLUMNS, &csv, error))
        return false;
    CsvStatus status;
    while ((status = csv_next_row(&csv, error)) == CSV_ROW)
        if (strcmp(cell(&csv, "gpu"), fit->name) == 0)
            add_row(fit, &csv);
    return status == CSV_END;
}

/* A sort, two products with a gate between them, and a sort back. */
static double experts_ns(const GpuSpec *gpu, Linear down)
{
    Linear up = {down.tokens, down.outputs, 2 * down.inputs, down.count, down.precision};
    double tokens = down.tokens * down.count;
    return linear_times(gpu, up, 2).forward_ns + linear_times(gpu, down, 2).forward_ns +
           streaming_ns(gpu, 6 * tokens * down.inputs) +
           2 * streaming_ns(gpu, 4 * tokens * down.outputs);
}

/* The timings of quantized products include the quantizing of their input. */
static double product_ns(const GpuSpec *gpu, Linear linear)
{
    double bytes = (2 + precision_bytes(linear.precision)) * linear.tokens * linear.inputs;
    bytes += linear.precision == PRECISION_FP8 ? 2 * linear.tokens * linear.inputs : 0;
    return linear_times(gpu, linear, 2).forward_ns +
           (precision_is_quantized(linear.precision) ? streaming_ns(gpu, bytes) : 0);
}

static double predicted_ns(const GpuSpec *gpu, const Timing *timing)
{
    if (timing->kind == PRODUCT)
        return product_ns(gpu, timing->linear);
    if (timing->kind == EXPERTS)
        return experts_ns(gpu, timing->linear);
    PassTimes times = flash_attention_times(gpu, timing->attention);
    return timing->kind == ATTENTION_FORWARD ? times.forward_ns : times.input_gradient_ns;
}

static void measure_trial(GpuFit *fit, const double *values, double *errors)
{
    for (size_t k = 0; k < COUNT_OF(CONSTANTS); k++)
        memcpy((char *)&fit->gpu + setting_find(GPU_KEYS, CONSTANTS[k].key)->offset, &values[k],
               sizeof(double));
    GpuSpec inference = fit->gpu;
    inference.flash_efficiency = values[INFERENCE_EFFICIENCY];
    inference.flash_half_length = values[INFERENCE_HALF_LENGTH];
    for (size_t i = 0; i < fit->timings.count; i++) {
        const Timing *timing = &fit->timings.items[i];
        errors[i] = log(predicted_ns(timing->is_for_inference ? &inference : &fit->gpu, timing) /
                        timing->measured_ns);
    }
}

static bool measure(void *context, const double *values, size_t trial_count, double *errors,
                    Error *error)
{
    (void)error;
    GpuFit *fit = context;
    for (size_t i = 0; i < trial_count; i++)
        measure_trial(fit, values + i * PARAMETER_COUNT, errors + i * fit->timings.count);
    return true;
}

static void print_fit(const GpuFit *fit, const LogFit *result)
{
    static const char *const KIND_NAMES[] = {"products", "attention", "its backward pass",
                                             "experts"};
    printf("%s\n", fit->name);
    for (size_t k = 0; k < COUNT_OF(CONSTANTS); k++)
        if (fabs(fit->parameters[k].value / CONSTANTS[k].usual - 1) > 1e-9)
            printf("  %s=%.3g\n", CONSTANTS[k].key, fit->parameters[k].value);
    for (KernelKind kind = 0; kind < KIND_COUNT; kind++) {
        double sum = 0;
        int count = 0;
        for (size_t i = 0; i < fit->timings.count; i++) {
            count += fit->timings.items[i].kind == kind;
            sum += fit->timings.items[i].kind == kind ? fabs(expm1(result->errors[i])) : 0;
        }
        if (count)
            printf("  mean error of %s: %.1f%% over %d\n", KIND_NAMES[kind], 100 * sum / count,
                   count);
    }
}

static bool fit_gpu(Pool *pool, const char *folder, const char *const names[2], Error *error)
{
    enum { ROUNDS = 8 };
    const double expected_error = 0.1;
    Cluster cluster;
    if (!cluster_load(pool, names[1], &cluster, error))
        return false;
    GpuFit fit = {pool, names[0], .gpu = cluster.gpu};
    if (!read_table(&fit, folder, "gemm.csv", add_products, error) ||
        !read_table(&fit, folder, "attention.csv", add_attention, error) ||
        !read_table(&fit, folder, "moe-layer.csv", add_experts, error))
        return false;
    for (size_t k = 0; k < COUNT_OF(CONSTANTS); k++)
        fit.parameters[k] = (LogParameter){CONSTANTS[k].usual, CONSTANTS[k].usual, .spread = 0.5};
    fit.parameters[INFERENCE_EFFICIENCY] = (LogParameter){0.6, 0.6, .spread = 1};
    fit.parameters[INFERENCE_HALF_LENGTH] = (LogParameter){1000, 1000, .spread = 1};
    LogFit result = log_fit_make(pool, fit.parameters, PARAMETER_COUNT, fit.timings.count);
    for (size_t i = 0; i < fit.timings.count; i++)
        result.weights[i] = 1 / expected_error;
    if (!log_fit_run(pool, &result, ROUNDS, measure, &fit, error))
        return false;
    print_fit(&fit, &result);
    return true;
}

int main(int argc, char **argv)
{
    Error error;
    Pool *pool = pool_create(NULL);
    if (!pool)
        abort();
    if (POOL_EXHAUSTED(pool))
        abort();
    bool done = true;
    for (size_t i = 0; done && i < COUNT_OF(GPUS); i++)
        done = fit_gpu(pool, argc > 1 ? argv[1] : SOURCE_DIR "/../shared/measured/modern", GPUS[i],
                       &error);
    pool_destroy(pool);
    if (!done)
        fprintf(stderr, "scorecard_kernels: %s\n", error.message);
    return done ? 0 : (int)error.kind;
}
