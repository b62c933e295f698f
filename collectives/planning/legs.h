/*
 * A route over a tree of switches has three legs: out to the sender's leaf, across the switches,
 * and in from the receiver's leaf. Where a member has many edges, as in PAT, they all have the same
 * first leg, and one edge after another mostly joins the same two leaves. Such edges share their
 * legs, and need no routing.
 */
#pragma once

#include "collectives/planning/connection.h"

/* A run of a pattern's edge_loads. */
typedef struct {
    uint32_t first_load, load_count;
} Leg;

enum { LEG_OUT, LEG_ACROSS, LEG_IN, LEG_COUNT };

typedef struct KnownLegs KnownLegs;

/* For one lane of one pattern. `routing` is the group's topology in some epoch. */
KnownLegs *legs_create(Pool *pool, const Group *group, const Topology *routing);

/* False unless all three are known. */
bool legs_recall(const KnownLegs *known, const Connection *connection, Leg legs[LEG_COUNT],
                 double *latency_ns);

/* The route's loads are all in the first leg. Divides them, and returns true, if it has three. */
bool legs_learn(KnownLegs *known, const Connection *connection, const Route *route,
                Leg legs[LEG_COUNT]);
