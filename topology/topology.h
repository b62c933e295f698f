/*
 * A cluster as built: devices, directed links and routes. GPUs, NICs and links are
 * numbered across the whole cluster. Once built it is only read, so threads may share it.
 */
#pragma once

#include "sim/epoch.h"
#include "sim/retries.h"
#include "topology/cluster.h"

typedef struct Topology Topology;

/* With nothing broken. A cluster that lists its devices has the nodes that it lists. */
const Topology *topology_build(Pool *pool, const Cluster *cluster, int32_t node_count,
                               uint64_t seed, Error *error);

/* The same without the list of cables, which is large, and which routes do not need. */
const Topology *topology_build_for_routes(Pool *pool, const Cluster *cluster, int32_t node_count,
                                          uint64_t seed, Error *error);

const Cluster *topology_cluster(const Topology *topology);
const TextList *topology_warnings(const Topology *topology);

int32_t topology_node_count(const Topology *topology);

/* How many nodes these GPUs are in. */
int32_t topology_count_nodes(Pool *pool, const Topology *topology, const int32_t *gpus,
                             int32_t count);

/* Those nodes in the GPUs' order, as "0-3,8". */
const char *topology_name_nodes(Pool *pool, const Topology *topology, const int32_t *gpus,
                                int32_t count);

/* Links */

typedef enum { LINK_NVLINK, LINK_PCIE, LINK_NIC, LINK_FABRIC, LINK_KIND_COUNT } LinkKind;

typedef struct {
    uint32_t count;
    const double *bytes_per_ns; /* what a transfer can reach; finite, and 0 for a dead link */
    const uint8_t *kind;        /* a LinkKind */
} LinkTable;

LinkTable topology_links(const Topology *topology);
/* How many of its two ends are CPUs. */
int topology_link_cpus(const Topology *topology, uint32_t link);
/* It is so fast that routes leave it out, unless a fault slows it. */
bool topology_link_is_free(const Topology *topology, uint32_t link);
bool topology_link_joins_dragonfly_routers(const Topology *topology, uint32_t link);
/* The two directions of a cable are links 2i and 2i + 1. */
const char *topology_link_name(Pool *pool, const Topology *topology, uint32_t link);

/* Islands: the GPUs that reach each other without a NIC. An island is a host, or an NVLink domain
 * that spans hosts; collectives treat it as one node. */

int32_t topology_island(const Topology *topology, int32_t gpu);

/* The NICs that are a GPU's own: consecutive numbers. Neighbouring GPUs may share one. The count
 * is 0 only in a listed cluster whose node has no NIC. */
typedef struct {
    int32_t first;
    int32_t count;
} NicRange;
NicRange topology_gpu_nics(const Topology *topology, int32_t gpu);

/* The NIC of `gpu`'s host on the same rail as `remote_nic`, if the GPU can send through it at full
 * speed, itself or over NVLink; otherwise ANY_NIC. */
int32_t topology_rail_nic(const Topology *topology, int32_t gpu, int32_t remote_nic);

/*
 * Rings over some GPUs of one island that together use every direct NVLink, as rows of `count`
 * indices into `gpus`. Returns their number, or 0 where the order given is as good as any.
 */
int32_t topology_island_rings(Pool *pool, const Topology *topology, const int32_t *gpus,
                              int32_t count, const int32_t **rings);

/*
 * A hash of some GPUs' numbers, counted from the start of the first one's node. Two sets with equal
 * hashes have the same routes up to their NICs, each over its own nodes' links, and only one route
 * between two NICs. It is 0 where that cannot be promised: with unequal nodes, faults, separate
 * rails or hashed routing.
 */
uint64_t topology_seating(const Topology *topology, const int32_t *gpus, int32_t count);

/*
 * Where a GPU and a NIC of its node sit, or 0 where nothing is promised. A route between two such
 * pairs crosses each of its links once, with all its bytes. Its hops up to the first NIC's cable,
 * and from the second's, depend on that end alone. Those between, and its latency, depend only on
 * the two seats.
 */
uint64_t topology_nic_seat(const Topology *topology, int32_t gpu, int32_t nic);

/* Routes */

#define ANY_NIC (-1)

typedef struct {
    int32_t from_gpu;
    int32_t to_gpu;
    int32_t from_nic; /* between islands: a NIC of the GPU's island, or ANY_NIC for its own */
    int32_t to_nic;
    uint64_t connection; /* tells connections apart, for hashed routing */
} RouteRequest;

typedef struct {
    uint32_t link;
    double share; /* of the connection's bytes: below 1 where it is spread over paths */
} RouteHop;

typedef enum { PATH_NVLINK, PATH_PCIE, PATH_NETWORK } PathKind;

typedef struct RouteScratch RouteScratch;

/* Start one with `Route route = {.pool = pool};` and reuse it, so that routing does not allocate.
 */
typedef struct {
    Pool *pool;
    ARRAY(RouteHop) hops; /* never empty; a link may appear more than once */
    double latency_ns;
    PathKind kind;
    RouteScratch *scratch;
} Route;

/* Goes round dead parts. Where it cannot, the error names the part that is in the way. */
bool topology_route(const Topology *topology, const RouteRequest *request, Route *route,
                    Error *error);

/* Between a GPU and the switch that reduces for it: its NVSwitch, or with a NIC, the top of the
 * fabric. */
bool topology_route_to_switch(const Topology *topology, int32_t gpu, int32_t nic_or_any,
                              bool upward, Route *route, Error *error);

/* Faults. Those of links cut time into epochs, within which no capacity or route changes.
 * Epoch 0 starts at time 0, and is the topology itself. All have the same link numbers. */

int32_t topology_epoch_count(const Topology *topology);
const Epoch *topology_epochs(const Topology *topology);
/* Made in `pool`, for one thread alone. It borrows the epoch's capacities from a CapacityWalk. */
const Topology *topology_in_epoch(Pool *pool, const Topology *topology, int32_t epoch,
                                  const double *bytes_per_ns);

/* With only the faults that last the whole run, which are those that the library would see at its
 * start and plan around. Each epoch has these and perhaps more. */
const Topology *topology_lasting(const Topology *topology);

/* A node that goes down and stays down, as "node 3"; NULL if there is none. */
const char *topology_lost_node(const Topology *topology);

/* How a call waits when an epoch has no route for it. */
Retries topology_retries(const Topology *topology);
/* What is assumed of dead network links; NULL if there are none. */
const char *topology_link_down_note(const Topology *topology);
