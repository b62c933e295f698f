/*
 * Incremental sharing: mends the max-min rates after an instant's starts and stops.
 *
 * Rates are max-min fair exactly when no pipe is overfull, and every activity either runs at its
 * top rate or has a bottleneck: a full pipe on which no connection is faster than its own. The rate
 * of those connections is the pipe's level. The test is local, and so is the repair.
 *
 * A pipe is put in doubt when it may be overfull, or when it is a bottleneck and its traffic has
 * changed (gauges.c). It then finds its level anew, taking the rates of the users that are held
 * elsewhere as given. Its own users move to that level, and it takes over any others that are
 * faster. Each move may put more pipes in doubt. When none is left, the test holds everywhere. A
 * bundle that has users finds its level together with its pipes', since those would only pass the
 * users to and fro.
 *
 * This ends, as in Charny, Clark and Jain's distributed scheme (1995). Whatever the other rates
 * are, no pipe finds a level below the lowest true one. So the pipe that has that level soon finds
 * it, and keeps it; and so on upwards. Taking the lowest level first saves most of the detours.
 *
 * Sums are integers, so the rates equal those of progressive filling to the last bit.
 * tests/sim/test_sharing.c checks that on random traffic.
 */
#include "sim/network/sharing_state.h"

#include <math.h>

/* Only the order of mending depends on it. A bundle that holds none of its users but may have to
 * will begin with the fastest of them. */
static double expected_level(const Crowd *crowd)
{
    bool is_new = crowd->is_bundle && crowd->rising_count == 0 &&
                  (crowd->level == 0 || crowd->gauge > safe_capacity(crowd->pipe));
    return is_new ? crowd->filling.fastest : crowd->level;
}

static void push_doubt(Sharing *sharing, Crowd *crowd)
{
    Level level = {expected_level(crowd), (uint32_t)(crowd - sharing->crowds)};
    crowd->is_queued = true;
    array_push(sharing->pool, &sharing->in_doubt, level);
    Level *heap = sharing->in_doubt.items;
    size_t place = sharing->in_doubt.count - 1;
    for (; place > 0 && heap[(place - 1) / 2].rate > level.rate; place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = level;
}

static inline void doubt(Sharing *sharing, Crowd *crowd)
{
    crowd->alarm = ALARM_IN_DOUBT;
    if (!crowd->is_watched)
        gauges_set_watched(sharing, crowd, true);
    if (!crowd->is_queued && !is_in_doubt(crowd->bundle))
        push_doubt(sharing, crowd);
}

/* A pipe is mended on its bundle's filling, which holds only while the bundle is watched. And a
 * change that has spread far is likely to reach the bundle's other pipes too. */
void sharing_doubt(Sharing *sharing, Crowd *crowd)
{
    const Crowd *bundle = crowd->bundle;
    if (is_in_use(bundle) && !is_in_doubt(bundle) &&
        (!bundle->is_watched || sharing->moved_count > as_bundle(sharing, bundle)->watched.count))
        doubt(sharing, crowd->bundle);
    doubt(sharing, crowd);
}

static Crowd *pop_doubt(Sharing *sharing)
{
    Level *heap = sharing->in_doubt.items;
    Crowd *crowd = &sharing->crowds[heap->index];
    size_t count = --sharing->in_doubt.count;
    levels_sift_down(heap, count, 0, heap[count]);
    crowd->is_queued = false;
    return crowd;
}

/* With no branch, since none could be predicted. */
static inline void note_move(Sharing *sharing, Contender *contender)
{
    sharing->moved[sharing->moved_count] = contender;
    sharing->moved_count += !contender->has_moved;
    contender->has_moved = true;
    prefetch_lines(&sharing->activities[contender->activity], sizeof(Activity));
}

/* If the pipe that moves it is its only watched one, the gauges may go on counting it at a higher
 * rate. Rates go up and down, so most such moves then reach no other pipe. */
static inline void move(Sharing *sharing, Contender *contender, double rate)
{
    double before = contender->gauged_rate;
    contender->next_rate = rate;
    note_move(sharing, contender);
    if (contender->watched_count == 1 && rate <= before && 2 * rate >= before)
        return;
    contender->gauged_rate = rate;
    Crowd *crowds = sharing->crowds;
    for (const ListedLoad *load = contender->listed, *end = load + contender->listed_count;
         load < end; load++)
        gauges_add(sharing, &crowds[load->crowd], (rate - before) * load->connections);
}

/* A bundle's level is no higher than that of any of its pipes. */
static void set_level(Crowd *crowd, double level)
{
    crowd->level = level;
    if (crowd->bundle && (crowd->bundle->level == 0 || level < crowd->bundle->level))
        crowd->bundle->level = level;
}

void sharing_guess_rate(Sharing *sharing, Contender *contender, Crowd *bottleneck, double level)
{
    contender->next_rate = contender->gauged_rate = level;
    contender->bottleneck = bottleneck;
    set_level(bottleneck, level);
    sharing_doubt(sharing, bottleneck);
}

static void release_stopped(Sharing *sharing, Crowd *crowd)
{
    while (crowd->rising_count > crowd->filling.rising_count) {
        Contender *contender = crowd->users[--crowd->rising_count].contender;
        if (contender->bottleneck != crowd)
            continue;
        contender->bottleneck = NULL;
        if (contender->next_rate != contender->top_rate)
            move(sharing, contender, contender->top_rate);
    }
}

/* Gives the level, or INFINITY if the pipe holds nothing. Meanwhile the pipe is in doubt, so that
 * it takes no notice of its own users' moves. */
static inline double adopt_level(Sharing *sharing, Crowd *crowd)
{
    double level = crowd->filling.level;
    double alarm = crowd->alarm;
    crowd->alarm = ALARM_IN_DOUBT;
    if (crowd->rising_count > crowd->filling.rising_count)
        release_stopped(sharing, crowd);
    bool holds_any = crowd->filling.holds_bundle;
    for (const PipeUser *user = crowd->users, *end = user + crowd->rising_count; user < end;
         user++) {
        Contender *contender = user->contender;
        if (contender->bottleneck != crowd) {
            if (contender->next_rate <= level)
                continue;
            contender->bottleneck = crowd;
        }
        holds_any = true;
        if (contender->next_rate != level)
            move(sharing, contender, level);
    }
    crowd->alarm = alarm;
    crowd->level = holds_any ? level : 0;
    return holds_any ? level : INFINITY;
}

static void mend_bundle(Sharing *sharing, Crowd *crowd)
{
    const Bundle *bundle = as_bundle(sharing, crowd);
    /* Users that it holds are about to make room, so the gauges would raise false alarms. */
    if (crowd->rising_count == 0)
        gauges_check_pipes(sharing, crowd);
    levels_find_for_bundle(sharing, crowd);
    crowd->alarm = ALARM_WATCHED;
    double lowest = adopt_level(sharing, crowd);
    /* Backwards, since a pipe may leave the list. */
    for (size_t i = bundle->watched.count; i-- > 0;) {
        Crowd *part = bundle->watched.items[i];
        double level = adopt_level(sharing, part);
        lowest = lesser(lowest, level);
        /* It is in doubt again if an earlier pipe has moved a user that both have. */
        if (level == INFINITY && !is_in_doubt(part))
            gauges_review(sharing, part);
    }
    crowd->level = lowest < INFINITY ? lowest : 0;
    gauges_check_pipes(sharing, crowd);
    if (bundle->watched.count == 0 && lowest == INFINITY)
        gauges_review(sharing, crowd);
}

/* The rest of its bundle is left alone, unless the bundle's users must slow down, or were held by
 * this pipe only. */
static void mend_pipe(Sharing *sharing, Crowd *crowd)
{
    bool held_bundle = crowd->filling.holds_bundle;
    bool fits = levels_find_for_pipe(sharing, crowd);
    if (crowd->bundle) {
        uint32_t *holder_count = &as_bundle(sharing, crowd->bundle)->holder_count;
        bool was_last = held_bundle && !crowd->filling.holds_bundle && *holder_count == 1;
        if (!fits || was_last) {
            sharing_doubt(sharing, crowd->bundle);
            return;
        }
        *holder_count += (uint32_t)(crowd->filling.holds_bundle - held_bundle);
    }
    crowd->alarm = ALARM_WATCHED;
    double level = adopt_level(sharing, crowd);
    if (level == INFINITY)
        gauges_review(sharing, crowd);
    else
        set_level(crowd, level);
}

/* False if it gives up. Only a rounding that breaks the argument above could bring that about. */
static bool mend_all(Sharing *sharing)
{
    enum { MOST_VISITS_PER_PIPE = 1000 };
    uint64_t visits_left = (uint64_t)MOST_VISITS_PER_PIPE * sharing->pipe_count;
    for (; sharing->in_doubt.count > 0 && visits_left > 0; visits_left--) {
        Crowd *crowd = pop_doubt(sharing);
        if (!is_in_doubt(crowd) || is_in_doubt(crowd->bundle))
            continue;
        if (crowd->is_bundle)
            mend_bundle(sharing, crowd);
        else
            mend_pipe(sharing, crowd);
    }
    return sharing->in_doubt.count == 0;
}

void sharing_settle(Sharing *sharing, bool everything)
{
    if (everything || !mend_all(sharing))
        sharing_solve_in_full(sharing);
    else
        sharing_set_next_rates(sharing);
}
