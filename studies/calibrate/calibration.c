/*
 * A machine differs from its preset in its links, in what NCCL makes of them, or in both. The
 * links' nominal figures steer NCCL's choices, so they cannot be traded freely against
 * efficiencies. They are tried first and alone, and kept only if they explain much by themselves.
 */
#include "studies/calibrate/calibration.h"

#include "studies/calibrate/moves.h"

#include <math.h>
#include <string.h>

/* A mean error that the digits of a log account for. */
static const double EXPLAINED_ERROR = 3e-4;
/* Only a machine that is the model's own comes this close. */
static const double EXACT_ERROR = 2e-3;
/* Other links are believed if they alone leave at most this share of the error. */
static const double CONVINCING_SHARE = 0.7;

/* Two fits this close are equally good, and the one with fewer changes wins. */
static const double SIMILAR_ERROR_FACTOR = 1.25;

static const char *const LINK_RATES[] = {"nic.bandwidth", "nvlink.bandwidth", "pcie.bandwidth",
                                         NULL};
static const char *const LINK_COSTS[] = {"nvlink.efficiency", "nic.efficiency", "pcie.efficiency",
                                         "cpu.bandwidth", NULL};

typedef struct {
    Pool *pool;
    Cluster *cluster;
    const char *const *held_keys;
    Series *series;
    size_t series_count;
    ARRAY(Parameter) parameters; /* the links' rates, their latencies, and then the costs */
    size_t first_latency;
    size_t first_cost;
    size_t first_nccl_cost;
    Error *error;
} Calibrator;

static bool has_series(const Calibrator *calibrator, bool crosses_network)
{
    for (size_t s = 0; s < calibrator->series_count; s++)
        if ((series_nodes(&calibrator->series[s]) > 1) == crosses_network)
            return true;
    return false;
}

/* A hop's cost is only what is left beside its route's latency, so it varies more than the others.
 * But between nodes a slow network looks just like slow hops, and is far likelier. */
static double gpu_time_spread(const Calibrator *calibrator, const Setting *setting)
{
    /* It is next to nothing under some versions of NCCL, and over a microsecond under others. */
    if (strcmp(setting->name, "nccl.host_channel") == 0)
        return 1;
    return strstr(setting->name, ".hop") && has_series(calibrator, false) ? 0.7 : 0.4;
}

/* How far a machine may be from its preset without surprise; 0 for what is not fitted. A GPU is the
 * same everywhere, but networks, their plugins and their tuning are not. */
static double spread_of(const Calibrator *calibrator, const Setting *setting)
{
    bool is_pcie = calibrator->cluster->node.interconnect == INTERCONNECT_PCIE;
    bool is_of_network =
        strstr(setting->name, "network") || strstr(setting->name, "nic.") ||
        (is_pcie && (strstr(setting->name, "pcie.") || strstr(setting->name, "cpu.")));
    switch (setting->type) {
    case SETTING_TIME:
        return is_of_network ? 0.7 : gpu_time_spread(calibrator, setting);
    case SETTING_BANDWIDTH:
        return is_of_network ? 0.7 : 0.15;
    case SETTING_FRACTION:
        /* The NIC's own efficiency is freer than the others, which are shares of it. */
        return is_of_network && strncmp(setting->name, "nccl.", strlen("nccl.")) != 0 ? 0.5 : 0.1;
    case SETTING_NUMBER:
        return 0.1;
    default:
        return 0;
    }
}

static void add_parameter(Calibrator *calibrator, const char *key)
{
    void *record;
    double spread = spread_of(calibrator, cluster_find_key(calibrator->cluster, key, &record));
    if (spread == 0 || word_index(key, calibrator->held_keys) >= 0)
        return;
    double value = cluster_number(calibrator->cluster, key);
    bool is_free_link = strstr(key, ".bandwidth") && value >= FREE_BYTES_PER_NS;
    if (value > 0 && !is_free_link)
        array_push(calibrator->pool, &calibrator->parameters,
                   (Parameter){key, value, spread, .value = value});
}

static void list_parameters(Calibrator *calibrator)
{
    for (const char *const *key = LINK_RATES; *key; key++)
        add_parameter(calibrator, *key);
    calibrator->first_latency = calibrator->parameters.count;
    bool is_pcie = calibrator->cluster->node.interconnect == INTERCONNECT_PCIE;
    add_parameter(calibrator, is_pcie ? "pcie.latency" : "nvlink.latency");
    add_parameter(calibrator, "nic.latency");
    calibrator->first_cost = calibrator->parameters.count;
    for (const char *const *key = LINK_COSTS; *key; key++)
        add_parameter(calibrator, *key);
    calibrator->first_nccl_cost = calibrator->parameters.count;
    for (const Setting *setting = NCCL_COST_KEYS; setting->name; setting++)
        add_parameter(calibrator, setting->name);
}

static Fit fit_of(const Calibrator *calibrator, size_t first, size_t end)
{
    return (Fit){calibrator->series, calibrator->series_count, calibrator->parameters.items + first,
                 end - first, 1};
}

static bool apply_all(const Calibrator *calibrator, double *mean_error)
{
    Fit all = fit_of(calibrator, 0, calibrator->parameters.count);
    bool is_applied = fit_apply(calibrator->pool, &all, calibrator->error);
    *mean_error = series_score(all.series, all.series_count, BAND_COUNT);
    return is_applied;
}

static double to_digits(double value, int digits)
{
    double unit = pow(10, floor(log10(value)) + 1 - digits);
    return unit < 1 ? round(value * round(1 / unit)) / round(1 / unit) : round(value / unit) * unit;
}

/* A nominal rate is a round number, of GB/s or of Gb/s. */
static double to_nominal_rate(double bytes_per_ns)
{
    double in_bytes = to_digits(bytes_per_ns, 2);
    double in_bits = to_digits(8 * bytes_per_ns, 2) / 8;
    return fabs(in_bytes - bytes_per_ns) < fabs(in_bits - bytes_per_ns) ? in_bytes : in_bits;
}

/* Of the rates that fit as well, as when another link is the limit, takes the likeliest. */
static bool simplify_rates(const Calibrator *calibrator, double mean_error)
{
    for (size_t p = 0; p < calibrator->first_latency; p++) {
        Parameter *rate = &calibrator->parameters.items[p];
        double found = rate->value;
        double generations = log2(found / rate->expected);
        const double tries[] = {rate->expected, rate->expected * exp2(ceil(generations)), found};
        double error = INFINITY;
        for (size_t i = 0; found != rate->expected && i < COUNT_OF(tries) &&
                           error > mean_error + EXPLAINED_ERROR / 10;
             i++) {
            rate->value = tries[i];
            if (!apply_all(calibrator, &error))
                return false;
        }
    }
    return true;
}

static bool fit_links(const Calibrator *calibrator, double *mean_error)
{
    enum { MOST_TURNS = 4 };
    Fit rates = fit_of(calibrator, 0, calibrator->first_latency);
    Fit latencies = fit_of(calibrator, calibrator->first_latency, calibrator->first_cost);
    for (int turn = 0; turn < MOST_TURNS; turn++) {
        double before = *mean_error;
        if (!fit_scan(calibrator->pool, &rates, to_nominal_rate, calibrator->error) ||
            !fit_run(calibrator->pool, &latencies, calibrator->error) ||
            !apply_all(calibrator, mean_error))
            return false;
        if (*mean_error < EXPLAINED_ERROR || *mean_error > 0.9 * before)
            break;
    }
    return simplify_rates(calibrator, *mean_error);
}

static void reset(const Calibrator *calibrator, size_t first)
{
    for (size_t p = first; p < calibrator->parameters.count; p++)
        calibrator->parameters.items[p].value = calibrator->parameters.items[p].expected;
}

/* The hop costs take up what the links' latencies would, and do it for each protocol. The links'
 * efficiencies go first, or a slow network could pass for slow channels. */
static bool fit_costs(const Calibrator *calibrator, double *mean_error)
{
    Fit of_links = fit_of(calibrator, calibrator->first_cost, calibrator->first_nccl_cost);
    Fit all = fit_of(calibrator, calibrator->first_cost, calibrator->parameters.count);
    reset(calibrator, calibrator->first_latency);
    return apply_all(calibrator, mean_error) &&
           fit_run(calibrator->pool, &of_links, calibrator->error) &&
           fit_run(calibrator->pool, &all, calibrator->error) && apply_all(calibrator, mean_error);
}

/* Rates double from one generation of a link to the next. What a link falls short of such a rate
 * says more about its efficiency than about its make. Returns whether any is not the preset's. */
static bool round_to_generations(const Calibrator *calibrator)
{
    static const double ALLOWED_EXCESS = 1.1;
    bool has_any = false;
    for (size_t p = 0; p < calibrator->first_latency; p++) {
        Parameter *rate = &calibrator->parameters.items[p];
        double generations = ceil(log2(rate->value / rate->expected / ALLOWED_EXCESS));
        /* Between nodes, a slow network looks just like slow NVLinks, and is far likelier. */
        if (strcmp(rate->key, "nvlink.bandwidth") == 0 && !has_series(calibrator, false))
            generations = fmax(generations, 0);
        if (generations <= 0)
            rate->value = rate->expected * exp2(generations);
        has_any = has_any || generations != 0;
    }
    return has_any;
}

static Parameter *copy_parameters(const Calibrator *calibrator)
{
    return pool_copy(calibrator->pool, calibrator->parameters.items, calibrator->parameters.count,
                     sizeof(Parameter));
}

static void restore_parameters(const Calibrator *calibrator, const Parameter *copy)
{
    for (size_t i = 0; i < calibrator->parameters.count; i++)
        calibrator->parameters.items[i] = copy[i];
}

/* A few rows are matched exactly by a few moves, whatever the machine. */
static bool fits_exactly(const Calibrator *calibrator, double mean_error)
{
    enum { ROWS_FOR_A_MOVE = 3 };
    size_t row_count = 0;
    size_t move_count = 0;
    for (size_t s = 0; s < calibrator->series_count; s++)
        row_count += calibrator->series[s].samples.count;
    for (size_t p = 0; p < calibrator->parameters.count; p++)
        move_count += parameter_has_moved(&calibrator->parameters.items[p]);
    return mean_error < EXACT_ERROR && row_count > ROWS_FOR_A_MOVE * move_count;
}

static bool has_faster_link(const Calibrator *calibrator)
{
    for (size_t p = 0; p < calibrator->first_latency; p++)
        if (calibrator->parameters.items[p].value > calibrator->parameters.items[p].expected)
            return true;
    return false;
}

/* How much slower the prediction is than the measurement, at the worst series' largest size. */
static double peak_shortfall(const Calibrator *calibrator)
{
    double shortfall = 0;
    for (size_t s = 0; s < calibrator->series_count; s++) {
        const Series *series = &calibrator->series[s];
        const Sample *largest = series->samples.items;
        for (const Sample *sample = largest; sample < array_end(&series->samples); sample++)
            largest = sample->bytes > largest->bytes ? sample : largest;
        shortfall = fmax(shortfall, largest->predicted_ns / largest->measured_ns - 1);
    }
    return shortfall;
}

static bool search(Calibrator *calibrator, double *mean_error)
{
    double start_error;
    if (!apply_all(calibrator, &start_error))
        return false;
    *mean_error = start_error;
    if (start_error >= EXPLAINED_ERROR && !fit_links(calibrator, mean_error))
        return false;
    if (*mean_error < EXPLAINED_ERROR)
        return true;
    double both_error = INFINITY;
    if (*mean_error < CONVINCING_SHARE * start_error && round_to_generations(calibrator) &&
        !fit_costs(calibrator, &both_error))
        return false;
    Parameter *both = copy_parameters(calibrator);
    bool is_doubtful = has_faster_link(calibrator) && !fits_exactly(calibrator, both_error);
    reset(calibrator, 0);
    if (!fit_costs(calibrator, mean_error))
        return false;
    /* Faster links also bring more channels and other choices, which can suit a log by chance. They
     * are believed only if the machine is faster than the others could be. */
    bool is_chance = is_doubtful && peak_shortfall(calibrator) < MODEL_ERROR;
    if (both_error < SIMILAR_ERROR_FACTOR * *mean_error && !is_chance) {
        restore_parameters(calibrator, both);
        *mean_error = both_error;
    }
    return true;
}

static void allow_network_ll128(const Calibrator *calibrator, bool is_allowed)
{
    calibrator->cluster->nccl.network_ll128 = is_allowed;
    for (size_t s = 0; s < calibrator->series_count; s++)
        series_allow_network_ll128(&calibrator->series[s], is_allowed);
}

/* Some network plugins rule LL128 out, and no log says so. */
static bool try_without_ll128(Calibrator *calibrator, double mean_error)
{
    if (!has_series(calibrator, true) || mean_error < EXPLAINED_ERROR ||
        !calibrator->cluster->nccl.network_ll128 ||
        word_index("nccl.network.ll128", calibrator->held_keys) >= 0)
        return true;
    Parameter *with = copy_parameters(calibrator);
    /* A fit that needs LL128's hops slower than Simple's is imitating another protocol. */
    const ProtocolCosts *costs = calibrator->series->cluster.nccl.protocol;
    double error_without;
    if (!apply_all(calibrator, &error_without))
        return false;
    bool is_odd = costs[PROTOCOL_LL128].network_hop_ns > costs[PROTOCOL_SIMPLE].network_hop_ns;
    allow_network_ll128(calibrator, false);
    if (!fit_costs(calibrator, &error_without))
        return false;
    if (error_without > (is_odd ? SIMILAR_ERROR_FACTOR : 0.9) * mean_error) {
        allow_network_ll128(calibrator, true);
        restore_parameters(calibrator, with);
    }
    return true;
}

static bool keep_determined_moves(const Calibrator *calibrator)
{
    Fit costs = fit_of(calibrator, calibrator->first_cost, calibrator->parameters.count);
    return moves_keep_determined(calibrator->pool, &costs, calibrator->error);
}

/* Even an exact fit can end with idle moves that cancel each other. */
static bool simplify_exact_fit(Calibrator *calibrator, double mean_error)
{
    const Parameter *found = copy_parameters(calibrator);
    double simpler_error;
    if (!keep_determined_moves(calibrator) || !apply_all(calibrator, &simpler_error))
        return false;
    if (simpler_error > fmax(SIMILAR_ERROR_FACTOR * mean_error, EXPLAINED_ERROR))
        restore_parameters(calibrator, found);
    return true;
}

/* Links that stayed as they were are not parameters of the result. */
static Calibration summarise(const Calibrator *calibrator, size_t *link_count)
{
    enum { DIGITS = 4 };
    Parameter *parameters = calibrator->parameters.items;
    size_t count = 0;
    for (size_t p = 0; p < calibrator->parameters.count; p++) {
        Parameter parameter = parameters[p];
        bool is_moved = parameter_has_moved(&parameter);
        parameter.value = is_moved ? to_digits(parameter.value, DIGITS) : parameter.expected;
        cluster_set_number(calibrator->cluster, parameter.key, parameter.value);
        for (size_t s = 0; s < calibrator->series_count; s++)
            series_set(&calibrator->series[s], parameter.key, parameter.value);
        if (is_moved || p >= calibrator->first_cost)
            parameters[count++] = parameter;
        *link_count = p < calibrator->first_cost ? count : *link_count;
    }
    return (Calibration){parameters, count, calibrator->cluster->nccl.network_ll128};
}

bool calibration_run(Pool *pool, Cluster *cluster, Series *series, size_t series_count,
                     const char *const *held_keys, Calibration *calibration, Error *error)
{
    Calibrator calibrator = {pool, cluster, held_keys, series, series_count, .error = error};
    list_parameters(&calibrator);
    double mean_error;
    if (!search(&calibrator, &mean_error) || !try_without_ll128(&calibrator, mean_error))
        return false;
    if (!apply_all(&calibrator, &mean_error))
        return false;
    bool is_exact = fits_exactly(&calibrator, mean_error);
    if (is_exact ? !simplify_exact_fit(&calibrator, mean_error)
                 : !keep_determined_moves(&calibrator))
        return false;
    size_t link_count = 0;
    *calibration = summarise(&calibrator, &link_count);
    const Parameter *kept = copy_parameters(&calibrator);
    /* Apart, since the logs show only the product of a link's rate and its efficiency. */
    Fit links = fit_of(&calibrator, 0, link_count);
    Fit costs = fit_of(&calibrator, link_count, calibration->parameter_count);
    if (!fit_assess(pool, &links, error) || !fit_assess(pool, &costs, error))
        return false;
    /* The costs that moved were assessed with the others held, as they then are. */
    for (size_t p = link_count; !is_exact && p < calibration->parameter_count; p++)
        if (parameter_has_moved(&kept[p]))
            calibration->parameters[p].uncertainty = kept[p].uncertainty;
    return true;
}

bool calibration_predict(Pool *pool, const Calibration *calibration, Series *series,
                         size_t series_count, Error *error)
{
    for (size_t s = 0; s < series_count; s++)
        series_allow_network_ll128(&series[s], calibration->network_ll128);
    return fit_apply(
        pool,
        &(Fit){series, series_count, calibration->parameters, calibration->parameter_count, 1},
        error);
}
