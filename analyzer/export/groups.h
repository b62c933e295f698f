/* The labelled groups of an export: of each kind that was used, one for every rank. */
#pragma once

#include "analyzer/profile.h"
#include "sim/job.h"

/* Insight stores them with one SQL statement, and SQLite limits a statement's parameters. */
#define INSIGHT_MOST_GROUPS 6553

typedef struct {
    int32_t id;
    GroupKind kind;
    int32_t number; /* among those of its kind */
    int32_t *ranks; /* ascending */
    int32_t size;
} ExportGroup;

typedef struct {
    ARRAY(ExportGroup) groups;             /* those with the same ranks stand together */
    int32_t *id_of_rank[GROUP_TIME_COUNT]; /* NULL for a kind that was not used */
    bool are_merged; /* neighbours of one kind were joined, to stay within the limit */
} ExportGroups;

ExportGroups export_groups(Pool *pool, const Job *job, const RankStatistics *statistics,
                           int32_t step_count);

bool export_same_ranks(const ExportGroup *a, const ExportGroup *b);

static inline int64_t export_group_ns(const RankStatistics *rank, GroupKind kind)
{
    return rank->group_ns[kind] + (kind == GROUP_DP ? rank->group_ns[GROUP_DP_EP] : 0);
}
