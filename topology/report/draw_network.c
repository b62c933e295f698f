/* The network: tiers of switches over the nodes, a torus's lattice, or a dragonfly's circle. */
#include "base/quantity.h"
#include "topology/report/panels.h"

#include <math.h>

#define ROW_BOXES 12
#define ROW_GAP 120
#define PANEL_HEIGHT 480
#define LATTICE_SIDE 4
#define CIRCLE_GROUPS 6
#define CIRCLE_ROUTERS 6

static const char *const RAIL_COLOURS[] = {"#e69f00", "#56b4e9", "#009e73", "#b8a800",
                                           "#0072b2", "#d55e00", "#cc79a7", "#555555"};

static void add_switch_row(Drawing *drawing, DeviceKind kind, int tier)
{
    const Graph *graph = &drawing->topology->graph;
    ARRAY(int32_t) devices = {0};
    for (int32_t device = 0; device < (int32_t)graph->devices.count; device++)
        if (device_kind(graph, device) == kind && drawing->inventory.tier[device] == tier)
            array_push(drawing->pool, &devices, device);
    if (devices.count == 0)
        return;
    bool is_first = drawing->diagram.boxes.count == 0 && kind != DEVICE_GATEWAY;
    draw_row(drawing, devices.items, devices.count, ROW_BOXES, is_first ? ROW_GAP / 2 : ROW_GAP);
    diagram_label(
        &drawing->diagram, drawing->diagram.bottom,
        text_format(drawing->pool, "%s × %s", format_count((int64_t)devices.count).text,
                    device_role(drawing->topology, &drawing->inventory, devices.items[0])));
}

/* A node's box stands for its NICs, and each NIC's cable has its rail's colour. */
static void add_nodes(Drawing *drawing)
{
    const Topology *topology = drawing->topology;
    Diagram *diagram = &drawing->diagram;
    BoxRow row = diagram_add_row(diagram, topology->node_count, ROW_BOXES, DEVICE_GPU, ROW_GAP);
    diagram_label(diagram, diagram->bottom,
                  text_format(drawing->pool, "%s × node", format_count(row.count).text));
    for (int32_t node = 0; node < row.count; node++)
        if (!diagram->boxes.items[row_box(row, node)].is_fold)
            diagram->boxes.items[row_box(row, node)].label =
                text_format(drawing->pool, "node%d", node);
    for (int32_t number = 0; number < topology->nic_count; number++)
        drawing->box_of[topology->nics[number].device] = row_box(row, topology->nics[number].node);
    for (int32_t number = 0; number < topology->nic_count; number++) {
        const Nic *nic = &topology->nics[number];
        if (nic->link == NO_LINK)
            continue;
        size_t rail = (size_t)(number - topology->nodes[nic->node].first_nic);
        for (int32_t plane = 0; plane < topology->plane_count; plane++) {
            int32_t far = link_to(&topology->graph, nic_link(nic, plane));
            diagram_add_line(diagram, (Line){{drawing->box_of[nic->device], drawing->box_of[far]},
                                             RAIL_COLOURS[rail % COUNT_OF(RAIL_COLOURS)],
                                             device_kind(&topology->graph, far) == DEVICE_NIC
                                                 ? BEND_UP
                                                 : BEND_BETWEEN_ROWS,
                                             false});
        }
    }
}

static void draw_tiers(Drawing *drawing)
{
    const Graph *graph = &drawing->topology->graph;
    const int32_t *box_of = drawing->box_of;
    add_switch_row(drawing, DEVICE_GATEWAY, 0);
    for (int tier = drawing->inventory.tier_count; tier > 0; tier--)
        add_switch_row(drawing, DEVICE_SWITCH, tier);
    add_nodes(drawing);
    /* A gateway may hang on a pool, whose switches are known only by their cables. */
    int32_t *gateway_of = pool_array(drawing->pool, int32_t, graph->devices.count);
    for (uint32_t link = 0; link < 2 * graph->pair_count; link += 2)
        if (link_ends_of_kind(graph, link, DEVICE_GATEWAY) == 1)
            gateway_of[link_from(graph, link)] = link_to(graph, link);
    for (size_t i = 0; i < graph->cables.count; i++) {
        const Cable *cable = &graph->cables.items[i];
        if (link_pair(graph, cable->link)->kind != LINK_FABRIC)
            continue;
        const int32_t *ends = cable->ends;
        int gateways = link_ends_of_kind(graph, cable->link, DEVICE_GATEWAY);
        bool is_level = drawing->inventory.tier[ends[0]] == drawing->inventory.tier[ends[1]];
        diagram_add_line(&drawing->diagram, (Line){{box_of[ends[0]], box_of[ends[1]]},
                                                   gateways == 2 ? LONG_HAUL_COLOUR : FABRIC_COLOUR,
                                                   is_level ? BEND_UP : BEND_BETWEEN_ROWS,
                                                   false});
        int32_t gateway = gateway_of[link_to(graph, cable->link)];
        if (gateway > 0)
            diagram_add_line(&drawing->diagram, (Line){{box_of[ends[1]], box_of[gateway]},
                                                       FABRIC_COLOUR,
                                                       BEND_BETWEEN_ROWS,
                                                       false});
    }
}

static void place_router(Drawing *drawing, int32_t router, double x, double y)
{
    int32_t device = drawing->topology->sites[0].planes->switch_of_port[0] + router;
    drawing->box_of[device] =
        diagram_add_box(&drawing->diagram, (Box){x, drawing->diagram.bottom + y, 30,
                                                 text_format(drawing->pool, "%d", router),
                                                 DEVICE_SWITCH, false, NULL});
}

/* A corner of the torus in oblique view: its longest side runs across, the shortest into the page.
 */
static void place_lattice(Drawing *drawing, const Sketch *sketch)
{
    int32_t sides[3] = {1, 1, 1};
    int32_t strides[3] = {0};
    int32_t stride = 1;
    for (int side = 0; side < sketch->side_count; stride *= sketch->sides[side++]) {
        int axis = sketch->side_count - 1 - side;
        if (axis < 3) {
            sides[axis] =
                (int32_t)fmin(sketch->sides[side], axis == 0 ? 2 * LATTICE_SIDE : LATTICE_SIDE);
            strides[axis] = stride;
        }
    }
    double left = (DIAGRAM_WIDTH - 148.0 * (sides[0] - 1) - 34.0 * (sides[2] - 1)) / 2;
    for (int32_t x = 0; x < sides[0]; x++)
        for (int32_t y = 0; y < sides[1]; y++)
            for (int32_t z = 0; z < sides[2]; z++)
                place_router(drawing, x * strides[0] + y * strides[1] + z * strides[2],
                             left + 148.0 * x + 34.0 * z, 90 + 128.0 * y + 28.0 * z);
    drawing->diagram.bottom += 100 + 128.0 * (sides[1] - 1) + 28.0 * (sides[2] - 1);
}

/* Each group is a small circle on a large one. */
static void place_circle(Drawing *drawing, const Sketch *sketch)
{
    int32_t routers = (int32_t)fmin(sketch->sides[0], CIRCLE_ROUTERS);
    int32_t groups = (int32_t)fmin(sketch->sides[1], CIRCLE_GROUPS);
    for (int32_t group = 0; group < groups; group++) {
        double turn = 2 * M_PI * group / groups;
        for (int32_t router = 0; router < routers; router++) {
            double own_turn = 2 * M_PI * (router + 0.25) / routers;
            place_router(drawing, group * sketch->sides[0] + router,
                         DIAGRAM_WIDTH / 2.0 - 420 * cos(turn) + 72 * sin(own_turn),
                         PANEL_HEIGHT / 2.0 + 20 - 160 * sin(turn) - 62 * cos(own_turn));
        }
    }
    drawing->diagram.bottom += PANEL_HEIGHT;
}

static void draw_routers(Drawing *drawing, const Sketch *sketch)
{
    const Topology *topology = drawing->topology;
    const Graph *graph = &topology->graph;
    bool is_lattice = sketch->style == SKETCH_LATTICE;
    (is_lattice ? place_lattice : place_circle)(drawing, sketch);
    int32_t first = topology->sites[0].planes->switch_of_port[0];
    for (size_t i = 0; i < graph->cables.count; i++) {
        const int32_t *ends = graph->cables.items[i].ends;
        bool is_global = !is_lattice && (ends[0] - first) / sketch->sides[0] !=
                                            (ends[1] - first) / sketch->sides[0];
        diagram_add_line(&drawing->diagram,
                         (Line){{drawing->box_of[ends[0]], drawing->box_of[ends[1]]},
                                is_global ? RAIL_COLOURS[0] : FABRIC_COLOUR,
                                is_lattice && ends[0] > ends[1] ? BEND_WRAP : BEND_NONE,
                                false});
    }
    drawing->diagram.bottom += 16;
    diagram_write(&drawing->diagram, TEXT_PLAIN,
                  text_format(drawing->pool, "Showing %zu of %s routers, by number. %s",
                              drawing->diagram.boxes.count,
                              format_count(drawing->inventory.counts[DEVICE_SWITCH]).text,
                              is_lattice
                                  ? "Each has one node; dashed links wrap round."
                                  : "Blue links are within a group, orange ones between groups."));
}

void draw_network(Drawing *drawing)
{
    const Sketch *sketch = &drawing->topology->sites[0].planes->sketch;
    if (sketch->style == SKETCH_TIERS)
        draw_tiers(drawing);
    else
        draw_routers(drawing, sketch);
}
