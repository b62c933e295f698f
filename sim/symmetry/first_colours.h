/* What tells nodes apart before their neighbours are looked at. */
#pragma once

#include "sim/symmetry/colouring.h"

/* Of the first member of each class, by class; or, if `classes` is NULL, of every node. `of_link`
 * is room for the links' colours. */
Colours first_colours(Pool *pool, const SymmetryGraph *graph, const Classes *classes,
                      uint64_t *of_link);

/* Also tells apart the pipelines whose ranks hang on different switches. */
void colour_pipelines_by_switches(Pool *pool, const EngineSetup *setup, uint64_t *of_rank);
