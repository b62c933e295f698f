/*
 * The ranks that are slow themselves. The ranks of one pipeline stage do the same work, so each is
 * held against its stage alone, and only on time that is its own: waiting for others never counts.
 */
#pragma once

#include "analyzer/profile.h"

/* Times here are per step. */
typedef struct {
    int32_t rank;
    TimeKind cause; /* TIME_COMPUTING, or TIME_FREE for a host that leaves its GPU idle */
    double own_us;
    double peers_us;
    double waiting_us; /* communication that is not overlapped */
    double peers_waiting_us;
} Culprit;

typedef struct {
    int32_t rank_count; /* those that are present and computed at all */
    double usual_us[TIME_IN_GROUP];
} StageNorm;

typedef struct {
    ARRAY(Culprit) culprits; /* those that lose most time first */
    StageNorm *stages;
    int32_t peerless_count; /* ranks alone in their stage, which cannot be judged */
    double compute_limit;   /* the share above its peers from which a rank's compute is slow */
} Inquiry;

Inquiry find_culprits(Pool *pool, const Profile *profile);
