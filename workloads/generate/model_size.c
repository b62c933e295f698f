#include "workloads/generate/model_size.h"

int64_t model_norm_weights(const Model *model)
{
    return (model->biases ? 2 : 1) * model->hidden;
}

static void add_attention(const Model *model, Weights *weights)
{
    int64_t queries = model->heads * model->head_size;
    weights->split += model->heads * model->value_size * model->hidden;
    if (!model->kv_rank) {
        int64_t width = queries + 2 * model->kv_heads * model->head_size;
        weights->split += (model->hidden + model->biases) * width;
        weights->replicated += model->biases ? model->hidden : 0;
        return;
    }
    int64_t ranks = model->query_rank + model->kv_rank;
    weights->replicated += model->hidden * (ranks + model->rotary_size) + ranks;
    weights->split += (model->query_rank ? model->query_rank : model->hidden) * queries;
    weights->split +=
        model->kv_rank * model->heads * (model->head_size - model->rotary_size + model->value_size);
}

Weights model_layer_weights(const Model *model, bool has_experts)
{
    int64_t per_unit = (model_up_matrices(model) + 1) * model->hidden;
    Weights weights = {.replicated = 2 * model_norm_weights(model)};
    add_attention(model, &weights);
    if (has_experts) {
        weights.replicated += model->hidden * model->experts;
        weights.split += per_unit * model->shared_experts * model->expert_ffn;
        weights.experts = per_unit * model->experts * model->expert_ffn;
    } else {
        weights.split += (per_unit + (model->biases ? model_up_matrices(model) : 0)) * model->ffn;
        weights.replicated += model->biases ? model->hidden : 0;
    }
    return weights;
}

static int64_t layer_parameters(const Model *model, int64_t experts_counted)
{
    Weights dense = model_layer_weights(model, false);
    Weights sparse = model_layer_weights(model, true);
    int64_t experts = model->experts ? sparse.experts / model->experts * experts_counted : 0;
    return model->dense_layers * (dense.split + dense.replicated) +
           model_expert_layers(model) * (sparse.split + sparse.replicated + experts);
}

static int64_t outer_parameters(const Model *model)
{
    int64_t tables = model->tied_embeddings ? 1 : 2;
    return (tables * model->vocab + model->learned_positions) * model->hidden +
           model_norm_weights(model);
}

int64_t model_parameters(const Model *model)
{
    return layer_parameters(model, model->experts) + outer_parameters(model);
}

int64_t model_active_parameters(const Model *model)
{
    return layer_parameters(model, model->topk) + outer_parameters(model);
}

double model_flops_per_token(const Model *model)
{
    double weights = (double)(layer_parameters(model, model->topk) + model->vocab * model->hidden);
    double attention = (double)(model->layers * model->seq) *
                       (double)(model->heads * (model->head_size + model->value_size));
    return 3 * 2 * (weights + attention);
}
