#include "studies/bench/bench_time.h"

#include "base/ticks.h"
#include "collectives/library.h"
#include "collectives/nccl/channels.h"

#include <math.h>
#include <string.h>

typedef struct {
    int32_t from;
    int32_t to;
} Hop;

/* Times here count hops. */
typedef struct {
    const Group *group;
    ARRAY(Hop) hops; /* lane by lane, each in its schedule's order */
    ARRAY(size_t) lane_ends;
    size_t vertex_count;
    int32_t *starts; /* by member: when it ended its last call */
    int32_t *ends;
    int32_t *arrivals; /* by vertex */
} Queue;

static Queue queue_of(Pool *pool, const Assignment *assignment, const Algorithm *algorithm)
{
    size_t size = (size_t)assignment->group->size;
    Queue queue = {assignment->group, .vertex_count = size};
    Schedule schedule = {.pool = pool};
    for (int32_t lane = 0; lane < algorithm->lane_count(assignment); lane++) {
        algorithm->describe(assignment, lane, &schedule);
        for (const Edge *edge = schedule.edges.items; edge < array_end(&schedule.edges); edge++)
            array_push(pool, &queue.hops, (Hop){edge->from, edge->to});
        array_push(pool, &queue.lane_ends, queue.hops.count);
        if (size + schedule.extra_vertices.count > queue.vertex_count)
            queue.vertex_count = size + schedule.extra_vertices.count;
    }
    queue.starts = pool_array(pool, int32_t, queue.vertex_count);
    queue.ends = pool_array(pool, int32_t, queue.vertex_count);
    queue.arrivals = pool_array(pool, int32_t, queue.vertex_count);
    return queue;
}

/* A GPU starts a call only when all channels have ended the last. So where channels visit the GPUs
 * in different orders, one that is late in any of them holds up all the others. */
static void play_call(const Queue *queue)
{
    size_t bytes = queue->vertex_count * sizeof(int32_t);
    for (size_t lane = 0, i = 0; lane < queue->lane_ends.count; lane++) {
        memcpy(queue->arrivals, queue->starts, bytes);
        for (; i < queue->lane_ends.items[lane]; i++) {
            Hop hop = queue->hops.items[i];
            int64_t arrival = max_i64(queue->arrivals[hop.to], queue->arrivals[hop.from] + 1);
            queue->arrivals[hop.to] = (int32_t)arrival;
            queue->ends[hop.to] = (int32_t)max_i64(queue->ends[hop.to], arrival);
        }
    }
    memcpy(queue->starts, queue->ends, (size_t)queue->group->size * sizeof(int32_t));
}

/* Each thread waits for its own GPUs, and nccl-tests prints the mean over the threads. */
static double mean_end(const Queue *queue, int64_t gpus_per_thread)
{
    double sum = 0;
    double thread_count = 0;
    for (int64_t first = 0; first < queue->group->size; first += gpus_per_thread) {
        int64_t last_end = 0;
        for (int64_t i = first; i < min_i64(first + gpus_per_thread, queue->group->size); i++)
            last_end = max_i64(last_end, queue->ends[i]);
        sum += (double)last_end;
        thread_count++;
    }
    return sum / thread_count;
}

/* The calls soon fall into a steady rhythm, so the later ones need not be played. */
static double shown_fill_share(const Queue *queue, Launching launching)
{
    int64_t played = min_i64(launching.iterations, DEFAULT_BENCH_ITERATIONS);
    play_call(queue);
    double fill = mean_end(queue, queue->group->size);
    double halfway = 0;
    for (int64_t call = 1; call < played; call++) {
        halfway = call == played / 2 ? mean_end(queue, launching.gpus_per_thread) : halfway;
        play_call(queue);
    }
    double end = mean_end(queue, launching.gpus_per_thread);
    end += (end - halfway) * 2 * (double)(launching.iterations - played) / (double)played;
    return fill > 0 ? end / fill / (double)launching.iterations : 1;
}

/* An AllReduce of a few bytes fills only k of its ring's N chunks. The rank that sends first is
 * then done after N + k - 1 of the 2 (N - 1) steps, and starts the next call. */
static double idle_step_share(const Group *group, const Call *call, const Choice *choice)
{
    if (call->collective != COLLECTIVE_ALLREDUCE || choice->algorithm != &RING)
        return 0;
    double chunks =
        ceil((double)call->bytes / choice->channels / nccl_least_ring_chunk_bytes(group));
    return fmax(0, 1 - (group->size + chunks - 1) / (2 * (group->size - 1)));
}

double bench_hidden_fill_share(Overlaps *overlaps, const Group *group, const Call *call,
                               const Choice *choice, Launching launching)
{
    if (!group->library->has_launches || launching.iterations == 1)
        return 0;
    if (!(ROOTED_COLLECTIVES >> call->collective & 1))
        return idle_step_share(group, call, choice) * (1 - 1 / (double)launching.iterations);
    /* A file does not say which of its ranks are early. */
    if (choice->algorithm->is_graph)
        return 1 - 1 / (double)launching.iterations;
    Assignment assignment = choice_assignment(choice, group, call);
    KnownOverlap wanted = {choice->algorithm, choice->algorithm->lane_count(&assignment),
                           .routes = choice->routes};
    for (const KnownOverlap *known = overlaps->known.items; known < array_end(&overlaps->known);
         known++)
        if (known->algorithm == wanted.algorithm && known->lane_count == wanted.lane_count &&
            known->routes == wanted.routes)
            return known->share;
    Pool *scratch = pool_create(overlaps->pool);
    Queue queue = queue_of(scratch, &assignment, choice->algorithm);
    wanted.share = 1 - shown_fill_share(&queue, launching);
    pool_destroy(scratch);
    array_push(overlaps->pool, &overlaps->known, wanted);
    return wanted.share;
}

double bench_mean_ns(const Cluster *cluster, Launching launching, int32_t channels,
                     double running_ns)
{
    if (!collective_library(cluster)->has_launches || launching.gpus_per_thread == 1)
        return running_ns;
    /* Launching hides behind running until it is the slower of the two. What further channels add
     * is measured at every size. */
    return fmax(running_ns, (double)launching.gpus_per_thread * cluster->nccl.host_launch_ns) +
           (channels - 1) * cluster->nccl.host_channel_ns;
}

bool bench_splits_size(Collective collective)
{
    return collective == COLLECTIVE_ALLGATHER || collective == COLLECTIVE_REDUCESCATTER ||
           collective == COLLECTIVE_ALLTOALL;
}

double bench_bus_factor(Collective collective, int64_t ranks)
{
    double others = (double)(ranks - 1) / (double)ranks;
    if (collective == COLLECTIVE_ALLREDUCE)
        return 2 * others;
    return bench_splits_size(collective) ? others : 1;
}
