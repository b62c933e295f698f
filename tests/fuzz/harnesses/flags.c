/* The values of flags, cluster keys and NCCL's variables, and placement files. */
#include "tests/fuzz/harness.h"

static bool run(const Input *input, Error *error)
{
    Settings settings;
    return input_settings(input, NULL, &settings, error) &&
           try_small_job(input, 8, settings, error);
}

const Harness FLAGS_HARNESS = {"flags", "flags", run};
