/* Each view's indicators, by MindStudio Insight's rules, down to where it rounds. */
#pragma once

#include "analyzer/profile.h"
#include "analyzer/view.h"

typedef struct {
    const char *const *keys; /* the group times come last, except in the dp view, which has none */
    int key_count;
    int32_t element_count;
    double *values; /* [element * key_count + key]; NaN where there is no data */
    /* [element * GROUP_TIME_COUNT + group]: also of elements that are shown without data. */
    double *group_us;
} Indicators;

void fold_views(Pool *pool, const Profile *profile, Indicators views[VIEW_COUNT]);

static inline double *indicators_of(const Indicators *view, int32_t element)
{
    return view->values + (size_t)element * (size_t)view->key_count;
}

static inline double indicator_group_us(const Indicators *view, int32_t element, GroupKind group)
{
    return view->group_us[element * GROUP_TIME_COUNT + (int)group];
}
