/* The first node: its PCIe tree from the CPUs down to GPUs and NICs, and NVLink below them. */
#include "topology/report/panels.h"

#define ROW_BOXES 24
#define ROW_GAP 72

/* Rows from the top. PCIe switches deeper than the last of theirs share it. */
enum { CPU_ROW, FIRST_SWITCH_ROW, LAST_SWITCH_ROW = 4, END_ROW, NVSWITCH_ROW, ROW_COUNT };

typedef struct {
    const Graph *graph;
    Adjacency pcie;
    bool *is_placed;
    ARRAY(int32_t) rows[ROW_COUNT];
} Layout;

static void place(Pool *pool, Layout *layout, int32_t device, int row)
{
    if (!layout->is_placed[device])
        array_push(pool, &layout->rows[row], device);
    layout->is_placed[device] = true;
}

/* Depth first, so that each row keeps the order of the one above and lines do not cross. */
/* NOLINTNEXTLINE(misc-no-recursion): stops at a fixed depth */
static void place_below(Pool *pool, Layout *layout, int32_t device, int depth)
{
    for (uint32_t i = layout->pcie.first[device]; i < layout->pcie.first[device + 1]; i++) {
        int32_t child = link_to(layout->graph, layout->pcie.links[i]);
        DeviceKind kind = device_kind(layout->graph, child);
        if (layout->is_placed[child] || kind == DEVICE_CPU || depth > 2 * ROW_COUNT)
            continue;
        place(pool, layout, child,
              kind != DEVICE_PCIE_SWITCH ? END_ROW
              : depth < LAST_SWITCH_ROW  ? depth
                                         : LAST_SWITCH_ROW);
        place_below(pool, layout, child, depth + 1);
    }
}

static void lay_out(Pool *pool, const Topology *topology, Layout *layout)
{
    const Graph *graph = layout->graph;
    const Gpu *gpus = topology->gpus;
    int32_t gpu_count = topology->nodes[0].paths->gpu_count;
    const int32_t *tree =
        graph_components(pool, graph, graph_nominal_rates(pool, graph), LINKS_PCIE, false);
    bool *is_own_tree = pool_array(pool, bool, graph->devices.count);
    for (int32_t gpu = 0; gpu < gpu_count; gpu++)
        is_own_tree[tree[gpus[gpu].device]] = true;
    for (int32_t device = 0; device < (int32_t)graph->devices.count; device++) {
        if (device_kind(graph, device) == DEVICE_CPU && is_own_tree[tree[device]]) {
            place(pool, layout, device, CPU_ROW);
            place_below(pool, layout, device, FIRST_SWITCH_ROW);
        }
    }
    for (int32_t gpu = 0; gpu < gpu_count; gpu++) {
        place(pool, layout, gpus[gpu].device, END_ROW);
        place_below(pool, layout, gpus[gpu].device, FIRST_SWITCH_ROW);
        if (gpus[gpu].nvswitch_link != NO_LINK)
            place(pool, layout, link_to(graph, gpus[gpu].nvswitch_link), NVSWITCH_ROW);
    }
}

void draw_node(Drawing *drawing)
{
    Pool *pool = drawing->pool;
    Diagram *diagram = &drawing->diagram;
    const Graph *graph = &drawing->topology->graph;
    Layout layout = {graph,
                     graph_adjacency(pool, graph, LINKS_PCIE),
                     pool_array(pool, bool, graph->devices.count),
                     {{0}}};
    lay_out(pool, drawing->topology, &layout);
    for (int row = 0; row < ROW_COUNT; row++)
        draw_row(drawing, layout.rows[row].items, layout.rows[row].count, ROW_BOXES,
                 row == CPU_ROW ? ROW_GAP + 8 : ROW_GAP);
    bool has_mesh = false;
    for (uint32_t link = 0; link < 2 * graph->pair_count; link += 2) {
        const LinkPair *pair = link_pair(graph, link);
        Line line = {
            {drawing->box_of[link_from(graph, link)], drawing->box_of[link_to(graph, link)]},
            pair->kind == LINK_NVLINK ? NVLINK_COLOUR : PCIE_COLOUR,
            BEND_BETWEEN_ROWS,
            false};
        if (line.boxes[0] == NO_BOX || line.boxes[1] == NO_BOX)
            continue;
        if (diagram->boxes.items[line.boxes[0]].y == diagram->boxes.items[line.boxes[1]].y)
            line.bend = pair->kind == LINK_NVLINK ? BEND_DOWN : BEND_UP;
        has_mesh |= line.bend == BEND_DOWN;
        diagram_add_line(diagram, line);
    }
    diagram->bottom += has_mesh ? 1.5 * ROW_GAP : 0;
    int32_t sharing = 0;
    for (int32_t gpu = 0; gpu < drawing->topology->gpu_count; gpu++)
        sharing += drawing->topology->gpus[gpu].island == 0;
    if (sharing > drawing->topology->nodes[0].paths->gpu_count) {
        diagram->bottom += 16;
        diagram_write(
            diagram, TEXT_PLAIN,
            text_format(pool, "NVLink reaches past the node: its domain has %d GPUs.", sharing));
    }
}
