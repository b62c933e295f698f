#include "studies/calibrate/report.h"

#include "studies/calibrate/moves.h"

#include <math.h>
#include <string.h>

/* Honest measurements of one machine agree far better than this. */
static const double SUSPICIOUS_ERROR = 0.15;

BandErrors band_errors(const Series *series, size_t count)
{
    BandErrors errors;
    for (Band band = BAND_SMALL; band <= BAND_COUNT; band++)
        errors.of[band] = series_score(series, count, band);
    return errors;
}

static void put_errors(JsonWriter *json, const char *key, BandErrors errors)
{
    json_open_object(json, key);
    json_one_line(json);
    json_put_number(json, "mean_percent", 100 * errors.of[BAND_COUNT]);
    for (Band band = BAND_SMALL; band < BAND_COUNT; band++)
        json_put_number(json, text_format(json->text->pool, "%s_percent", BAND_NAMES[band]),
                        100 * errors.of[band]);
    json_close_object(json);
}

static void put_series(JsonWriter *json, const CalibrationReport *report, size_t index)
{
    const Series *series = &report->evidence.series.items[index];
    int64_t per_node = series->cluster.node.gpus;
    json_open_object(json, NULL);
    json_put_string(json, "log", series->name);
    json_put_bool(json, "fitted", index < report->evidence.fitted_count);
    json_put_string(json, "collective", COLLECTIVE_NAMES[series->collective]);
    json_put_integer(json, "gpus", series->gpus);
    json_put_integer(json, "nodes", (series->gpus + per_node - 1) / per_node);
    json_put_integer(json, "gpus_per_thread", series->launching.gpus_per_thread);
    put_errors(json, "error_before", report->before[index]);
    put_errors(json, "error_after", band_errors(series, 1));
    json_open_array(json, "rows");
    for (size_t i = 0; i < series->samples.count; i++) {
        const Sample *sample = &series->samples.items[i];
        json_open_object(json, NULL);
        json_one_line(json);
        json_put_integer(json, "bytes", sample->bytes);
        json_put_microseconds(json, "measured_us", ticks_round(sample->measured_ns));
        json_put_microseconds(json, "predicted_us", ticks_round(sample->predicted_ns));
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static const char *status_of(const Parameter *parameter)
{
    if (!parameter->has_effect)
        return "unused";
    return parameter->uncertainty > UNDETERMINED_UNCERTAINTY ? "undetermined" : "determined";
}

static const char *value_text(const CalibrationReport *report, const char *key, double value)
{
    Cluster cluster = report->evidence.cluster;
    cluster_set_number(&cluster, key, value);
    return cluster_get(report->pool, &cluster, key);
}

static void put_parameters(JsonWriter *json, const CalibrationReport *report)
{
    TextList undetermined = {0};
    json_open_array(json, "parameters");
    for (size_t p = 0; p < report->calibration.parameter_count; p++) {
        const Parameter *parameter = &report->calibration.parameters[p];
        bool is_determined = strcmp(status_of(parameter), "determined") == 0;
        json_open_object(json, NULL);
        json_one_line(json);
        json_put_string(json, "key", parameter->key);
        json_put_string(json, "before", value_text(report, parameter->key, parameter->expected));
        json_put_string(json, "after", value_text(report, parameter->key, parameter->value));
        json_put_string(json, "status", status_of(parameter));
        json_put_number(json, "uncertainty_percent",
                        is_determined ? 100 * parameter->uncertainty : NAN);
        json_close_object(json);
        if (!is_determined)
            array_push(report->pool, &undetermined, parameter->key);
    }
    json_close_array(json);
    json_put_strings(json, "undetermined", &undetermined);
}

static void warn_of_checked(CalibrationReport *report, size_t index)
{
    static const double LEAST_CHANGE = 1e-3;
    Evidence *evidence = &report->evidence;
    const Series *series = &evidence->series.items[index];
    double before = report->before[index].of[BAND_COUNT];
    double after = series_error(series, BAND_COUNT);
    if (is_harmed(before, after))
        text_list_note(report->pool, &evidence->warnings,
                       "the fit predicts %s worse than the starting cluster did; fit it too, or "
                       "keep that cluster",
                       series->name);
    else if (after > MODEL_ERROR && fabs(after - before) < LEAST_CHANGE)
        text_list_note(
            report->pool, &evidence->warnings,
            "%s is %.0f%% off, as before: the fitted logs show no difference in any cost "
            "that it depends on; fit it too",
            series->name, 100 * after);
}

void report_warn_of_limits(CalibrationReport *report)
{
    Evidence *evidence = &report->evidence;
    int64_t most_nodes = 0;
    for (size_t s = 0; s < evidence->fitted_count; s++) {
        const Series *series = &evidence->series.items[s];
        most_nodes = max_i64(most_nodes, series_nodes(series));
        if (report->rows_used[s] != ROWS_ALL)
            text_list_note(
                report->pool, &evidence->warnings,
                "%s is still %.0f%% off; no likely costs explain it%s, so %s; the run may be "
                "erratic, or "
                "the cluster's shape, NCCL's version or its variables may not be as assumed",
                series->name, 100 * series_error(series, BAND_COUNT),
                evidence->fitted_count > 1 ? " along with the other tables" : "",
                report->rows_used[s] == ROWS_LARGEST ? "only its largest sizes are fitted"
                                                     : "it is not fitted");
        else if (series_error(series, BAND_COUNT) > SUSPICIOUS_ERROR)
            text_list_note(
                report->pool, &evidence->warnings,
                "%s is still %.0f%% off; the run may be erratic, or the cluster's shape, "
                "NCCL's version or its variables may not be as assumed",
                series->name, 100 * series_error(series, BAND_COUNT));
    }
    for (size_t s = evidence->fitted_count; s < evidence->series.count; s++)
        warn_of_checked(report, s);
    if (moves_hide_behind_host(evidence->series.items, evidence->fitted_count))
        text_list_note(report->pool, &evidence->notes,
                       "in every log one thread launches for several GPUs, which hides the GPUs' "
                       "own latencies; add a run with one process for each GPU");
    if (most_nodes < 3)
        text_list_note(report->pool, &evidence->notes,
                       most_nodes < 2 ? "no log crosses the network, so its figures are unchecked"
                                      : "no log has over two nodes; add four or more before "
                                        "predicting many, since trees load the NICs differently");
    bool has_moved = false;
    for (size_t p = 0; p < report->calibration.parameter_count; p++) {
        const Parameter *parameter = &report->calibration.parameters[p];
        has_moved |= parameter->value != parameter->expected;
        bool is_link = strncmp(parameter->key, "nccl.", strlen("nccl.")) != 0;
        if (is_link && strstr(parameter->key, ".efficiency") && parameter->value < 0.6 &&
            parameter->value < parameter->expected)
            text_list_note(report->pool, &evidence->warnings,
                           "%s came out at %.2f; the machine probably has fewer or slower such "
                           "links than the cluster, so give them with --set",
                           parameter->key, parameter->value);
        if (strstr(parameter->key, ".bandwidth") && parameter->value != parameter->expected)
            text_list_note(report->pool, &evidence->notes,
                           "the logs point to %s=%s, at the usual efficiency; if you know better, "
                           "--set holds it",
                           parameter->key, value_text(report, parameter->key, parameter->value));
    }
    if (!has_moved)
        text_list_note(report->pool, &evidence->notes,
                       "no cost differs from the starting cluster's by more than the logs' scatter "
                       "explains, so all stay as they were");
}

const char *report_cluster_file(const CalibrationReport *report)
{
    Text sources = {.pool = report->pool};
    JsonWriter json = {.text = &sources};
    json_open_object(&json, NULL);
    json_put_string(&json, "description", "Fitted to nccl-tests logs by collsim calibrate.");
    json_open_object(&json, "sources");
    for (size_t p = 0; p < report->calibration.parameter_count; p++) {
        const Parameter *parameter = &report->calibration.parameters[p];
        if (strcmp(status_of(parameter), "determined") == 0)
            json_put_string(&json, parameter->key, "fitted");
        else if (parameter->value != parameter->expected)
            json_put_string(&json, parameter->key, "fitted, but the logs do not determine it");
    }
    json_close_object(&json);
    json_close_object(&json);
    const char *keys = cluster_to_json(report->pool, &report->evidence.cluster);
    const char *end = strrchr(keys, '}');
    while (end[-1] == '\n')
        end--;
    return text_format(report->pool, "%.*s,%s", (int)(end - keys), keys, text_string(&sources) + 1);
}

void report_put(JsonWriter *json, const CalibrationReport *report)
{
    const Evidence *evidence = &report->evidence;
    json_put_string(json, "base", evidence->cluster.name);
    json_put_string(json, "output", report->request->output_path);
    put_errors(json, "error_before", report->before[evidence->series.count]);
    put_errors(json, "error_after", band_errors(evidence->series.items, evidence->fitted_count));
    put_parameters(json, report);
    json_open_array(json, "series");
    for (size_t s = 0; s < evidence->series.count; s++)
        put_series(json, report, s);
    json_close_array(json);
    json_put_strings(json, "notes", &evidence->notes);
    json_put_strings(json, "assumptions", &evidence->cluster.notes);
    json_put_strings(json, "warnings", &evidence->warnings);
}
