#include "tests/support/random_job.h"

#include "tests/support/job_maker.h"
#include "tests/support/random_cluster.h"

#include <string.h>

typedef struct {
    Random *random;
    JobMaker *maker;
    int32_t stage_size;
    uint8_t groups[3];
    int group_count;
    uint8_t sends;
    int32_t stream_count;
    uint32_t event_count;
    bool has_layers;
} Draft;

static void add_groups(Draft *draft, GroupKind kind, int32_t size, int32_t stride)
{
    if (size < 2)
        return;
    uint8_t slot = job_add_groups(draft->maker, kind, size, stride);
    draft->groups[draft->group_count++] = slot;
    if (kind == GROUP_EP && random_between(draft->random, 0, 1))
        draft->maker->slots[slot].multiprocessor_share = 0.125;
    for (int i = 0; i < 3; i++)
        job_add_call(draft->maker, slot,
                     (Collective)random_between(draft->random, 0, COLLECTIVE_SENDRECV),
                     random_size(draft->random, 1 << 16, 1 << 25));
}

/* Round figures, so that many things fall on one instant. */
static int64_t draw_time_ns(Random *random)
{
    return random_between(random, 0, 2) ? 0 : 50000 * (int64_t)random_between(random, 1, 8);
}

/* One op for all, with a compute time per stage. */
static void add_to_stream(const Draft *draft, int32_t stream, Op op)
{
    for (int32_t rank = 0; rank < draft->maker->job.rank_count; rank++) {
        if (rank % draft->stage_size == 0)
            op.compute_ns = draw_time_ns(draft->random);
        job_add_to_stream(draft->maker, rank, stream, op);
    }
}

/* A stream waits only for events that were drawn earlier, so there is no deadlock. */
static void add_to_stages(Draft *draft, Op op)
{
    int32_t stream = op.slot % draft->stream_count;
    if (draft->event_count > 0 && random_between(draft->random, 0, 1)) {
        int32_t event = random_between(draft->random, 0, (int32_t)draft->event_count - 1);
        add_to_stream(draft, stream,
                      (Op){.action = ACTION_WAIT_EVENT,
                           .event = (uint32_t)event,
                           .delay_ns = draw_time_ns(draft->random) / 10});
    }
    add_to_stream(draft, stream, op);
    if (draft->stream_count > 1 && random_between(draft->random, 0, 1))
        add_to_stream(draft, stream, (Op){.action = ACTION_RECORD, .event = draft->event_count++});
}

/* Compute, and calls of the first group that block or run beside the next compute. */
static void add_layer(Draft *draft)
{
    static const Action ACTIONS[] = {ACTION_NONE, ACTION_CALL, ACTION_START};
    for (int left = random_between(draft->random, 0, 12); left > 0; left--) {
        Op op = {.action = (uint8_t)random_pick(draft->random, ACTIONS),
                 .slot = draft->groups[0],
                 .call = (uint32_t)random_between(draft->random, 0, 2)};
        op.delay_ns = draw_time_ns(draft->random) / 10;
        add_to_stages(draft, op);
        if (op.action == ACTION_START)
            add_to_stages(draft, (Op){.action = ACTION_WAIT, .slot = op.slot});
    }
}

static void add_ops(Draft *draft, bool has_stages)
{
    static const Action ACTIONS[] = {ACTION_CALL,  ACTION_CALL, ACTION_CALL, ACTION_START,
                                     ACTION_START, ACTION_WAIT, ACTION_NONE};
    Random *random = draft->random;
    int unreceived = 0;
    for (int i = 0; i < 30 || unreceived > 0; i++) {
        if (draft->has_layers && random_between(random, 0, 1))
            add_layer(draft);
        if (has_stages && (i >= 30 || random_between(random, 0, 3) == 0)) {
            bool receives = unreceived > 0 && (i >= 30 || random_between(random, 0, 1));
            unreceived += receives ? -1 : 1;
            add_to_stages(draft, (Op){.action = receives ? ACTION_RECEIVE : ACTION_START,
                                      .slot = (uint8_t)(draft->sends + receives)});
            continue;
        }
        Op op = {.action = (uint8_t)random_pick(random, ACTIONS),
                 .slot = draft->groups[random_between(random, 0, draft->group_count - 1)],
                 .call = (uint32_t)random_between(random, 0, 2)};
        op.delay_ns =
            op.action == ACTION_CALL || op.action == ACTION_START ? draw_time_ns(random) / 10 : 0;
        add_to_stages(draft, op);
    }
}

static const char *draw_fault(Pool *pool, Random *random, int32_t ranks)
{
    int32_t gpu = random_between(random, 0, ranks - 1);
    int start_us = 100 * random_between(random, 0, 30);
    const char *window =
        text_format(pool, "@%dus-%dus", start_us, start_us + 100 * random_between(random, 1, 30));
    const char *const faults[] = {text_format(pool, "gpu:%d:slow=1.5", gpu),
                                  text_format(pool, "gpu:%d:slow=2%s", gpu, window),
                                  text_format(pool, "gpu:%d:hang%s", gpu, window),
                                  "nic:0:bandwidth=50%",
                                  text_format(pool, "nic:0:bandwidth=25%%%s", window),
                                  text_format(pool, "nic:0:down%s", window)};
    return random_pick(random, faults);
}

static SimulationRequest draw_request(Pool *pool, Random *random, bool has_layers,
                                      const char **description)
{
    static const char *const ALGOS[] = {"auto", "ring", "ring", "ring", "tree", "double-tree"};
    int32_t tp = 1 << random_between(random, 0, 3);
    int32_t ep = random_between(random, 1, 4);
    int32_t dp = ep * random_between(random, tp * ep == 1 ? 2 : 1, 3);
    int32_t stages = random_between(random, 1, 3);
    Draft draft = {.random = random,
                   .maker = job_maker(pool, tp * dp * stages),
                   .stage_size = tp * dp,
                   .has_layers = has_layers};
    draft.stream_count =
        has_layers || random_between(random, 0, 1) ? 1 : random_between(random, 2, 4);
    add_groups(&draft, GROUP_TP, tp, 1);
    add_groups(&draft, GROUP_EP, ep, tp);
    add_groups(&draft, GROUP_DP, dp, tp);
    if (stages > 1) {
        draft.sends = job_add_sends(draft.maker, draft.stage_size);
        job_add_call(draft.maker, draft.sends, COLLECTIVE_SEND,
                     random_size(random, 1 << 16, 1 << 25));
    }
    add_ops(&draft, stages > 1);
    draft.maker->overlap_slowdown = random_between(random, 0, has_layers ? 1 : 2) ? 0 : 0.25;

    cs_options *options = pool_new(pool, cs_options);
    options->collective.algo = random_pick(random, ALGOS);
    options->iterations = random_between(random, 1, 2);
    options->seed = random_between(random, 0, 1000);
    options->jitter = random_between(random, 0, has_layers ? 1 : 7) ? 0 : 0.05;
    options->topology.placement = random_between(random, 0, 7) ? NULL : "random";
    const char *fault =
        random_between(random, 0, 1) ? draw_fault(pool, random, tp * dp * stages) : "";
    if (*fault)
        array_push(pool, &options->topology.faults, fault);
    const char *words = random_cluster_words(pool, random);
    *description = text_format(pool, "tp %d ep %d dp %d pp %d by %s on %s %s", tp, ep, dp, stages,
                               options->collective.algo, words, fault);
    return (SimulationRequest){
        .job = job_finish_sharing_programs(draft.maker, draft.stage_size),
        .cluster = cluster_from_words(pool, words),
        .options = options,
        .free_groups = random_between(random, 0, 9) ? 0 : 1U << GROUP_PP | 1U << GROUP_TP};
}

SimulationRequest random_request(Pool *pool, Random *random, const char **description)
{
    return draw_request(pool, random, false, description);
}

SimulationRequest random_layered_request(Pool *pool, Random *random, const char **description)
{
    return draw_request(pool, random, true, description);
}

Simulation simulate_with_and_without_shortcuts(Pool *pool, SimulationRequest request,
                                               const char *description)
{
    Simulation quick;
    Simulation plain;
    Error error;
    require(simulate(pool, &request, &quick, &error), "%s", error.message);
    request.takes_no_shortcuts = true;
    require(simulate(pool, &request, &plain, &error), "%s", error.message);
    size_t count = (size_t)plain.step_count * (size_t)request.job->rank_count;
    require(memcmp(simulation_statistics(pool, &quick), simulation_statistics(pool, &plain),
                   count * sizeof(RankStatistics)) == 0,
            "%s", description);
    return quick;
}
