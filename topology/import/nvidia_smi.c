/* One node from nvidia-smi's table of how near each two devices are. It gives no speeds. */
#include "topology/import/smi_matrix.h"

#include <string.h>

/* No GPU has more, so a row that adds up to more shows links that a switch shares out. */
#define MOST_NVLINKS_OF_A_GPU 18

/* Each device's group, named by its first member. */
typedef struct {
    int32_t of[SMI_MAX_DEVICES];
} Groups;

static void merge(Groups *groups, int32_t count, int32_t one, int32_t other)
{
    int32_t kept = groups->of[one] < groups->of[other] ? groups->of[one] : groups->of[other];
    int32_t dropped = groups->of[one] + groups->of[other] - kept;
    for (int32_t i = 0; kept != dropped && i < count; i++)
        if (groups->of[i] == dropped)
            groups->of[i] = kept;
}

static Groups group_within(const SmiMatrix *matrix, Relation farthest)
{
    Groups groups = {0};
    for (int32_t i = 0; i < matrix->count; i++)
        groups.of[i] = i;
    for (int32_t i = 0; i < matrix->count; i++)
        for (int32_t j = 0; j < i; j++)
            if (matrix->cells[i][j].relation <= farthest)
                merge(&groups, matrix->count, i, j);
    return groups;
}

static int32_t group_size(const Groups *groups, int32_t count, int32_t member)
{
    int32_t size = 0;
    for (int32_t i = 0; i < count; i++)
        size += groups->of[i] == groups->of[member];
    return size;
}

static bool are_apart(const SmiMatrix *matrix, const Groups *groups, int32_t one, int32_t other)
{
    for (int32_t i = 0; i < matrix->count; i++)
        for (int32_t j = 0; groups->of[i] == groups->of[one] && j < matrix->count; j++)
            if (groups->of[j] == groups->of[other] && matrix->cells[i][j].relation == SMI_SYS)
                return true;
    return false;
}

/* Where NVLink hides the rest, GPUs with the same cores share a CPU unless a cell says not. */
static Groups group_by_cpu(const SmiMatrix *matrix)
{
    Groups groups = group_within(matrix, SMI_NODE);
    for (int32_t i = 0; i < matrix->gpu_count; i++)
        for (int32_t j = 0; j < i; j++)
            if (groups.of[i] != groups.of[j] && matrix->cells[i][j].relation == SMI_NVLINK &&
                strcmp(matrix->affinity[i], matrix->affinity[j]) == 0 &&
                !are_apart(matrix, &groups, i, j))
                merge(&groups, matrix->count, i, j);
    return groups;
}

/* A CPU for each socket, a switch for each PXB group, and below it one for each PIX group. */
static void add_pcie_tree(Import *import, const SmiMatrix *matrix)
{
    const Groups levels[] = {group_by_cpu(matrix), group_within(matrix, SMI_PXB),
                             group_within(matrix, SMI_PIX)};
    int32_t parent[SMI_MAX_DEVICES] = {0};
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        const Groups *groups = &levels[level];
        for (int32_t i = 0; i < matrix->count; i++) {
            int32_t size = group_size(groups, matrix->count, i);
            if (groups->of[i] != i) {
                parent[i] = parent[groups->of[i]];
            } else if (level == 0) {
                parent[i] = import_add(import, DEVICE_CPU, "cpu");
            } else if (size > 1 &&
                       (level == 1 || size < group_size(&levels[1], matrix->count, i))) {
                int32_t added = import_add(import, DEVICE_PCIE_SWITCH, "pcie");
                wiring_join(import->pool, import->wiring, added, parent[i]);
                parent[i] = added;
            }
        }
    }
    for (int32_t i = 0; i < matrix->count; i++)
        wiring_join(import->pool, import->wiring, i, parent[i]);
    import_join_cpus(import);
}

typedef struct {
    int32_t lanes_per_gpu;
    int32_t most_peers;
    bool is_switched;
} NvlinkSurvey;

static NvlinkSurvey survey_nvlinks(const SmiMatrix *matrix)
{
    NvlinkSurvey survey = {0};
    int32_t widest = 0;
    for (int32_t gpu = 0; gpu < matrix->gpu_count; gpu++) {
        int32_t lanes = 0;
        int32_t peers = 0;
        for (int32_t peer = 0; peer < matrix->gpu_count; peer++) {
            int32_t nvlinks = matrix->cells[gpu][peer].nvlinks;
            lanes += nvlinks;
            peers += nvlinks > 0;
            widest = nvlinks > widest ? nvlinks : widest;
        }
        survey.lanes_per_gpu = lanes > survey.lanes_per_gpu ? lanes : survey.lanes_per_gpu;
        survey.most_peers = peers > survey.most_peers ? peers : survey.most_peers;
    }
    survey.is_switched = survey.lanes_per_gpu > MOST_NVLINKS_OF_A_GPU;
    if (survey.is_switched)
        survey.lanes_per_gpu = widest;
    return survey;
}

/* Behind a switch, a cell shows the lesser of the two GPUs' totals. */
static void add_nvlinks(Import *import, const SmiMatrix *matrix, bool is_switched)
{
    int32_t nvswitch = is_switched ? import_add(import, DEVICE_NVSWITCH, "nvswitch") : -1;
    for (int32_t gpu = 0; gpu < matrix->gpu_count; gpu++) {
        int32_t widest = 0;
        for (int32_t peer = 0; peer < matrix->gpu_count; peer++) {
            int32_t nvlinks = matrix->cells[gpu][peer].nvlinks;
            widest = nvlinks > widest ? nvlinks : widest;
            if (!is_switched && peer > gpu && nvlinks > 0)
                wiring_join(import->pool, import->wiring, gpu, peer)->lanes = nvlinks;
        }
        if (is_switched && widest > 0)
            wiring_join(import->pool, import->wiring, gpu, nvswitch)->lanes = widest;
    }
}

static bool read_file(Import *import)
{
    SmiMatrix *matrix = pool_new(import->pool, SmiMatrix);
    if (!smi_matrix_read(import, matrix))
        return false;
    NvlinkSurvey nvlinks = survey_nvlinks(matrix);
    bool are_bridges = nvlinks.most_peers == 1 && matrix->gpu_count > 2;
    if (!import_assume_preset(
            import, preset_with_nvlinks(nvlinks.lanes_per_gpu, are_bridges),
            text_format(import->pool, "its %d NVLinks a GPU", nvlinks.lanes_per_gpu)))
        return false;
    import->wiring->is_one_node = true;
    for (int32_t i = 0; i < matrix->count; i++)
        import_add(import, i < matrix->gpu_count ? DEVICE_GPU : DEVICE_NIC,
                   i < matrix->gpu_count ? "gpu" : "nic");
    add_nvlinks(import, matrix, nvlinks.is_switched);
    add_pcie_tree(import, matrix);
    import_set_nvlinks(import, nvlinks.lanes_per_gpu);
    import_note(import,
                "it gives no speeds, so NICs are taken as %gGb/s and PCIe as %gGB/s "
                "(nic.bandwidth, pcie.bandwidth)",
                8 * import->cluster->nic.bytes_per_ns, import->cluster->pcie.bytes_per_ns);
    return true;
}

const Importer NVIDIA_SMI_IMPORTER = {smi_matrix_is_in, read_file};
