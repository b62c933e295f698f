/*
 * A stage computes its layers for every micro-batch. It cannot start before the first micro-batch
 * has come through the stages before it, and the step cannot end before the last has gone back.
 */
#include "api/search/compute_bound.h"

#include "sim/base/ticks.h"
#include "workloads/generate/model_parts.h"
#include "workloads/stages.h"

#include <math.h>

typedef struct {
    double forward_ns, backward_ns;
} LayerTime;

static LayerTime layer_time(Pool *pool, const TrainingPlan *plan, bool has_experts)
{
    Rows rows = layer_part(pool, plan, has_experts).rows;
    LayerTime time = {0};
    for (int64_t i = 0; i < (int64_t)rows.count; i++) {
        const Field *fields = rows.items[i].fields;
        time.forward_ns += (double)fields[FIELD_FORWARD].compute_ns;
        time.backward_ns += (double)(fields[FIELD_INPUT_GRADIENT].compute_ns +
                                     fields[FIELD_WEIGHT_GRADIENT].compute_ns);
        for (int64_t above = max_i64(0, i - rows.items[i].replay_rows); above < i; above++)
            time.backward_ns += (double)rows.items[above].fields[FIELD_FORWARD].compute_ns;
    }
    return time;
}

static LayerTime layers_time(int64_t layers, int64_t dense_layers, LayerTime dense,
                             LayerTime expert)
{
    double dense_count = (double)min_i64(layers, dense_layers);
    double expert_count = (double)layers - dense_count;
    return (LayerTime){dense_count * dense.forward_ns + expert_count * expert.forward_ns,
                       dense_count * dense.backward_ns + expert_count * expert.backward_ns};
}

int64_t compute_bound_ns(Pool *pool, const TrainingPlan *plan)
{
    const Model *model = &plan->recipe.model;
    LayerTime dense = model->dense_layers > 0 ? layer_time(pool, plan, false) : (LayerTime){0};
    LayerTime expert =
        model_expert_layers(model) > 0 ? layer_time(pool, plan, true) : (LayerTime){0};
    /* Zero-bubble fills the way back with weight gradients. */
    bool waits_for_way_back = plan->schedule != &SCHEDULE_ZERO_BUBBLE;
    double waiting_ns = 0;
    double bound_ns = 0;
    for (int32_t stage = 0; stage < plan->recipe.pp; stage++) {
        StageLayers own = stage_layers(plan, stage);
        LayerTime all = layers_time(own.layers, own.dense_layers, dense, expert);
        bound_ns = fmax(bound_ns, waiting_ns + (double)plan->micro_batches *
                                                   (all.forward_ns + all.backward_ns));
        LayerTime first_chunk = layers_time(chunk_first_layer(own.layers, plan->chunks, stage, 1),
                                            own.dense_layers, dense, expert);
        waiting_ns += first_chunk.forward_ns + (waits_for_way_back ? first_chunk.backward_ns : 0);
    }
    return ticks_round(bound_ns);
}
