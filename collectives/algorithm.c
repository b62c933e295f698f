#include "collectives/algorithm.h"

/* Those with an NCCL name come first, so that a place in NCCL_ALGO's names is a place here. */
const Algorithm *const ALGORITHMS[] = {
    &DOUBLE_TREE, &RING, &COLLNET_DIRECT, &COLLNET_CHAIN, &NVLS, &NVLS_TREE, &PAT, &TREE, NULL,
};
