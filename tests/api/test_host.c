/* The library neither depends on the host program's process-wide settings nor disturbs them. */
#include "tests/api/tour.h"
#include "tests/support/command.h"

#include <gsl/gsl_errno.h>
#include <locale.h>
#include <stdlib.h>

/* Turkish has a decimal comma, and its capital I is not that of i. */
TEST(results_are_the_same_in_a_turkish_locale)
{
    if (run_shell("localedef -i tr_TR -f ISO-8859-9 %s", scratch_path("abroad")).status != 0)
        skip_because("the locales package is not installed");
    Traveller plain = tour_traveller("plain");
    Traveller abroad = tour_traveller("turkish");
    require(tour_travel(&plain), "%s", cs_error_message(plain.error));

    setenv("LOCPATH", scratch_path(""), 1);
    assert_non_null(setlocale(LC_ALL, "abroad"));
    unsetenv("LOCPATH");
    bool arrived = tour_travel(&abroad);
    const char *hosts_number = text_format(test_pool(), "%.1f", 1.5);
    setlocale(LC_ALL, "C");
    require(arrived, "%s", cs_error_message(abroad.error));
    assert_int_equal(abroad.digest, plain.digest);
    assert_string_equal(hosts_number, "1,5");
}

static void hosts_handler(const char *reason, const char *file, int line, int code)
{
    fail_at(file, line, "GSL error %d reached the host: %s", code, reason);
}

TEST(the_host_keeps_its_gsl_error_handler)
{
    Traveller traveller = tour_traveller("gsl");
    gsl_set_error_handler(hosts_handler);
    require(tour_travel(&traveller), "%s", cs_error_message(traveller.error));
    assert_true(gsl_set_error_handler(NULL) == hosts_handler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_the_same_in_a_turkish_locale),
        cmocka_unit_test(the_host_keeps_its_gsl_error_handler),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
