/* What follows from a model's shape: its parameters and FLOPs. */
#pragma once

#include "workloads/generate/recipe.h"

/* Parameters, by how a layout spreads them. */
typedef struct {
    int64_t split;      /* over the tensor-parallel group */
    int64_t replicated; /* whole on each of its ranks */
    int64_t experts;    /* of all the routed experts */
} Weights;

Weights model_layer_weights(const Model *model, bool has_experts);
int64_t model_norm_weights(const Model *model);

int64_t model_parameters(const Model *model);
int64_t model_active_parameters(const Model *model);

/* As MFU counts them: three times the forward products, with attention over the full square. */
double model_flops_per_token(const Model *model);

static inline int64_t model_up_matrices(const Model *model)
{
    return model->gated_mlp ? 2 : 1;
}

static inline int64_t model_expert_layers(const Model *model)
{
    return model->layers - model->dense_layers;
}
