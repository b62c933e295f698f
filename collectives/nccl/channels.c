#include "collectives/nccl/channels.h"

#include "base/ticks.h"
#include "collectives/algorithms/in_switch.h"

#include <math.h>

enum { KIB = 1 << 10 };

static const struct {
    double wire_factor;
    double step_bytes;     /* of data in one of a connection's eight buffer slots */
    int64_t channel_bytes; /* the least that is worth a channel */
    double pass_bytes;     /* what all of a channel's threads move at once */
    int32_t pieces;        /* flags in the data let LL and LL128 forward it as it comes in */
} PROTOCOLS[PROTOCOL_COUNT] = {
    [PROTOCOL_LL] = {2, 32 * KIB, 4 << 10, 4 * KIB, 3},
    [PROTOCOL_LL128] = {128.0 / 120, 576000, 5 << 10, 19200, 4},
    [PROTOCOL_SIMPLE] = {1, 512 * KIB, 32 << 10, 64 * KIB, 2},
};

double nccl_pass_padding(Protocol protocol, double bytes)
{
    double passes = bytes / PROTOCOLS[protocol].pass_bytes;
    return passes > 1 ? ceil(passes * (1 - 1e-9)) / passes : 1;
}

double nccl_wire_factor(Protocol protocol)
{
    return PROTOCOLS[protocol].wire_factor;
}

int32_t nccl_collective_channels(const Group *group, const Call *call, Kernel kernel,
                                 Protocol protocol, int32_t available)
{
    int64_t channels = available;
    if (kernel == KERNEL_RING || kernel == KERNEL_TREE || kernel == KERNEL_PAT) {
        int64_t ranks = kernel == KERNEL_RING && protocol == PROTOCOL_LL ? group->size : 1;
        channels = min_i64(channels, call->bytes / (PROTOCOLS[protocol].channel_bytes * ranks));
    }
    /* Work is dealt out to channels in whole cells. */
    int64_t cell_bytes = call->collective == COLLECTIVE_ALLREDUCE ? 16 * KIB : 32 * KIB;
    cell_bytes /= protocol == PROTOCOL_LL ? 4 : 1;
    int version = nccl_minor_version(&group->cluster->nccl);
    cell_bytes /= version >= 23 && version <= 28 ? 2 : 1;
    return (int32_t)max_i64(1, min_i64(channels, (call->bytes + cell_bytes - 1) / cell_bytes));
}

static int32_t power_of_two_from(double least)
{
    int32_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

double nccl_p2p_message_bytes(const Group *group, const Call *call)
{
    return (double)call->bytes / (call->collective == COLLECTIVE_ALLTOALL ? group->size : 1);
}

double nccl_p2p_chunk_bytes(const Group *group)
{
    bool is_nvlink = group->cluster->node.interconnect != INTERCONNECT_PCIE;
    if (group->island_count == 1)
        return is_nvlink ? 512 * KIB : 128 * KIB;
    const NcclCosts *nccl = &group->cluster->nccl;
    return nccl->generation == GENERATION_BLACKWELL && nccl->cpu == CPU_ARM ? 256 * KIB : 128 * KIB;
}

int32_t nccl_channels_per_peer(const Group *group, int32_t pool)
{
    enum { NIC_GBS_PER_CHANNEL = 14, PEERS_PER_CHANNEL = 8 };
    double for_nics =
        fmax(group->cluster->nic.bytes_per_ns / NIC_GBS_PER_CHANNEL, group->nics->count);
    int32_t most = (int32_t)min_i64(pool, power_of_two_from(for_nics));
    while (most > 1 && most * ((group->size + PEERS_PER_CHANNEL - 1) / PEERS_PER_CHANNEL) > pool)
        most /= 2;
    return most;
}

Choice nccl_p2p_choice(const Group *group, const NcclGraph *graph, const Call *call,
                       int32_t available)
{
    bool is_local = group->island_count == 1;
    double message_bytes = nccl_p2p_message_bytes(group, call);
    double chunk_bytes = nccl_p2p_chunk_bytes(group);
    int32_t pool = power_of_two_from(available);
    int32_t most = is_local ? pool : nccl_channels_per_peer(group, pool);
    most = graph->is_all_nvlink || most < 2 ? most : 2;
    int32_t channels = most;
    while (channels > 1 && channels * group->size > pool)
        channels /= 2;
    int32_t own_channels = channels;
    channels = (int32_t)fmin(channels, ceil(message_bytes / (chunk_bytes / (is_local ? 8 : 2))));
    while (channels <= most / 2 && message_bytes / channels > (is_local ? 32 : 1) * chunk_bytes)
        channels *= 2;
    /* From 2.22 to 2.28 the limit counted every channel that a peer might have. */
    int version = nccl_minor_version(&group->cluster->nccl);
    int32_t counted = version >= 22 && version <= 28 ? most : channels;
    bool is_ll = is_local && message_bytes / counted <= 16 * KIB;
    /* Measured times stay level while LL has another channel for each 16 KiB. */
    if (is_ll)
        channels = (int32_t)fmax(channels, fmin(own_channels, ceil(message_bytes / (16 * KIB))));
    return (Choice){&DIRECT, is_ll ? PROTOCOL_LL : PROTOCOL_SIMPLE, channels, 1, pool};
}

/* Smaller chunks for smaller messages, so that a pipeline still fills. */
static double halved_for(double chunks, double channel_bytes, double chunk_bytes,
                         double least_bytes)
{
    while (floor(channel_bytes / chunk_bytes) < chunks && chunk_bytes > least_bytes)
        chunk_bytes /= 2;
    return chunk_bytes;
}

static double tree_ll128_chunk_bytes(const Group *group, double channel_bytes)
{
    double per_node = (double)group->size / group->island_count;
    double depth = (1 + ilogb(group->island_count) + per_node / 10) / per_node;
    double chunk_bytes = PROTOCOLS[PROTOCOL_LL128].step_bytes;
    chunk_bytes = halved_for(64 * depth, channel_bytes, chunk_bytes, 128 * KIB);
    return halved_for(16 * depth, channel_bytes, chunk_bytes, 32 * KIB);
}

/* A deep chain of whole buffer slots would take many times longer to fill than is measured. */
static double tree_simple_chunk_bytes(const Group *group, double channel_bytes)
{
    double depth = group->largest_island - 1 + ilogb(group->island_count);
    double chunk_bytes = PROTOCOLS[PROTOCOL_SIMPLE].step_bytes;
    chunk_bytes = halved_for(8 * depth, channel_bytes, chunk_bytes, 128 * KIB);
    chunk_bytes = halved_for(4 * depth, channel_bytes, chunk_bytes, 64 * KIB);
    return halved_for(depth, channel_bytes, chunk_bytes, 32 * KIB);
}

static double collnet_chain_chunk_bytes(const Group *group, double channel_bytes)
{
    double depth = group->largest_island;
    double chunk_bytes = halved_for(64 * depth, channel_bytes, 256 * KIB, 128 * KIB);
    chunk_bytes = halved_for(8 * depth, channel_bytes, chunk_bytes, 64 * KIB);
    return halved_for(depth, channel_bytes, chunk_bytes, 32 * KIB);
}

static double nvls_chunk_bytes(const Group *group, Kernel kernel, double channel_bytes)
{
    double head_bytes = channel_bytes / nvls_head_count(group);
    double chunk_bytes =
        kernel == KERNEL_NVLS_TREE && group->island_count >= 4 ? 64 * KIB : 128 * KIB;
    if (head_bytes < (kernel == KERNEL_NVLS ? 64 : 4) * chunk_bytes)
        chunk_bytes = 64 * KIB;
    if (head_bytes < (kernel == KERNEL_NVLS ? 8 : 1) * chunk_bytes)
        chunk_bytes = 32 * KIB;
    if (kernel == KERNEL_NVLS && head_bytes < 2 * chunk_bytes)
        chunk_bytes = 16 * KIB;
    return chunk_bytes * nvls_head_count(group) / nvls_share_count(group);
}

static bool is_rotating_ring(const Call *call, const Choice *choice)
{
    return choice->algorithm->kernel == KERNEL_RING &&
           SYMMETRIC_COLLECTIVES >> call->collective & 1;
}

double nccl_slot_bytes(const Group *group, const Call *call, const Choice *choice)
{
    Kernel kernel = choice->algorithm->kernel;
    double channel_bytes = (double)call->bytes / choice->channels;
    if (kernel == KERNEL_P2P)
        return nccl_p2p_chunk_bytes(group);
    if (kernel_is_nvls(kernel))
        return nvls_chunk_bytes(group, kernel, channel_bytes);
    if (kernel == KERNEL_TREE && choice->protocol == PROTOCOL_LL128)
        return tree_ll128_chunk_bytes(group, channel_bytes);
    if (kernel == KERNEL_TREE && choice->protocol == PROTOCOL_SIMPLE)
        return tree_simple_chunk_bytes(group, channel_bytes);
    if (kernel == KERNEL_COLLNET_CHAIN)
        return collnet_chain_chunk_bytes(group, channel_bytes);
    return PROTOCOLS[choice->protocol].step_bytes;
}

double nccl_chunk_bytes(const Group *group, const Call *call, const Choice *choice)
{
    enum { SLOTS_PER_RING_CHUNK = 4 };
    bool is_long = choice->protocol == PROTOCOL_SIMPLE && is_rotating_ring(call, choice);
    /* Here one edge carries the chunks of all GPUs at once. */
    if (choice->algorithm->kernel == KERNEL_NVLS && group->island_count == 1 &&
        call->collective != COLLECTIVE_ALLREDUCE)
        return nccl_slot_bytes(group, call, choice) * group->size;
    return nccl_slot_bytes(group, call, choice) * (is_long ? SLOTS_PER_RING_CHUNK : 1);
}

/* Up to 2.19 a chunk had 8 bytes for each of at least 64 threads. */
double nccl_least_ring_chunk_bytes(const Group *group)
{
    return nccl_minor_version(&group->cluster->nccl) <= 19 ? 512 : 16;
}

int32_t nccl_pieces_per_chunk(const Call *call, const Choice *choice, double chunk_bytes)
{
    /* The switch passes data on as it comes, so of NVLS's four stages only two wait for a chunk. */
    if (kernel_is_nvls(choice->algorithm->kernel))
        return 2;
    /* Down a chain, LL's data moves on after each pass of the threads. */
    if (choice->protocol == PROTOCOL_LL && !is_rotating_ring(call, choice))
        return (int32_t)fmax(PROTOCOLS[PROTOCOL_LL].pieces,
                             ceil(chunk_bytes / PROTOCOLS[PROTOCOL_LL].pass_bytes * (1 - 1e-9)));
    if (choice->protocol != PROTOCOL_SIMPLE)
        return PROTOCOLS[choice->protocol].pieces;
    /* A ring cuts its chunk in two, but the first part is at least 32 KiB. */
    bool is_cut = is_rotating_ring(call, choice) && chunk_bytes > 32 * KIB;
    return is_cut ? PROTOCOLS[PROTOCOL_SIMPLE].pieces : 1;
}
