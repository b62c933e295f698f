#include "collectives/planning/legs.h"

typedef struct {
    uint64_t seat; /* 0 until it is known */
    int32_t port;
    Leg leg;
} End;

struct KnownLegs {
    const Group *group;
    const Topology *routing;
    End *senders, *receivers; /* by member */

    /* Of the last route that was learnt. */
    uint64_t from_seat, to_seat;
    Leg across;
    double latency_ns;
};

KnownLegs *legs_create(Pool *pool, const Group *group, const Topology *routing)
{
    KnownLegs *known = pool_new(pool, KnownLegs);
    *known = (KnownLegs){group, routing, pool_array(pool, End, group->size),
                         .receivers = pool_array(pool, End, group->size)};
    return known;
}

static bool joins_two_ports(const Connection *connection)
{
    return connection->kind == CONNECTION_TO_PEER && connection->port != NO_PORT &&
           connection->peer_port != NO_PORT;
}

bool legs_recall(const KnownLegs *known, const Connection *connection, Leg legs[LEG_COUNT],
                 double *latency_ns)
{
    if (!known->from_seat || !joins_two_ports(connection))
        return false;
    const End *from = &known->senders[connection->member];
    const End *to = &known->receivers[connection->peer];
    if (from->seat != known->from_seat || from->port != connection->port ||
        to->seat != known->to_seat || to->port != connection->peer_port)
        return false;
    legs[LEG_OUT] = from->leg;
    legs[LEG_ACROSS] = known->across;
    legs[LEG_IN] = to->leg;
    *latency_ns = known->latency_ns;
    return true;
}

static uint64_t seat_of(const KnownLegs *known, int32_t member, int32_t port)
{
    const Group *group = known->group;
    return topology_nic_seat(known->routing, group->gpus[member],
                             group->islands[group->island_of[member]].ports[port].nic);
}

bool legs_learn(KnownLegs *known, const Connection *connection, const Route *route,
                Leg legs[LEG_COUNT])
{
    if (!joins_two_ports(connection))
        return false;
    uint64_t from_seat = seat_of(known, connection->member, connection->port);
    uint64_t to_seat = seat_of(known, connection->peer, connection->peer_port);
    if (!from_seat || !to_seat)
        return false;
    const uint8_t *kind = topology_links(known->routing).kind;
    uint32_t first = 1;
    while (kind[route->hops.items[first - 1].link] != LINK_NIC)
        first++;
    uint32_t end = first;
    while (kind[route->hops.items[end].link] != LINK_NIC)
        end++;
    Leg whole = legs[0];
    legs[LEG_OUT] = (Leg){whole.first_load, first};
    legs[LEG_ACROSS] = known->across = (Leg){whole.first_load + first, end - first};
    legs[LEG_IN] = (Leg){whole.first_load + end, whole.load_count - end};
    known->senders[connection->member] = (End){from_seat, connection->port, legs[LEG_OUT]};
    known->receivers[connection->peer] = (End){to_seat, connection->peer_port, legs[LEG_IN]};
    known->from_seat = from_seat;
    known->to_seat = to_seat;
    known->latency_ns = route->latency_ns;
    return true;
}
