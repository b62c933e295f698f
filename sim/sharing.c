#include "sim/sharing.h"

#include <math.h>

/* Weights are fixed-point too, with this many to a connection. */
static const double WEIGHT_UNIT = 0x1p30;

typedef struct {
    int64_t capacity;
    int64_t demand; /* if every activity on it ran at top speed */
} Link;

/* A link's part in one solve. */
typedef struct {
    uint64_t solve;  /* the last that reached it */
    int64_t spare;   /* capacity not yet given out */
    int64_t weight;  /* of the activities whose speed is still open */
    bool is_changed; /* it is in `changed_links` */
} LinkScratch;

typedef struct {
    const Traffic *traffic; /* NULL when not running */
    double top_rate;        /* of its largest connection */
    double speed;           /* 0 until it is first settled */
    double solved_speed;    /* 0 while open in a solve */
    double work_left_ns;    /* at top speed, as of updated_ns */
    int64_t updated_ns;
    uint64_t solve;
} Activity;

typedef ARRAY(uint32_t) Indices;

typedef struct {
    uint32_t link;
    uint32_t activity;
} Use;

struct Sharing {
    Pool *pool;
    EventQueue *queue;
    uint32_t first_timer;
    uint32_t link_count;
    uint32_t activity_count;
    Link *links;
    LinkScratch *scratch;
    Activity *activities;

    ARRAY(Use) declared;
    uint32_t *last_declarer; /* per link, plus one */
    size_t *first_user;      /* per link, into `users` */
    uint32_t *users;

    Indices started;
    Indices changed_links;
    uint64_t solve;
    Indices open_activities; /* the connected set being solved */
    Indices open_links;
};

Sharing *sharing_create(Pool *pool, uint32_t link_count, uint32_t activity_count, EventQueue *queue,
                        uint32_t first_timer)
{
    Sharing *sharing = pool_new(pool, Sharing);
    *sharing = (Sharing){.pool = pool,
                         .queue = queue,
                         .first_timer = first_timer,
                         .link_count = link_count,
                         .activity_count = activity_count,
                         .links = pool_array(pool, Link, link_count),
                         .scratch = pool_array(pool, LinkScratch, link_count),
                         .activities = pool_array(pool, Activity, activity_count),
                         .last_declarer = pool_array(pool, uint32_t, link_count),
                         .first_user = pool_array(pool, size_t, link_count + 1)};
    return sharing;
}

void sharing_declare(Sharing *sharing, uint32_t activity, const Traffic *traffic)
{
    for (uint32_t i = 0; i < traffic->load_count; i++) {
        uint32_t link = traffic->loads[i].link;
        if (sharing->last_declarer[link] == activity + 1)
            continue;
        sharing->last_declarer[link] = activity + 1;
        sharing->first_user[link]++;
        array_push(sharing->pool, &sharing->declared, (Use){link, activity});
    }
}

void sharing_end_declarations(Sharing *sharing)
{
    for (uint32_t link = 0; link < sharing->link_count; link++)
        sharing->first_user[link + 1] += sharing->first_user[link];
    sharing->users = pool_array(sharing->pool, uint32_t, sharing->declared.count);
    for (size_t i = sharing->declared.count; i-- > 0;) {
        Use use = sharing->declared.items[i];
        sharing->users[--sharing->first_user[use.link]] = use.activity;
    }
}

const uint32_t *sharing_link_users(const Sharing *sharing, uint32_t link, size_t *count)
{
    *count = sharing->first_user[link + 1] - sharing->first_user[link];
    return sharing->users + sharing->first_user[link];
}

void sharing_set_capacities(Sharing *sharing, const double *link_bytes_per_ns)
{
    for (uint32_t link = 0; link < sharing->link_count; link++)
        sharing->links[link].capacity = sharing_capacity(link_bytes_per_ns[link]);
}

double sharing_speed(const Sharing *sharing, uint32_t activity)
{
    return sharing->activities[activity].speed;
}

static int64_t demand_of(const Activity *activity, const LinkLoad *load, const Link *link)
{
    return load->copies * sharing_demand(activity->top_rate, load, link->capacity);
}

/* Rounded up, so that no link is given more than it has. */
static int64_t weight_of(const LinkLoad *load)
{
    return load->copies * ((int64_t)(load->connections * WEIGHT_UNIT) + 1);
}

static bool is_contended(const Link *link)
{
    return link->demand > link->capacity;
}

static void note_change(Sharing *sharing, uint32_t link)
{
    if (sharing->scratch[link].is_changed)
        return;
    sharing->scratch[link].is_changed = true;
    array_push(sharing->pool, &sharing->changed_links, link);
}

void sharing_start(Sharing *sharing, uint32_t activity, const Traffic *traffic, double share_left)
{
    Activity *started = &sharing->activities[activity];
    *started = (Activity){.traffic = traffic,
                          .top_rate = sharing_top_rate(traffic),
                          .work_left_ns = traffic->work_ns * share_left};
    array_push(sharing->pool, &sharing->started, activity);
    for (uint32_t i = 0; i < traffic->load_count; i++) {
        const LinkLoad *load = &traffic->loads[i];
        Link *link = &sharing->links[load->link];
        link->demand += demand_of(started, load, link);
        if (is_contended(link))
            note_change(sharing, load->link);
    }
}

static void catch_up(Activity *activity, int64_t now_ns)
{
    double done_ns = (double)(now_ns - activity->updated_ns) * activity->speed;
    activity->work_left_ns =
        done_ns < activity->work_left_ns ? activity->work_left_ns - done_ns : 0;
    activity->updated_ns = now_ns;
}

double sharing_stop(Sharing *sharing, uint32_t activity)
{
    Activity *stopped = &sharing->activities[activity];
    const Traffic *traffic = stopped->traffic;
    for (uint32_t i = 0; i < traffic->load_count; i++) {
        const LinkLoad *load = &traffic->loads[i];
        Link *link = &sharing->links[load->link];
        if (is_contended(link))
            note_change(sharing, load->link);
        link->demand -= demand_of(stopped, load, link);
    }
    event_queue_cancel(sharing->queue, sharing->first_timer + activity);
    catch_up(stopped, sharing->queue->now_ns);
    stopped->traffic = NULL;
    stopped->speed = 0;
    return stopped->work_left_ns / traffic->work_ns;
}

/* An unchanged speed leaves the work untouched, or solving more often would round differently. */
static void set_speed(Sharing *sharing, uint32_t index, double speed)
{
    Activity *activity = &sharing->activities[index];
    if (speed == activity->speed)
        return;
    catch_up(activity, sharing->queue->now_ns);
    activity->speed = speed;
    event_queue_set(sharing->queue, sharing->first_timer + index,
                    activity->updated_ns + work_ticks(activity->work_left_ns / speed));
}

static bool crosses(const Activity *activity, uint32_t link)
{
    for (uint32_t i = 0; i < activity->traffic->load_count; i++)
        if (activity->traffic->loads[i].link == link)
            return true;
    return false;
}

static void open_activity(Sharing *sharing, uint32_t index)
{
    sharing->activities[index].solve = sharing->solve;
    sharing->activities[index].solved_speed = 0;
    array_push(sharing->pool, &sharing->open_activities, index);
}

static void open_link(Sharing *sharing, uint32_t link)
{
    LinkScratch *scratch = &sharing->scratch[link];
    scratch->solve = sharing->solve;
    scratch->spare = sharing->links[link].capacity;
    scratch->weight = 0;
    array_push(sharing->pool, &sharing->open_links, link);
    for (size_t i = sharing->first_user[link]; i < sharing->first_user[link + 1]; i++) {
        const Activity *user = &sharing->activities[sharing->users[i]];
        if (user->traffic && user->solve != sharing->solve && crosses(user, link))
            open_activity(sharing, sharing->users[i]);
    }
}

/* Gathers what is joined to an activity by contended links; the others constrain nobody. */
static void open_connected_set(Sharing *sharing, uint32_t seed)
{
    open_activity(sharing, seed);
    for (size_t next = 0; next < sharing->open_activities.count; next++) {
        const Traffic *traffic = sharing->activities[sharing->open_activities.items[next]].traffic;
        for (uint32_t i = 0; i < traffic->load_count; i++) {
            const LinkLoad *load = &traffic->loads[i];
            if (!is_contended(&sharing->links[load->link]))
                continue;
            if (sharing->scratch[load->link].solve != sharing->solve)
                open_link(sharing, load->link);
            sharing->scratch[load->link].weight += weight_of(load);
        }
    }
}

/* The rate per connection at which the link fills. It is kept above zero, so that all work ends. */
static double fill_level(const LinkScratch *link)
{
    return (double)max_i64(link->spare, 1) * WEIGHT_UNIT / (double)link->weight;
}

static double lowest_fill_level(Sharing *sharing)
{
    double lowest = INFINITY;
    size_t kept = 0;
    for (size_t i = 0; i < sharing->open_links.count; i++) {
        const LinkScratch *link = &sharing->scratch[sharing->open_links.items[i]];
        if (link->weight == 0)
            continue;
        double level = fill_level(link);
        lowest = level < lowest ? level : lowest;
        sharing->open_links.items[kept++] = sharing->open_links.items[i];
    }
    sharing->open_links.count = kept;
    return lowest;
}

static bool crosses_full_link(const Sharing *sharing, const Traffic *traffic, double level)
{
    for (uint32_t i = 0; i < traffic->load_count; i++) {
        uint32_t link = traffic->loads[i].link;
        if (is_contended(&sharing->links[link]) && fill_level(&sharing->scratch[link]) == level)
            return true;
    }
    return false;
}

/* Decides those that reach top speed below the level; if none does, those that the level stops. */
static void decide_speeds(Sharing *sharing, double level)
{
    bool any_at_top = false;
    for (size_t i = 0; i < sharing->open_activities.count; i++) {
        Activity *activity = &sharing->activities[sharing->open_activities.items[i]];
        if (activity->top_rate <= level) {
            activity->solved_speed = 1;
            any_at_top = true;
        }
    }
    for (size_t i = 0; !any_at_top && i < sharing->open_activities.count; i++) {
        Activity *activity = &sharing->activities[sharing->open_activities.items[i]];
        if (crosses_full_link(sharing, activity->traffic, level))
            activity->solved_speed = level / activity->top_rate;
    }
}

static void take_capacity(Sharing *sharing, const Activity *activity)
{
    for (uint32_t i = 0; i < activity->traffic->load_count; i++) {
        const LinkLoad *load = &activity->traffic->loads[i];
        const Link *link = &sharing->links[load->link];
        if (!is_contended(link))
            continue;
        LinkScratch *scratch = &sharing->scratch[load->link];
        scratch->weight -= weight_of(load);
        int64_t demand = sharing_demand(activity->top_rate, load, link->capacity);
        scratch->spare -= load->copies * (int64_t)((double)demand * activity->solved_speed);
    }
}

/* Progressive filling: raise every connection's rate together, fixing each activity as it stops. */
static void solve_around(Sharing *sharing, uint32_t seed)
{
    open_connected_set(sharing, seed);
    Indices *open = &sharing->open_activities;
    while (open->count > 0) {
        decide_speeds(sharing, lowest_fill_level(sharing));
        size_t kept = 0;
        for (size_t i = 0; i < open->count; i++) {
            const Activity *activity = &sharing->activities[open->items[i]];
            if (activity->solved_speed == 0) {
                open->items[kept++] = open->items[i];
                continue;
            }
            take_capacity(sharing, activity);
            set_speed(sharing, open->items[i], activity->solved_speed);
        }
        open->count = kept;
    }
    sharing->open_links.count = 0;
}

static void solve_once(Sharing *sharing, uint32_t index)
{
    const Activity *activity = &sharing->activities[index];
    if (activity->traffic && activity->solve != sharing->solve)
        solve_around(sharing, index);
}

void sharing_settle(Sharing *sharing, bool everything)
{
    sharing->solve++;
    for (uint32_t activity = 0; everything && activity < sharing->activity_count; activity++)
        solve_once(sharing, activity);
    for (size_t i = 0; i < sharing->changed_links.count; i++) {
        uint32_t link = sharing->changed_links.items[i];
        sharing->scratch[link].is_changed = false;
        for (size_t user = sharing->first_user[link]; user < sharing->first_user[link + 1]; user++)
            solve_once(sharing, sharing->users[user]);
    }
    for (size_t i = 0; i < sharing->started.count; i++) {
        const Activity *activity = &sharing->activities[sharing->started.items[i]];
        if (activity->traffic && activity->speed == 0)
            set_speed(sharing, sharing->started.items[i], 1);
    }
    sharing->changed_links.count = 0;
    sharing->started.count = 0;
}
