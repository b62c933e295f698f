#include "tests/support/command.h"

#include <stdlib.h>
#include <string.h>

/* The last column of an example's row. */
static double cost_percent(const char *table, const char *label)
{
    const char *row = strstr(table, label);
    require(row, "no row '%s' in\n%s", label, table);
    const char *cell = row + strcspn(row, "\n");
    while (cell[-1] != ' ')
        cell--;
    return strtod(cell, NULL);
}

TEST(the_examples_show_what_the_manual_says)
{
#ifdef __SANITIZE_ADDRESS__
    skip_because("two dozen runs on 1,024 GPUs take minutes under the sanitizers");
#endif
    const char *table =
        run_shell("COLLSIM=collsim examples/oversubscription.sh %s", scratch_path("out")).out;
    assert_near(cost_percent(table, "dense, fat-tree, packed"), 0, 1);
    assert_near(cost_percent(table, "moe, rail-optimized, packed"), 0, 1);
    assert_near(cost_percent(table, "moe, fat-tree, packed"), 50, 20);
    assert_true(cost_percent(table, "dense, rail-optimized, random") > 1);
    table = run_shell("COLLSIM=collsim examples/slow-nic.sh %s", scratch_path("out")).out;
    assert_near(cost_percent(table, "dense, nic:3:bandwidth=50%"), 5, 4);
    assert_near(cost_percent(table, "dense, nic:515:bandwidth=50%"), 0, 1);
    double half_speed = cost_percent(table, "moe, nic:515:bandwidth=50%");
    assert_near(half_speed, 33, 12);
    assert_near(cost_percent(table, "moe, nic:515:down"), half_speed, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_examples_show_what_the_manual_says),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
