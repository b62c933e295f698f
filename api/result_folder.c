/* The folder that `run --out` writes. */
#include "api/guard.h"
#include "api/ranks_csv.h"
#include "api/result.h"
#include "sim/base/json_read.h"
#include "sim/base/output.h"

#include <unistd.h>

static const char *const OUR_FILES[] = {"summary.json", "ranks.csv", "steps.csv", "cluster.json"};

static bool holds_our_summary(Pool *pool, const char *folder)
{
    TextFile file;
    JsonFile json;
    Error ignored;
    return text_file_read(pool, text_format(pool, "%s/summary.json", folder), &file, &ignored) &&
           json_parse(pool, &file, &json, &ignored) && json_member(json.root, "format") &&
           json_member(json.root, "iteration_us") && json_member(json.root, "strategy");
}

static Output *open_folder(Pool *pool, const char *folder, Error *error)
{
    Output *output = output_create(pool);
    if (!output_folder(output, folder, error))
        return NULL;
    if (holds_our_summary(pool, folder))
        return output;
    for (size_t i = 0; i < COUNT_OF(OUR_FILES); i++) {
        if (access(text_format(pool, "%s/%s", folder, OUR_FILES[i]), F_OK) == 0) {
            error_set(error, ERROR_BAD_INPUT,
                      "%s/%s: this is not part of a collsim result, and would be overwritten; "
                      "choose another folder",
                      folder, OUR_FILES[i]);
            return NULL;
        }
    }
    return output;
}

static bool check(Pool *pool, const void *folder, Error *error)
{
    Output *output = open_folder(pool, folder, error);
    return output &&
           output_open(output, text_format(pool, "%s/summary.json", (const char *)folder), error);
}

bool cs_result_folder_check(const char *path, cs_error *error)
{
    return guard_task(check, path, error);
}

typedef struct {
    const cs_result *result;
    const char *folder;
} Writing;

static bool write_table(Output *output, const char *path, const Simulation *simulation,
                        bool every_step, Error *error)
{
    FILE *stream = output_open(output, path, error);
    if (stream)
        ranks_csv_write(stream, simulation, every_step);
    return stream != NULL;
}

static bool write_folder(Pool *pool, const void *request, Error *error)
{
    const Writing *writing = request;
    const char *folder = writing->folder;
    const Simulation *simulation = &writing->result->simulation;
    const char *steps_path = text_format(pool, "%s/steps.csv", folder);
    bool has_steps = simulation->request.options->iterations > 0;
    Output *output = open_folder(pool, folder, error);
    bool written =
        output &&
        output_text(output, text_format(pool, "%s/summary.json", folder),
                    writing->result->summary_json, error) &&
        output_text(output, text_format(pool, "%s/cluster.json", folder),
                    cluster_to_json(pool, simulation->request.cluster), error) &&
        write_table(output, text_format(pool, "%s/ranks.csv", folder), simulation, false, error) &&
        (!has_steps || write_table(output, steps_path, simulation, true, error)) &&
        output_commit(output, error);
    /* An earlier result's steps would be taken for this one's. */
    if (written && !has_steps)
        unlink(steps_path);
    return written;
}

bool cs_result_write(const cs_result *result, const char *path, cs_error *error)
{
    return guard_task(write_folder, &(Writing){result, path}, error);
}
