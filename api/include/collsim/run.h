#pragma once

#include "collsim/cluster.h"
#include "collsim/summary.h"
#include "collsim/workload.h"

#include <stdint.h>

typedef struct cs_result cs_result;

/* Simulates a training iteration. The inputs may be changed or freed afterwards. */
cs_result *cs_run(const cs_workload *workload, const cs_cluster *cluster, const cs_options *options,
                  cs_error *error);
/* The result of cs_run and then cs_result_blame, but sooner: the run shares the cores with its
 * variants. */
cs_result *cs_run_with_blame(const cs_workload *workload, const cs_cluster *cluster,
                             const cs_options *options, cs_error *error);
void cs_result_free(cs_result *result);

/* Of the last step. */
int64_t cs_result_iteration_ns(const cs_result *result);
int64_t cs_result_rank_count(const cs_result *result);
/* 1 unless the option "iterations" asks for more. */
int64_t cs_result_step_count(const cs_result *result);
const cs_summary *cs_result_summary(const cs_result *result);
/* What summary.json holds. Read its "warnings". */
const char *cs_result_json(const cs_result *result);

/*
 * The result of a jobs file counts ranks through all its jobs, and has the iteration of the
 * slowest. This gives one job's own result, which lasts as long as the whole. NULL once `index` is
 * past the last.
 */
const cs_result *cs_result_job(const cs_result *result, size_t index);
/* The time of all that job's steps, over their time alone. 0 once `index` is past the last. */
double cs_result_job_slowdown(const cs_result *result, size_t index);

/* What the simulation cost: ranks that cannot be told apart are simulated once. */
int64_t cs_result_simulated_rank_count(const cs_result *result);
int64_t cs_result_event_count(const cs_result *result);

/* One rank in one step. From computing_ns on, these are the columns of ranks.csv. */
typedef struct {
    int64_t start_ns, end_ns; /* since the run began */
    int64_t computing_ns;
    int64_t communication_ns;
    int64_t overlapped_ns;                  /* communication beside compute */
    int64_t not_overlapped_ns;              /* the rest of it */
    int64_t not_overlapped_excl_receive_ns; /* that, less the bubble */
    int64_t free_ns;
    int64_t stage_ns;                          /* the step, less the bubble */
    int64_t bubble_ns;                         /* waiting for another pipeline stage */
    int64_t preparing_ns;                      /* 0, as the host is not simulated */
    int64_t tp_ns, cp_ns, dp_ns, pp_ns, ep_ns; /* in each kind of group, waiting included */
} cs_rank_statistics;

enum { CS_LAST_STEP = -1 };

/* Ranks and steps count from 0. */
bool cs_result_rank(const cs_result *result, int64_t rank, int64_t step,
                    cs_rank_statistics *statistics, cs_error *error);

/* The names of the time columns of ranks.csv, such as "computing_us". NULL past the last. */
const char *cs_rank_column_at(size_t index);

/*
 * Those columns for all ranks in one call: times_us[column * rank count + rank]. `capacity` is how
 * many numbers there is room for.
 */
bool cs_result_rank_table(const cs_result *result, int64_t step, double *times_us, size_t capacity,
                          cs_error *error);
