/*
 * Puts activities on their pipes, and takes them off.
 *
 * Most pipes have room for all their users at top speed, and then only the sum of the demands
 * matters. Such a pipe just counts its users. It lists them once it is contended or its bundle is
 * in use, and until it is empty again. The listed users are the pipe's crowd, and an activity that
 * any pipe lists is a contender.
 */
#include "sim/network/sharing_state.h"

static int64_t demand_of(const Activity *activity, const PipeLoad *load, const Pipe *pipe)
{
    return rate_demanded(activity->top_rate, &(LinkLoad){.connections = load->connections},
                         pipe->capacity);
}

static float connections_of(const PipeUser *user)
{
    return (float)((double)user->weight / WEIGHT_UNIT);
}

static size_t contender_bytes(const Activity *activity)
{
    return sizeof(Contender) + activity->load_count * (sizeof(ListedLoad) + sizeof(uint32_t));
}

static void make_contender(Sharing *sharing, uint32_t index)
{
    Activity *activity = &sharing->activities[index];
    Contender *contender = activity->contender =
        recycler_take(&sharing->blocks, contender_bytes(activity));
    prefetch_lines(recycler_next(&sharing->blocks, contender_bytes(activity)),
                   USUAL_CONTENDER_BYTES);
    *contender = (Contender){.top_rate = activity->top_rate,
                             .next_rate = activity->top_rate,
                             .gauged_rate = activity->top_rate,
                             .places = (uint32_t *)(contender->listed + activity->load_count),
                             .activity = index};
    for (uint32_t i = 0; i < activity->load_count; i++)
        contender->places[i] = UNLISTED;
}

/* A free crowd has no users, gauge or level, and is not watched. */
static Crowd *make_crowd(Sharing *sharing, Pipe *pipe)
{
    if (pipe->crowd)
        return &sharing->crowds[pipe->crowd];
    Indices *free = &sharing->free_crowds;
    pipe->crowd = free->count > 0 ? free->items[--free->count] : sharing->crowd_count++;
    if (free->count > 0)
        prefetch_lines(&sharing->crowds[free->items[free->count - 1]], sizeof(Crowd));
    Crowd *crowd = &sharing->crowds[pipe->crowd];
    crowd->pipe = pipe;
    crowd->bundle = crowd_of(sharing, pipe->bundle);
    crowd->users = crowd->first_users;
    crowd->room_log2 = 1;
    return crowd;
}

static void give_back_users(Sharing *sharing, const Crowd *crowd)
{
    if (crowd->users != crowd->first_users)
        recycler_give_back(&sharing->blocks, crowd->users, sizeof(PipeUser) << crowd->room_log2);
}

static void make_room_for_user(Sharing *sharing, Crowd *crowd)
{
    size_t bytes = sizeof(PipeUser) << crowd->room_log2;
    PipeUser *users = memcpy(recycler_take(&sharing->blocks, 2 * bytes), crowd->users, bytes);
    give_back_users(sharing, crowd);
    crowd->users = users;
    crowd->room_log2++;
}

static bool is_listed(const Activity *activity, uint32_t load)
{
    return activity->contender && activity->contender->places[load] != UNLISTED;
}

static void list_load(Sharing *sharing, uint32_t index, uint32_t number)
{
    const Activity *activity = &sharing->activities[index];
    const PipeLoad *load = &activity->loads->items[number];
    Pipe *pipe = &sharing->pipes[load->pipe];
    Crowd *crowd = make_crowd(sharing, pipe);
    if (!activity->contender)
        make_contender(sharing, index);
    if (crowd->user_count >> crowd->room_log2)
        make_room_for_user(sharing, crowd);
    pipe->unlisted_count--;
    pipe->unlisted_sum -= index;
    Contender *contender = activity->contender;
    PipeUser user = {contender, number, load->copies,
                     max_min_weight(load->copies, load->connections),
                     demand_of(activity, load, pipe)};
    put_user(crowd, crowd->user_count++, user);
    if (contender->bottleneck == crowd)
        swap_users(crowd, crowd->user_count - 1, crowd->rising_count++);
    contender->listed[contender->listed_count++] = (ListedLoad){pipe->crowd, connections_of(&user)};
    contender->watched_count += crowd->is_bundle || crowd->is_watched;
    gauges_add(sharing, crowd, contender->gauged_rate * connections_of(&user));
}

static void list_loads_on(Sharing *sharing, uint32_t index, uint32_t pipe)
{
    const Activity *activity = &sharing->activities[index];
    for (uint32_t i = 0; activity->traffic && i < activity->load_count; i++)
        if (activity->loads->items[i].pipe == pipe && !is_listed(activity, i))
            list_load(sharing, index, i);
}

/* Searches those who may ever use the pipe, until only one is missing. */
static void list_all(Sharing *sharing, uint32_t index)
{
    const Pipe *pipe = &sharing->pipes[index];
    if (pipe->unlisted_count > 1)
        for (size_t user = sharing->first_user[sharing->first_link[index] - 1];
             pipe->unlisted_count > 1; user++)
            list_loads_on(sharing, sharing->users[user], index);
    if (pipe->unlisted_count == 1)
        list_loads_on(sharing, pipe->unlisted_sum, index);
}

void users_drop_idle_pipes(const Sharing *sharing, Bundle *bundle)
{
    Indices *busy = &bundle->busy;
    size_t kept = 0;
    for (size_t i = 0; i < busy->count; i++) {
        Pipe *pipe = &sharing->pipes[busy->items[i]];
        pipe->is_busy = pipe->crowd || pipe->unlisted_count > 0;
        busy->items[kept] = busy->items[i];
        kept += pipe->is_busy;
    }
    busy->count = kept;
}

static void wake_bundle(Sharing *sharing, uint32_t index)
{
    Bundle *bundle = &sharing->bundles[index];
    Crowd *crowd = crowd_of(sharing, index);
    sharing->is_awake[index] = true;
    crowd->gauge = 0;
    users_drop_idle_pipes(sharing, bundle);
    for (size_t i = 0; i < bundle->busy.count; i++)
        list_all(sharing, bundle->busy.items[i]);
    /* While it was idle, it took no notice of its pipes or of its capacity. */
    if (bundle->watched.count > 0)
        sharing_doubt(sharing, crowd);
    else if (!crowd->is_watched)
        crowd->alarm = ALARM_NO_ROOM;
}

static bool has_bundle_awake(const Sharing *sharing, const Pipe *pipe)
{
    return pipe->bundle != NO_PIPE && sharing->is_awake[pipe->bundle];
}

static inline bool lists_its_users(const Sharing *sharing, const Pipe *pipe)
{
    return pipe->crowd || pipe->demand > pipe->capacity || has_bundle_awake(sharing, pipe);
}

/* False if no pipe needs to list the activity. */
static bool count_loads(Sharing *sharing, uint32_t index)
{
    const Activity *activity = &sharing->activities[index];
    bool needs_listing = false;
    for (const PipeLoad *load = activity->loads->items, *end = load + activity->load_count;
         load < end; load++) {
        Pipe *pipe = &sharing->pipes[load->pipe];
        pipe->demand += load->copies * demand_of(activity, load, pipe);
        needs_listing |= lists_its_users(sharing, pipe);
        pipe->unlisted_count++;
        pipe->unlisted_sum += index;
        if (!pipe->is_busy && pipe->bundle != NO_PIPE) {
            pipe->is_busy = true;
            array_push(sharing->pool, &sharing->bundles[pipe->bundle].busy, load->pipe);
        }
    }
    return needs_listing;
}

static double level_on(const Sharing *sharing, const Pipe *pipe)
{
    double level = pipe->crowd ? sharing->crowds[pipe->crowd].level : 0;
    return level == 0 && has_bundle_awake(sharing, pipe) ? crowd_of(sharing, pipe->bundle)->level
                                                         : level;
}

/* The lowest level on its way is nearly right, where its top rate would upset every pipe. */
static void guess_rate(Sharing *sharing, const Activity *activity)
{
    double lowest = activity->top_rate;
    Pipe *bottleneck = NULL;
    for (const PipeLoad *load = activity->loads->items, *end = load + activity->load_count;
         load < end; load++) {
        double level = level_on(sharing, &sharing->pipes[load->pipe]);
        if (level > 0 && level < lowest) {
            lowest = level;
            bottleneck = &sharing->pipes[load->pipe];
        }
    }
    if (bottleneck)
        sharing_guess_rate(sharing, activity->contender, make_crowd(sharing, bottleneck), lowest);
}

void users_add(Sharing *sharing, uint32_t index)
{
    const Activity *activity = &sharing->activities[index];
    sharing_unsettle(sharing, index);
    if (!count_loads(sharing, index))
        return;
    make_contender(sharing, index);
    guess_rate(sharing, activity);
    for (uint32_t i = 0; i < activity->load_count; i++) {
        uint32_t pipe = activity->loads->items[i].pipe;
        if (is_listed(activity, i) || !lists_its_users(sharing, &sharing->pipes[pipe]))
            continue;
        bool is_bundle = pipe < sharing->bundle_count;
        if (is_bundle && !sharing->is_awake[pipe])
            wake_bundle(sharing, pipe);
        list_load(sharing, index, i);
        if (!is_bundle && sharing->pipes[pipe].unlisted_count > 0)
            list_all(sharing, pipe);
    }
}

/* A pipe that has lost its own users holds nothing any more. */
static void let_go(Sharing *sharing, Pipe *pipe, Crowd *crowd)
{
    if (crowd->filling.holds_bundle && --sharing->bundles[pipe->bundle].holder_count == 0)
        sharing_doubt(sharing, crowd->bundle);
    gauges_set_watched(sharing, crowd, false);
    crowd->gauge = crowd->alarm = crowd->level = 0;
    crowd->filling.holds_bundle = false;
    give_back_users(sharing, crowd);
    array_push(sharing->pool, &sharing->free_crowds, pipe->crowd);
    pipe->crowd = 0;
}

static void remove_user(Sharing *sharing, Pipe *pipe, uint32_t place)
{
    Crowd *crowd = &sharing->crowds[pipe->crowd];
    PipeUser user = crowd->users[place];
    if (place < crowd->rising_count) {
        swap_users(crowd, place, --crowd->rising_count);
        place = crowd->rising_count;
    }
    if (place < --crowd->user_count)
        put_user(crowd, place, crowd->users[crowd->user_count]);
    if (crowd->is_bundle)
        sharing->is_awake[pipe - sharing->pipes] = crowd->user_count > 0;
    if (crowd->user_count == 0 && !crowd->is_bundle)
        let_go(sharing, pipe, crowd);
    else
        gauges_add(sharing, crowd, -user.contender->gauged_rate * connections_of(&user));
}

void users_remove(Sharing *sharing, uint32_t index)
{
    Activity *activity = &sharing->activities[index];
    for (uint32_t i = 0; i < activity->load_count; i++) {
        const PipeLoad *load = &activity->loads->items[i];
        Pipe *pipe = &sharing->pipes[load->pipe];
        pipe->demand -= load->copies * demand_of(activity, load, pipe);
        if (is_listed(activity, i)) {
            remove_user(sharing, pipe, activity->contender->places[i]);
        } else {
            pipe->unlisted_count--;
            pipe->unlisted_sum -= index;
        }
    }
    if (activity->contender)
        recycler_give_back(&sharing->blocks, activity->contender, contender_bytes(activity));
    activity->contender = NULL;
}
