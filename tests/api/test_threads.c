/* .ci/lint-threads also runs this under ThreadSanitizer. */
#include "tests/api/tour.h"
#include "tests/support/check.h"

#include <pthread.h>

static void *travel(void *traveller)
{
    return tour_travel(traveller) ? traveller : NULL;
}

TEST(two_threads_that_share_their_inputs_get_what_one_gets_alone)
{
    Traveller alone = tour_traveller("alone");
    Traveller pair[] = {tour_traveller("first"), tour_traveller("second")};
    pair[1].workload = pair[0].workload;
    pair[1].cluster = pair[0].cluster;
    pair[1].options = pair[0].options;
    /* The pair goes first, so that whatever is set up on first use is raced for. */
    pthread_t threads[COUNT_OF(pair)];
    void *arrived[COUNT_OF(pair)];
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, travel, &pair[i]), 0);
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        assert_int_equal(pthread_join(threads[i], &arrived[i]), 0);
    require(tour_travel(&alone), "%s", cs_error_message(alone.error));
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        require(arrived[i], "%s", cs_error_message(pair[i].error));
        assert_int_equal(pair[i].digest, alone.digest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_threads_that_share_their_inputs_get_what_one_gets_alone),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
