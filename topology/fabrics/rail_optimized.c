/*
 * A folded Clos network in which NIC k of neighbouring nodes shares a leaf. Traffic that keeps to
 * one rail, as NCCL's does, then crosses one switch among as many nodes as a leaf has ports.
 */
#include "topology/fabrics/clos.h"

bool rail_optimized_build(const FabricPlan *plan, Fabric *fabric, Error *error)
{
    int32_t leaf_ports = (int32_t)plan->cluster->fabric.leaf_ports;
    int32_t rails = plan->rail_count;
    const Clos *clos =
        clos_build_whole(plan, divide_up(plan->node_count, leaf_ports) * rails, fabric, error);
    if (!clos)
        return false;
    for (int32_t port = 0; port < fabric_port_count(plan); port++)
        fabric->switch_of_port[port] =
            clos->first_leaf + port / rails / leaf_ports * rails + port % rails;
    fabric->nodes_per_leaf = plan->node_count < leaf_ports ? plan->node_count : leaf_ports;
    return true;
}
