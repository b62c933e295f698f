/* A folded Clos network whose leaves take the NICs in order, so that a node sits under one leaf. */
#include "topology/fabrics/clos.h"

#include <math.h>

bool fat_tree_build(const FabricPlan *plan, Fabric *fabric, Error *error)
{
    int32_t leaf_ports = (int32_t)plan->cluster->fabric.leaf_ports;
    int32_t port_count = fabric_port_count(plan);
    const Clos *clos = clos_build_whole(plan, divide_up(port_count, leaf_ports), fabric, error);
    if (!clos)
        return false;
    for (int32_t port = 0; port < port_count; port++)
        fabric->switch_of_port[port] = clos->first_leaf + port / leaf_ports;
    fabric->nodes_per_leaf = fmin(plan->node_count, fmax(1, (double)leaf_ports / plan->rail_count));
    return true;
}
