/* Seeded random jobs, with random clusters and options to run them on. */
#pragma once

#include "run/simulation.h"
#include "tests/support/check.h"

/* Mixes blocking and started calls, waits, sends and delays, in ways that cannot deadlock. */
SimulationRequest random_request(Pool *pool, Random *random, const char **description);
/* One stream, with long runs of compute and of one group's calls between its other ops. */
SimulationRequest random_layered_request(Pool *pool, Random *random, const char **description);

/* Fails the test unless both runs give the same statistics. Returns the one with shortcuts. */
Simulation simulate_with_and_without_shortcuts(Pool *pool, SimulationRequest request,
                                               const char *description);
