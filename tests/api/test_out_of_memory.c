/* The linker sends our allocations here, so that any one can fail. LeakSanitizer checks the rest.
 */
#include "tests/api/tour.h"
#include "tests/support/command.h"

static uint64_t allocation_count;
static uint64_t failing_allocation; /* counting from 1; 0 for none */

static bool fails(void)
{
    return ++allocation_count == failing_allocation;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes);
void *__wrap_malloc(size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes);
void *__wrap_realloc(void *block, size_t bytes);

void *__wrap_malloc(size_t bytes)
{
    return fails() ? NULL : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return fails() ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return fails() ? NULL : __real_realloc(block, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool visit(const Stop *stop, Traveller *traveller, uint64_t failing)
{
    traveller->digest = 0;
    allocation_count = 0;
    failing_allocation = failing;
    bool done = stop->visit(traveller);
    failing_allocation = 0;
    return done;
}

TEST(a_failed_allocation_is_an_error_and_never_another_result)
{
    enum { TRIALS_PER_STOP = 40 };
    Traveller traveller = tour_traveller("tour");
    Random random = {1};
    for (const Stop *stop = TOUR; stop->name; stop++) {
        require(visit(stop, &traveller, 0), "%s", cs_error_message(traveller.error));
        uint64_t digest = traveller.digest;
        int32_t count = (int32_t)allocation_count;
        for (int trial = 0; trial < TRIALS_PER_STOP; trial++) {
            int32_t failing = random_between(&random, 1, count);
            if (visit(stop, &traveller, (uint64_t)failing)) {
                require(traveller.digest == digest, "%s: failing allocation %d changes the result",
                        stop->name, failing);
                continue;
            }
            assert_contains(cs_error_message(traveller.error), "out of memory");
            assert_int_equal(cs_error_status(traveller.error), CS_CANNOT_FINISH);
        }
    }
    assert_string_equal(run_shell("find %s -name '*.part'", traveller.folder).out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_is_an_error_and_never_another_result),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
