#include "studies/calibrate/evidence.h"

#include "base/io/file_kind.h"
#include "studies/calibrate/identify.h"
#include "topology/import/gpu_models.h"

#include <string.h>

enum { OLDEST_MINOR_VERSION = 18, NEWEST_MINOR_VERSION = 30 };

typedef struct {
    Pool *pool;
    const cs_calibrate_request *request;
    LogTables tables;
    ARRAY(Identity) identities; /* by table */
    Evidence *evidence;
    Error *error;
} Gatherer;

/* Sites run all their tests in one job, so a table that cannot be used is left out if others can.
 */
static bool keep_usable(Gatherer *gatherer, const LogTables *read)
{
    Pool *pool = gatherer->pool;
    Evidence *evidence = gatherer->evidence;
    size_t count_before = gatherer->tables.count;
    const char *first_refusal = NULL;
    for (const LogTable *table = read->items; table < array_end(read); table++) {
        Identity identity;
        TextList notes = {0};
        Error refusal;
        if (!identify_table(pool, table, gatherer->request, &identity, &notes, &refusal)) {
            first_refusal = first_refusal ? first_refusal : text_copy(pool, refusal.message);
            text_list_note(pool, &evidence->warnings, "left out the table%s%s at %s",
                           table->program ? " of " : "", table->program ? table->program : "",
                           refusal.message);
            continue;
        }
        array_push(pool, &gatherer->tables, *table);
        array_push(pool, &gatherer->identities, identity);
        for (size_t i = 0; i < notes.count; i++)
            text_list_note(pool, &evidence->notes, "%s", notes.items[i]);
        for (size_t i = 0; i < table->caveats.count; i++)
            text_list_note(pool, &evidence->warnings, "%s ran with %s", table->path,
                           table->caveats.items[i]);
    }
    return gatherer->tables.count > count_before || bad_input(gatherer->error, "%s", first_refusal);
}

static bool has_only_other_tests(Pool *pool, const LogTables *tables)
{
    Collective collective;
    Error unused;
    for (const LogTable *table = tables->items; table < array_end(tables); table++)
        if (!table->program || parse_collective(pool, table->program, &collective, &unused))
            return false;
    return tables->count > 0;
}

static bool read_logs(Gatherer *gatherer, const char *const *paths, size_t count)
{
    size_t count_before = gatherer->tables.count;
    for (size_t i = 0; i < count; i++) {
        TextFile file;
        LogTables read = {0};
        if (!text_file_read(gatherer->pool, paths[i], &file, gatherer->error) ||
            (!nccl_log_read(gatherer->pool, &file, &read, gatherer->error) && read.count == 0))
            return failed_as(gatherer->pool, &file, FILE_NCCL_LOG, gatherer->error);
        bool others_remain = i + 1 < count || gatherer->tables.count > count_before;
        if (!keep_usable(gatherer, &read) &&
            !(others_remain && has_only_other_tests(gatherer->pool, &read)))
            return failed_as(gatherer->pool, &file, FILE_NCCL_LOG, gatherer->error);
    }
    return true;
}

static bool is_held(const Evidence *evidence, const char *key)
{
    return word_index(key, evidence->held_keys.items) >= 0;
}

static bool lists_key(const TextList *pairs, const char *key)
{
    for (size_t i = 0; i < pairs->count; i += 2)
        if (strcmp(pairs->items[i], key) == 0)
            return true;
    return false;
}

static const char *preset_of(const LogTable *table)
{
    return table->preset ? table->preset : preset_for_gpu(table->gpu_name);
}

static bool load_base(Gatherer *gatherer)
{
    Evidence *evidence = gatherer->evidence;
    const LogTable *named = NULL;
    for (size_t i = 0; i < gatherer->tables.count; i++) {
        const LogTable *table = &gatherer->tables.items[i];
        if (!preset_of(table))
            continue;
        named = named ? named : table;
        if (strcmp(preset_of(table), preset_of(named)) != 0 && !gatherer->request->cluster)
            return bad_input(gatherer->error,
                             "%s:%d: this is of a %.40s, and %s of a %.40s; calibrate one kind of "
                             "machine at a time",
                             table->path, table->line, preset_of(table), named->path,
                             preset_of(named));
    }
    const char *base = gatherer->request->cluster;
    if (!base && named) {
        base = preset_of(named);
        if (strpbrk(base, "./"))
            return bad_input(gatherer->error, "%s:%d: '%.60s' is not a preset; give --cluster",
                             named->path, named->line, base);
        text_list_note(gatherer->pool, &evidence->notes,
                       "starting from %.40s, as the logs suggest; --cluster and --set change that",
                       base);
    }
    const char *unknown = gatherer->tables.items->gpu_name;
    if (!base)
        text_list_note(
            gatherer->pool, &evidence->warnings,
            "the logs name no GPU that has a preset%s%.60s, so the fit starts from dgx-h100; "
            "give --cluster if the machine is another",
            unknown ? ", only " : "", unknown ? unknown : "");
    if (!cluster_load(gatherer->pool, base ? base : "dgx-h100", &evidence->cluster,
                      gatherer->error))
        return false;
    if (named && !named->preset && gatherer->request->cluster)
        note_other_memory(gatherer->pool, named->gpu_name, &evidence->cluster, &evidence->warnings);
    else if (named && !named->preset &&
             !adapt_preset_to_gpu(gatherer->pool, named->gpu_name, &evidence->cluster,
                                  &evidence->warnings, gatherer->error))
        return false;
    Cluster suggested;
    Error unused;
    if (named && !named->preset &&
        cluster_load(gatherer->pool, preset_of(named), &suggested, &unused) &&
        suggested.nccl.generation != evidence->cluster.nccl.generation)
        text_list_note(gatherer->pool, &evidence->warnings,
                       "%s ran on %.60s, but the cluster's GPUs are of another generation",
                       named->path, named->gpu_name);
    return true;
}

static bool apply_overrides(Gatherer *gatherer)
{
    Evidence *evidence = gatherer->evidence;
    for (size_t i = 0; i < gatherer->request->override_count; i++) {
        char *key = text_copy(gatherer->pool, gatherer->request->overrides[i]);
        char *equals = strchr(key, '=');
        if (!equals)
            return bad_input(gatherer->error, "--set: '%.60s' has no value; write --set KEY=VALUE",
                             key);
        *equals = '\0';
        if (!cluster_set(gatherer->pool, &evidence->cluster, key, equals + 1, gatherer->error))
            return failed_in(gatherer->error, "--set");
        array_push(gatherer->pool, &evidence->held_keys, key);
    }
    array_push(gatherer->pool, &evidence->held_keys, NULL);
    return true;
}

static void apply_version(const Gatherer *gatherer, const LogTable *table, Cluster *cluster)
{
    Evidence *evidence = gatherer->evidence;
    int version = table->nccl_minor_version;
    if (version > 0 && !is_held(evidence, "nccl.version")) {
        int64_t known = min_i64(max_i64(version, OLDEST_MINOR_VERSION), NEWEST_MINOR_VERSION);
        cluster->nccl.releases_behind = (int)(NEWEST_MINOR_VERSION - known);
        if (known != version)
            text_list_note(gatherer->pool, &evidence->notes,
                           "%s ran NCCL 2.%d; taking the tuner of 2.%d, the nearest that is known",
                           table->path, version, (int)known);
    }
}

/* A log that names no version probably ran the same as the first that does. */
static void choose_version(const Gatherer *gatherer)
{
    Evidence *evidence = gatherer->evidence;
    bool is_known = is_held(evidence, "nccl.version");
    for (size_t i = evidence->fitted_count; i-- > 0;) {
        const LogTable *table = &gatherer->tables.items[i];
        apply_version(gatherer, table, &evidence->cluster);
        is_known = is_known || table->nccl_minor_version > 0 || table->preset;
    }
    if (!is_known)
        text_list_note(gatherer->pool, &evidence->notes,
                       "no log gives NCCL's version; taking 2.%d, which --set nccl.version changes",
                       nccl_minor_version(&evidence->cluster.nccl));
}

/* A log that collsim wrote says how its shape differed from its preset's. */
static bool apply_shape(const Gatherer *gatherer, const LogTable *table, Cluster *cluster)
{
    const Evidence *evidence = gatherer->evidence;
    bool is_of_base = table->preset && strcmp(table->preset, cluster->name) == 0;
    for (size_t i = 0; is_of_base && i < table->keys.count; i += 2)
        if (!is_held(evidence, table->keys.items[i]) &&
            !cluster_set(gatherer->pool, cluster, table->keys.items[i], table->keys.items[i + 1],
                         gatherer->error))
            return failed_in(gatherer->error, "%s:%d", table->path, table->line);
    return true;
}

/* The GPUs that take part keep their share of the NICs. */
static bool resize_nodes(const Gatherer *gatherer, Cluster *cluster, int64_t gpus, bool scales_nics)
{
    Pool *pool = gatherer->pool;
    int64_t nics = (cluster->node.nics * gpus + cluster->node.gpus - 1) / cluster->node.gpus;
    return cluster_set(pool, cluster, "node.gpus", text_format(pool, "%lld", (long long)gpus),
                       gatherer->error) &&
           (!scales_nics ||
            cluster_set(pool, cluster, "node.nics", text_format(pool, "%lld", (long long)nics),
                        gatherer->error));
}

static bool is_users_own(const Gatherer *gatherer, const char *key)
{
    const Cluster *cluster = &gatherer->evidence->cluster;
    return is_held(gatherer->evidence, key) || cluster->wiring ||
           (gatherer->request->cluster && strcmp(cluster->name, cluster->preset) != 0);
}

/* A log shows how many GPUs of a node were used, not how many it has. Nodes with an NVSwitch come
 * in one size; of the others, a run on several is the best evidence that there is. */
static bool choose_node_size(Gatherer *gatherer)
{
    Evidence *evidence = gatherer->evidence;
    Cluster *cluster = &evidence->cluster;
    int64_t most = 0;
    bool spans_nodes = false;
    for (size_t i = 0; i < gatherer->tables.count; i++) {
        const Identity *identity = &gatherer->identities.items[i];
        most = max_i64(most, identity->gpus_per_node);
        spans_nodes |= identity->gpus_per_node > 0 && identity->gpus > identity->gpus_per_node;
    }
    int64_t usual = cluster->node.gpus;
    if (is_users_own(gatherer, "node.gpus") || most == usual || (most < usual && !spans_nodes))
        return true;
    bool states_size =
        gatherer->tables.items->preset && lists_key(&gatherer->tables.items->keys, "node.gpus");
    if (most < usual && cluster->node.interconnect == INTERCONNECT_NVSWITCH && !states_size) {
        text_list_note(
            gatherer->pool, &evidence->warnings,
            "the logs use %lld of a node's %lld GPUs, with their share of its %lld NICs, "
            "and the file keeps the whole node; if yours is smaller, give --set "
            "node.gpus=%lld and --set node.nics",
            (long long)most, (long long)usual, (long long)cluster->node.nics, (long long)most);
        return true;
    }
    if (!resize_nodes(gatherer, cluster, most, !is_held(evidence, "node.nics")))
        return false;
    if (most < usual && !states_size)
        text_list_note(
            gatherer->pool, &evidence->warnings,
            "the file has node.gpus=%lld and node.nics=%lld, since the logs use no more; "
            "if your nodes have more GPUs, give --set node.gpus, or larger jobs will be "
            "spread over too many nodes",
            (long long)most, (long long)cluster->node.nics);
    else
        text_list_note(gatherer->pool, &evidence->notes,
                       "the logs show node.gpus=%lld; taking node.nics=%lld, which --set changes",
                       (long long)most, (long long)cluster->node.nics);
    return true;
}

static bool fit_nodes_to_run(Gatherer *gatherer, const LogTable *table, const Identity *identity,
                             Cluster *cluster)
{
    int64_t used = identity->gpus_per_node;
    if (used == 0 && !table->preset)
        text_list_note(gatherer->pool, &gatherer->evidence->notes,
                       "%s lists no nodes; taking %lld GPUs a node, which --set node.gpus changes",
                       table->path, (long long)cluster->node.gpus);
    if (used > cluster->node.gpus)
        return bad_input(gatherer->error,
                         "it has %lld GPUs a node, and the cluster %lld; give a cluster like the "
                         "machine that ran",
                         (long long)used, (long long)cluster->node.gpus);
    return used == 0 || used == cluster->node.gpus || used == identity->gpus ||
           resize_nodes(gatherer, cluster, used, true);
}

/* Large sizes are measured most exactly. With one thread launching for several GPUs, middle sizes
 * time the host as much as the links. */
double evidence_row_weight(Launching launching, int64_t bytes)
{
    if (band_of(bytes) == BAND_LARGE)
        return 2;
    return launching.gpus_per_thread > 1 && band_of(bytes) == BAND_MIDDLE ? 0.25 : 1;
}

static bool add_series(Gatherer *gatherer, size_t index, const cs_options *options)
{
    Pool *pool = gatherer->pool;
    const LogTable *table = &gatherer->tables.items[index];
    const Identity *identity = &gatherer->identities.items[index];
    Series series = {
        .name = text_format(pool, "%s:%d", table->path, table->line),
        .collective = identity->collective,
        .gpus = identity->gpus,
        .launching = {identity->gpus_per_thread,
                      table->iterations ? table->iterations : DEFAULT_BENCH_ITERATIONS},
        .cluster = gatherer->evidence->cluster,
        .options = {.pool = pool,
                    .collective = {.algo = options->collective.algo,
                                   .proto = options->collective.proto,
                                   .threshold_bytes = options->collective.threshold_bytes}}};
    apply_version(gatherer, table, &series.cluster);
    if (!apply_shape(gatherer, table, &series.cluster))
        return false;
    if (!fit_nodes_to_run(gatherer, table, identity, &series.cluster))
        return failed_in(gatherer->error, "%s", series.name);
    for (size_t i = 0; i < table->options.count; i += 2) {
        const char *const *pair = &table->options.items[i];
        if (!cs_options_set(&series.options, pair[0], pair[1], gatherer->error))
            return failed_in(gatherer->error, "%s", series.name);
        text_list_note(pool, &gatherer->evidence->notes, "%s ran with %s=%.60s", table->path,
                       pair[0], pair[1]);
    }
    for (const LogRow *row = table->rows.items; row < array_end(&table->rows); row++) {
        if (row->bytes > 0)
            array_push(pool, &series.samples,
                       (Sample){row->bytes, 1000 * row->time_us,
                                .weight = evidence_row_weight(series.launching, row->bytes)});
    }
    array_push(pool, &gatherer->evidence->series, series);
    return true;
}

static bool joins_gpus_directly(const Cluster *cluster)
{
    return cluster->node.gpus * cluster->node.per_nvlink_domain > 1;
}

static bool acts_inside_nodes(const Cluster *cluster, const char *key)
{
    if (strstr(key, "pcie.") == key || strstr(key, "cpu.") == key)
        return cluster->node.interconnect != INTERCONNECT_NVSWITCH;
    return strstr(key, "nvlink.") == key ||
           (strstr(key, "nccl.") == key && !strstr(key, "network"));
}

/* With one GPU a node, the fit would bend the costs that all calls share to suit the network. */
void evidence_hold_unexercised(Pool *pool, Evidence *evidence)
{
    if (!joins_gpus_directly(&evidence->cluster))
        return;
    for (size_t i = 0; i < evidence->fitted_count; i++)
        if (joins_gpus_directly(&evidence->series.items[i].cluster))
            return;
    evidence->held_keys.count--; /* the NULL */
    const Setting *key;
    for (size_t i = 0; (key = cluster_key_at(i)); i++)
        if (acts_inside_nodes(&evidence->cluster, key->name))
            array_push(pool, &evidence->held_keys, key->name);
    array_push(pool, &evidence->held_keys, NULL);
    text_list_note(
        pool, &evidence->warnings,
        "no fitted log has two GPUs in a node, so only the network is fitted, and the "
        "links and channels inside a node stay as they were; add a run on one whole node");
}

static void note_assumed_nics(const Gatherer *gatherer)
{
    Evidence *evidence = gatherer->evidence;
    if (is_users_own(gatherer, "node.nics"))
        return;
    for (size_t i = 0; i < evidence->fitted_count; i++) {
        const Series *series = &evidence->series.items[i];
        evidence->assumes_nics |= !gatherer->tables.items[i].preset && series_nodes(series) > 1 &&
                                  series->cluster.node.nics > 1;
    }
    if (evidence->assumes_nics)
        text_list_note(gatherer->pool, &evidence->notes,
                       "no log gives the number of NICs; taking %lld a node, which --set node.nics "
                       "changes",
                       (long long)evidence->cluster.node.nics);
}

bool evidence_gather(Pool *pool, const cs_calibrate_request *request, const cs_options *options,
                     Evidence *evidence, Error *error)
{
    *evidence = (Evidence){0};
    Gatherer gatherer = {pool, request, .evidence = evidence, .error = error};
    if (request->log_count == 0)
        return bad_input(error, "there is no log to fit; give one or more");
    if (!read_logs(&gatherer, request->logs, request->log_count))
        return false;
    evidence->fitted_count = gatherer.tables.count;
    if (!read_logs(&gatherer, request->check_logs, request->check_log_count))
        return false;
    const LogTable *tables = gatherer.tables.items;
    if (!load_base(&gatherer) || !apply_overrides(&gatherer) || !choose_node_size(&gatherer))
        return false;
    cluster_settle_variant(pool, &evidence->cluster);
    choose_version(&gatherer);
    for (size_t i = 0; i < gatherer.tables.count; i++)
        if (!add_series(&gatherer, i, options))
            return false;
    if (!apply_shape(&gatherer, tables, &evidence->cluster))
        return false;
    evidence_hold_unexercised(pool, evidence);
    note_assumed_nics(&gatherer);
    return true;
}
