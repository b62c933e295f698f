#include "analyzer/drill_down.h"

static const double SLOW_SHARE = 0.05;
static const double NO_TIME_US = 1e-9;

/* Compares the elements of a view along one axis. */
typedef struct {
    const Indicators *view;
    GroupKind axis;
    int32_t size;
    int32_t stride; /* between the indices of a group's members */
} Level;

static double score_us(const Suspect *suspect)
{
    double sum_us = 0;
    for (int axis = GROUP_DP; axis >= GROUP_TP; axis--)
        sum_us += isnan(suspect->sync_us[axis]) ? 0 : suspect->sync_us[axis];
    return sum_us;
}

static bool outranks(const Suspect *a, const Suspect *b)
{
    return score_us(a) != score_us(b) ? score_us(a) > score_us(b) : a->element < b->element;
}

static void consider(Suspects *suspects, const Suspect *candidate)
{
    int place = suspects->count;
    suspects->count += place < DRILL_DOWN_KEPT;
    for (; place > 0 && outranks(candidate, &suspects->top[place - 1]); place--)
        if (place < DRILL_DOWN_KEPT)
            suspects->top[place] = suspects->top[place - 1];
    if (place < DRILL_DOWN_KEPT)
        suspects->top[place] = *candidate;
}

/* Every member of a parent's group is a candidate, and inherits the parent's scores. */
static void score_group(const Level *level, int32_t first, const Suspect *parent, Suspects *found)
{
    int32_t end = first + level->size * level->stride;
    double longest_us = 0;
    for (int32_t member = first; member < end; member += level->stride)
        longest_us = fmax(longest_us, indicator_group_us(level->view, member, level->axis));
    for (int32_t member = first; longest_us >= NO_TIME_US && member < end;
         member += level->stride) {
        double sync_us = round3(longest_us - indicator_group_us(level->view, member, level->axis));
        if (isnan(sync_us) || (!parent && sync_us / longest_us <= SLOW_SHARE))
            continue;
        Suspect candidate = parent ? *parent : (Suspect){.sync_us = {NAN, NAN, NAN}};
        candidate.element = member;
        candidate.sync_us[level->axis] = sync_us;
        consider(found, &candidate);
    }
}

static Suspects descend(const Level *level, const Suspects *parents)
{
    if (level->size == 1)
        return *parents;
    Suspects found = {0};
    for (int32_t element = 0; element < level->view->element_count; element++) {
        found.matched |= !isnan(indicator_group_us(level->view, element, level->axis));
        if (parents->count == 0 && element / level->stride % level->size == 0)
            score_group(level, element, NULL, &found);
    }
    for (int i = 0; i < parents->count; i++)
        score_group(level, parents->top[i].element * level->size, &parents->top[i], &found);
    return found;
}

void drill_down(const Strategy *strategy, const Indicators views[VIEW_COUNT],
                Suspects suspects[VIEW_COUNT])
{
    int32_t dp_stride = strategy->order == ORDER_TP_CP_DP_PP ? 1 : strategy->pp;
    const Level levels[] = {
        [VIEW_TP] = {&views[VIEW_TP], GROUP_TP, strategy->tp, 1},
        [VIEW_CP] = {&views[VIEW_CP], GROUP_CP, strategy->cp, 1},
        [VIEW_PP] = {&views[VIEW_PP], GROUP_DP, strategy->dp, dp_stride},
    };
    suspects[VIEW_DP] = (Suspects){.matched = true};
    for (int view = VIEW_PP; view >= VIEW_TP; view--)
        suspects[view] = descend(&levels[view], &suspects[view + 1]);
}
