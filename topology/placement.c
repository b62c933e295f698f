#include "topology/placement.h"

#include "base/hash.h"
#include "base/io/file_kind.h"
#include "base/quantity.h"
#include "topology/internal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SEPARATORS " \t,;"

/* "12", or "node12" as `collsim topo` names it. */
static bool take_node(const char **at, long *node)
{
    if (strncasecmp(*at, "node", strlen("node")) == 0)
        *at += strlen("node");
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *node = strtol(*at, &end, 10);
    *at = end;
    return true;
}

static bool read_range(Pool *pool, const char *word, bool *is_taken, NodeOrder *order, Error *error)
{
    const char *at = word;
    long first = 0;
    bool is_valid = take_node(&at, &first);
    long last = first;
    if (is_valid && *at == '-') {
        at++;
        is_valid = take_node(&at, &last);
    }
    if (!is_valid || *at || last < first)
        return bad_input(error,
                         "'%.60s' is not a node; give numbers from 0, or rising ranges such as 4-7",
                         word);
    if (last >= CLUSTER_MAX_GPUS)
        return bad_input(error, "'%.60s' is past the limit of %d nodes; give a smaller number",
                         word, CLUSTER_MAX_GPUS);
    for (int32_t node = (int32_t)first; node <= last; node++) {
        if (is_taken[node])
            return bad_input(error, "node %d is listed twice; list it once", node);
        is_taken[node] = true;
        array_push(pool, &order->nodes, node);
    }
    if (last > order->highest_node)
        order->highest_node = (int32_t)last;
    return true;
}

static bool read_nodes(Pool *pool, Pool *scratch, TextFile *file, NodeOrder *order, Error *error)
{
    bool *is_taken = pool_array(scratch, bool, CLUSTER_MAX_GPUS);
    for (char *line; (line = text_file_next_line(file));) {
        line[strcspn(line, "#")] = '\0';
        int32_t highest_before = order->highest_node;
        char *rest;
        for (char *word = strtok_r(line, SEPARATORS, &rest); word;
             word = strtok_r(NULL, SEPARATORS, &rest))
            if (!read_range(pool, word, is_taken, order, error))
                return failed_in(error, "%s:%d", order->path, file->line);
        if (order->highest_node > highest_before)
            order->line_of_highest = file->line;
    }
    return order->nodes.count > 0 ||
           bad_input(error, "%s:1: no nodes are listed; give their numbers, one a line",
                     order->path);
}

static bool read_list(Pool *pool, NodeOrder *order, Error *error)
{
    Pool *scratch = pool_create(pool);
    TextFile file;
    if (!text_file_read(scratch, order->path, &file, error) ||
        !read_nodes(pool, scratch, &file, order, error))
        return failed_as(scratch, &file, FILE_PLACEMENT, error);
    pool_destroy(scratch);
    return true;
}

bool node_order_parse(Pool *pool, const char *text, NodeOrder *order, Error *error)
{
    *order = (NodeOrder){.kind = PLACEMENT_LISTED, .highest_node = -1};
    Pool *scratch = pool_create(pool);
    bool *is_taken = pool_array(scratch, bool, CLUSTER_MAX_GPUS);
    char *rest;
    for (char *word = strtok_r(text_copy(scratch, text), SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest))
        if (!read_range(pool, word, is_taken, order, error))
            return false;
    pool_destroy(scratch);
    return order->nodes.count > 0 ||
           bad_input(error, "the list is empty; give numbers such as 0-3,8");
}

bool node_order_read(Pool *pool, const char *how, NodeOrder *order, Error *error)
{
    static const char *const WORDS[] = {"aligned", "packed", "random", NULL};
    int word = how ? word_index(how, WORDS) : PLACEMENT_ALIGNED;
    *order = (NodeOrder){
        .kind = word < 0 ? PLACEMENT_LISTED : (PlacementKind)word, .path = how, .highest_node = -1};
    if (word >= 0)
        return true;
    if (!strpbrk(how, "./") && access(how, F_OK) != 0)
        return bad_input(
            error, "--placement: '%.60s' is not known; use aligned, packed, random or a file", how);
    return read_list(pool, order, error);
}

void node_order_align(Pool *pool, const Cluster *cluster, int32_t rank_count, int32_t block_ranks,
                      NodeOrder *order)
{
    int32_t node_gpus = (int32_t)cluster->node.gpus;
    int32_t domain_nodes = (int32_t)cluster->node.per_nvlink_domain;
    if (order->kind != PLACEMENT_ALIGNED || block_ranks == 0 || domain_nodes <= 1 ||
        is_listed(cluster))
        return;
    int32_t used_nodes = domain_nodes * node_gpus / block_ranks * block_ranks / node_gpus;
    int32_t last = divide_up(rank_count, node_gpus) - 1;
    int64_t highest = (int64_t)(last / used_nodes) * domain_nodes + last % used_nodes;
    if (highest >= (cluster->node.count ? cluster->node.count : CLUSTER_MAX_GPUS / node_gpus))
        return;
    *order =
        (NodeOrder){.kind = PLACEMENT_LISTED, .path = "aligned", .highest_node = (int32_t)highest};
    for (int32_t i = 0; i <= last; i++)
        array_push(pool, &order->nodes, i / used_nodes * domain_nodes + i % used_nodes);
}

bool node_order_count(const NodeOrder *order, const Cluster *cluster, int32_t rank_count,
                      int32_t *node_count, Error *error)
{
    if (cluster->node.count > 0 && order->highest_node >= cluster->node.count)
        return bad_input(error, "%s:%d: there is no node %d; %s has nodes 0 to %d", order->path,
                         order->line_of_highest, order->highest_node, cluster->name,
                         (int)cluster->node.count - 1);
    *node_count = cluster->node.count > 0 ? (int32_t)cluster->node.count
                  : order->kind == PLACEMENT_LISTED
                      ? order->highest_node + 1
                      : divide_up(rank_count, (int32_t)cluster->node.gpus);
    return true;
}

void node_order_list(Pool *pool, NodeOrder *order, int32_t node_count, uint64_t seed)
{
    const uint64_t salted = hash_mix(seed, 0x706C616365); /* "place": apart from other draws */
    for (int32_t node = 0; order->kind != PLACEMENT_LISTED && node < node_count; node++) {
        array_push(pool, &order->nodes, node);
        if (order->kind != PLACEMENT_RANDOM)
            continue;
        uint64_t other = hash_mix(salted, (uint64_t)node) % (uint64_t)(node + 1);
        order->nodes.items[node] = order->nodes.items[other];
        order->nodes.items[other] = node;
    }
}

bool placement_fill(Pool *pool, const Topology *topology, NodeOrder *order, int32_t rank_count,
                    Placement *placement, Error *error)
{
    node_order_list(pool, order, topology->node_count, topology->seed);
    int32_t *gpu_of_rank = pool_array(pool, int32_t, rank_count);
    *placement = (Placement){rank_count, gpu_of_rank};
    int32_t rank = 0;
    for (size_t i = 0; i < order->nodes.count; i++) {
        const Node *node = &topology->nodes[order->nodes.items[i]];
        for (int32_t gpu = 0; gpu < node->paths->gpu_count && rank < rank_count; gpu++)
            gpu_of_rank[rank++] = node->first_gpu + gpu;
    }
    if (rank == rank_count)
        return true;
    bool has_list = order->kind == PLACEMENT_LISTED;
    return bad_input(error, "the job needs %s GPUs, but %s has %s; use fewer GPUs (--gpus) or %s",
                     format_count(rank_count).text, has_list ? order->path : topology->cluster.name,
                     format_count(rank).text,
                     has_list                        ? "list more nodes"
                     : is_listed(&topology->cluster) ? "a larger cluster"
                                                     : "raise node.count");
}

const int32_t *placement_rank_of_gpu(Pool *pool, const Topology *topology,
                                     const Placement *placement)
{
    int32_t *rank_of_gpu = pool_array(pool, int32_t, topology->gpu_count);
    for (int32_t gpu = 0; gpu < topology->gpu_count; gpu++)
        rank_of_gpu[gpu] = -1;
    for (int32_t rank = 0; rank < placement->rank_count; rank++)
        rank_of_gpu[placement->gpu_of_rank[rank]] = rank;
    return rank_of_gpu;
}

const SlowdownWindow *placement_slowdown_windows(Pool *pool, const Topology *topology,
                                                 const Placement *placement, size_t *count)
{
    *count = 0;
    if (topology->gpu_faults.count == 0)
        return NULL;
    SlowdownWindow *windows = pool_array(pool, SlowdownWindow, topology->gpu_faults.count);
    const int32_t *rank_of_gpu = placement_rank_of_gpu(pool, topology, placement);
    for (size_t i = 0; i < topology->gpu_faults.count; i++) {
        const GpuFault *fault = &topology->gpu_faults.items[i];
        int32_t rank = rank_of_gpu[fault->gpu];
        if (rank < 0)
            continue;
        size_t at = (*count)++;
        for (; at > 0 && windows[at - 1].rank > rank; at--)
            windows[at] = windows[at - 1];
        windows[at] = (SlowdownWindow){rank, fault->start_ns, fault->end_ns, fault->slowdown};
    }
    return windows;
}

const int32_t *placement_switch_of_rank(Pool *pool, const Topology *topology,
                                        const Placement *placement)
{
    if (topology->cluster.fabric.routing != ROUTING_ADAPTIVE ||
        topology->sites->planes->pod_count == 0 || topology->nodes->paths->port_count == 0)
        return NULL;
    int32_t *switches = pool_array(pool, int32_t, placement->rank_count);
    for (int32_t rank = 0; rank < placement->rank_count; rank++) {
        const Node *node = &topology->nodes[topology->gpus[placement->gpu_of_rank[rank]].node];
        const Fabric *fabric = topology->sites[node->site].planes;
        switches[rank] = fabric->switch_of_port[topology->nics[node->first_nic].port];
    }
    return switches;
}
