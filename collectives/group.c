#include "collectives/group.h"

#include <stdlib.h>

typedef struct {
    int32_t island; /* the topology's number, and then the island's first position */
    int32_t position;
} Seat;

static int compare_seats(const void *left, const void *right)
{
    const Seat *a = left;
    const Seat *b = right;
    return a->island != b->island ? a->island - b->island : a->position - b->position;
}

static Seat *seats_by_island(Pool *pool, const Group *group)
{
    Seat *seats = pool_array(pool, Seat, group->size);
    bool in_order = true;
    for (int32_t i = 0; i < group->size; i++) {
        seats[i] = (Seat){topology_island(group->topology, group->gpus[i]), i};
        in_order = in_order && (i == 0 || seats[i].island >= seats[i - 1].island);
    }
    if (in_order)
        return seats;
    qsort(seats, (size_t)group->size, sizeof *seats, compare_seats);
    for (int32_t first = 0, end = 0; first < group->size; first = end)
        for (int32_t island = seats[first].island;
             end < group->size && seats[end].island == island;)
            seats[end++].island = seats[first].position;
    qsort(seats, (size_t)group->size, sizeof *seats, compare_seats);
    return seats;
}

static void find_ports(Pool *pool, const Group *group, Island *island)
{
    ARRAY(Port) ports = {0};
    bool found = true;
    for (int32_t turn = 0; found; turn++) {
        found = false;
        for (int32_t local = 0; local < island->size; local++) {
            NicRange own = topology_gpu_nics(group->topology, group->gpus[island->members[local]]);
            if (turn >= own.count)
                continue;
            found = true;
            size_t taken = 0;
            while (taken < ports.count && ports.items[taken].nic != own.first + turn)
                taken++;
            if (taken == ports.count)
                array_push(pool, &ports, (Port){own.first + turn, local});
        }
    }
    island->ports = ports.items;
    island->port_count = (int32_t)ports.count;
}

Group group_locate(Pool *pool, const Topology *topology, const int32_t *ranks, int32_t size)
{
    int32_t *gpus = pool_array(pool, int32_t, 4 * (size_t)size);
    int32_t *island_of = gpus + size;
    int32_t *members = island_of + size;
    int32_t *member_gpus = members + size;
    for (int32_t i = 0; i < size; i++)
        gpus[i] = topology_gpu_of_rank(topology, ranks[i]);
    Group group = {.topology = topology,
                   .cluster = topology_cluster(topology),
                   .size = size,
                   .gpus = gpus,
                   .island_of = island_of,
                   .port_count = INT32_MAX};
    const Seat *seats = seats_by_island(pool, &group);
    ARRAY(Island) islands = {0};
    for (int32_t first = 0, end = 0; first < size; first = end) {
        for (; end < size && seats[end].island == seats[first].island; end++) {
            members[end] = seats[end].position;
            member_gpus[end] = gpus[members[end]];
            island_of[members[end]] = (int32_t)islands.count;
        }
        Island island = {.members = members + first, .size = end - first};
        find_ports(pool, &group, &island);
        island.ring_count =
            topology_island_rings(pool, topology, member_gpus + first, island.size, &island.rings);
        array_push(pool, &islands, island);
        if (island.size > group.largest_island)
            group.largest_island = island.size;
        if (island.port_count < group.port_count)
            group.port_count = island.port_count > 0 ? island.port_count : 1;
    }
    group.islands = islands.items;
    group.island_count = (int32_t)islands.count;
    group.ports_are_alike = true;
    for (size_t i = 0; i < islands.count; i++)
        group.ports_are_alike &=
            islands.items[i].port_count == group.port_count && islands.items[i].ring_count == 0;
    return group;
}

Port island_port(const Island *island, int32_t route)
{
    return island->port_count ? island->ports[route % island->port_count] : (Port){ANY_NIC, 0};
}

void island_order(const Island *island, int32_t route, int32_t first, int32_t *members)
{
    const int32_t *ring = NULL;
    int32_t at = first;
    if (island->ring_count > 0) {
        ring = island->rings + (size_t)(route % island->ring_count) * (size_t)island->size;
        for (at = 0; ring[at] != first;)
            at++;
    }
    for (int32_t i = 0; i < island->size; i++) {
        members[i] = island->members[ring ? ring[at] : at];
        at = at + 1 < island->size ? at + 1 : 0;
    }
}

int32_t group_own_nic(const Group *group, int32_t member, int32_t turn)
{
    NicRange own = topology_gpu_nics(group->topology, group->gpus[member]);
    if (own.count == 0)
        return ANY_NIC;
    return own.count == 1 ? own.first : own.first + turn % own.count;
}
