#include "collsim/calibrate.h"

#include "api/calibrate/calibration.h"
#include "api/calibrate/evidence.h"
#include "api/document.h"
#include "api/guard.h"
#include "sim/base/output.h"
#include "sim/base/quantity.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

/* The fit predicts every row some thousands of times; this many take a few minutes. */
static const double MOST_ROWS_TIMES_GPUS = 250e3;

/* Honest measurements of one machine agree far better than this. */
static const double SUSPICIOUS_ERROR = 0.15;

/* The mean error by band, and then over all sizes. */
typedef struct {
    double of[BAND_COUNT + 1];
} Errors;

typedef struct {
    Pool *pool;
    const cs_calibrate_request *request;
    Evidence evidence;
    Errors *before; /* by series, and then for all that are fitted */
    Calibration calibration;
} Report;

static Errors errors_of(const Series *series, size_t count)
{
    Errors errors;
    for (Band band = BAND_SMALL; band <= BAND_COUNT; band++)
        errors.of[band] = series_score(series, count, band);
    return errors;
}

static void put_errors(JsonWriter *json, const char *key, Errors errors)
{
    json_open_object(json, key);
    json_one_line(json);
    json_put_number(json, "mean_percent", 100 * errors.of[BAND_COUNT]);
    for (Band band = BAND_SMALL; band < BAND_COUNT; band++)
        json_put_number(json, text_format(json->text->pool, "%s_percent", BAND_NAMES[band]),
                        100 * errors.of[band]);
    json_close_object(json);
}

static void put_series(JsonWriter *json, const Report *report, size_t index)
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
    put_errors(json, "error_after", errors_of(series, 1));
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

static const char *value_text(const Report *report, const char *key, double value)
{
    Cluster cluster = report->evidence.cluster;
    cluster_set_number(&cluster, key, value);
    return cluster_get(report->pool, &cluster, key);
}

static void put_parameters(JsonWriter *json, const Report *report)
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

static void warn_of_limits(Report *report)
{
    Evidence *evidence = &report->evidence;
    int64_t most_nodes = 0;
    for (size_t s = 0; s < evidence->fitted_count; s++) {
        const Series *series = &evidence->series.items[s];
        most_nodes = max_i64(most_nodes, series_nodes(series));
        if (series_error(series, BAND_COUNT) > SUSPICIOUS_ERROR)
            text_list_note(
                report->pool, &evidence->warnings,
                "%s is still %.0f%% off; the run may be erratic, or the cluster's shape, "
                "NCCL's version or its variables may not be as assumed",
                series->name, 100 * series_error(series, BAND_COUNT));
    }
    if (most_nodes < 3)
        text_list_note(report->pool, &evidence->notes,
                       most_nodes < 2 ? "no log crosses the network, so its figures are unchecked"
                                      : "no log has over two nodes; add four or more before "
                                        "predicting many, since trees load the NICs differently");
    for (size_t p = 0; p < report->calibration.parameter_count; p++) {
        const Parameter *parameter = &report->calibration.parameters[p];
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
}

/* The cluster's own JSON, with each fitted figure's source added. */
static const char *cluster_file_text(const Report *report)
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

static bool check_output_is_no_log(const cs_calibrate_request *request, Error *error)
{
    struct stat output;
    if (stat(request->output_path, &output) != 0)
        return true;
    for (size_t i = 0; i < request->log_count + request->check_log_count; i++) {
        const char *path =
            i < request->log_count ? request->logs[i] : request->check_logs[i - request->log_count];
        struct stat input;
        if (stat(path, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return bad_input(error, "-o: %s is one of the logs; name another file", path);
    }
    return true;
}

static bool check_effort(const Evidence *evidence, Error *error)
{
    double effort = 0;
    for (size_t s = 0; s < evidence->fitted_count; s++) {
        const Series *series = &evidence->series.items[s];
        double edges_per_gpu =
            series->collective == COLLECTIVE_ALLTOALL ? (double)series->gpus / 2000 : 0;
        effort += (double)series->samples.count * (double)series->gpus * fmax(1, edges_per_gpu);
        if (effort > MOST_ROWS_TIMES_GPUS)
            return bad_input(error,
                             "%s: with this the logs come to over %s rows times GPUs, which would "
                             "take too long to fit; fit the smaller runs, and pass this to --check",
                             series->name, format_count((int64_t)MOST_ROWS_TIMES_GPUS).text);
    }
    return true;
}

static bool fit_and_check(Report *report, Error *error)
{
    Pool *pool = report->pool;
    Evidence *evidence = &report->evidence;
    Series *series = evidence->series.items;
    report->before = pool_array(pool, Errors, evidence->series.count + 1);
    for (size_t s = 0; s < evidence->series.count; s++) {
        if (!series_predict(pool, &series[s], EFFORT_EXACT, error))
            return false;
        report->before[s] = errors_of(&series[s], 1);
    }
    report->before[evidence->series.count] = errors_of(series, evidence->fitted_count);
    bool had_ll128 = evidence->cluster.nccl.network_ll128;
    if (!calibration_run(pool, &evidence->cluster, series, evidence->fitted_count,
                         evidence->held_keys.items, &report->calibration, error))
        return false;
    if (had_ll128 && !report->calibration.network_ll128)
        text_list_note(pool, &evidence->notes,
                       "the logs fit better without LL128 between nodes; taking "
                       "nccl.network.ll128=false, which --set changes");
    for (size_t s = evidence->fitted_count; s < evidence->series.count; s++)
        if (!calibration_predict(pool, &report->calibration, &series[s], error))
            return false;
    return true;
}

static double network_bytes_per_ns(Cluster *cluster)
{
    return fmin(
        cluster_number(cluster, "nic.bandwidth") * cluster_number(cluster, "nic.efficiency"),
        cluster_number(cluster, "pcie.bandwidth") * cluster_number(cluster, "pcie.efficiency"));
}

static double fitted_error(const Report *report)
{
    return series_score(report->evidence.series.items, report->evidence.fitted_count, BAND_COUNT);
}

/* Fits as if the user had set node.nics. */
static bool fit_with_nics(Report *report, const cs_options *options, int64_t nics, Error *error)
{
    Pool *pool = report->pool;
    cs_calibrate_request request = *report->request;
    TextList overrides = {0};
    for (size_t i = 0; i < request.override_count; i++)
        array_push(pool, &overrides, request.overrides[i]);
    array_push(pool, &overrides, text_format(pool, "node.nics=%lld", (long long)nics));
    request.overrides = overrides.items;
    request.override_count = overrides.count;
    return evidence_gather(pool, &request, options, &report->evidence, error) &&
           fit_and_check(report, error);
}

/* Slow links and missing NICs look much alike in a ring, but not to a single sender. */
static bool fit_and_weigh_nics(Report *report, const cs_options *options, Error *error)
{
    static const double CLEARLY_BETTER_SHARE = 0.8;
    Cluster *cluster = &report->evidence.cluster;
    double usual_bytes_per_ns = network_bytes_per_ns(cluster);
    if (!fit_and_check(report, error))
        return false;
    long long assumed = cluster->node.nics;
    double halvings = round(log2(usual_bytes_per_ns / network_bytes_per_ns(cluster)));
    if (!report->evidence.assumes_nics || halvings < 1)
        return true;
    long long fewer = llround(fmax(1, (double)assumed / exp2(halvings)));
    Report other = {.pool = report->pool, .request = report->request};
    if (!fit_with_nics(&other, options, fewer, error))
        return false;
    double error_assumed = fitted_error(report);
    double error_fewer = fitted_error(&other);
    bool takes_fewer = error_fewer < CLEARLY_BETTER_SHARE * error_assumed;
    if (takes_fewer) {
        other.before = report->before;
        *report = other;
    }
    text_list_note(report->pool, &report->evidence.warnings,
                   "the network is slower than the preset's: node.nics=%lld leaves an error of "
                   "%.1f%%, and node.nics=%lld with slower links %.1f%%; taking %lld, but they "
                   "differ widely for sends, so give the true number with --set node.nics",
                   fewer, 100 * error_fewer, assumed, 100 * error_assumed,
                   takes_fewer ? fewer : assumed);
    return true;
}

typedef struct {
    const cs_calibrate_request *request;
    const cs_options *options;
} Arguments;

static void *calibrate(Pool *pool, const void *argument, Error *error)
{
    const Arguments *arguments = argument;
    const cs_calibrate_request *request = arguments->request;
    Report report = {.pool = pool_create(pool), .request = request};
    Evidence *evidence = &report.evidence;
    if (!request->output_path) {
        error_set(error, ERROR_BAD_INPUT,
                  "calibrate needs a file for the cluster; add -o FILE.json");
        return NULL;
    }
    if (!check_output_is_no_log(request, error) ||
        !evidence_gather(report.pool, request, arguments->options, evidence, error) ||
        !check_effort(evidence, error))
        return NULL;
    /* Opened first, so that a wrong path does not cost the user a whole fit. */
    Output *output = output_create(report.pool);
    FILE *file = output_open(output, request->output_path, error);
    if (!file || !fit_and_weigh_nics(&report, arguments->options, error))
        return NULL;
    fputs(cluster_file_text(&report), file);
    if (!output_commit(output, error))
        return NULL;
    warn_of_limits(&report);

    cs_document *document = document_begin(pool);
    JsonWriter *json = &document->json;
    json_put_string(json, "base", evidence->cluster.name);
    json_put_string(json, "output", request->output_path);
    put_errors(json, "error_before", report.before[evidence->series.count]);
    put_errors(json, "error_after", errors_of(evidence->series.items, evidence->fitted_count));
    put_parameters(json, &report);
    json_open_array(json, "series");
    for (size_t s = 0; s < evidence->series.count; s++)
        put_series(json, &report, s);
    json_close_array(json);
    json_put_strings(json, "notes", &evidence->notes);
    json_put_strings(json, "assumptions", &evidence->cluster.notes);
    json_put_strings(json, "warnings", &evidence->warnings);
    pool_destroy(report.pool);
    return document_end(document);
}

cs_document *cs_calibrate(const cs_calibrate_request *request, const cs_options *options,
                          cs_error *error)
{
    if (!GIVEN(request))
        return NULL;
    return guard_new_handle(calibrate, &(Arguments){request, options_or_defaults(options)}, error);
}
