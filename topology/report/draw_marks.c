/* What --route and --fault add to the picture. */
#include "base/quantity.h"
#include "topology/report/panels.h"

#include <math.h>

#define ROUTE_COLOUR "#7b1fa2"
#define SLOW_COLOUR "#ff8c00"
#define DEAD_COLOUR "#e00000"

enum { MOST_LISTED = 24, MOST_CHARACTERS = 140 };

static void mark_cable(Drawing *drawing, const Cable *cable, const char *colour)
{
    const Graph *graph = &drawing->topology->graph;
    const int32_t ends[] = {link_from(graph, cable->link), link_to(graph, cable->link)};
    diagram_mark_line(&drawing->diagram, drawing->box_of[cable->ends[0]],
                      drawing->box_of[cable->ends[1]], colour);
    /* Inside a node, a pooled link is drawn as one line. */
    diagram_mark_line(&drawing->diagram, drawing->box_of[ends[0]], drawing->box_of[ends[1]],
                      colour);
}

static void mark_route(Drawing *drawing)
{
    const Graph *graph = &drawing->topology->graph;
    bool *is_used = pool_array(drawing->pool, bool, graph->pair_count);
    for (size_t i = 0; i < drawing->route->hops.count; i++)
        is_used[drawing->route->hops.items[i].link / 2] = true;
    for (size_t i = 0; i < graph->cables.count; i++)
        if (is_used[graph->cables.items[i].link / 2])
            mark_cable(drawing, &graph->cables.items[i], ROUTE_COLOUR);
}

/* In the network's panel, a node's box is that of its NICs. */
static void mark_gpu(Drawing *drawing, const GpuFault *fault)
{
    const Topology *topology = drawing->topology;
    const Node *node = &topology->nodes[topology->gpus[fault->gpu].node];
    int32_t box = drawing->box_of[topology->gpus[fault->gpu].device];
    if (box == NO_BOX && node->paths->nic_count > 0)
        box = drawing->box_of[topology->nics[node->first_nic].device];
    if (box != NO_BOX)
        drawing->diagram.boxes.items[box].mark = isinf(fault->slowdown) ? DEAD_COLOUR : SLOW_COLOUR;
}

void draw_marks(Drawing *drawing)
{
    const Topology *topology = drawing->topology;
    if (drawing->route)
        mark_route(drawing);
    for (size_t at = 0; at < topology->cable_faults.count; at++) {
        const Fault *fault = &topology->cable_faults.items[at];
        for (size_t i = 0; i < fault->cables.count; i++)
            mark_cable(drawing, &topology->graph.cables.items[fault->cables.items[i]],
                       fault->factor == 0 ? DEAD_COLOUR : SLOW_COLOUR);
    }
    for (size_t i = 0; i < topology->gpu_faults.count; i++)
        mark_gpu(drawing, &topology->gpu_faults.items[i]);
}

static void write_list(Drawing *drawing, const char *title, const char *const *items, size_t count)
{
    Text text = {.pool = drawing->pool};
    text_append(&text, "%s:", title);
    for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
        if (text.length > MOST_CHARACTERS) {
            diagram_write(&drawing->diagram, TEXT_PLAIN, text_string(&text));
            text = (Text){.pool = drawing->pool};
        }
        text_append(&text, " %.80s%s", items[i], i + 1 < count ? "," : "");
    }
    if (count > MOST_LISTED)
        text_append(&text, " and %s more", format_count((int64_t)count - MOST_LISTED).text);
    diagram_write(&drawing->diagram, TEXT_PLAIN, text_string(&text));
}

void write_marks(Drawing *drawing, const TextList *faults)
{
    if (faults->count > 0)
        write_list(drawing, "Faults (red is dead, orange is slow)", faults->items, faults->count);
    const Route *route = drawing->route;
    if (!route)
        return;
    const char *names[MOST_LISTED];
    for (size_t i = 0; i < route->hops.count && i < MOST_LISTED; i++)
        names[i] = topology_link_name(drawing->pool, drawing->topology, route->hops.items[i].link);
    write_list(drawing, "Route (purple)", names, route->hops.count);
}
