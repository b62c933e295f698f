/* Workload text and physical logs, the job that is built from them, and its simulation. */
#include "tests/fuzz/harness.h"

static bool run(const Input *input, Error *error)
{
    Settings settings;
    if (!input_settings(input, NULL, &settings, error))
        return false;
    cs_workload *workload = cs_workload_load(input->main_path, settings.options, error);
    bool is_accepted = workload && try_workload(input, workload, settings, error);
    cs_workload_free(workload);
    return is_accepted;
}

const Harness WORKLOAD_HARNESS = {"workload", "workload.txt", run};
