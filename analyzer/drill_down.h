/*
 * MindStudio Insight's search for slow ranks. Whoever arrives last waits least, so it follows the
 * shortest group times from stages of replicas, through TP groups, down to ranks.
 */
#pragma once

#include "analyzer/fold.h"

enum { DRILL_DOWN_KEPT = 3, DRILL_DOWN_LEVELS = 3 };

typedef struct {
    int32_t element;
    double sync_us[DRILL_DOWN_LEVELS]; /* by tp, cp and dp GroupKind; NaN where not scored */
} Suspect;

typedef struct {
    bool matched; /* false if the last level that ran had no times to go by */
    int count;
    Suspect top[DRILL_DOWN_KEPT]; /* slowest first; of equals, the lower index */
} Suspects;

void drill_down(const Strategy *strategy, const Indicators views[VIEW_COUNT],
                Suspects suspects[VIEW_COUNT]);
