/*
 * libFuzzer's way in. FUZZ_HARNESS names the harness and FUZZ_FOLDER an empty folder for its files.
 * Time is the processor's, not the clock's, so that a busy machine neither cuts the run short of
 * FUZZ_CPU_SECONDS nor makes an input look like a hang.
 */
#include "tests/fuzz/harness.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

enum { LONGEST_INPUT_CPU_SECONDS = 10 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    insist(value, "a variable is not set; start the fuzzer with tests/fuzz/run.sh", name);
    return value;
}

static void report_hang(int signal_number)
{
    (void)signal_number;
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const Harness *const *harness = HARNESSES;
    while (*harness && strcmp((*harness)->name, variable("FUZZ_HARNESS")) != 0)
        harness++;
    insist(*harness, "there is no such harness", variable("FUZZ_HARNESS"));
    signal(SIGPROF, report_hang);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = LONGEST_INPUT_CPU_SECONDS}, NULL);
    Error error;
    harness_run(*harness, variable("FUZZ_FOLDER"), (const char *)bytes, length, &error);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    if (clock() / CLOCKS_PER_SEC >= strtol(variable("FUZZ_CPU_SECONDS"), NULL, 10))
        raise(SIGUSR1); /* libFuzzer then prints its figures and exits */
    return 0;
}
