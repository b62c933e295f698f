#include "base/prefetch.h"
#include "sim/network/sharing_state.h"

#include <assert.h>

Sharing *sharing_create(Pool *pool, uint32_t link_count, uint32_t activity_count, EventQueue *queue,
                        uint32_t first_timer)
{
    Sharing *sharing = pool_new(pool, Sharing);
    *sharing = (Sharing){.pool = pool,
                         .queue = queue,
                         .first_timer = first_timer,
                         .link_count = link_count,
                         .activity_count = activity_count,
                         .links = pool_array(pool, SharedLink, link_count),
                         .activities = pool_array_in_lines(pool, Activity, activity_count),
                         .blocks.pool = pool,
                         .first_user = pool_array(pool, size_t, link_count + 1),
                         .moved = pool_array(pool, Contender *, (size_t)activity_count + 1)};
    return sharing;
}

void sharing_declare(Sharing *sharing, uint32_t activity, const Traffic *traffic)
{
    size_t count = sharing->declared.count;
    const Declaration *last = count ? &sharing->declared.items[count - 1] : NULL;
    if (traffic->load_count > 0 &&
        !(last && last->activity == activity && last->loads == traffic->loads &&
          last->load_count == traffic->load_count))
        array_push(sharing->pool, &sharing->declared,
                   (Declaration){traffic->loads, traffic->load_count, activity});
}

/* Counts each link's users, or once there is room for them, fills them in from the back. */
static void walk_users(Sharing *sharing)
{
    Pool *scratch = pool_create(sharing->pool);
    uint32_t *last_user = pool_array(scratch, uint32_t, sharing->link_count); /* plus one */
    for (size_t i = sharing->declared.count; i-- > 0;) {
        Declaration declared = sharing->declared.items[i];
        for (const LinkLoad *load = declared.loads; load < declared.loads + declared.load_count;
             load++) {
            if (last_user[load->link] == declared.activity + 1)
                continue;
            last_user[load->link] = declared.activity + 1;
            if (sharing->users)
                sharing->users[--sharing->first_user[load->link]] = declared.activity;
            else
                sharing->first_user[load->link]++;
        }
    }
    pool_destroy(scratch);
}

void sharing_end_declarations(Sharing *sharing, bool has_fixed_loads)
{
    walk_users(sharing);
    for (uint32_t link = 0; link < sharing->link_count; link++)
        sharing->first_user[link + 1] += sharing->first_user[link];
    sharing->users = pool_array(sharing->pool, uint32_t, sharing->first_user[sharing->link_count]);
    walk_users(sharing);
    sharing->has_fixed_loads = has_fixed_loads;
    pipes_create(sharing);
}

const uint32_t *sharing_link_users(const Sharing *sharing, uint32_t link, size_t *count)
{
    *count = sharing->first_user[link + 1] - sharing->first_user[link];
    return sharing->users + sharing->first_user[link];
}

void sharing_set_capacity(Sharing *sharing, uint32_t link, double bytes_per_ns)
{
    sharing->links[link].capacity = rate_of_link(bytes_per_ns);
    for (uint32_t i = sharing->links[link].pipe; i != NO_PIPE; i = sharing->pipes[i].bundle) {
        assert(sharing->pipes[i].demand == 0);
        if (sharing->pipes[i].capacity != STALE_CAPACITY)
            array_push(sharing->pool, &sharing->stale, i);
        sharing->pipes[i].capacity = STALE_CAPACITY;
    }
}

void sharing_set_capacities(Sharing *sharing, const double *link_bytes_per_ns)
{
    for (uint32_t link = 0; link < sharing->link_count; link++)
        sharing_set_capacity(sharing, link, link_bytes_per_ns[link]);
}

double sharing_speed(const Sharing *sharing, uint32_t activity)
{
    const Activity *running = &sharing->activities[activity];
    return running->traffic ? running->rate / running->top_rate : 0;
}

void sharing_start(Sharing *sharing, uint32_t activity, const Traffic *traffic, double share_left)
{
    Activity *started = &sharing->activities[activity];
    assert(!started->traffic && traffic->work_ns > 0);
    started->traffic = traffic;
    started->top_rate = rate_alone(traffic);
    started->rate = 0;
    started->timer_moves = 0;
    started->work_left_ns = traffic->work_ns * share_left;
    pipes_find_loads(sharing, started);
    users_add(sharing, activity);
    if (sharing->log)
        sharing->unlogged_share[activity] = share_left;
}

static void catch_up(Activity *activity, int64_t now_ns)
{
    double done_ns =
        (double)(now_ns - activity->updated_ns) * (activity->rate / activity->top_rate);
    activity->work_left_ns =
        done_ns < activity->work_left_ns ? activity->work_left_ns - done_ns : 0;
    activity->updated_ns = now_ns;
}

double sharing_share_left(const Sharing *sharing, uint32_t activity)
{
    Activity copy = sharing->activities[activity];
    catch_up(&copy, sharing->queue->now_ns);
    return copy.work_left_ns / copy.traffic->work_ns;
}

static void log_activity(Sharing *sharing, uint32_t activity)
{
    const Traffic *traffic = sharing->activities[activity].traffic;
    double share_left = sharing_share_left(sharing, activity);
    double bytes = (sharing->unlogged_share[activity] - share_left) * traffic->connection_bytes;
    sharing->unlogged_share[activity] = share_left;
    for (uint32_t i = 0; i < traffic->load_count; i++)
        link_log_add(sharing->log, traffic->loads[i].link, bytes * traffic->loads[i].connections,
                     0);
}

void sharing_log_bytes(Sharing *sharing, LinkLog *log)
{
    if (!sharing->log)
        sharing->unlogged_share = pool_array(sharing->pool, double, sharing->activity_count);
    sharing->log = log;
    for (uint32_t i = 0; i < sharing->activity_count; i++)
        if (sharing->activities[i].traffic)
            log_activity(sharing, i);
}

double sharing_stop(Sharing *sharing, uint32_t activity)
{
    if (sharing->log)
        log_activity(sharing, activity);
    Activity *stopped = &sharing->activities[activity];
    const Traffic *traffic = stopped->traffic;
    assert(traffic);
    users_remove(sharing, activity);
    event_queue_cancel(sharing->queue, sharing->first_timer + activity);
    catch_up(stopped, sharing->queue->now_ns);
    stopped->traffic = NULL;
    return stopped->work_left_ns / traffic->work_ns;
}

static int64_t end_ns_of(const Activity *activity)
{
    return activity->updated_ns +
           work_ticks(activity->work_left_ns / (activity->rate / activity->top_rate));
}

/* Under contention, an activity changes its rate hundreds of times. Once moving its timer has cost
 * about as much as an event, the timer is therefore left early, and moved only if it would be late.
 */
enum { MOST_EXACT_MOVES = 8, EARLY_BY_ONE_IN = 4 };

/* Only if that is certain, whatever the rounding. Unlike the end itself, it needs no division. */
static bool ends_after_timer(const Activity *activity)
{
    double wait_ns = (double)(activity->contender->timer_ns - activity->updated_ns);
    return activity->work_left_ns * activity->top_rate * (1 - 0x1p-40) > wait_ns * activity->rate;
}

static inline void move_timer(Sharing *sharing, uint32_t activity)
{
    Activity *running = &sharing->activities[activity];
    bool may_be_early = running->timer_moves == MOST_EXACT_MOVES;
    if (may_be_early && ends_after_timer(running))
        return;
    int64_t time_ns = end_ns_of(running);
    if (may_be_early)
        time_ns -= (time_ns - running->updated_ns) / EARLY_BY_ONE_IN;
    else
        running->timer_moves++;
    if (running->contender)
        running->contender->timer_ns = time_ns;
    event_queue_set(sharing->queue, sharing->first_timer + activity, time_ns);
}

bool sharing_fire(Sharing *sharing, uint32_t activity)
{
    Activity *running = &sharing->activities[activity];
    if (running->timer_moves < MOST_EXACT_MOVES || end_ns_of(running) == sharing->queue->now_ns)
        return true;
    running->timer_moves = 0;
    move_timer(sharing, activity);
    return false;
}

/* An unchanged rate must change nothing. Counting the work rounds, so the result would otherwise
 * depend on how often the rates are solved. */
static inline void set_rate(Sharing *sharing, uint32_t activity, double rate)
{
    Activity *running = &sharing->activities[activity];
    assert(rate > 0 && rate <= running->top_rate);
    if (rate == running->rate)
        return;
    catch_up(running, sharing->queue->now_ns);
    running->rate = rate;
    move_timer(sharing, activity);
}

void sharing_set_rate(Sharing *sharing, uint32_t activity, double rate)
{
    set_rate(sharing, activity, rate);
}

void sharing_set_next_rates(Sharing *sharing)
{
    for (size_t i = 0; i < sharing->unsettled.count; i++) {
        uint32_t index = sharing->unsettled.items[i];
        Activity *activity = &sharing->activities[index];
        activity->is_unsettled = false;
        if (activity->traffic)
            set_rate(sharing, index,
                     activity->contender ? activity->contender->next_rate : activity->top_rate);
    }
    sharing->unsettled.count = 0;
    for (Contender **moved = sharing->moved, **end = moved + sharing->moved_count; moved < end;
         moved++) {
        (*moved)->has_moved = false;
        set_rate(sharing, (*moved)->activity, (*moved)->next_rate);
    }
    sharing->moved_count = 0;
}
