#include "studies/parallel.h"
#include "tests/support/check.h"

#include <poll.h>

enum { TASK_COUNT = 200 };

typedef struct {
    size_t last_task, starved_task, endless_task;
    size_t collected_count;
    int64_t sum;
} Squares;

static void *square(Pool *pool, const void *context, size_t task, Progress progress)
{
    const Squares *squares = context;
    if (task == squares->starved_task)
        pool_give_up(pool);
    while (task == squares->endless_task && progress_goes_on(&progress, 0.5))
        poll(NULL, 0, 1);
    poll(NULL, 0, task % 37 == 0); /* so that later tasks finish first */
    return pool_copy(pool, &(int64_t){(int64_t)(task * task)}, 1, sizeof(int64_t));
}

static bool add_up(void *context, size_t task, void *result)
{
    Squares *squares = context;
    assert_int_equal(task, squares->collected_count++);
    squares->sum += *(int64_t *)result;
    return task < squares->last_task;
}

static bool stop_after_ten(void *context, double share_done)
{
    (void)context;
    return share_done < 10.0 / TASK_COUNT;
}

static bool run_squares(Pool *pool, Squares *squares, int64_t thread_count, Progress progress)
{
    Error error;
    return parallel_run(
        pool, &(ParallelWork){TASK_COUNT, square, add_up, squares, thread_count, progress}, &error);
}

TEST(results_come_in_order_until_one_is_refused)
{
    for (int64_t threads = 1; threads <= 5; threads += 2) {
        Squares all = {TASK_COUNT, .starved_task = SIZE_MAX, .endless_task = SIZE_MAX};
        assert_true(run_squares(test_pool(), &all, threads, (Progress){0}));
        assert_int_equal(all.sum, 199 * 200 * 399 / 6);
        Squares some = {50, .starved_task = SIZE_MAX, .endless_task = 51};
        assert_true(run_squares(test_pool(), &some, threads, (Progress){0}));
        assert_int_equal(some.sum, 50 * 51 * 101 / 6);
    }
}

TEST(the_progress_callback_stops_tasks_that_are_under_way)
{
    for (int64_t threads = 1; threads <= 3; threads += 2) {
        Squares squares = {TASK_COUNT, .starved_task = SIZE_MAX, .endless_task = 10};
        assert_false(
            run_squares(test_pool(), &squares, threads, (Progress){.report = stop_after_ten}));
        assert_int_equal(squares.collected_count, 10);
    }
}

static bool start_at_1000(void *context, Progress progress, Error *error)
{
    Squares *squares = context;
    assert_int_equal(squares->collected_count, 0);
    squares->sum += 1000;
    return progress_goes_on(&progress, 1) && (squares->last_task > 0 || bad_input(error, "none"));
}

TEST(the_callers_own_task_comes_first_and_its_failure_drops_the_rest)
{
    for (int64_t threads = 1; threads <= 3; threads++) {
        Error error;
        Squares squares = {TASK_COUNT, .starved_task = SIZE_MAX, .endless_task = SIZE_MAX};
        ParallelWork work = {TASK_COUNT, square, add_up, &squares, threads, {0}};
        OwnTask own = {start_at_1000, &squares};
        assert_true(parallel_run_beside(test_pool(), &work, own, &error));
        assert_int_equal(squares.sum, 1000 + 199 * 200 * 399 / 6);
        squares = (Squares){0, .starved_task = SIZE_MAX, .endless_task = 0};
        assert_false(parallel_run_beside(test_pool(), &work, own, &error));
        assert_string_equal(error.message, "none");
        assert_int_equal(squares.sum, 1000);
    }
}

static bool runs_out_of_memory(Pool *pool, Squares *squares)
{
    if (POOL_EXHAUSTED(pool))
        return true;
    run_squares(pool, squares, 3, (Progress){0});
    return false;
}

TEST(a_task_without_memory_unwinds_the_caller)
{
    Pool *pool = pool_create(NULL);
    Squares squares = {TASK_COUNT, .starved_task = 20, .endless_task = 21};
    assert_true(runs_out_of_memory(pool, &squares));
    assert_int_equal(squares.collected_count, 20);
    pool_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_come_in_order_until_one_is_refused),
        cmocka_unit_test(the_progress_callback_stops_tasks_that_are_under_way),
        cmocka_unit_test(the_callers_own_task_comes_first_and_its_failure_drops_the_rest),
        cmocka_unit_test(a_task_without_memory_unwinds_the_caller),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
