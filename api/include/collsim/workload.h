#pragma once

#include "collsim/options.h"

typedef struct cs_workload cs_workload;

cs_workload *cs_workload_load(const char *path, const cs_options *options, cs_error *error);
void cs_workload_free(cs_workload *workload);
