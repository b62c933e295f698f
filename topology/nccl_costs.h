/* What NCCL costs on this hardware: the `nccl.*` keys of a cluster. Library `ideal` ignores them.
 */
#pragma once

#include "base/setting.h"

#include <stdint.h>

typedef enum { PROTOCOL_LL, PROTOCOL_LL128, PROTOCOL_SIMPLE, PROTOCOL_COUNT } Protocol;

/* NCCL's own rules and tuning tables go by these two. */
typedef enum {
    GENERATION_VOLTA,
    GENERATION_AMPERE,
    GENERATION_HOPPER,
    GENERATION_BLACKWELL,
    GENERATION_COUNT
} Generation;
typedef enum { CPU_INTEL, CPU_AMD, CPU_ARM } CpuVendor;
/* The library that really runs. All are modelled by NCCL's rules. */
typedef enum { VARIANT_NCCL, VARIANT_RCCL, VARIANT_HCCL, VARIANT_AUTO } NcclVariant;

typedef struct {
    double startup_ns;
    double hop_ns;
    double slice_ns;
    double ring_bytes_per_ns;
    double tree_bytes_per_ns;
    double copy_bytes_per_ns;
    double store_factor;
    double network_hop_ns;
    double network_post_ns;
} ProtocolCosts;

typedef struct {
    NcclVariant variant;
    bool is_variant_inferred;
    Generation generation;
    CpuVendor cpu;
    int releases_behind; /* how many minor versions before 2.30 */
    bool pxn;
    bool network_ll128;
    double launch_ns;
    double host_launch_ns;
    double host_channel_ns;
    ProtocolCosts protocol[PROTOCOL_COUNT];
    double fence_ns;
    struct {
        double startup_ns;
        double chunk_ns;
        double head_ns;
        double copy_bytes_per_ns;
        double efficiency;
        double wide_efficiency;
        double tree_efficiency;
    } nvls;
    struct {
        double ll_startup_ns;
        double simple_startup_ns;
        double ll_bytes_per_ns;
        double bytes_per_ns;
        double copy_bytes_per_ns;
        double peer_ns;
        double efficiency;
    } p2p;
    struct {
        bool has_switches_as_ports; /* the PCIe switches stand for the CPUs' own ports */
        double p2p_efficiency;
        double shm_efficiency;
        double shm_bytes_per_ns;
        double ll_efficiency;
        double ll_socket_efficiency;
        double fetch_bytes_per_ns;
        double hop_ns;
        double channel_bytes_per_ns;
    } host; /* between GPUs whose path leads through a CPU */
    struct {
        double ll_bytes_per_ns;
        double tree_efficiency;
        double p2p_efficiency;
        double p2p_bytes_per_ns;
        double serial_share;
        double ring_spread;
        double peer_ns;
        int64_t credits; /* 0: a sender never waits for room at its receiver */
    } network;
} NcclCosts;

static inline int nccl_minor_version(const NcclCosts *costs)
{
    return 30 - costs->releases_behind;
}

/* Offsets are into NcclCosts. */
extern const Setting NCCL_COST_KEYS[];
