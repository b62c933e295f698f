#include "topology/fabrics/clos.h"

#include "base/hash.h"

#include <math.h>

/* A tier's switches, and what its links end in: a pool for each group, or the switches. */
typedef struct {
    int32_t group_count;
    int32_t width;
    int32_t first_switch;
    int32_t first_end;
} Tier;

static Tier add_tier(const FabricPlan *plan, int height, int32_t group_count, int32_t width,
                     bool has_parallel_paths)
{
    Pool *pool = plan->graph->pool;
    const char *series = height == 0   ? "leaf"
                         : height == 1 ? "spine"
                         : height == 2 ? "core"
                                       : text_format(pool, "tier%d_switch", height + 1);
    Tier tier = {group_count, width, fabric_add_switches(plan, series, group_count * width, false),
                 0};
    bool is_pooled = plan->cluster->fabric.routing == ROUTING_ADAPTIVE && has_parallel_paths;
    const char *plural = height > 2 ? "es" : "s";
    tier.first_end = is_pooled
                         ? fabric_add_switches(plan, text_format(pool, "%s%s", series, plural),
                                               group_count, true)
                         : tier.first_switch;
    return tier;
}

static void cable_stage(const FabricPlan *plan, const Stage *stage, const Tier *below,
                        const Tier *above)
{
    Graph *graph = plan->graph;
    double latency_ns = plan->cluster->fabric.latency_ns;
    bool is_pooled = plan->cluster->fabric.routing == ROUTING_ADAPTIVE;
    for (int32_t group = 0; group < below->group_count; group++) {
        int32_t upper_group = group / stage->merged;
        uint32_t link =
            !is_pooled ? NO_LINK
                       : graph_add_link(graph, below->first_end + group,
                                        above->first_end + upper_group, LINK_FABRIC, latency_ns);
        for (int32_t member = 0; member < stage->width; member++) {
            int32_t from = below->first_switch + group * stage->width + member;
            int32_t first_parent = above->first_switch + upper_group * above->width +
                                   member / stage->sharing * stage->parents;
            for (int32_t uplink = 0; uplink < stage->uplinks; uplink++) {
                int32_t to = first_parent + uplink % stage->parents;
                if (!is_pooled)
                    link = graph_add_link(graph, from, to, LINK_FABRIC, latency_ns);
                graph_add_cable(graph, link, from, to, stage->cable_bytes_per_ns);
            }
        }
    }
}

/* From the leaves to the spines. A spine takes as many cables from each leaf as it has room for. */
static Stage leaf_stage(const FabricPlan *plan, int32_t leaf_count)
{
    const Cluster *cluster = plan->cluster;
    int32_t radix = (int32_t)cluster->fabric.radix;
    int32_t pod_leaves = (int32_t)cluster->fabric.pod_leaves;
    Trunk trunk =
        fabric_trunk(plan, (double)cluster->fabric.leaf_ports / cluster->fabric.oversubscription);
    bool is_top = leaf_count <= (pod_leaves > 0 ? pod_leaves : radix);
    int32_t merged = is_top ? leaf_count : pod_leaves > 0 ? pod_leaves : radix / 2;
    double ports_per_cable = is_top ? 1 : 1 + 1 / cluster->fabric.core_oversubscription;
    int32_t parallel = cluster->fabric.spine_cables > 0
                           ? (int32_t)cluster->fabric.spine_cables
                           : (int32_t)fmax(1, radix / (merged * ports_per_cable) + 1e-9);
    return (Stage){
        1, trunk.count, divide_up(trunk.count, parallel), merged, 1, trunk.bytes_per_ns, NO_LINK};
}

/* From the tier that `below` leads to. A top tier takes parallel cables, to need fewer switches. */
static Stage upper_stage(const FabricPlan *plan, const Stage *below, const Tier *tier,
                         double oversubscription)
{
    int32_t radix = (int32_t)plan->cluster->fabric.radix;
    double cables = (double)below->merged * below->uplinks / below->parents / oversubscription;
    int32_t uplinks = (int32_t)fmin(GRAPH_MAX_CABLES, fmax(1, ceil(cables - 1e-9)));
    Stage stage = {tier->width, uplinks, uplinks,
                   radix / 2,   1,       below->cable_bytes_per_ns * (cables / uplinks),
                   NO_LINK};
    if (tier->group_count <= radix) {
        int32_t parallel = radix / tier->group_count;
        stage.merged = tier->group_count;
        stage.parents = divide_up(uplinks, parallel);
        stage.sharing = parallel > uplinks ? parallel / uplinks : 1;
    }
    return stage;
}

static const char *summarise(const FabricPlan *plan, const Clos *clos, int32_t pod_count)
{
    const Cluster *cluster = plan->cluster;
    if (clos->stage_count == 0)
        return "1 tier";
    Text text = {.pool = plan->graph->pool};
    text_append(&text, "%d tiers, %.4g:1", clos->stage_count + 1, cluster->fabric.oversubscription);
    if (pod_count > 1 &&
        (cluster->fabric.pod_leaves > 0 || cluster->fabric.core_oversubscription != 1))
        text_append(&text, ", %d pods of %d leaves joined at %.4g:1", pod_count,
                    clos->stages[0].merged, cluster->fabric.core_oversubscription);
    return text_string(&text);
}

static void count_ports(const FabricPlan *plan, const Clos *clos, Fabric *fabric)
{
    const Stage *stages = clos->stages;
    const Cluster *cluster = plan->cluster;
    int32_t nic_ports = (int32_t)fmin((double)cluster->fabric.leaf_ports, fabric_port_count(plan));
    fabric->leaf_ports_needed =
        divide_up(nic_ports, (int32_t)cluster->fabric.breakout) + stages[0].uplinks;
    if (clos->stage_count > 0)
        fabric->spine_ports_needed =
            stages[0].merged * divide_up(stages[0].uplinks, stages[0].parents) + stages[1].uplinks;
}

bool clos_build(const FabricPlan *plan, int32_t leaf_count, Clos *clos, Fabric *fabric,
                Error *error)
{
    Tier tier = add_tier(plan, 0, leaf_count, 1, false);
    *clos = (Clos){.first_leaf = tier.first_switch};
    while (tier.group_count > 1) {
        int height = clos->stage_count++;
        Stage *stage = &clos->stages[height];
        *stage = height == 0
                     ? leaf_stage(plan, leaf_count)
                     : upper_stage(plan, stage - 1, &tier,
                                   height == 1 ? plan->cluster->fabric.core_oversubscription : 1);
        stage->first_link = 2 * (uint32_t)plan->graph->pair_count;
        if (!graph_has_room(plan->graph, (double)tier.group_count * tier.width * stage->uplinks,
                            error))
            return false;
        Tier above = add_tier(plan, height + 1, divide_up(tier.group_count, stage->merged),
                              divide_up(tier.width, stage->sharing) * stage->parents,
                              tier.first_end != tier.first_switch || stage->uplinks > 1);
        cable_stage(plan, stage, &tier, &above);
        tier = above;
    }
    int32_t top_count = tier.first_end == tier.first_switch ? tier.width : 1;
    for (int32_t i = 0; i < top_count; i++)
        array_push(plan->graph->pool, &fabric->tops, tier.first_end + i);
    fabric->pod_count = clos->stage_count > 1 ? divide_up(leaf_count, clos->stages[0].merged) : 1;
    count_ports(plan, clos, fabric);
    fabric->summary = summarise(plan, clos, fabric->pod_count);
    return true;
}

static uint32_t stage_link(const Stage *stage, const Path *path, int32_t group, int32_t member,
                           int32_t uplink)
{
    int32_t index =
        path->is_hashed ? (group * stage->width + member) * stage->uplinks + uplink : group;
    return stage->first_link + 2 * (uint32_t)index;
}

static int32_t pick(const Path *path, int choice, int32_t count)
{
    return path->is_hashed ? (int32_t)(hash_mix(path->hash, (uint64_t)choice) % (uint64_t)count)
                           : 0;
}

/* Up from one group of leaves and down to another. A group of -1 stands for the top. */
static void cross(const Clos *clos, Path *path, int32_t from, int32_t to)
{
    uint32_t downward[CLOS_MAX_TIERS];
    int down_count = 0;
    int32_t member = 0;
    for (int height = 0; from != to && height < clos->stage_count; height++) {
        const Stage *stage = &clos->stages[height];
        int32_t uplink = pick(path, 2 * height, stage->uplinks);
        if (from >= 0) {
            path_cross(path, stage_link(stage, path, from, member, uplink));
            from /= stage->merged;
        }
        int32_t parent = uplink % stage->parents;
        if (to >= 0) {
            /* A spine's parallel cables pair off, so packing spines changes no collision. */
            int32_t parallel = divide_up(stage->uplinks - parent, stage->parents);
            if (height > 0)
                uplink = parent + stage->parents * pick(path, 2 * height + 1, parallel);
            downward[down_count++] = link_reverse(stage_link(stage, path, to, member, uplink));
            to /= stage->merged;
        }
        member = member * stage->parents + parent;
    }
    while (down_count > 0)
        path_cross(path, downward[--down_count]);
}

void clos_route(const Clos *clos, Path *path, int32_t from_leaf, int32_t to_leaf)
{
    cross(clos, path, from_leaf - clos->first_leaf, to_leaf - clos->first_leaf);
}

void clos_climb(const Clos *clos, Path *path, int32_t leaf, bool upward)
{
    int32_t group = leaf - clos->first_leaf;
    cross(clos, path, upward ? group : -1, upward ? -1 : group);
}

static void route_whole(const Fabric *fabric, Path *path, int32_t from_port, int32_t to_port)
{
    clos_route(fabric->shape, path, fabric->switch_of_port[from_port],
               fabric->switch_of_port[to_port]);
}

static void climb_whole(const Fabric *fabric, Path *path, int32_t port, bool upward)
{
    clos_climb(fabric->shape, path, fabric->switch_of_port[port], upward);
}

const Clos *clos_build_whole(const FabricPlan *plan, int32_t leaf_count, Fabric *fabric,
                             Error *error)
{
    Clos *clos = pool_new(plan->graph->pool, Clos);
    fabric->shape = clos;
    fabric->route = route_whole;
    fabric->climb = climb_whole;
    return clos_build(plan, leaf_count, clos, fabric, error) ? clos : NULL;
}
