/* The parallel layouts that a search considers. */
#pragma once

#include "api/options.h"
#include "collsim/generate.h"
#include "collsim/search.h"

typedef struct {
    int64_t tp, cp, pp, ep, chunks, zero;
    Recompute recompute;
    int64_t micro_batch;
} Layout;

typedef ARRAY(Layout) Layouts;

/*
 * Those whose sizes divide the GPUs and the batch; the generator may still refuse some. Layouts
 * with the same tp, cp, pp, ep and chunks stand together.
 */
bool space_list(Pool *pool, const cs_search_request *request, const cs_options *options,
                const Model *model, Layouts *layouts, Error *error);

/* A copy that shares the pool of `shared`, and must not be freed or set. */
cs_options layout_options(const cs_options *shared, const Layout *layout);

/* As `collsim generate` takes them. */
const char *layout_flags(Pool *pool, const Layout *layout);
/* With the choices that all layouts share, some of which a search makes unasked. */
const char *complete_layout_flags(Pool *pool, const cs_options *shared, const Layout *layout);
