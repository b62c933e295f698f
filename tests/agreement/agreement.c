/* Prints how far the stream model is from the step model. Usage: agreement [CASES [SEED [WORST]]]
 */
#include "tests/support/agreement.h"

#include <stdio.h>
#include <stdlib.h>

static void report(const char *title, CaseKind kind, size_t count, uint64_t seed, size_t shown,
                   int64_t highest_bytes)
{
    const Comparison *cases = agreement_compare(test_pool(), kind, seed, count, highest_bytes);
    printf("%s, %zu cases: mean %.2f%%, worst %.1f%%", title, count,
           100 * agreement_mean(cases, count), 100 * cases->error);
    const int percents[] = {3, 5, 10};
    for (size_t i = 0; i < COUNT_OF(percents); i++)
        printf(", %.1f%% within %d%%",
               100 * agreement_share_within(cases, count, percents[i] / 100.0), percents[i]);
    printf("\n");
    for (size_t i = 0; i < shown && i < count; i++)
        printf("  %+6.1f%%  %10.1f us  %s\n", 100 * (cases[i].stream_us / cases[i].step_us - 1),
               cases[i].step_us, cases[i].description);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 2000;
    uint64_t seed = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    size_t shown = argc > 3 ? strtoul(argv[3], NULL, 10) : 3;
    size_t sharing_count = count / 4 + 1;
    report("Alone", CASES_ALONE, count + (count == 0), seed, shown, 1 << 30);
    report("Sharing links", CASES_SHARING, sharing_count, seed, shown, 1 << 30);
    report("Sharing links, latency-bound", CASES_SHARING_LATENCY, sharing_count, seed, shown,
           1 << 23);
    return test_status(0);
}
