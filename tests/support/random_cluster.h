/* Clusters for tests, named as a user would name them. */
#pragma once

#include "tests/support/check.h"
#include "topology/cluster.h"

/* "PRESET KEY=VALUE KEY=VALUE ...". */
Cluster *cluster_from_words(Pool *pool, const char *words);

/* The words of some preset with some node, fabric and routing. */
const char *random_cluster_words(Pool *pool, Random *random);

#define random_pick(random, array) (array)[random_between(random, 0, (int32_t)COUNT_OF(array) - 1)]

/* Log-uniform, and a multiple of 16. */
int64_t random_size(Random *random, int64_t lowest_bytes, int64_t highest_bytes);
