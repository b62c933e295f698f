#include "topology/faults/fault.h"

#include "base/io/text_file.h"
#include "base/quantity.h"
#include "base/ticks.h"
#include "topology/internal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_SLOWDOWN 1e6
#define MIN_FACTOR 1e-6
#define EVERY_CABLE (-1)

typedef enum { PART_GPU, PART_NIC, PART_LINK, PART_SWITCH, PART_NODE } Part;
static const char *const PARTS[] = {"gpu", "nic", "link", "switch", "node", NULL};

/* Cuts the text at a mark and returns what follows it, or NULL. */
static char *cut_at(char *mark)
{
    if (!mark)
        return NULL;
    *mark = '\0';
    return trim_blanks(mark + 1);
}

static bool read_window(char *text, Fault *fault, Error *error)
{
    char *dash = strchr(text, '-');
    while (dash && dash > text && tolower((unsigned char)dash[-1]) == 'e')
        dash = strchr(dash + 1, '-');
    const char *end = cut_at(dash);
    if (!end)
        return bad_input(error, "'@%.60s' is not a window; write @10ms-20ms, or @10ms- for no end",
                         text);
    double start_ns = 0;
    double end_ns = 0;
    if ((*text && strcmp(text, "0") != 0 && !parse_time(text, &start_ns, error)) ||
        (*end && !parse_time(end, &end_ns, error)))
        return false;
    fault->start_ns = ticks_round(start_ns);
    fault->end_ns = *end ? ticks_round(end_ns) : TICKS_NEVER;
    return fault->start_ns < fault->end_ns ||
           bad_input(error, "the window does not end after it starts; put the earlier time first");
}

/* A GPU or NIC by its number, or by its name. */
static bool find_numbered(const Topology *topology, Part part, const char *name, int32_t *number,
                          Error *error)
{
    int32_t count = part == PART_GPU ? topology->gpu_count : topology->nic_count;
    int64_t parsed;
    if (parse_count(name, &parsed, error) && parsed < count) {
        *number = (int32_t)parsed;
        return true;
    }
    int32_t device = graph_find_device(&topology->graph, name);
    for (*number = 0; *number < count; ++*number)
        if (device ==
            (part == PART_GPU ? topology->gpus[*number].device : topology->nics[*number].device))
            return true;
    return bad_input(error, "there is no %s '%.60s'; the cluster has %d, numbered from 0",
                     part == PART_GPU ? "GPU" : "NIC", name, count);
}

static bool read_gpu_effect(const char *effect, const char *value, Fault *fault, Error *error)
{
    fault->slowdown = INFINITY;
    if (!value && strcasecmp(effect, "hang") == 0)
        return true;
    if (!value || strcasecmp(effect, "slow") != 0)
        return bad_input(error, "a GPU cannot be '%.60s'; write slow=1.3 or hang", effect);
    if (!parse_number(value, &fault->slowdown, error))
        return false;
    return (fault->slowdown >= 1 && fault->slowdown <= MAX_SLOWDOWN) ||
           bad_input(error, "slow= is how many times as long compute takes; give 1 to %.0f",
                     MAX_SLOWDOWN);
}

static bool joins(const int32_t *ends, int32_t one, int32_t other)
{
    return (ends[0] == one && (other == NO_DEVICE || ends[1] == other)) ||
           (ends[1] == one && (other == NO_DEVICE || ends[0] == other));
}

static bool link_joins(const Graph *graph, uint32_t link, int32_t one, int32_t other)
{
    return joins((int32_t[]){link_from(graph, link), link_to(graph, link)}, one, other);
}

/* Takes the cables between two devices or pools; with NO_DEVICE, all those of the first. */
static void take_cables(Pool *pool, const Graph *graph, int32_t one, int32_t other, int64_t only,
                        Fault *fault)
{
    bool names_pool = graph->devices.items[one].is_pool ||
                      (other != NO_DEVICE && graph->devices.items[other].is_pool);
    int64_t nth = 0;
    for (uint32_t i = 0; i < graph->cables.count; i++) {
        const Cable *cable = &graph->cables.items[i];
        if ((joins(cable->ends, one, other) ||
             (names_pool && link_joins(graph, cable->link, one, other))) &&
            (only == EVERY_CABLE || nth++ == only))
            array_push(pool, &fault->cables, i);
    }
}

/* Names may hold dashes themselves, so every dash is tried. */
static void take_named_link(Pool *pool, const Graph *graph, const char *name, int64_t only,
                            Fault *fault)
{
    for (const char *dash = strchr(name, '-'); dash && fault->cables.count == 0;
         dash = strchr(dash + 1, '-')) {
        int32_t one = graph_find_device(graph, text_format(pool, "%.*s", (int)(dash - name), name));
        int32_t other = one == NO_DEVICE ? NO_DEVICE : graph_find_device(graph, dash + 1);
        if (other != NO_DEVICE)
            take_cables(pool, graph, one, other, only, fault);
    }
}

static bool find_link(Pool *pool, const Graph *graph, const char *name, Fault *fault, Error *error)
{
    fault->part = text_format(pool, "link %s", name);
    take_named_link(pool, graph, name, EVERY_CABLE, fault);
    const char *dot = strrchr(name, '.');
    int64_t only;
    if (fault->cables.count == 0 && dot && parse_count(dot + 1, &only, error))
        take_named_link(pool, graph, text_format(pool, "%.*s", (int)(dot - name), name), only,
                        fault);
    return fault->cables.count > 0 ||
           bad_input(error,
                     "there is no link '%.60s'; name its two ends, as collsim topo --links does",
                     name);
}

static bool find_switch(Pool *pool, const Graph *graph, const char *name, Fault *fault,
                        Error *error)
{
    int32_t device = graph_find_device(graph, name);
    if (device == NO_DEVICE || device_kind(graph, device) == DEVICE_GPU ||
        device_kind(graph, device) == DEVICE_NIC)
        return bad_input(
            error, "there is no switch '%.60s'; collsim topo shows names such as leaf0", name);
    fault->part = text_format(pool, "switch %s", graph_device_name(pool, graph, device));
    take_cables(pool, graph, device, NO_DEVICE, EVERY_CABLE, fault);
    return true;
}

static int compare_with_cable(const void *link, const void *cable)
{
    uint32_t a = *(const uint32_t *)link;
    uint32_t b = ((const Cable *)cable)->link;
    return (a > b) - (a < b);
}

/* Unless a file lists it, a NIC's link is one cable, which was added after those of all earlier
 * links. A fault's cost then does not grow with the cluster. */
static void take_nic_cables(Pool *pool, const Topology *topology, uint32_t link, Fault *fault)
{
    const Graph *graph = &topology->graph;
    if (is_listed(&topology->cluster)) {
        take_cables(pool, graph, link_from(graph, link), link_to(graph, link), EVERY_CABLE, fault);
        return;
    }
    const Cable *cable =
        bsearch(&link, graph->cables.items, graph->cables.count, sizeof *cable, compare_with_cable);
    array_push(pool, &fault->cables, (uint32_t)(cable - graph->cables.items));
}

static bool find_nic(Pool *pool, const Topology *topology, const char *name, Fault *fault,
                     Error *error)
{
    int32_t number;
    if (!find_numbered(topology, PART_NIC, name, &number, error))
        return false;
    const Graph *graph = &topology->graph;
    const Nic *nic = &topology->nics[number];
    if (nic->link == NO_LINK)
        return bad_input(error, "NIC %d is spare and carries nothing; name one beside a GPU",
                         number);
    fault->part =
        text_format(pool, "NIC %d (%s)", number, graph_device_name(pool, graph, nic->device));
    for (int32_t plane = 0; plane < topology->plane_count; plane++)
        take_nic_cables(pool, topology, nic_link(nic, plane), fault);
    return true;
}

/* A bandwidth with a unit is that of all the named cables together; a switch takes a share only. */
static bool read_cable_effect(const Graph *graph, Part part, const char *effect, const char *value,
                              Fault *fault, Error *error)
{
    if (!value && strcasecmp(effect, "down") == 0)
        return true;
    if (!value || strcasecmp(effect, "bandwidth") != 0)
        return bad_input(error, "a %s cannot be '%.60s'; write bandwidth=50%% or down", PARTS[part],
                         effect);
    bool has_unit = strpbrk(value, "bB") != NULL && part != PART_SWITCH;
    if (!(has_unit ? parse_bandwidth : parse_fraction)(value, &fault->factor, error))
        return false;
    double whole_bytes_per_ns = 0;
    for (size_t i = 0; i < fault->cables.count; i++)
        whole_bytes_per_ns +=
            cable_bytes_per_ns(graph, &graph->cables.items[fault->cables.items[i]]);
    if (has_unit)
        fault->factor /= whole_bytes_per_ns;
    if (fault->factor > 1)
        return bad_input(error, "'%.60s' is more than the part has; give at most 100%%", value);
    return fault->factor >= MIN_FACTOR ||
           bad_input(error, "'%.60s' leaves no bandwidth; for a dead part write down", value);
}

static void take_node_cables(Pool *pool, const Topology *topology, const Node *node, Fault *fault)
{
    const Graph *graph = &topology->graph;
    Pool *scratch = pool_create(pool);
    bool *is_inside = pool_array(scratch, bool, graph->devices.count);
    for (int32_t gpu = 0; gpu < node->paths->gpu_count; gpu++)
        is_inside[topology->gpus[node->first_gpu + gpu].device] = true;
    for (int32_t nic = 0; nic < node->paths->nic_count; nic++)
        is_inside[topology->nics[node->first_nic + nic].device] = true;
    for (uint32_t i = 0; i < graph->cables.count; i++)
        if (is_inside[graph->cables.items[i].ends[0]] || is_inside[graph->cables.items[i].ends[1]])
            array_push(pool, &fault->cables, i);
    pool_destroy(scratch);
}

/* All its GPUs are slow or hang. A node that is down also loses its GPUs' and NICs' cables. */
static bool read_node_fault(Pool *pool, const Topology *topology, const char *name,
                            const char *effect, const char *value, Fault *fault, Error *error)
{
    static const char *const EFFECTS[] = {"slow", "hang", "down", NULL};
    int64_t number;
    size_t prefix = strncasecmp(name, "node", strlen("node")) == 0 ? strlen("node") : 0;
    if (!parse_count(name + prefix, &number, error) || number >= topology->node_count)
        return bad_input(error, "there is no node '%.60s'; the cluster has %d, numbered from 0",
                         name, topology->node_count);
    if (word_index(effect, EFFECTS) < 0 || (value != NULL) != (strcasecmp(effect, "slow") == 0))
        return bad_input(error, "a node cannot be '%.60s'; write slow=1.3, hang or down", effect);
    const Node *node = &topology->nodes[number];
    fault->part = text_format(pool, "node %d", (int)number);
    fault->first_gpu = node->first_gpu;
    fault->gpu_count = node->paths->gpu_count;
    if (strcasecmp(effect, "down") == 0)
        take_node_cables(pool, topology, node, fault);
    return read_gpu_effect(value ? "slow" : "hang", value, fault, error);
}

bool faults_may_name_cables(const TextList *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        if (strncasecmp(texts->items[i], "gpu:", strlen("gpu:")) != 0)
            return true;
    return false;
}

bool fault_read(Pool *pool, const Topology *topology, const char *text, Fault *fault, Error *error)
{
    *fault = (Fault){.end_ns = TICKS_NEVER};
    char *kind = trim_blanks(text_copy(pool, text));
    char *window = cut_at(strchr(kind, '@'));
    char *name = cut_at(strchr(kind, ':'));
    char *effect = name ? cut_at(strrchr(name, ':')) : NULL;
    int part = word_index(kind, PARTS);
    if (!effect || part < 0)
        return bad_input(error, "this is not a fault; write KIND:NAME:EFFECT, such as nic:3:down, "
                                "where KIND is gpu, nic, link, switch or node");
    const char *value = cut_at(strchr(effect, '='));
    if (window && !read_window(window, fault, error))
        return false;
    if (part == PART_NODE)
        return read_node_fault(pool, topology, name, effect, value, fault, error);
    if (part == PART_GPU) {
        fault->gpu_count = 1;
        return find_numbered(topology, PART_GPU, name, &fault->first_gpu, error) &&
               read_gpu_effect(effect, value, fault, error);
    }
    const Graph *graph = &topology->graph;
    bool is_found = part == PART_NIC    ? find_nic(pool, topology, name, fault, error)
                    : part == PART_LINK ? find_link(pool, graph, name, fault, error)
                                        : find_switch(pool, graph, name, fault, error);
    return is_found && read_cable_effect(graph, (Part)part, effect, value, fault, error);
}
