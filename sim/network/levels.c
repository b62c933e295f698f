/*
 * Progressive filling (max_min.h) of one pipe, or of one bundle and its pipes, while all the others
 * keep their levels. A level only rises when slower users stop, so all the users below the lowest
 * level can be stopped at once.
 *
 * Mostly the same users stop as the last time, so a filling resumes from there. Whichever users are
 * taken to have stopped, sharing the rest of the capacity among the others gives a rate that is no
 * higher than the level. The stopped users below that rate are rightly stopped, and any others are
 * woken. The filling has then reached a state that it would also have reached from zero.
 */
#include "base/prefetch.h"
#include "sim/network/sharing_state.h"

#include <math.h>

/* What the user could have, but for this pipe. */
static double most_rate_in(const Crowd *crowd, const PipeUser *user)
{
    return user->contender->bottleneck == crowd ? user->contender->top_rate
                                                : user->contender->next_rate;
}

static int64_t taken_at(const PipeUser *user, double rate)
{
    return max_min_taken(user->copies, user->demand, rate / user->contender->top_rate);
}

/* No less than the user takes, stopped or rising, at up to this rate. */
static double carried_at(const PipeUser *user, double rate)
{
    return rate * (double)user->weight / WEIGHT_UNIT;
}

/* Counts the users anew, and takes those to have stopped that did so the last time. */
static void resume(Crowd *crowd)
{
    const Pipe *pipe = crowd->pipe;
    const PipeUser *user = crowd->users;
    int64_t weight = 0;
    double slowest = INFINITY;
    for (; user < crowd->users + crowd->rising_count; user++) {
        prefetch_lines((const char *)user->contender + CACHE_LINE_BYTES,
                       USUAL_CONTENDER_BYTES - CACHE_LINE_BYTES);
        weight += user->weight;
        slowest = lesser(slowest, most_rate_in(crowd, user));
    }
    int64_t spare = pipe->capacity;
    double room = safe_capacity(pipe);
    double fastest = 0;
    for (; user < crowd->users + crowd->user_count; user++) {
        double rate = user->contender->next_rate;
        spare -= taken_at(user, rate);
        room -= carried_at(user, rate);
        fastest = greater(fastest, rate);
    }
    crowd->filling = (Filling){.spare = spare,
                               .weight = weight,
                               .unasked = pipe->capacity - pipe->demand,
                               .room = room,
                               .slowest = slowest,
                               .fastest = fastest,
                               .level = INFINITY,
                               .rising_count = crowd->rising_count};
}

static void wake(Crowd *crowd, double least_rate)
{
    Filling *filling = &crowd->filling;
    filling->fastest = 0;
    for (uint32_t i = crowd->rising_count; i < crowd->user_count; i++) {
        const PipeUser *user = &crowd->users[i];
        double rate = user->contender->next_rate;
        if (rate < least_rate) {
            filling->fastest = greater(filling->fastest, rate);
            continue;
        }
        filling->spare += taken_at(user, rate);
        filling->room += carried_at(user, rate);
        filling->weight += user->weight;
        filling->slowest = lesser(filling->slowest, rate);
        swap_users(crowd, i, crowd->rising_count++);
    }
    filling->rising_count = crowd->rising_count;
}

/* Lets the stopped users rise again that have this rate or more. */
static inline void wake_faster(Crowd *crowd, double least_rate)
{
    if (crowd->filling.fastest >= least_rate)
        wake(crowd, least_rate);
}

static bool stop(Crowd *crowd, double level)
{
    Filling *filling = &crowd->filling;
    uint32_t before = filling->rising_count;
    filling->slowest = INFINITY;
    for (uint32_t i = before; i-- > 0;) {
        const PipeUser *user = &crowd->users[i];
        double rate = most_rate_in(crowd, user);
        if (rate >= level) {
            filling->slowest = lesser(filling->slowest, rate);
            continue;
        }
        filling->spare -= taken_at(user, rate);
        filling->room -= carried_at(user, rate);
        filling->weight -= user->weight;
        filling->fastest = greater(filling->fastest, rate);
        swap_users(crowd, i, --filling->rising_count);
    }
    return filling->rising_count < before;
}

/* Stops the users that cannot reach the level. False if there are none. */
static inline bool stop_slower(Crowd *crowd, double level)
{
    return crowd->filling.slowest < level && stop(crowd, level);
}

/* What a bundle's users add to each of its pipes. */
typedef struct {
    int64_t demand;
    int64_t taken;  /* by those that have stopped */
    double carried; /* a little more than that, and than it was while they rose */
    double fastest; /* of those */
    int64_t weight; /* of the others */
} Overlay;

static Overlay overlay_of(const Crowd *bundle)
{
    const Filling *filling = &bundle->filling;
    return (Overlay){bundle->pipe->demand, bundle->pipe->capacity - filling->spare,
                     safe_capacity(bundle->pipe) - filling->room, filling->fastest,
                     filling->weight};
}

/* At which the pipe fills, if no more users stop. */
static inline double filling_rate(const Filling *filling, const Overlay *overlay)
{
    int64_t weight = filling->weight + overlay->weight;
    return overlay->demand > filling->unasked && weight > 0
               ? max_min_filling_rate(filling->spare - overlay->taken, weight)
               : INFINITY;
}

/* Up to which it cannot fill, whether or not the stopped users are rightly stopped. */
static double safe_rate(const Filling *filling, const Overlay *overlay)
{
    return overlay->demand > filling->unasked ? (filling->room - overlay->carried) * WEIGHT_UNIT /
                                                    (double)(filling->weight + overlay->weight + 1)
                                              : INFINITY;
}

/* Raises a pipe's own users, once those of its bundle have all stopped. */
static inline void fill_alone(Crowd *crowd, int64_t bundle_demand, int64_t taken_by_bundle)
{
    do
        crowd->filling.level =
            filling_rate(&crowd->filling, &(Overlay){bundle_demand, .taken = taken_by_bundle});
    while (stop_slower(crowd, crowd->filling.level));
}

static void resume_together(Crowd *crowd, Crowd *const *parts, size_t count)
{
    resume(crowd);
    Overlay overlay = overlay_of(crowd);
    double lowest = safe_rate(&crowd->filling, &(Overlay){0});
    for (size_t i = 0; i < count; i++) {
        if (parts[i]->alarm != ALARM_WATCHED) {
            parts[i]->alarm = ALARM_WATCHED;
            resume(parts[i]);
        }
        double safe = safe_rate(&parts[i]->filling, &overlay);
        wake_faster(parts[i], safe);
        lowest = lesser(lowest, safe);
    }
    wake_faster(crowd, lowest);
}

/* Raises all users together, until the first pipe fills or the bundle's users have all stopped. */
static double fill_together(Crowd *crowd, Crowd *const *parts, size_t count)
{
    while (crowd->filling.rising_count > 0) {
        Overlay overlay = overlay_of(crowd);
        double lowest = filling_rate(&crowd->filling, &(Overlay){0});
        double slowest = INFINITY;
        for (size_t i = 0; i < count; i++) {
            Filling *filling = &parts[i]->filling;
            filling->level = filling_rate(filling, &overlay);
            lowest = lesser(lowest, filling->level);
            slowest = lesser(slowest, filling->slowest);
        }
        bool any_stopped = stop_slower(crowd, lowest);
        for (size_t i = 0; slowest < lowest && i < count; i++)
            any_stopped |= stop_slower(parts[i], lowest);
        if (!any_stopped)
            return lowest;
    }
    return INFINITY;
}

/* They are about to be moved. Few pipes of a bundle have more. */
static void prefetch_first_users(const Crowd *crowd)
{
    prefetch_lines(crowd->users[0].contender, 1);
    prefetch_lines(crowd->users[crowd->user_count > 1].contender, 1);
}

void levels_find_for_bundle(const Sharing *sharing, Crowd *crowd)
{
    Bundle *bundle = as_bundle(sharing, crowd);
    Crowd *const *parts = bundle->watched.items;
    size_t count = bundle->watched.count;
    resume_together(crowd, parts, count);
    double level = crowd->filling.level = fill_together(crowd, parts, count);
    int64_t taken = crowd->pipe->capacity - crowd->filling.spare;
    for (uint32_t i = 0; i < crowd->filling.rising_count; i++)
        taken += taken_at(&crowd->users[i], level);
    uint32_t holder_count = 0;
    for (size_t i = 0; i < count; i++) {
        Filling *filling = &parts[i]->filling;
        prefetch_first_users(parts[i]);
        filling->holds_bundle = filling->level == level && level < INFINITY;
        holder_count += filling->holds_bundle;
        if (!filling->holds_bundle)
            fill_alone(parts[i], crowd->pipe->demand, taken);
    }
    bundle->taken = taken;
    bundle->holder_count = holder_count;
}

bool levels_find_for_pipe(const Sharing *sharing, Crowd *crowd)
{
    Filling *own = &crowd->filling;
    resume(crowd);
    if (!is_in_use(crowd->bundle)) {
        wake_faster(crowd, safe_rate(own, &(Overlay){0}));
        fill_alone(crowd, 0, 0);
        return true;
    }
    Overlay overlay = overlay_of(crowd->bundle);
    double level = crowd->bundle->filling.level;
    wake_faster(crowd, level < INFINITY ? level : safe_rate(own, &overlay));
    if (level < INFINITY) {
        stop_slower(crowd, level);
        own->level = filling_rate(own, &overlay);
        if (own->level < level)
            return false;
        own->holds_bundle = own->level == level;
    }
    if (safe_rate(own, &overlay) <= greater(own->fastest, overlay.fastest))
        return false;
    if (!own->holds_bundle)
        fill_alone(crowd, overlay.demand, as_bundle(sharing, crowd->bundle)->taken);
    return true;
}
