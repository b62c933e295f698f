#include "collsim/analysis.h"

#include "analyzer/analysis.h"
#include "analyzer/read/read_profile.h"
#include "analyzer/report/report.h"
#include "api/guard.h"
#include "sim/base/output.h"

struct cs_analysis {
    Pool *pool;
    const char *path;
    Analysis *analysis;
};

static void *analyze(Pool *pool, const void *request, Error *error)
{
    const ProfileRequest *wanted = request;
    Profile profile;
    if (!read_profile(pool, wanted, &profile, error))
        return NULL;
    cs_analysis *handle = pool_new(pool, cs_analysis);
    *handle = (cs_analysis){pool, text_copy(pool, wanted->path), analyze_profile(pool, &profile)};
    return handle;
}

cs_analysis *cs_analyze(const char *path, const cs_analysis_options *options, cs_error *error)
{
    cs_analysis_options given = options ? *options : (cs_analysis_options){0};
    const int64_t sizes[] = {given.tp, given.cp, given.dp, given.pp, given.ep};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (sizes[i] < 0 || sizes[i] > MAX_RANKS) {
            error_set(error, ERROR_BAD_INPUT, "%s is out of range; give 1 to %d",
                      GROUP_KIND_NAMES[i], MAX_RANKS);
            return NULL;
        }
    }
    ProfileRequest request = {
        path, {given.tp, given.cp, given.dp, given.pp, given.ep, given.order}, given.step};
    return guard_new_handle(analyze, &request, error);
}

void cs_analysis_free(cs_analysis *analysis)
{
    if (analysis)
        pool_destroy(analysis->pool);
}

int32_t cs_analysis_view_size(const cs_analysis *analysis, cs_view view)
{
    bool exists = view < CS_VIEW_ALL && analysis_has_view(analysis->analysis, (View)view);
    return exists ? analysis->analysis->views[view].element_count : 0;
}

typedef struct {
    const Analysis *analysis;
    unsigned view_mask;
    Text *text;
} JsonRequest;

static bool write_json(Pool *pool, const void *request, Error *error)
{
    (void)pool;
    (void)error;
    const JsonRequest *wanted = request;
    analysis_write_json(wanted->analysis, wanted->view_mask, &(JsonWriter){.text = wanted->text},
                        NULL);
    return true;
}

const char *cs_analysis_json(cs_analysis *analysis, cs_view view, cs_error *error)
{
    if (view != CS_VIEW_ALL && cs_analysis_view_size(analysis, view) == 0) {
        error_set(error, ERROR_BAD_INPUT, "--view: this order has no such view; use tp, pp or dp");
        return NULL;
    }
    Text text = {.pool = analysis->pool};
    JsonRequest request = {analysis->analysis, view == CS_VIEW_ALL ? ~0U : 1U << view, &text};
    return guard_in_pool(analysis->pool, write_json, &request, error) ? text.chars : NULL;
}

typedef struct {
    const cs_analysis *handle;
    const char *path;
} ReportRequest;

static bool write_report(Pool *pool, const void *request, Error *error)
{
    const ReportRequest *wanted = request;
    const Analysis *analysis = wanted->handle->analysis;
    Output *output = output_create(pool);
    FILE *stream = output_open(output, wanted->path, error);
    if (!stream)
        return false;
    report_write(pool,
                 &(Report){wanted->handle->path, analysis, analysis->profile.summary_json, NULL},
                 stream);
    return output_commit(output, error);
}

bool cs_analysis_write_report(const cs_analysis *analysis, const char *path, cs_error *error)
{
    return guard_task(write_report, &(ReportRequest){analysis, path}, error);
}
