#include "cli/sweep/run/loop.h"

#include <signal.h>

const int STOP_SIGNALS[] = {SIGINT, SIGHUP, SIGTERM};

void loop_end(Loop *loop)
{
    loop->has_ended = true;
    ev_break(loop->events, EVBREAK_ALL);
}

void loop_fail(Loop *loop)
{
    loop->has_failed = true;
    loop_end(loop);
}

static void on_signal(struct ev_loop *events, ev_signal *watcher, int kinds)
{
    (void)events;
    (void)kinds;
    Loop *loop = watcher->data;
    loop->stop_signal = watcher->signum;
    error_set(loop->error, ERROR_CANNOT_FINISH, "stopped by a signal");
    loop_fail(loop);
}

static void destroy(void *resource)
{
    Loop *loop = resource;
    for (size_t i = 0; i < COUNT_OF(loop->signals); i++)
        ev_signal_stop(loop->events, &loop->signals[i]);
    ev_loop_destroy(loop->events);
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

Loop *loop_create(Pool *pool, Error *error)
{
    Loop *loop = pool_new(pool, Loop);
    loop->error = error;
    /* Not the default loop, which would reap children itself; not epoll, which forks share. */
    loop->events = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    if (!loop->events)
        pool_give_up(pool);
    pool_adopt(pool, loop, destroy);
    for (size_t i = 0; i < COUNT_OF(loop->signals); i++) {
        ev_signal *watcher = &loop->signals[i];
        ev_signal_init(watcher, on_signal, STOP_SIGNALS[i]);
        ev_set_priority(watcher, EV_MAXPRI);
        watcher->data = loop;
        bool is_under_nohup = STOP_SIGNALS[i] == SIGHUP && is_ignored(SIGHUP);
        if (!is_under_nohup)
            ev_signal_start(loop->events, watcher);
    }
    return loop;
}

bool loop_run(Loop *loop)
{
    if (!loop->has_ended)
        ev_run(loop->events, 0);
    return !loop->has_failed;
}

void loop_pass_on_signal(int stop_signal)
{
    if (!stop_signal)
        return;
    signal(stop_signal, SIG_DFL);
    raise(stop_signal);
}
