/* Where a communicator's members sit: their islands, and the NICs that they can use. */
#pragma once

#include "topology/topology.h"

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
} Island;

typedef struct {
    const Topology *topology;
    const Cluster *cluster;
    int32_t size;
    const int32_t *gpus;      /* by position */
    const int32_t *island_of; /* by position */
    const Island *islands;    /* in order of their first member */
    int32_t island_count;
    int32_t largest_island;
    int32_t port_count;   /* of the island with the fewest */
    bool ports_are_alike; /* every island has that many, and no rings of its own */
} Group;

Group group_locate(Pool *pool, const Topology *topology, const int32_t *ranks, int32_t size);

/* Routes take turns over an island's ports. ANY_NIC if it has none. */
Port island_port(const Island *island, int32_t route);

/* The island's members in the order in which a route visits them, from local member `first`. */
void island_order(const Island *island, int32_t route, int32_t first, int32_t *members);

/* One of a member's own NICs, by turns; ANY_NIC if it has none. */
int32_t group_own_nic(const Group *group, int32_t member, int32_t turn);
