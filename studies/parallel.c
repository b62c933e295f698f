#include "studies/parallel.h"

#include "base/cores.h"
#include "base/ticks.h"

#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* Finished tasks keep their memory until their turn, so the threads run only so far ahead. */
enum { PLACES_PER_THREAD = 8, PROGRESS_PERIOD_NS = 20000000, SECOND_NS = 1000000000 };

typedef struct {
    Pool *pool; /* NULL if memory ran out */
    void *result;
    bool is_done;
} TaskPlace;

typedef struct {
    const ParallelWork *work;
    OwnTask own_task;
    locale_t locale;
    pthread_mutex_t lock;
    pthread_cond_t task_done, place_freed;
    pthread_t *threads;
    size_t thread_count;
    TaskPlace *places; /* by task, modulo their number */
    size_t place_count;
    size_t started_count, collected_count;
    atomic_bool is_over;
    bool is_interrupted;
    bool has_done_own_task, has_failed;
    Error *error;
} Crew;

static bool ask_caller(void *context, double share_of_task)
{
    Crew *crew = context;
    double done = (double)(crew->collected_count + crew->has_done_own_task) + share_of_task;
    double share = done / (double)(crew->work->task_count + (crew->own_task.run != NULL));
    crew->is_interrupted = crew->is_interrupted || !progress_goes_on(&crew->work->progress, share);
    return !crew->is_interrupted;
}

/* Unless it is done. False if it has failed. */
static bool do_own_task(Crew *crew)
{
    const OwnTask *task = &crew->own_task;
    if (task->run && !crew->has_done_own_task) {
        crew->has_failed = !task->run(task->context, (Progress){ask_caller, crew}, crew->error);
        crew->has_done_own_task = true;
    }
    return !crew->has_failed;
}

static void run_in_turn(Pool *pool, Crew *crew)
{
    const ParallelWork *work = crew->work;
    for (bool goes_on = do_own_task(crew);
         goes_on && crew->collected_count < work->task_count && ask_caller(crew, 0);
         crew->collected_count++) {
        Pool *own = pool_create(pool);
        void *result =
            work->work(own, work->context, crew->collected_count, (Progress){ask_caller, crew});
        goes_on =
            !crew->is_interrupted && work->collect(work->context, crew->collected_count, result);
        pool_destroy(own);
    }
}

static bool is_wanted(void *context, double share_of_task)
{
    (void)share_of_task;
    Crew *crew = context;
    return !atomic_load(&crew->is_over);
}

static TaskPlace do_task(Crew *crew, size_t task, Progress progress)
{
    Pool *pool = pool_create(NULL);
    if (!pool)
        return (TaskPlace){.is_done = true};
    if (POOL_EXHAUSTED(pool)) {
        pool_destroy(pool);
        return (TaskPlace){.is_done = true};
    }
    void *result = crew->work->work(pool, crew->work->context, task, progress);
    return (TaskPlace){pool, result, true};
}

/* With the lock held, which it lets go of meanwhile. */
static void do_next_task(Crew *crew, Progress progress)
{
    size_t task = crew->started_count++;
    pthread_mutex_unlock(&crew->lock);
    TaskPlace place = do_task(crew, task, progress);
    pthread_mutex_lock(&crew->lock);
    crew->places[task % crew->place_count] = place;
    if (task == crew->collected_count)
        pthread_cond_signal(&crew->task_done);
}

static bool has_free_place(const Crew *crew)
{
    return crew->started_count < crew->collected_count + crew->place_count;
}

static void *serve(void *context)
{
    Crew *crew = context;
    uselocale(crew->locale);
    pthread_mutex_lock(&crew->lock);
    while (!crew->is_over && crew->started_count < crew->work->task_count) {
        if (has_free_place(crew))
            do_next_task(crew, (Progress){is_wanted, crew});
        else
            pthread_cond_wait(&crew->place_freed, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* Signals stay with the calling thread. If the system refuses a thread, fewer do the work. */
static void start_threads(Crew *crew, size_t count)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&crew->task_done, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_cond_init(&crew->place_freed, NULL);
    pthread_mutex_init(&crew->lock, NULL);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (crew->thread_count < count &&
           pthread_create(&crew->threads[crew->thread_count], NULL, serve, crew) == 0)
        crew->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void end_threads(Crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->is_over = true;
    pthread_cond_broadcast(&crew->place_freed);
    pthread_mutex_unlock(&crew->lock);
    for (size_t i = 0; i < crew->thread_count; i++)
        pthread_join(crew->threads[i], NULL);
    for (size_t i = 0; i < crew->place_count; i++)
        pool_destroy(crew->places[i].pool);
    pthread_cond_destroy(&crew->task_done);
    pthread_cond_destroy(&crew->place_freed);
    pthread_mutex_destroy(&crew->lock);
}

static bool ask_without_share(void *context, double share_of_task)
{
    (void)share_of_task;
    return ask_caller(context, 0);
}

/* A calling thread that took a thread's place keeps it, since the allocator then has the memory of
 * its own task at hand. False if there is nothing for it to do. */
static bool help_out(Crew *crew, const TaskPlace *awaited)
{
    pthread_mutex_lock(&crew->lock);
    bool helps = crew->own_task.run && !awaited->is_done &&
                 crew->started_count < crew->work->task_count && has_free_place(crew);
    if (helps)
        do_next_task(crew, (Progress){ask_without_share, crew});
    pthread_mutex_unlock(&crew->lock);
    return helps;
}

static bool wait_briefly(Crew *crew, const TaskPlace *place)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + PROGRESS_PERIOD_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + PROGRESS_PERIOD_NS) % SECOND_NS;
    pthread_mutex_lock(&crew->lock);
    if (!place->is_done)
        pthread_cond_timedwait(&crew->task_done, &crew->lock, &until);
    bool is_done = place->is_done;
    pthread_mutex_unlock(&crew->lock);
    return is_done;
}

static void collect_all(Pool *pool, Crew *crew)
{
    const ParallelWork *work = crew->work;
    for (bool goes_on = do_own_task(crew);
         goes_on && crew->collected_count < work->task_count && ask_caller(crew, 0);) {
        TaskPlace *place = &crew->places[crew->collected_count % crew->place_count];
        if (help_out(crew, place) || !wait_briefly(crew, place))
            continue;
        if (!place->pool)
            pool_give_up(pool);
        goes_on = work->collect(work->context, crew->collected_count, place->result);
        pool_destroy(place->pool);
        pthread_mutex_lock(&crew->lock);
        *place = (TaskPlace){0};
        crew->collected_count++;
        pthread_cond_signal(&crew->place_freed);
        pthread_mutex_unlock(&crew->lock);
    }
}

/* Running out of memory must not unwind past threads that still read the caller's data. */
static bool collect_without_unwinding(Pool *pool, Crew *crew)
{
    if (POOL_EXHAUSTED(pool))
        return false;
    collect_all(pool, crew);
    return true;
}

static void run_on_threads(Pool *pool, Crew *crew, size_t thread_count)
{
    Pool *scratch = pool_create(pool);
    crew->threads = pool_array(scratch, pthread_t, thread_count);
    crew->place_count = PLACES_PER_THREAD * thread_count;
    crew->places = pool_array(scratch, TaskPlace, crew->place_count);
    jmp_buf escape;
    memcpy(escape, *pool_escape(pool), sizeof escape);
    start_threads(crew, thread_count - (crew->own_task.run != NULL));
    bool has_memory = crew->thread_count == 0 || collect_without_unwinding(pool, crew);
    end_threads(crew);
    memcpy(*pool_escape(pool), escape, sizeof escape);
    pool_destroy(scratch);
    if (!has_memory)
        pool_give_up(pool);
}

bool parallel_run_beside(Pool *pool, const ParallelWork *work, OwnTask own_task, Error *error)
{
    int64_t thread_count = min_i64(work->thread_count ? work->thread_count : usable_core_count(),
                                   (int64_t)work->task_count + (own_task.run != NULL));
    Crew crew = {work, own_task, uselocale((locale_t)0), .error = error};
    if (thread_count > 1)
        run_on_threads(pool, &crew, (size_t)thread_count);
    if (crew.thread_count == 0)
        run_in_turn(pool, &crew);
    return !crew.has_failed && (!crew.is_interrupted || cannot_finish(error, "interrupted"));
}

bool parallel_run(Pool *pool, const ParallelWork *work, Error *error)
{
    return parallel_run_beside(pool, work, (OwnTask){0}, error);
}

int64_t parallel_threads_for_ranks(int64_t wanted, int64_t rank_count)
{
    enum { MOST_RANKS_AT_ONCE = 1 << 21 };
    return min_i64(wanted ? wanted : usable_core_count(),
                   max_i64(1, MOST_RANKS_AT_ONCE / rank_count));
}
