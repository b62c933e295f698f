/*
 * Notices the pipes that a change of rate upsets.
 *
 * A pipe that may be full is watched, and any change of its users' rates puts it in doubt. Most
 * pipes have room, and there a change costs only an addition to the gauge and a comparison with its
 * alarm. Gauges decide which pipes are looked at and never a rate, so they may err upwards.
 *
 * A link carries the traffic of a pipe and of its bundle. Each of the two gauges may take up half
 * of the link's room by itself, and what is left is divided again when one has done so.
 */
#include "sim/network/sharing_state.h"

static double room_left(const Crowd *crowd)
{
    return safe_capacity(crowd->pipe) - crowd->gauge - (crowd->bundle ? crowd->bundle->gauge : 0);
}

static bool is_contended(const Crowd *crowd)
{
    return crowd->pipe->demand + (crowd->bundle ? crowd->bundle->pipe->demand : 0) >
           crowd->pipe->capacity;
}

void gauges_set_watched(Sharing *sharing, Crowd *crowd, bool is_watched)
{
    if (crowd->is_watched == is_watched)
        return;
    crowd->is_watched = is_watched;
    for (uint32_t i = 0; !crowd->is_bundle && i < crowd->user_count; i++)
        crowd->users[i].contender->watched_count += is_watched ? 1 : -1U;
    if (!crowd->bundle)
        return;
    Bundle *bundle = as_bundle(sharing, crowd->bundle);
    if (is_watched) {
        array_push(sharing->pool, &bundle->watched, crowd);
        return;
    }
    size_t place = --bundle->watched.count;
    while (bundle->watched.items[place] != crowd)
        place--;
    bundle->watched.items[place] = bundle->watched.items[bundle->watched.count];
}

/* With no room, any start must ring the alarm, since it may make the pipe contended. */
static double alarm_for(const Crowd *crowd, double room)
{
    return room > 0 ? crowd->gauge + room : ALARM_NO_ROOM;
}

/* False if the pipe may be overfull. */
static bool set_alarm(const Sharing *sharing, Crowd *crowd)
{
    double room = room_left(crowd);
    if (room <= 0 && is_contended(crowd))
        return false;
    crowd->alarm = alarm_for(crowd, crowd->bundle ? room / 2 : room);
    if (crowd->is_bundle)
        crowd->alarm = lesser(crowd->alarm, as_bundle(sharing, crowd)->most_gauge);
    if (crowd->bundle) {
        double *most = &as_bundle(sharing, crowd->bundle)->most_gauge;
        *most = lesser(*most, alarm_for(crowd->bundle, room / 2));
        if (!crowd->bundle->is_watched)
            crowd->bundle->alarm = lesser(crowd->bundle->alarm, *most);
    }
    return true;
}

void gauges_review(Sharing *sharing, Crowd *crowd)
{
    if (set_alarm(sharing, crowd))
        gauges_set_watched(sharing, crowd, false);
}

void gauges_check_pipes(Sharing *sharing, const Crowd *crowd)
{
    Bundle *bundle = as_bundle(sharing, crowd);
    if (crowd->gauge <= bundle->most_gauge)
        return;
    users_drop_idle_pipes(sharing, bundle);
    bundle->most_gauge = DBL_MAX;
    for (size_t i = 0; i < bundle->busy.count; i++) {
        Crowd *part = crowd_of(sharing, bundle->busy.items[i]);
        if (part && !part->is_watched && !set_alarm(sharing, part))
            sharing_doubt(sharing, part);
    }
}

void gauges_hear_alarm(Sharing *sharing, Crowd *crowd)
{
    if (crowd->is_bundle && !crowd->is_watched)
        gauges_check_pipes(sharing, crowd);
    if (crowd->is_watched || !set_alarm(sharing, crowd))
        sharing_doubt(sharing, crowd);
}
