/*
 * Devices, the cables between them, and the links that traffic is routed over. A cable is what
 * is counted and what can break. Usually it is a link of its own; equal parallel paths that
 * share their load are one pooled link, whose end may be a pool that stands for several switches.
 *
 * Links come in pairs: an even number runs from the first end to the second, and the next one runs
 * back.
 */
#pragma once

#include "topology/topology.h"

#define NO_DEVICE (-1)
#define NO_LINK UINT32_MAX
#define UNNUMBERED (-1)
#define GRAPH_MAX_CABLES (1 << 24)

typedef struct {
    const char *series; /* its name is this, followed by the number if it has one */
    int32_t number;
    uint8_t kind; /* a DeviceKind */
    bool is_pool;
} Device;

typedef struct {
    int32_t ends[2];
    uint32_t link; /* even */
    uint32_t rate; /* in the graph's list of them, which saves a third of millions of cables */
} Cable;

/* Packed, as there are millions. */
typedef struct __attribute__((packed, aligned(4))) {
    int32_t stored_ends[2]; /* link_from and link_to also know those of a copy */
    double latency_ns;
    uint8_t kind; /* a LinkKind */
    bool is_free;
} LinkPair;

/* Where a copy's devices begin, and those of its island's first node, whose NVSwitches it shares.
 */
typedef struct {
    int32_t first_device, island_device;
} CopiedNode;

/* In a cluster of equal nodes, the nodes' links come first, and only the first node's are stored.
 */
typedef struct {
    uint32_t node_pairs;
    uint32_t skipped_pairs; /* those of all the other nodes */
    const CopiedNode *nodes;
    const int32_t *unshared_place; /* by device of the first node; NO_DEVICE for an NVSwitch */
} NodeCopies;

/* Start one with `Graph graph = {.pool = pool};`. */
typedef struct {
    Pool *pool;
    ARRAY(Device) devices;
    ARRAY(Cable) cables; /* with omits_cables, only their count */
    ARRAY(double) cable_rates;
    bool omits_cables;
    size_t pair_count;
    NodeCopies copies;
    ARRAY(LinkPair) stored_pairs;
    ARRAY(double) stored_rates; /* by stored pair: the sum over its cables */
} Graph;

int32_t graph_add_device(Graph *graph, Device device);
/* A link with no cable yet. Returns the direction from `from` to `to`. */
uint32_t graph_add_link(Graph *graph, int32_t from, int32_t to, LinkKind kind, double latency_ns);
void graph_add_cable(Graph *graph, uint32_t link, int32_t from, int32_t to, double bytes_per_ns);
/* Adds the links and cables of the other nodes, when the graph has the first one's and no more. */
void graph_copy_links(Graph *graph, const CopiedNode *nodes, int32_t node_count);
/* A link that is one cable. */
uint32_t graph_connect(Graph *graph, int32_t from, int32_t to, LinkKind kind, double bytes_per_ns,
                       double latency_ns);
/* Refuses to let the graph grow past GRAPH_MAX_CABLES. */
bool graph_has_room(const Graph *graph, double more_cables, Error *error);

/* Nominal. */
static inline double cable_bytes_per_ns(const Graph *graph, const Cable *cable)
{
    return graph->cable_rates.items[cable->rate];
}

static inline uint32_t link_reverse(uint32_t link)
{
    return link ^ 1;
}

static inline bool link_is_copy(const Graph *graph, uint32_t link)
{
    return link / 2 - graph->copies.node_pairs < graph->copies.skipped_pairs;
}

/* In stored_pairs. A copy has its original's. */
static inline uint32_t link_stored_at(const Graph *graph, uint32_t link)
{
    const NodeCopies *copies = &graph->copies;
    uint32_t pair = link / 2;
    if (copies->node_pairs == 0 || pair < copies->node_pairs)
        return pair;
    return link_is_copy(graph, link) ? pair % copies->node_pairs : pair - copies->skipped_pairs;
}

static inline const LinkPair *link_pair(const Graph *graph, uint32_t link)
{
    return &graph->stored_pairs.items[link_stored_at(graph, link)];
}

static inline void graph_set_free(Graph *graph, uint32_t link, bool is_free)
{
    graph->stored_pairs.items[link_stored_at(graph, link)].is_free = is_free;
}

/* A node's own for a device of the first. */
int32_t graph_copied_device(const Graph *graph, uint32_t node, int32_t device);

static inline int32_t link_from(const Graph *graph, uint32_t link)
{
    int32_t device = link_pair(graph, link)->stored_ends[link & 1];
    return link_is_copy(graph, link)
               ? graph_copied_device(graph, link / 2 / graph->copies.node_pairs, device)
               : device;
}

static inline int32_t link_to(const Graph *graph, uint32_t link)
{
    return link_from(graph, link_reverse(link));
}

static inline DeviceKind device_kind(const Graph *graph, int32_t device)
{
    return (DeviceKind)graph->devices.items[device].kind;
}

/* How many of a link's two ends are of this kind. */
static inline int link_ends_of_kind(const Graph *graph, uint32_t link, DeviceKind kind)
{
    const LinkPair *pair = link_pair(graph, link);
    return (device_kind(graph, pair->stored_ends[0]) == kind) +
           (device_kind(graph, pair->stored_ends[1]) == kind);
}

/* Each link's nominal rate: the sum over its cables. */
double *graph_nominal_rates(Pool *pool, const Graph *graph);

const char *graph_device_name(Pool *pool, const Graph *graph, int32_t device);
/* Letter case is ignored. NO_DEVICE if there is none. */
int32_t graph_find_device(const Graph *graph, const char *name);

/* The links that leave device d are links[first[d]] up to links[first[d + 1]]. */
typedef struct {
    const uint32_t *first;
    const uint32_t *links;
} Adjacency;

/* Sets of LinkKind. */
enum {
    LINKS_PCIE = 1 << LINK_PCIE,
    LINKS_LOCAL = 1 << LINK_NVLINK | LINKS_PCIE,
    LINKS_FABRIC = 1 << LINK_FABRIC,
    LINKS_NETWORK = 1 << LINK_NIC | LINKS_FABRIC,
    LINKS_ALL = LINKS_LOCAL | LINKS_NETWORK,
};
Adjacency graph_adjacency(Pool *pool, const Graph *graph, unsigned kinds);

/* For each device, a number that it shares with just those that it reaches over live links of
 * these kinds. Gateways are passed only if `between_sites`. */
int32_t *graph_components(Pool *pool, const Graph *graph, const double *bytes_per_ns,
                          unsigned kinds, bool between_sites);
