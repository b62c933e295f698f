/* Lets a caller follow a long simulation, and stop it. */
#pragma once

#include <stdbool.h>

typedef struct {
    /* Called every few milliseconds, or NULL. Returning false ends the run with an error. */
    bool (*report)(void *context, double share_done);
    void *context;
} Progress;

static inline bool progress_goes_on(const Progress *progress, double share_done)
{
    return !progress->report || progress->report(progress->context, share_done);
}
