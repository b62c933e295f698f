#include "run/output/result_folder.h"

#include "analyzer/insight_format.h"
#include "analyzer/slow_groups.h"
#include "base/io/json_read.h"
#include "base/io/path.h"
#include "run/output/pair_traffic.h"
#include "run/output/ranks_csv.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a new result replaces or removes. */
static const char *const OUR_FILES[] = {"summary.json",   "ranks.csv",      "steps.csv",
                                        "cluster.json",   SLOW_GROUPS_FILE, INSIGHT_FOLDER,
                                        INSIGHT_METADATA, INSIGHT_CACHES,   NULL};
static const char *const OUR_EXPORT_FILES[] = {INSIGHT_STEP_TIMES,
                                               INSIGHT_GROUPS,
                                               INSIGHT_GROUP_TIMES,
                                               INSIGHT_MATRIX,
                                               INSIGHT_STRATEGY,
                                               INSIGHT_CACHES,
                                               NULL};

/* The format of the result that the folder holds, or 0 if it holds none of ours. */
static double stored_format(Pool *pool, const char *folder)
{
    TextFile file;
    JsonFile json;
    Error ignored;
    if (!text_file_read(pool, text_format(pool, "%s/summary.json", folder), &file, &ignored) ||
        !json_parse(pool, &file, &json, &ignored) || !json_member(json.root, "iteration_us") ||
        !(json_member(json.root, "strategy") || json_member(json.root, "jobs")))
        return 0;
    return json_number(json.root, "format");
}

static bool exists(Pool *pool, const char *folder, const char *name)
{
    return access(text_format(pool, "%s/%s", folder, name), F_OK) == 0;
}

/* Not every result has this table, so someone may have put their own beside one. */
static bool holds_foreign_steps(Pool *pool, const char *folder)
{
    static const char OUR_START[] = "step,rank,computing_us,";
    char start[sizeof OUR_START] = "";
    FILE *stream = fopen(text_format(pool, "%s/steps.csv", folder), "r");
    if (!stream)
        return false;
    bool is_ours = fgets(start, sizeof start, stream) && strcmp(start, OUR_START) == 0;
    fclose(stream);
    return !is_ours;
}

/* The name of a file that is in the way, or NULL. */
static const char *find_foreign_file(Pool *pool, const char *folder, bool holds_our_summary)
{
    if (holds_our_summary) {
        bool holds_real_profile = exists(pool, folder, INSIGHT_FOLDER "/" INSIGHT_STEP_TIMES) &&
                                  !exists(pool, folder, INSIGHT_FOLDER "/" INSIGHT_STRATEGY);
        if (holds_real_profile)
            return INSIGHT_FOLDER;
        return holds_foreign_steps(pool, folder) ? "steps.csv" : NULL;
    }
    for (size_t i = 0; OUR_FILES[i]; i++)
        if (exists(pool, folder, OUR_FILES[i]))
            return OUR_FILES[i];
    return NULL;
}

/* Only files that exist are checked, since the folder itself is known to be writable. */
static bool can_replace(Pool *pool, const char *folder, const char *const *names, Error *error)
{
    for (; *names; names++) {
        const char *path = text_format(pool, "%s/%s", folder, *names);
        struct stat status;
        bool is_folder = strcmp(*names, INSIGHT_FOLDER) == 0;
        if (lstat(path, &status) != 0 || (S_ISLNK(status.st_mode) && !is_folder))
            continue;
        if (S_ISDIR(status.st_mode) != is_folder || access(path, W_OK) != 0)
            return bad_input(
                error, "%s: cannot write there; move it away, or choose another folder", path);
    }
    return true;
}

static const char *export_folder(Pool *pool, const char *folder)
{
    return text_format(pool, "%s/" INSIGHT_FOLDER, folder);
}

bool result_folder_open(Pool *pool, const char *folder, Output *output, Error *error)
{
    if (!output_folder(output, folder, error))
        return false;
    double format = stored_format(pool, folder);
    /* It may have files that this version would not know to replace. */
    if (format > 1)
        return bad_input(error,
                         "%s/summary.json: this result's format is newer than 1; upgrade collsim, "
                         "or choose another folder",
                         folder);
    const char *foreign = find_foreign_file(pool, folder, format == 1);
    if (foreign)
        return bad_input(error,
                         "%s/%s: this is not part of a collsim result, and would be "
                         "overwritten; choose another folder",
                         folder, foreign);
    return format != 1 || (can_replace(pool, folder, OUR_FILES, error) &&
                           can_replace(pool, export_folder(pool, folder), OUR_EXPORT_FILES, error));
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

bool result_folder_owns(Pool *pool, const char *folder, const char *path)
{
    const char *parent = text_format(pool, "%s.", path_folder(pool, path));
    const char *name = path_name(path);
    return (is_among(name, OUR_FILES) && paths_are_one_file(parent, folder)) ||
           (is_among(name, OUR_EXPORT_FILES) &&
            paths_are_one_file(parent, export_folder(pool, folder)));
}

static bool has_steps_table(const cs_result *result)
{
    return result->simulation.request.options->iterations > 0 ||
           result->simulation.request.job->recorded_steps > 0;
}

static bool write_table(Pool *pool, Output *output, const char *folder,
                        const Simulation *simulation, bool every_step, Error *error)
{
    const char *path = text_format(pool, "%s/%s", folder, every_step ? "steps.csv" : "ranks.csv");
    FILE *stream = output_open(output, path, error);
    if (stream)
        ranks_csv_write(pool, stream, simulation, every_step);
    return stream != NULL;
}

static bool write_slow_groups(Pool *pool, Output *output, const char *folder,
                              const SlowGroups *groups, int32_t step_count, Error *error)
{
    Text text = {.pool = pool};
    JsonWriter json = {.text = &text};
    json_open_object(&json, NULL);
    json_put_integer(&json, "format", 1);
    slow_groups_write_json(groups, (size_t)step_count, &json);
    json_close_object(&json);
    return groups->count == 0 ||
           output_text(output, text_format(pool, "%s/" SLOW_GROUPS_FILE, folder), text.chars,
                       error);
}

bool result_folder_write(Pool *pool, const cs_result *result, const SlowGroups *slow_groups,
                         const char *folder, Output *output, TextList *notes, Error *error)
{
    const Simulation *simulation = &result->simulation;
    InsightRun export = {simulation->request.job, simulation_statistics(pool, simulation),
                         simulation->step_count, measure_pair_traffic(pool, simulation),
                         measure_rank_traffic(pool, simulation)};
    return output_text(output, text_format(pool, "%s/summary.json", folder), result->summary_json,
                       error) &&
           output_text(output, text_format(pool, "%s/cluster.json", folder),
                       cluster_to_json(pool, simulation->request.cluster), error) &&
           write_table(pool, output, folder, simulation, false, error) &&
           (!has_steps_table(result) ||
            write_table(pool, output, folder, simulation, true, error)) &&
           write_slow_groups(pool, output, folder, slow_groups, simulation->step_count, error) &&
           insight_write(pool, &export, folder, output, notes, error);
}

void result_folder_remove_stale(Pool *pool, const cs_result *result, const SlowGroups *slow_groups,
                                const char *folder)
{
    if (!has_steps_table(result))
        unlink(text_format(pool, "%s/steps.csv", folder));
    if (slow_groups->count == 0)
        unlink(text_format(pool, "%s/" SLOW_GROUPS_FILE, folder));
    output_remove_leftovers(folder, OUR_FILES, COUNT_OF(OUR_FILES) - 1);
    insight_remove_stale(pool, &result->simulation.request.job->strategy, folder);
}

TextList result_folder_jobs(Pool *pool, const char *folder)
{
    TextList names = {0};
    TextFile file;
    JsonFile json;
    Error ignored;
    if (!text_file_read(pool, text_format(pool, "%s/summary.json", folder), &file, &ignored) ||
        !json_parse(pool, &file, &json, &ignored))
        return names;
    const cJSON *job;
    cJSON_ArrayForEach(job, json_member(json.root, "jobs"))
    {
        const char *name = json_string(job, "name");
        if (*name && *name != '.' && !strchr(name, '/'))
            array_push(pool, &names, name);
    }
    return names;
}

void result_folder_clear(Pool *pool, const char *folder, bool is_whole)
{
    for (const char *const *name = OUR_EXPORT_FILES; *name; name++)
        unlink(text_format(pool, "%s/%s", export_folder(pool, folder), *name));
    for (const char *const *name = OUR_FILES; *name; name++)
        if (is_whole || (strcmp(*name, "summary.json") != 0 && strcmp(*name, "cluster.json") != 0))
            remove(text_format(pool, "%s/%s", folder, *name));
    if (is_whole)
        rmdir(folder);
}
