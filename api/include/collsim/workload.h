#pragma once

#include "collsim/options.h"

/* What each rank computes and sends in one training iteration. */
typedef struct cs_workload cs_workload;

/* Give the same options as to cs_run: some, such as "time-unit", say how to read the file. */
cs_workload *cs_workload_load(const char *path, const cs_options *options, cs_error *error);
void cs_workload_free(cs_workload *workload);
