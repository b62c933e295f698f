#include "collectives/pipeline_time.h"

#include <math.h>

double pipeline_ns(Pool *pool, const Pattern *pattern, const EdgeTime *times, int64_t slice_count,
                   int64_t call_bytes)
{
    (void)call_bytes;
    const PatternEdge *edges = pattern->edges.items;
    double *ready_ns = pool_array(pool, double, pattern->vertex_count);
    double *arrival_ns = pool_array(pool, double, pattern->edges.count);
    double path_ns = 0;
    double slowest_ns = 0;
    for (size_t first = 0, end = 0; first < pattern->edges.count; first = end) {
        for (; end < pattern->edges.count && edges[end].stage == edges[first].stage; end++)
            arrival_ns[end] =
                ready_ns[edges[end].from] + times[end].latency_ns + times[end].slice_ns;
        for (size_t i = first; i < end; i++) {
            ready_ns[edges[i].to] = fmax(ready_ns[edges[i].to], arrival_ns[i]);
            path_ns = fmax(path_ns, arrival_ns[i]);
            slowest_ns = fmax(slowest_ns, times[i].slice_ns);
        }
    }
    return path_ns + (double)(slice_count - 1) * slowest_ns;
}
