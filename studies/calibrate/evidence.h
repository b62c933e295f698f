/* Turns a request's logs into series, and into the cluster that their fit starts from. */
#pragma once

#include "collsim/calibrate.h"
#include "studies/calibrate/series.h"

typedef struct {
    Cluster cluster;
    TextList held_keys;   /* those that the user set, and those that the logs cannot speak for */
    ARRAY(Series) series; /* those to fit, then those only to check */
    size_t fitted_count;
    bool assumes_nics; /* the fit depends on a node.nics that only the preset vouches for */
    TextList notes;
    TextList warnings;
} Evidence;

bool evidence_gather(Pool *pool, const cs_calibrate_request *request, const cs_options *options,
                     Evidence *evidence, Error *error);

/* Two of its steps, for series that come from elsewhere. */
double evidence_row_weight(Launching launching, int64_t bytes);
void evidence_hold_unexercised(Pool *pool, Evidence *evidence);
