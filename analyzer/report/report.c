#include "analyzer/report/report.h"

#include "analyzer/report/page.h"

static bool has_any_value(const Indicators *view, int key)
{
    for (int32_t element = 0; element < view->element_count; element++)
        if (!isnan(indicators_of(view, element)[key]))
            return true;
    return false;
}

/* A list for each indicator, which is a fifth the size of an object for each element. */
static void write_columns(const Indicators *view, JsonWriter *json)
{
    for (int key = 0; key < view->key_count; key++) {
        if (key > 0 && !has_any_value(view, key))
            continue;
        json_open_array(json, view->keys[key]);
        json_one_line(json);
        for (int32_t element = 0; element < view->element_count; element++) {
            double value = indicators_of(view, element)[key];
            if (element > 0)
                text_append_bytes(json->text, ",", 1);
            if (isnan(value))
                text_append_bytes(json->text, "null", 4);
            else if (fabs(value) < 1e4) /* from here on, the page shows no decimals */
                text_append(json->text, "%.7g", value);
            else
                text_append(json->text, "%lld", llround(value));
        }
        json_close_array(json);
    }
}

void report_write(Pool *pool, const Report *report, FILE *stream)
{
    const Analysis *analysis = report->analysis;
    Text data = {.pool = pool};
    JsonWriter json = {.text = &data};
    json_open_object(&json, NULL);
    json_put_integer(&json, "format", 1);
    json_put_string(&json, "subject", report->subject);
    if (report->summary_json)
        json_put_raw(&json, "run", report->summary_json);
    analysis_write_json(analysis, 0, &json, "analysis");
    if (report->pipeline)
        pipeline_write_json(report->pipeline, &json, "timeline");
    json_open_object(&json, "views");
    for (View view = 0; view < VIEW_COUNT; view++) {
        if (!analysis_has_view(analysis, view))
            continue;
        json_open_object(&json, VIEW_NAMES[view]);
        write_columns(&analysis->views[view], &json);
        json_close_object(&json);
    }
    json_close_object(&json);
    json_close_object(&json);

    char *title = text_format(pool, "%s: collsim report", report->subject);
    text_make_printable(title);
    const char *const styles[] = {page_web_file("report.css"), NULL};
    const char *const scripts[] = {page_web_file("grid.js"),
                                   page_web_file("shading.js"),
                                   page_web_file("heat_map.js"),
                                   page_web_file("timeline.js"),
                                   page_web_file("run.js"),
                                   page_web_file("report.js"),
                                   NULL};
    page_write(&(Page){title, page_web_file("report.html"), styles, scripts, data.chars}, stream);
}
