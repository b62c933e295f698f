#pragma once

#include "collsim/cluster.h"
#include "collsim/options.h"

#include <stdint.h>

/* A cluster built for some number of GPUs, to be looked at. */
typedef struct cs_topo cs_topo;

typedef struct {
    int64_t gpus; /* 0: an imported file's GPUs, or one node's, or as many as the route needs */
    bool lists_links;
    bool has_route; /* describe the route between the next two */
    int64_t route_from_gpu;
    int64_t route_to_gpu;
    bool draws; /* for cs_topo_svg */
} cs_topo_request;

/* What `collsim topo` does. Of the options, the placement, faults and seed count. */
cs_topo *cs_topo_describe(const cs_topo_request *request, const cs_cluster *cluster,
                          const cs_options *options, cs_error *error);
const char *cs_topo_json(const cs_topo *topo);
/* A cluster file with every key written out. */
const char *cs_topo_cluster_file(const cs_topo *topo);
/* NULL unless the request asked for it. */
const char *cs_topo_svg(const cs_topo *topo);
void cs_topo_free(cs_topo *topo);
