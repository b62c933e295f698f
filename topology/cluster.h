/* A cluster as its user describes it, before it is built for some number of GPUs. */
#pragma once

#include "sim/base/setting.h"
#include "sim/gpu_spec.h"
#include "topology/nccl_costs.h"

#include <stdint.h>

typedef enum { LIBRARY_NCCL, LIBRARY_IDEAL } Library;
typedef enum { INTERCONNECT_NVSWITCH, INTERCONNECT_NVLINK_MESH, INTERCONNECT_PCIE } Interconnect;
typedef enum { TRANSPORT_IB, TRANSPORT_ROCE } Transport;

typedef struct {
    double bytes_per_ns; /* nominal, per GPU or NIC and per direction */
    double efficiency;   /* the share of that which a transfer reaches under `nccl` */
    double latency_ns;
} LinkSpec;

typedef struct {
    const char *name; /* the preset's, or the file's path */
    Library library;
    struct {
        int64_t gpus;
        int64_t nics;
        Interconnect interconnect;
    } node;
    LinkSpec nvlink, pcie, nic;
    struct {
        Transport transport;
        bool sharp;
    } fabric;
    GpuSpec gpu;
    NcclCosts nccl;
    TextList notes; /* what had to be assumed */
} Cluster;

bool cluster_load(Pool *pool, const char *preset_or_path, Cluster *cluster, Error *error);
bool cluster_set(Pool *pool, Cluster *cluster, const char *key, const char *value, Error *error);

/* A key's row, and the record within the cluster that its offset refers to; NULL if unknown. */
const Setting *cluster_find_key(Cluster *cluster, const char *key, void **record);

/* A cluster file with every key written out, which cluster_load reads back. */
const char *cluster_to_json(Pool *pool, const Cluster *cluster);
