/*
 * A route over a tree of switches has three legs: out to the sender's leaf, across the switches,
 * and in from the receiver's leaf. Where a member has many edges, as in PAT, they all have the same
 * first leg, and one edge after another mostly joins the same two leaves. So legs are remembered,
 * and most edges need no routing.
 */
#pragma once

#include "collectives/planning/connection.h"

typedef struct {
    uint32_t place; /* of its link, among the pattern's */
    double load;
} PlacedHop;

typedef struct {
    const PlacedHop *hops;
    size_t hop_count;
} Leg;

enum { LEG_COUNT = 3 };

/* One that is not divided has all its hops in the first leg. */
typedef struct {
    Leg legs[LEG_COUNT];
    double latency_ns;
} PlacedRoute;

typedef struct KnownLegs KnownLegs;

/* For one pattern. `routing` is the group's topology in some epoch. */
KnownLegs *legs_create(Pool *pool, const Group *group, const Topology *routing);

/* False unless all three are known. They hold until more are learnt. */
bool legs_recall(const KnownLegs *known, const Connection *connection, PlacedRoute *route);

/* `placed` has one hop for each of the route's. */
void legs_learn(KnownLegs *known, const Connection *connection, const Route *route,
                const PlacedHop *placed);
