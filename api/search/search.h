/* Branch and bound: layouts are simulated in the order of their lower bounds, until none can place.
 */
#pragma once

#include "api/search/space.h"

typedef struct {
    const Layout *layout;
    int64_t memory_bytes;
    int64_t bound_ns;
    /* Once simulated. */
    int64_t time_ns;
    const char *summary_json;
} Candidate;

typedef struct {
    Pool *pool;
    const cs_search_request *request;
    const cs_cluster *cluster;
    const cs_options *options;
    int64_t capacity_bytes;
    Layouts layouts;
    ARRAY(Candidate) fitting;
    ARRAY(Candidate) best; /* fastest first */
    Candidate smallest;    /* of those that are too big */
    int64_t too_big_count, simulated_count, failed_count;
    Error refusal; /* the generator's first */
    Error failure; /* the first simulation's that failed */
} Search;

void search_put_json(const Search *search, cs_document *document);
