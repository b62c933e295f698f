/*
 * Shares directed links between activities, max-min fairly per connection, and tracks how far each
 * activity has come. An activity's timer fires when its work is done, and may also fire before.
 */
#pragma once

#include "sim/event_queue.h"
#include "sim/network/link_log.h"
#include "sim/network/rates.h"

#include <stdbool.h>

typedef struct Sharing Sharing;

/* Activity i owns the timer first_timer + i. */
Sharing *sharing_create(Pool *pool, uint32_t link_count, uint32_t activity_count, EventQueue *queue,
                        uint32_t first_timer);

/* Set-up: declare all the traffic that each activity may ever carry, activity by activity. */
void sharing_declare(Sharing *sharing, uint32_t activity, const Traffic *traffic);
/* With fixed loads, a start uses the very loads that were declared, which lets links be grouped. */
void sharing_end_declarations(Sharing *sharing, bool has_fixed_loads);

/* The activities that declared a link. */
const uint32_t *sharing_link_users(const Sharing *sharing, uint32_t link, size_t *count);

/* Only while no activity runs. */
void sharing_set_capacities(Sharing *sharing, const double *link_bytes_per_ns);

/* Only while no activity runs on the link. */
void sharing_set_capacity(Sharing *sharing, uint32_t link, double bytes_per_ns);

/* `share_left` is 1, or what sharing_stop returned for work that was interrupted. */
void sharing_start(Sharing *sharing, uint32_t activity, const Traffic *traffic, double share_left);
double sharing_stop(Sharing *sharing, uint32_t activity);

/* Call when an activity's timer fires. False if that was early, and it will fire again. */
bool sharing_fire(Sharing *sharing, uint32_t activity);

/* Call once an instant's starts and stops are in. It solves only around what changed, unless
 * `everything` asks for the full recompute that tests compare with. */
void sharing_settle(Sharing *sharing, bool everything);

/* Of a running activity's work. Unlike stopping it, this changes nothing. */
double sharing_share_left(const Sharing *sharing, uint32_t activity);

/* Adds to the log what each link has carried since the last call. The first call starts the log. */
void sharing_log_bytes(Sharing *sharing, LinkLog *log);

/* As a share of the activity's speed alone; 0 if it is not running. */
double sharing_speed(const Sharing *sharing, uint32_t activity);
