/*
 * The graph that has one node for each class of an equitable partition. Members of a class never
 * part, so colour refinement gives the same answer there as on the whole graph, for far less.
 */
#pragma once

#include "sim/symmetry/colouring.h"

/* Merges the classes that nothing but their own first colours had told apart. The result is in
 * `pool`, and takes over the classes' numbers. */
void quotient_merge_classes(Pool *pool, const SymmetryGraph *graph, Classes *classes);
