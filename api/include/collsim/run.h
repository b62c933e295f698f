#pragma once

#include "collsim/cluster.h"
#include "collsim/workload.h"

#include <stdint.h>

typedef struct cs_result cs_result;

/* Simulates a training iteration. The three inputs must outlive the result, unchanged. */
cs_result *cs_run(const cs_workload *workload, const cs_cluster *cluster, const cs_options *options,
                  cs_error *error);
void cs_result_free(cs_result *result);

/* Of the last step. */
int64_t cs_result_iteration_ns(const cs_result *result);
/* What the simulation cost: ranks that cannot be told apart are simulated once. */
int64_t cs_result_simulated_ranks(const cs_result *result);
int64_t cs_result_event_count(const cs_result *result);
/* What summary.json holds. */
const char *cs_result_json(const cs_result *result);

/* Whether cs_result_write could write there, for asking before a long run. */
bool cs_result_folder_check(const char *path, cs_error *error);
/* Writes the result folder, whole or not at all. It replaces an earlier result and nothing else. */
bool cs_result_write(const cs_result *result, const char *path, cs_error *error);
