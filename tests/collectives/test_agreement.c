#include "tests/support/agreement.h"

TEST(alone_the_models_agree)
{
    enum { CASES = 200 };
    const Comparison *cases = agreement_compare(test_pool(), CASES_ALONE, 7, CASES, 1 << 26);
    require(cases->error <= 0.10, "%.1f%% on %s", 100 * cases->error, cases->description);
    assert_true(agreement_share_within(cases, CASES, 0.03) >= 0.95);
}

TEST(on_shared_links_the_models_agree)
{
    enum { CASES = 60 };
    const Comparison *cases = agreement_compare(test_pool(), CASES_SHARING, 7, CASES, 1 << 28);
    assert_near(agreement_mean(cases, CASES), 0, 0.02);
    assert_true(agreement_share_within(cases, CASES, 0.05) >= 0.90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alone_the_models_agree),
        cmocka_unit_test(on_shared_links_the_models_agree),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
