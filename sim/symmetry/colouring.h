/*
 * Colour refinement on the graph that joins each communicator to its members and to its links. It
 * splits classes until any two nodes of one class have, for each label of an edge, as many
 * neighbours in each class: an equitable partition.
 */
#pragma once

#include "base/hash.h"
#include "sim/symmetry/classes.h"
#include "sim/symmetry/footprint.h"

/* The edges are not stored: the job has those to the ranks, and the footprints those to the links.
 */
typedef struct {
    const EngineSetup *setup;
    const Footprint *const *footprints;
    const bool *link_can_fill;
} SymmetryGraph;

/* Hashes. */
typedef struct {
    uint64_t *of_rank;
    uint64_t *of_communicator;
    uint64_t *of_link; /* 0 if it cannot fill, so that its edges count for nothing */
} Colours;

/* Of an edge to a rank. */
static inline uint64_t slot_label(int32_t slot)
{
    return hash_mix(0, (uint64_t)slot) | 1;
}

/* An edge to a link has the footprint's label times this. */
static inline uint64_t epoch_label(int32_t epoch)
{
    return epoch ? slot_label(epoch) : 1;
}

/* Refines the colours in place. */
Classes colouring_refine(Pool *pool, const SymmetryGraph *graph, Colours colours);
