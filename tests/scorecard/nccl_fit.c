/*
 * Fits the presets' NCCL costs to the scored series.
 *
 *   scorecard_nccl_fit                  prints the values and their score
 *   scorecard_nccl_fit --write          also rewrites topology/presets/nccl/
 *   scorecard_nccl_fit --leave-out      fits without each machine, and rewrites nccl_left_out.csv
 *
 * Every fit starts from the estimates below, never from the presets, so it can be repeated.
 */
#include "base/io/json_write.h"
#include "base/io/output.h"
#include "studies/calibrate/fit.h"
#include "tests/scorecard/nccl_measured.h"

typedef struct {
    const char *key;
    double expected; /* in ns or GB/s; a generation's rates are multiplied by its speed */
    double spread;
} Estimate;

/* Few scored series reach the trees' rates. LL's and LL128's follow the limits in NCCL's own tuner.
 * Simple's comes from two unscored Hopper machines, whose trees move 90 GB/s on eight channels. */
static const Estimate OF_A_GENERATION[] = {
    {"nvlink.efficiency", 0.8, 0.05},
    {"nccl.launch", 6000, 0.4},
    {"nccl.host_launch", 5000, 0.3},
    {"nccl.host_channel", 300, 1},
    {"nccl.ll.hop", 400, 0.7},
    {"nccl.ll.ring_rate", 4, 0.4},
    {"nccl.ll.tree_rate", 3, 0.4},
    {"nccl.ll.copy_rate", 4, 0.4},
    {"nccl.ll.store_factor", 1.1, 0.15},
    {"nccl.ll128.startup", 6000, 0.6},
    {"nccl.ll128.hop", 1500, 0.6},
    {"nccl.ll128.ring_rate", 9, 0.4},
    {"nccl.ll128.tree_rate", 5, 0.4},
    {"nccl.ll128.copy_rate", 8, 0.4},
    {"nccl.ll128.store_factor", 1.1, 0.1},
    {"nccl.simple.startup", 8000, 0.6},
    {"nccl.simple.hop", 2500, 0.6},
    {"nccl.simple.slice", 2000, 0.6},
    {"nccl.simple.ring_rate", 13, 0.3},
    {"nccl.simple.tree_rate", 6.7, 0.3},
    {"nccl.simple.copy_rate", 13, 0.3},
    {"nccl.simple.store_factor", 1.03, 0.025},
    {"nccl.nvls.startup", 25000, 0.4},
    {"nccl.nvls.chunk", 3000, 0.8},
    {"nccl.nvls.copy_rate", 13, 0.5},
    {"nccl.nvls.efficiency", 0.85, 0.15},
    {"nccl.p2p.ll_startup", 1500, 0.5},
    {"nccl.p2p.simple_startup", 4000, 0.5},
    {"nccl.p2p.rate", 11, 0.3},
    {"nccl.p2p.ll_rate", 3, 0.5},
    {"nccl.p2p.copy_rate", 15, 0.4},
    {"nccl.p2p.efficiency", 0.9, 0.1},
    {"nccl.host.fetch_rate", 8, 0.6},
};

static const Estimate SHARED[] = {
    {"nic.efficiency", 0.97, 0.02},
    {"efa.efficiency", 0.95, 0.05},
    {"efa.latency", 9000, 0.4},
    {"efa.handshake", 15000, 0.5},
    {"nccl.ll.network_hop", 3000, 0.6},
    {"nccl.ll.network_post", 1000, 0.6},
    {"nccl.ll128.network_hop", 4000, 0.6},
    {"nccl.ll128.network_post", 3000, 0.6},
    {"nccl.simple.network_hop", 10000, 0.6},
    {"nccl.simple.network_post", 5000, 0.6},
    {"nccl.nvls.tree_efficiency", 0.95, 0.05},
    {"nccl.nvls.wide_efficiency", 0.9, 0.15},
    {"nccl.simple.fence", 500, 0.6},
    {"nccl.nvls.head", 200, 0.8},
    {"nccl.p2p.peer", 300, 0.6},
    {"nccl.host.p2p_efficiency", 0.8, 0.2},
    {"nccl.host.shm_efficiency", 0.65, 0.2},
    {"nccl.host.shm_rate", 30, 0.3},
    {"nccl.host.ll_efficiency", 0.8, 0.3},
    {"nccl.host.ll_socket_efficiency", 0.4, 0.5},
    {"nccl.host.hop", 500, 0.6},
    {"nccl.host.channel_rate", 12, 0.3},
    {"nccl.network.ll_rate", 10, 0.5},
    {"nccl.network.tree_efficiency", 0.9, 0.1},
    {"nccl.network.p2p_efficiency", 0.92, 0.1},
    {"nccl.network.serial_share", 0.7, 0.3},
    {"nccl.network.ring_spread", 0.7, 0.6},
    {"nccl.network.peer", 3000, 0.6},
};

/* Where RCCL departs from NCCL on Hopper. Its channels are many and slow, so the rates are those of
 * the several that stand for one of NCCL's. Its own tuner expects twice NCCL's network latencies.
 */
static const Estimate OF_RCCL[] = {
    {"nvlink.efficiency", 0.75, 0.05},
    {"nvlink.latency", 400, 0.7},
    {"nccl.launch", 6000, 0.4},
    {"nccl.ll.hop", 400, 0.7},
    {"nccl.ll.ring_rate", 7, 0.4},
    {"nccl.ll.network_hop", 5000, 0.6},
    {"nccl.ll128.ring_rate", 15, 0.4},
    {"nccl.simple.ring_rate", 25, 0.3},
    {"nccl.ll128.network_post", 6000, 0.6},
    {"nccl.simple.network_post", 10000, 0.6},
};

/* Where the cards of PCIe generation 4 depart from an A100 on NVLink. Most have a faster clock. */
static const Estimate OF_CARDS[] = {
    {"nccl.launch", 6000, 0.4},         {"nccl.ll.hop", 400, 0.7},
    {"nccl.ll.copy_rate", 6, 0.4},      {"nccl.simple.startup", 8000, 0.6},
    {"nccl.p2p.ll_startup", 1500, 0.5}, {"nccl.p2p.ll_rate", 5, 0.5},
};

/* Where Volta departs from Ampere. Its SMs have a faster clock, and write to a peer, not read. */
static const Estimate OF_VOLTA[] = {
    {"nvlink.efficiency", 0.85, 0.05},  {"nccl.host_launch", 5000, 0.3},
    {"nccl.ll.ring_rate", 4, 0.4},      {"nccl.ll128.ring_rate", 9, 0.4},
    {"nccl.simple.ring_rate", 16, 0.3}, {"nccl.simple.copy_rate", 20, 0.3},
    {"nccl.host_channel", 1000, 1},
};

/* A file of topology/presets/nccl/. It overrides the one that it includes. */
typedef struct {
    const char *name;
    const char *included;
    const char *settings[2][2];
    const Estimate *estimates;
    size_t estimate_count;
    double speed; /* of one channel, against the estimates' */
} Part;

#define GENERATION_PART(name, cpu, speed)                                                          \
    {                                                                                              \
        name, "shared", {{"nccl.generation", name}, {"nccl.cpu", cpu}}, OF_A_GENERATION,           \
            COUNT_OF(OF_A_GENERATION), speed                                                       \
    }

static const Part PARTS[] = {
    {"shared", "common", {{NULL}}, SHARED, COUNT_OF(SHARED), 1},
    GENERATION_PART("ampere", "amd", 1),
    GENERATION_PART("hopper", "intel", 1.7),
    GENERATION_PART("blackwell", "intel", 2),
    {"volta",
     "ampere",
     {{"nccl.generation", "volta"}, {"nccl.cpu", "intel"}},
     OF_VOLTA,
     COUNT_OF(OF_VOLTA),
     1},
    {"cards", "ampere", {{NULL}}, OF_CARDS, COUNT_OF(OF_CARDS), 1},
    {"rccl", "hopper", {{"nccl.variant", "rccl"}}, OF_RCCL, COUNT_OF(OF_RCCL), 1},
};

/* A sweep's errors are far from independent. */
static const double CAUTION = 2;
/* Their machines are described less surely. */
static const double UNSCORED_WEIGHT = 0.5;

static const Part *part_named(const char *name)
{
    for (const Part *part = PARTS; part < PARTS + COUNT_OF(PARTS); part++)
        if (strcmp(part->name, name) == 0)
            return part;
    return NULL;
}

/* The part from which a series' preset takes a key, or NULL if it is not a fitted one. */
static const Part *part_with_key(const Series *series, const char *key)
{
    static const char *const NAMES[GENERATION_COUNT] = {"volta", "ampere", "hopper", "blackwell"};
    const NcclCosts *nccl = &series->cluster.nccl;
    const char *name = nccl->variant == VARIANT_RCCL ? "rccl" : NAMES[nccl->generation];
    if (strcmp(series->cluster.preset, "pcie-gen4") == 0)
        name = "cards";
    for (const Part *part = part_named(name); part; part = part_named(part->included))
        for (size_t i = 0; i < part->estimate_count; i++)
            if (strcmp(part->estimates[i].key, key) == 0)
                return part;
    return NULL;
}

static bool is_of_part(const Parameter *parameter, const Series *series)
{
    return part_with_key(series, parameter->key) == parameter->owner;
}

static SettingType type_of(const char *key)
{
    void *record;
    return cluster_find_key(&(Cluster){0}, key, &record)->type;
}

static Fit plan_fit(Pool *pool, Series *series, size_t series_count)
{
    ARRAY(Parameter) parameters = {0};
    for (const Part *part = PARTS; part < PARTS + COUNT_OF(PARTS); part++) {
        for (size_t i = 0; i < part->estimate_count; i++) {
            const Estimate *estimate = &part->estimates[i];
            double expected = estimate->expected *
                              (type_of(estimate->key) == SETTING_BANDWIDTH ? part->speed : 1);
            array_push(pool, &parameters,
                       (Parameter){estimate->key, expected, estimate->spread, is_of_part, part,
                                   .value = expected});
        }
    }
    return (Fit){series, series_count, parameters.items, parameters.count, CAUTION};
}

/* As in the score, a series counts once in each band. Large sizes are measured most exactly. */
static void weigh(Series *series, double weight)
{
    static const double BAND_WEIGHTS[BAND_COUNT] = {8, 8, 12};
    double counts[BAND_COUNT] = {0};
    for (size_t i = 0; i < series->samples.count; i++)
        counts[band_of(series->samples.items[i].bytes)]++;
    for (size_t i = 0; i < series->samples.count; i++) {
        Sample *sample = &series->samples.items[i];
        Band band = band_of(sample->bytes);
        /* A band with a single point gives no hint of a stray one. */
        sample->weight = weight * BAND_WEIGHTS[band] / fmax(counts[band], 3);
        /* The one machine with two racks has a floor of 0.5 ms, which the model cannot explain. */
        if (series->cluster.node.per_nvlink_domain > 1 && series_nodes(series) > 1)
            sample->weight *= band == BAND_LARGE;
        /* With one launching thread, only the sizes near the turn time both host and GPU. */
        if (!is_scored(series, band))
            sample->weight *= !series_mixes_host_and_gpus(series, sample->bytes) *
                              (band == BAND_SMALL ? 1 : UNSCORED_WEIGHT);
    }
}

static const char *value_text(Pool *pool, const Parameter *parameter)
{
    SettingType type = type_of(parameter->key);
    if (type == SETTING_TIME)
        return text_format(pool, "\"%.3gus\"", parameter->value / 1000);
    return text_format(pool, type == SETTING_BANDWIDTH ? "\"%.3gGB/s\"" : "%.3g", parameter->value);
}

static const char *source_text(Pool *pool, const Parameter *parameter, const Part *part)
{
    if (!parameter->has_effect)
        return "estimate: no series depends on it";
    const char *whose = part == PARTS ? "all" : part->name;
    if (parameter->uncertainty > UNDETERMINED_UNCERTAINTY)
        return text_format(pool, "fitted to %s series, which hardly determine it", whose);
    return text_format(pool, "fitted to %s series", whose);
}

static const char *part_json(Pool *pool, const Fit *fit, const Part *part)
{
    Text text = {.pool = pool};
    JsonWriter json = {.text = &text};
    json_open_object(&json, NULL);
    json_put_integer(&json, "format", 1);
    json_put_string(&json, "description",
                    "Written by tests/scorecard/nccl_fit.c. docs/accuracy.md lists the series.");
    json_put_raw(&json, "include", text_format(pool, "[\"nccl/%s\"]", part->included));
    for (size_t i = 0; i < COUNT_OF(part->settings) && part->settings[i][0]; i++)
        json_put_string(&json, part->settings[i][0], part->settings[i][1]);
    const Parameter *end = fit->parameters + fit->parameter_count;
    for (const Parameter *parameter = fit->parameters; parameter < end; parameter++)
        if (parameter->owner == part)
            json_put_raw(&json, parameter->key, value_text(pool, parameter));
    json_open_object(&json, "sources");
    for (const Parameter *parameter = fit->parameters; parameter < end; parameter++)
        if (parameter->owner == part)
            json_put_string(&json, parameter->key, source_text(pool, parameter, part));
    json_close_object(&json);
    json_close_object(&json);
    return text_string(&text);
}

static bool write_presets(Pool *pool, const Fit *fit, Error *error)
{
    Output *output = output_create(pool);
    for (const Part *part = PARTS; part < PARTS + COUNT_OF(PARTS); part++)
        if (!output_text(output,
                         text_format(pool, SOURCE_DIR "/topology/presets/nccl/%s.json", part->name),
                         part_json(pool, fit, part), error))
            return false;
    return output_commit(output, error);
}

static bool fit_all(Pool *pool, const SeriesList *list, size_t scored_count, bool writes,
                    Error *error)
{
    Fit fit = plan_fit(pool, list->items, list->count);
    if (!fit_run(pool, &fit, error) || !fit_assess(pool, &fit, error))
        return false;
    for (size_t p = 0; p < fit.parameter_count; p++) {
        const Parameter *parameter = &fit.parameters[p];
        printf("%-10s %-30s %-12s +-%.0f%%\n", ((const Part *)parameter->owner)->name,
               parameter->key, value_text(pool, parameter), 100 * parameter->uncertainty);
    }
    Score score = {0};
    for (size_t s = 0; s < scored_count; s++)
        score_add(&score, &list->items[s]);
    print_score_heading("");
    print_score("all", &score);
    return !writes || write_presets(pool, &fit, error);
}

static void add_values(Text *table, const Fit *fit, const char *machine, const Series *series)
{
    text_append(table, "%s,", machine);
    for (size_t p = 0; p < fit->parameter_count; p++)
        if (is_of_part(&fit->parameters[p], series))
            text_append(table, " %s=%.3g", fit->parameters[p].key, fit->parameters[p].value);
    text_append(table, "\n");
}

/* Fits without the machines, which end with NULL, and adds a row of values for each. */
static bool leave_out(Pool *pool, const SeriesList *list, const char *const *machines, Text *table,
                      Error *error)
{
    SeriesList seen = {0};
    for (size_t s = 0; s < list->count; s++)
        if (word_index(machine_of(pool, &list->items[s]), machines) < 0)
            array_push(pool, &seen, list->items[s]);
    Fit fit = plan_fit(pool, seen.items, seen.count);
    if (!fit_run(pool, &fit, error))
        return false;
    for (const char *const *machine = machines; *machine; machine++) {
        const Series *series = list->items;
        while (strcmp(machine_of(pool, series), *machine) != 0)
            series++;
        add_values(table, &fit, *machine, series);
    }
    return true;
}

/* The machines are dealt out in turn, in the order of their tables. */
static bool leave_each_out(Pool *pool, const SeriesList *list, size_t scored_count, Error *error)
{
    enum { FOLDS = 8 };
    TextList machines = {0};
    for (size_t s = 0; s < scored_count; s++)
        text_list_note(pool, &machines, "%s", machine_of(pool, &list->items[s]));
    Text table = {.pool = pool};
    text_append(&table, "id,values\n");
    for (size_t fold = 0; fold < FOLDS; fold++) {
        Pool *scratch = pool_create(pool);
        TextList unseen = {0};
        for (size_t i = fold; i < machines.count; i += FOLDS)
            array_push(scratch, &unseen, machines.items[i]);
        array_push(scratch, &unseen, NULL);
        if (!leave_out(scratch, list, unseen.items, &table, error))
            return false;
        pool_destroy(scratch);
    }
    Output *output = output_create(pool);
    return output_text(output, SCORECARD_FOLDER "/" LEFT_OUT_TABLE, text_string(&table), error) &&
           output_commit(output, error);
}

static bool run(Pool *pool, const char *flag, Error *error)
{
    SeriesList list = {0};
    if (!read_series(pool, MEASURED_FOLDER, SERIES_DESCRIBED, &list, error))
        return false;
    size_t scored_count = list.count;
    if (!read_series(pool, MEASURED_FOLDER, SERIES_UNSCORED, &list, error))
        return false;
    for (size_t s = 0; s < list.count; s++)
        weigh(&list.items[s], s < scored_count ? 1 : UNSCORED_WEIGHT);
    if (strcmp(flag, "--leave-out") == 0)
        return leave_each_out(pool, &list, scored_count, error);
    if (*flag && strcmp(flag, "--write") != 0)
        return bad_input(error, "usage: scorecard_nccl_fit [--write | --leave-out]");
    return fit_all(pool, &list, scored_count, *flag != '\0', error);
}

int main(int argc, char **argv)
{
    return scorecard_main(run, argc, argv, "");
}
