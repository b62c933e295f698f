#include "run/summary.h"

#include "run/confidence.h"
#include "run/domains.h"
#include "run/minimal_routes.h"

#include "run/breakdown.h"
#include "run/packet_notes.h"

static void add_all(Pool *pool, const TextList *from, TextList *to)
{
    for (size_t i = 0; from && i < from->count; i++)
        array_push(pool, to, from->items[i]);
}

void setup_add_warnings(Pool *pool, const Topology *topology, const Policy *policy,
                        TextList *warnings)
{
    add_all(pool, topology_warnings(topology), warnings);
    add_all(pool, policy->warnings, warnings);
    if (topology_link_down_note(topology))
        array_push(pool, warnings, topology_link_down_note(topology));
    if (topology_cluster(topology)->library == LIBRARY_IDEAL && policy->protocols_are_chosen)
        array_push(pool, warnings,
                   "library ideal has no protocols, so choosing one changes nothing");
}

static void break_down_steps(Pool *pool, const Simulation *simulation, Summary *summary)
{
    int32_t rank_count = simulation->request.job->rank_count;
    const uint32_t *class_of_rank = simulation->outcome.class_of_rank;
    cs_step *steps = pool_array(pool, cs_step, simulation->step_count);
    for (int32_t step = 0; step < simulation->step_count; step++)
        steps[step] = break_down_step(pool, simulation_step_classes(simulation, step),
                                      class_of_rank, rank_count, simulation->step_ns[step]);
    summary->total_ns = simulation->total_ns;
    summary->steps = steps;
    summary->step_count = (size_t)simulation->step_count;
    int32_t last = simulation->step_count - 1;
    cs_step shown = simulation->iteration_classes == simulation_step_classes(simulation, last)
                        ? steps[last]
                        : break_down_step(pool, simulation->iteration_classes, class_of_rank,
                                          rank_count, simulation->iteration_ns);
    summary->computing_ns = shown.computing_ns;
    summary->exposed_ns = shown.exposed_ns;
    summary->bubble_ns = shown.bubble_ns;
    summary->free_ns = shown.free_ns;
    summary->done_early_ns = shown.done_early_ns;
    summary->overlapped_ns = shown.overlapped_ns;
    summary->exposed_by_group = shown.exposed_by_group;
    summary->group_count = GROUP_KIND_COUNT;
}

/* A reader would take the gap for what the cluster gains. Below 15% it may be the model's error. */
static void warn_of_dropped_waiting(Pool *pool, const Summary *summary, TextList *warnings)
{
    double traced_ns = (double)summary->traced_communication_ns;
    double replayed_ns =
        (double)(summary->exposed_ns + summary->overlapped_ns + summary->bubble_ns);
    if (replayed_ns < 0.85 * traced_ns)
        text_list_note(
            pool, warnings,
            "the replay has %.0f%% less time in collectives than the trace; that need not "
            "be a gain from this cluster, since it may be waiting for untraced "
            "ranks or a fault of the traced machine; trace all ranks, or give "
            "--traced-cluster",
            100 * (1 - replayed_ns / traced_ns));
}

Summary summary_make(Pool *pool, const BuiltWorkload *workload, const Simulation *simulation)
{
    int64_t iteration_ns = simulation_iteration_ns(simulation);
    WorkloadFigures figures = workload_figures(workload, iteration_ns);
    TextList warnings = {0};
    add_all(pool, workload_warnings(workload), &warnings);
    setup_add_warnings(pool, simulation->placed.topology, &simulation->policy, &warnings);
    domains_warn_of_split_groups(pool, simulation->request.job, &simulation->placed, &warnings);
    if (simulation->request.job->recorded_steps && simulation->request.options->iterations)
        array_push(pool, &warnings, "--iterations has no effect on a trace that has its own steps");
    packet_notes_of_run(pool, simulation, &warnings);
    warn_if_minimal_routes_bind(pool, simulation, &warnings);
    TextList confidence = run_confidence(pool, workload, simulation->request.cluster,
                                         simulation->request.job->rank_count);
    TracedFigures traced = workload_traced_figures(workload);
    PacketCounts counts = simulation->outcome.network.counts;
    Summary summary = {.iteration_ns = iteration_ns,
                       .traced_iteration_ns = traced.iteration_ns,
                       .host_bound_ns = traced.host_bound_ns,
                       .unexplained_ns = traced.unexplained_ns,
                       .traced_communication_ns = traced.communication_ns,
                       .traced_steps_ns = traced.step_ns,
                       .warm_up_steps = simulation->request.job->recorded_steps > 1,
                       .gpus = simulation->request.job->rank_count,
                       .step_tokens = figures.step_tokens,
                       .tokens_per_s = figures.tokens_per_s,
                       .mfu = figures.mfu,
                       .tokens_per_s_per_gpu = figures.tokens_per_s_per_gpu,
                       .tflops_per_gpu = figures.tflops_per_gpu,
                       .causal_tflops_per_gpu = figures.causal_tflops_per_gpu,
                       .confidence = confidence.items,
                       .confidence_count = confidence.count,
                       .peak_bytes = figures.peak_bytes,
                       .capacity_bytes = figures.capacity_bytes,
                       .model = figures.model,
                       .pauses = counts.pauses,
                       .marks = counts.marks,
                       .drops = counts.drops,
                       .data_hops = counts.data_hops};
    break_down_steps(pool, simulation, &summary);
    if (traced.drops_waiting)
        warn_of_dropped_waiting(pool, &summary, &warnings);
    summary.warnings = warnings.items;
    summary.warning_count = warnings.count;
    return summary;
}

static const char **copy_lines(Pool *pool, const char *const *lines, size_t count)
{
    const char **copies = pool_array(pool, const char *, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = text_copy(pool, lines[i]);
    return copies;
}

const Summary *summary_copy(Pool *pool, const Summary *summary)
{
    Summary *copy = pool_copy(pool, summary, 1, sizeof *summary);
    cs_step *steps = pool_copy(pool, summary->steps, summary->step_count, sizeof *steps);
    for (cs_step *step = steps; step < steps + summary->step_count; step++)
        step->exposed_by_group =
            pool_copy(pool, step->exposed_by_group, summary->group_count, sizeof(cs_group_time));
    copy->steps = steps;
    if (summary->traced_steps_ns)
        copy->traced_steps_ns =
            pool_copy(pool, summary->traced_steps_ns, summary->step_count, sizeof(int64_t));
    copy->exposed_by_group =
        pool_copy(pool, summary->exposed_by_group, summary->group_count, sizeof(cs_group_time));
    copy->model = summary->model ? text_copy(pool, summary->model) : NULL;
    copy->warnings = copy_lines(pool, summary->warnings, summary->warning_count);
    copy->confidence = copy_lines(pool, summary->confidence, summary->confidence_count);
    return copy;
}
