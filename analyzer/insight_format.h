/* The names in a folder that MindStudio Insight imports, for our reader and our writer alike. */
#pragma once

#include "analyzer/profile.h"

#define INSIGHT_FOLDER "cluster_analysis_output"
#define INSIGHT_METADATA "profiler_metadata.json" /* beside the folder; the rest are in it */
#define INSIGHT_STEP_TIMES "cluster_step_trace_time.csv"
#define INSIGHT_GROUPS "communication_group.json"
#define INSIGHT_GROUP_TIMES "cluster_communication.json"
#define INSIGHT_MATRIX "cluster_communication_matrix.json"
/* Ours, which Insight passes over: its own files cannot state every strategy. */
#define INSIGHT_STRATEGY "collsim_strategy.json"
/* Insight keeps these in the folder that it imported, and then ignores the files. */
#define INSIGHT_CACHES "cluster.db", "cluster.db-wal", "cluster.db-shm"

#define INSIGHT_TOTAL_PREFIX "Total Op Info@"

typedef struct {
    const char *name;
    TimeKind time;
} InsightColumn;
extern const InsightColumn INSIGHT_COLUMNS[TIME_IN_GROUP];

/* By GroupKind; both end with NULL. */
extern const char *const INSIGHT_GROUP_LABELS[];
extern const char *const INSIGHT_SIZE_KEYS[];
