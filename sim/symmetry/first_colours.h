/* What tells nodes apart before their neighbours are looked at. */
#pragma once

#include "sim/symmetry/colouring.h"

/* Of the first member of each class, by class; or, if `classes` is NULL, of every node. */
Colours first_colours(Pool *pool, const SymmetryGraph *graph, const Classes *classes);

/* Also tells apart the pipelines whose ranks hang on different switches. */
void colour_pipelines_by_switches(Pool *pool, const EngineSetup *setup, uint64_t *of_rank);
