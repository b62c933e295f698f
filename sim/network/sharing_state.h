/*
 * The insides of the sharing. sharing.c tracks the work, pipes.c groups the links, and users.c puts
 * activities on them. gauges.c notices which pipes a change upsets, and sharing_update.c and
 * levels.c find their rates. For tests, sharing_in_full.c finds all rates at once.
 *
 * Most activities and pipes are never contended, so what contention needs is kept apart, in
 * contenders and crowds. Those are recycled, which keeps them in the processor's cache.
 */
#pragma once

#include "base/recycler.h"
#include "sim/network/max_min.h"
#include "sim/network/sharing.h"

#include <float.h>

#define NO_PIPE UINT32_MAX
#define UNLISTED UINT32_MAX
#define STALE_CAPACITY (-1)

typedef struct {
    uint32_t pipe;
    uint32_t copies;
    double connections;
} PipeLoad;

typedef struct {
    const LinkLoad *made_from; /* or NULL */
    uint32_t room;
    PipeLoad items[];
} PipeLoads;

typedef struct Contender Contender;
typedef struct Crowd Crowd;

typedef struct {
    const Traffic *traffic; /* NULL when not running */
    double top_rate;        /* of its largest connection */
    double rate;            /* 0 until it is first settled */
    double work_left_ns;    /* at top speed, as of updated_ns */
    int64_t updated_ns;
    Contender *contender; /* NULL unless a pipe lists it */
    PipeLoads *loads;
    uint32_t load_count;
    uint8_t timer_moves; /* since it started, or since its timer fired early */
    bool is_unsettled;   /* it is in `unsettled` */
    bool is_bundled;     /* it loads whole bundles */
} Activity;

/* Links that all have the same users; see pipes.c. No sum includes that of the pipe's bundle. */
typedef struct {
    int64_t capacity;      /* the least of its links', or STALE_CAPACITY while it is in `stale` */
    int64_t demand;        /* if every user ran at top speed */
    uint32_t bundle;       /* the pipe that it is part of, or NO_PIPE */
    uint32_t crowd;        /* 0 unless it lists its users or is a bundle */
    uint32_t unlisted_sum; /* of the next ones' numbers, which names the last of them */
    uint32_t unlisted_count : 31; /* users that are only counted; see users.c */
    bool is_busy : 1;             /* it is among its bundle's busy pipes */
} Pipe;

/* As much of a listed load as a change of rate needs. */
typedef struct {
    uint32_t crowd;
    float connections; /* of all its copies */
} ListedLoad;

/* An activity that may be slowed. */
struct Contender {
    double top_rate;         /* the activity's */
    double next_rate;        /* the guess that is being improved; afterwards the activity's rate */
    double gauged_rate;      /* at which the gauges count it; no less than next_rate */
    const Crowd *bottleneck; /* whose full pipe holds it to its next rate, or NULL */
    int64_t timer_ns;        /* no later than its end; known once it has been slowed */
    uint32_t *places;        /* by load: among the crowd's users, or UNLISTED */
    uint32_t activity;
    uint32_t watched_count; /* of its listed loads, those on bundles and on watched pipes */
    uint32_t listed_count;
    bool has_moved; /* it is in `moved` */
    ListedLoad listed[];
};

/* How much of one is worth fetching ahead. */
enum { USUAL_CONTENDER_BYTES = 3 * CACHE_LINE_BYTES };

/* A listed load, as the pipe sees it. */
typedef struct {
    Contender *contender;
    uint32_t load; /* among the activity's */
    uint32_t copies;
    int64_t weight;
    int64_t demand; /* of one copy at the top rate */
} PipeUser;

/* How a pipe fills; see levels.c. It holds for as long as the pipe is watched and not in doubt. */
typedef struct {
    int64_t spare;         /* its capacity, less what its own stopped users take */
    int64_t weight;        /* of its own rising users */
    int64_t unasked;       /* its capacity, less its own users' demand */
    double room;           /* less than `spare` was at any time on the way */
    double slowest;        /* no rising user could have less, but for this pipe */
    double fastest;        /* no stopped user has more */
    double level;          /* INFINITY if all have stopped */
    uint32_t rising_count; /* of its users, which come first; the others have stopped */
    bool holds_bundle;     /* it is full at the rate of its bundle's fastest users */
} Filling;

#define ALARM_IN_DOUBT INFINITY   /* the pipe will be mended anyway */
#define ALARM_NO_ROOM (-DBL_MAX)  /* only its users' top rates keep it from being overfull */
#define ALARM_WATCHED (-INFINITY) /* any change puts it in doubt */

/* The listed users of a pipe. */
struct Crowd {
    double gauge; /* what they carry at their gauged rates; see gauges.c */
    double alarm; /* up to which the gauge may rise without being looked at */
    /* The rate of those whose bottleneck it is; 0 if there are none. In a bundle, the lowest such
     * rate of its own or of its pipes. */
    double level;
    const Pipe *pipe;
    Crowd *bundle;   /* of which the pipe is part, or NULL */
    PipeUser *users; /* with room for 2 to the power of room_log2 */
    uint32_t user_count;
    /* So many come first that were rising when it last filled. They include all that it holds. */
    uint32_t rising_count;
    uint8_t room_log2;
    bool is_bundle;
    bool is_watched;
    bool is_queued; /* it is in `in_doubt` */
    Filling filling;
    PipeUser first_users[2]; /* are `users`, until there are more */
};

typedef ARRAY(uint32_t) Indices;

typedef struct {
    Indices busy;           /* its pipes that have users of their own, and some that had */
    ARRAY(Crowd *) watched; /* of those; while it has users, it is then watched too */
    uint32_t holder_count;  /* how many of those hold it */
    double most_gauge;      /* that leaves room on the others */
    int64_t taken;          /* by all its users, when it last filled */
} Bundle;

typedef struct {
    uint32_t pipe;
    uint32_t next_in_pipe;   /* a link plus one, or 0 */
    uint32_t next_in_bundle; /* likewise */
    int64_t capacity;
} SharedLink;

typedef struct {
    const LinkLoad *loads;
    uint32_t load_count;
    uint32_t activity;
} Declaration;

struct Sharing {
    Pool *pool;
    EventQueue *queue;
    uint32_t first_timer;
    uint32_t link_count;
    uint32_t activity_count;
    SharedLink *links;
    Activity *activities;

    ARRAY(Declaration) declared; /* by activity */
    size_t *first_user;          /* per link, into `users` */
    uint32_t *users;             /* ascending for each link */

    Pipe *pipes; /* the bundles first */
    uint32_t pipe_count;
    uint32_t bundle_count;
    uint32_t *first_link; /* by pipe; plus one */
    Bundle *bundles;
    bool *is_awake; /* by bundle: it has users. Apart, since every start asks. */
    Indices stale;  /* the pipes whose capacities must be found again */
    bool has_fixed_loads;

    Crowd *crowds; /* the first is left unused, and the bundles' follow it */
    uint32_t crowd_count;
    Indices free_crowds;
    Recycler blocks; /* for contenders, and for the crowds' users */

    LinkLog *log;           /* or NULL */
    double *unlogged_share; /* by activity: of its work, what was left when it was last logged */

    Indices unsettled; /* the activities that have yet to get their rates */
    Contender **moved; /* while rates are mended; with room for all and one more */
    size_t moved_count;
    ARRAY(Level) in_doubt; /* a heap of the crowds whose levels may be wrong, or were */
};

/* Counts the work done so far, and moves the activity's timer. */
void sharing_set_rate(Sharing *sharing, uint32_t activity, double rate);
/* Does so for all that are unsettled or have moved, with their next rates. */
void sharing_set_next_rates(Sharing *sharing);

static inline void sharing_unsettle(Sharing *sharing, uint32_t activity)
{
    if (!sharing->activities[activity].is_unsettled)
        array_push(sharing->pool, &sharing->unsettled, activity);
    sharing->activities[activity].is_unsettled = true;
}

static inline Crowd *crowd_of(const Sharing *sharing, uint32_t pipe)
{
    return pipe == NO_PIPE || !sharing->pipes[pipe].crowd
               ? NULL
               : &sharing->crowds[sharing->pipes[pipe].crowd];
}

static inline Bundle *as_bundle(const Sharing *sharing, const Crowd *crowd)
{
    return &sharing->bundles[crowd->pipe - sharing->pipes];
}

static inline bool is_in_use(const Crowd *crowd)
{
    return crowd && crowd->user_count > 0;
}

static inline bool is_in_doubt(const Crowd *crowd)
{
    return crowd && crowd->alarm == ALARM_IN_DOUBT;
}

/* Traffic below this cannot fill the pipe, however the sums were rounded. */
static inline double safe_capacity(const Pipe *pipe)
{
    return (double)pipe->capacity * (1 - 0x1p-16);
}

static inline void put_user(const Crowd *crowd, uint32_t place, PipeUser user)
{
    crowd->users[place] = user;
    user.contender->places[user.load] = place;
}

static inline void swap_users(const Crowd *crowd, uint32_t a, uint32_t b)
{
    if (a == b)
        return;
    PipeUser first = crowd->users[a];
    put_user(crowd, a, crowd->users[b]);
    put_user(crowd, b, first);
}

/* pipes.c */
void pipes_create(Sharing *sharing);
/* Gives the activity the loads of its traffic, on pipes whose capacities are known. */
void pipes_find_loads(Sharing *sharing, Activity *activity);

/* users.c */
void users_add(Sharing *sharing, uint32_t index);
void users_remove(Sharing *sharing, uint32_t index);
void users_drop_idle_pipes(const Sharing *sharing, Bundle *bundle);

/* gauges.c */
void gauges_set_watched(Sharing *sharing, Crowd *crowd, bool is_watched);
/* Stops watching a pipe that has been mended and holds nothing, unless it may be overfull. */
void gauges_review(Sharing *sharing, Crowd *crowd);
/* Puts in doubt the bundle's pipes that its users may have overfilled. */
void gauges_check_pipes(Sharing *sharing, const Crowd *crowd);
void gauges_hear_alarm(Sharing *sharing, Crowd *crowd);

static inline void gauges_add(Sharing *sharing, Crowd *crowd, double carried)
{
    crowd->gauge += carried;
    if (crowd->gauge > crowd->alarm)
        gauges_hear_alarm(sharing, crowd);
}

/* levels.c: these bring fillings up to date. */
/* Takes its bundle's filling as given, and is false if that may have to change. */
bool levels_find_for_pipe(const Sharing *sharing, Crowd *crowd);
/* Also for its watched pipes, which are then no longer in doubt. */
void levels_find_for_bundle(const Sharing *sharing, Crowd *crowd);

/* sharing_update.c */
void sharing_doubt(Sharing *sharing, Crowd *crowd);
/* Takes a new contender to be held at this level. */
void sharing_guess_rate(Sharing *sharing, Contender *contender, Crowd *bottleneck, double level);

/* sharing_in_full.c: sets every rate from the links themselves, with no regard to pipes. */
void sharing_solve_in_full(Sharing *sharing);
