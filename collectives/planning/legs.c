#include "collectives/planning/legs.h"

typedef struct {
    uint64_t seat; /* 0 until it is known */
    int32_t port;
    Leg leg;
} End;

struct KnownLegs {
    Pool *pool;
    const Group *group;
    const Topology *routing;
    End *senders, *receivers; /* by member */

    /* Of the last route that was learnt. */
    uint64_t from_seat, to_seat;
    ARRAY(PlacedHop) across;
    double latency_ns;
};

KnownLegs *legs_create(Pool *pool, const Group *group, const Topology *routing)
{
    KnownLegs *known = pool_new(pool, KnownLegs);
    *known = (KnownLegs){pool, group, routing, pool_array(pool, End, group->size),
                         .receivers = pool_array(pool, End, group->size)};
    return known;
}

static bool joins_two_ports(const Connection *connection)
{
    return connection->kind == CONNECTION_TO_PEER && connection->port != NO_PORT &&
           connection->peer_port != NO_PORT;
}

bool legs_recall(const KnownLegs *known, const Connection *connection, PlacedRoute *route)
{
    if (!known->from_seat || !joins_two_ports(connection))
        return false;
    const End *from = &known->senders[connection->member];
    const End *to = &known->receivers[connection->peer];
    if (from->seat != known->from_seat || from->port != connection->port ||
        to->seat != known->to_seat || to->port != connection->peer_port)
        return false;
    *route = (PlacedRoute){{from->leg, {known->across.items, known->across.count}, to->leg},
                           known->latency_ns};
    return true;
}

static uint64_t seat_of(const KnownLegs *known, int32_t member, int32_t port)
{
    const Group *group = known->group;
    return topology_nic_seat(known->routing, group->gpus[member],
                             group->islands[group->island_of[member]].ports[port].nic);
}

static void learn_end(Pool *pool, End *known, End end)
{
    if (known->seat && known->port == end.port)
        return;
    end.leg.hops = pool_copy(pool, end.leg.hops, end.leg.hop_count, sizeof(PlacedHop));
    *known = end;
}

void legs_learn(KnownLegs *known, const Connection *connection, const Route *route,
                const PlacedHop *placed)
{
    if (!joins_two_ports(connection))
        return;
    uint64_t from_seat = seat_of(known, connection->member, connection->port);
    uint64_t to_seat = seat_of(known, connection->peer, connection->peer_port);
    if (!from_seat || !to_seat)
        return;
    const uint8_t *kind = topology_links(known->routing).kind;
    size_t first = 1;
    while (kind[route->hops.items[first - 1].link] != LINK_NIC)
        first++;
    size_t end = first;
    for (known->across.count = 0; kind[route->hops.items[end].link] != LINK_NIC; end++)
        array_push(known->pool, &known->across, placed[end]);
    learn_end(known->pool, &known->senders[connection->member],
              (End){from_seat, connection->port, {placed, first}});
    learn_end(known->pool, &known->receivers[connection->peer],
              (End){to_seat, connection->peer_port, {placed + end, route->hops.count - end}});
    known->from_seat = from_seat;
    known->to_seat = to_seat;
    known->latency_ns = route->latency_ns;
}
