/* The flags of `generate` that name a model and say how it is trained. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { DEFAULT_VOCAB = 50257, DEFAULT_SEQ = 2048 };

/* Shape flags for which 0 or false overrides a model. They are text so that NULL is "not given". */
typedef struct {
    const char *experts, *topk, *gated_mlp, *tied_embeddings, *dropout;
} ShapeWords;

/* A transformer's shape. A zero is "not given". */
typedef struct {
    const char *name;
    int64_t layers, hidden, heads, kv_heads, head_size, ffn, vocab, seq;
    bool gated_mlp, tied_embeddings, biases, dropout;
    int64_t experts, topk, expert_ffn, shared_experts;
    int64_t dense_layers; /* the leading layers that have no experts */
    /* Multi-head latent attention: queries, keys and values pass through these widths. */
    int64_t query_rank, kv_rank, rotary_size, value_size;
    int64_t learned_positions;
    ShapeWords words;
} Model;

typedef enum { RECOMPUTE_NONE, RECOMPUTE_SELECTIVE, RECOMPUTE_FULL } Recompute;
typedef enum { PRECISION_BF16, PRECISION_FP16, PRECISION_FP8 } Precision;
typedef enum { OVERLAP_NONE, OVERLAP_DP, OVERLAP_ALL } Overlap;
extern const char *const RECOMPUTE_NAMES[], *const PRECISION_NAMES[], *const OVERLAP_NAMES[];

/* Zeroed, it holds the defaults. */
typedef struct {
    Model model; /* `name` is --model, whose shape the other members override */
    int64_t tp, cp, pp, ep, expert_tp;
    int64_t micro_batch, global_batch;
    bool sequence_parallel, flash_attention;
    Recompute recompute;
    int64_t zero;
    Precision precision;
    Overlap overlap;
    int64_t bucket_bytes;
    const char *aiob;
} Recipe;
