/* Where a communicator's members sit: their islands, and the NICs that they can use. */
#pragma once

#include "topology/topology.h"

enum { NO_PORT = -1 };

typedef struct CollectiveLibrary CollectiveLibrary;

/* A NIC, and the member of the island that is next to it. */
typedef struct {
    int32_t nic;
    int32_t local; /* index into the island's members */
} Port;

typedef struct {
    const int32_t *members; /* positions in the group, ascending */
    int32_t size;
    const Port *ports; /* each member's first NIC, then each one's second, and so on */
    int32_t port_count;
    const int32_t *rings; /* from topology_island_rings */
    int32_t ring_count;
    bool zigzags; /* a full mesh among several islands; see island_order */
} Island;

typedef struct {
    const Topology *topology; /* with its lasting faults only */
    const Cluster *cluster;
    const CollectiveLibrary *library;
    uint64_t key; /* tells its connections from those of other groups, for hashed routing */
    int32_t size;
    const int32_t *gpus;      /* by position */
    const NicRange *nics;     /* by position */
    const int32_t *island_of; /* by position */
    const Island *islands;    /* in order of their first member */
    int32_t island_count;
    int32_t largest_island;
    int32_t port_count;   /* of the island with the fewest */
    bool ports_are_alike; /* every island has that many, and no rings of its own */
    bool is_one_process;  /* as far as is known: only nccl-tests' -g says so */
} Group;

Group group_locate(Pool *pool, const Topology *topology, const int32_t *gpu_of_rank,
                   const int32_t *ranks, int32_t size);

/* Equal for groups whose islands, ports and rings are the same, for which schedules are too. */
uint64_t group_layout_hash(const Group *group);

/* Routes take turns over an island's ports: which port, or NO_PORT, and the local member at it. */
int32_t island_port(const Island *island, int32_t route);
int32_t island_head(const Island *island, int32_t route);

/* The island's members in the order in which a route visits them, from local member `first`. */
void island_order(const Island *island, int32_t route, int32_t first, int32_t *members);

/* The port of one of a member's own NICs, by turns; NO_PORT if it has none. */
int32_t group_own_port(const Group *group, int32_t member, int32_t turn);
