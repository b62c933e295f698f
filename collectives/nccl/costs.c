#include "collectives/nccl/costs.h"

#include "collectives/algorithms/in_switch.h"
#include "collectives/nccl/channels.h"

#include <math.h>

/* Such a link is so much slower than its channels that it hides their own work. */
static bool is_pair_through_cpu(const Group *group, const Pattern *pattern)
{
    return group->size == 2 && pattern->edges.count > 0 && pattern->edges.items->crosses_cpu;
}

/* Channels that each serve one peer do not finish together, which leaves the links partly idle. */
static double uneven_channels_ns(const Group *group, const Call *call, const Choice *choice,
                                 const Pattern *pattern)
{
    bool share_channels = (int64_t)choice->channels * group->size > choice->channel_limit;
    if (call->collective != COLLECTIVE_ALLTOALL || group->island_count > 1 || share_channels ||
        is_pair_through_cpu(group, pattern))
        return 0;
    double ns_per_byte = 0;
    for (size_t i = 0; i < pattern->edges.count; i++)
        ns_per_byte = fmax(ns_per_byte, pattern->edges.items[i].ns_per_byte);
    return ns_per_byte * (double)call->bytes / group->cluster->nccl.p2p.efficiency;
}

static double channel_window_bytes(const Group *group, const Call *call, const Choice *choice)
{
    int64_t credits = group->cluster->nccl.network.credits;
    return credits ? (double)credits * nccl_slot_bytes(group, call, choice) : 0;
}

/* Through a CPU, NCCL lets two GPUs write to each other. More of them copy by way of the host's
 * memory, where the receiver must fetch the data and poll for it. */
static bool uses_host_memory(const Group *group)
{
    return group->largest_island > 2;
}

static double cpu_hop_ns(const Group *group)
{
    return uses_host_memory(group) ? group->cluster->nccl.host.hop_ns : 0;
}

/* A NIC that reaches its GPU only through a CPU leaves the data in the host's memory too. */
static double network_hop_ns(const Group *group, Protocol protocol)
{
    const NcclCosts *nccl = &group->cluster->nccl;
    return nccl->protocol[protocol].network_hop_ns +
           (nccl->host.has_switches_as_ports ? nccl->host.hop_ns : 0);
}

/* Under Simple a ring's channel must fetch the start of each slice before it has anything to send
 * on. */
static double cpu_channel_ns_per_byte(const Group *group, const Choice *choice, double slice_bytes)
{
    static const double FETCHED_FIRST_BYTES = 32 << 10;
    const NcclCosts *nccl = &group->cluster->nccl;
    bool fetches = uses_host_memory(group) && choice->protocol == PROTOCOL_SIMPLE &&
                   choice->algorithm->kernel == KERNEL_RING;
    double share = fetches ? fmin(1, FETCHED_FIRST_BYTES / slice_bytes) : 0;
    return 1 / nccl->host.channel_bytes_per_ns + share / nccl->host.fetch_bytes_per_ns;
}

/* A GPU's messages to one other island take turns on the channels that one peer may have. */
static double island_channels_ns(const Group *group, const Call *call, const Choice *choice)
{
    if (call->collective != COLLECTIVE_ALLTOALL || group->island_count == 1)
        return 0;
    double bytes = nccl_p2p_message_bytes(group, call) * group->largest_island;
    return bytes / (nccl_channels_per_peer(group, choice->channel_limit) *
                    group->cluster->nccl.network.p2p_bytes_per_ns);
}

static Pacing p2p_pacing(const Group *group, const Call *call, const Choice *choice,
                         const Pattern *pattern)
{
    const NcclCosts *costs = &group->cluster->nccl;
    bool is_all_to_all = call->collective == COLLECTIVE_ALLTOALL;
    double peers = is_all_to_all ? group->size - 1 : 1;
    double remote_peers = is_all_to_all ? group->size - group->largest_island : 1;
    double message_bytes = nccl_p2p_message_bytes(group, call);
    double last_chunk_bytes = fmin(message_bytes / choice->channels, nccl_p2p_chunk_bytes(group));
    double bytes_per_ns =
        choice->protocol == PROTOCOL_LL ? costs->p2p.ll_bytes_per_ns : costs->p2p.bytes_per_ns;
    double all_channels_ns = fmax(peers * message_bytes / (choice->channel_limit * bytes_per_ns),
                                  island_channels_ns(group, call, choice));
    return (Pacing){
        .slice_count = 1,
        .startup_ns = costs->launch_ns + peers * costs->p2p.peer_ns +
                      (choice->protocol == PROTOCOL_LL ? costs->p2p.ll_startup_ns
                                                       : costs->p2p.simple_startup_ns),
        .finish_ns =
            choice->protocol == PROTOCOL_LL ? 0 : last_chunk_bytes / costs->p2p.copy_bytes_per_ns,
        .network_hop_ns = network_hop_ns(group, PROTOCOL_SIMPLE),
        .cpu_hop_ns = cpu_hop_ns(group),
        .cpu_channel_ns_per_byte = 1 / (choice->channels * costs->host.channel_bytes_per_ns),
        .channel_ns_per_byte = 1 / (choice->channels * bytes_per_ns),
        .least_slice_ns = fmax(all_channels_ns, uneven_channels_ns(group, call, choice, pattern)),
        .least_network_slice_ns = remote_peers * costs->network.peer_ns,
        .network_serial_share = 1,
        .network_channel_ns_per_byte = 1 / (choice->channels * costs->network.p2p_bytes_per_ns),
        .window_bytes = choice->channels * channel_window_bytes(group, call, choice),
    };
}

/* The share of a ring's steps that store what they pass on, where the others add to it. */
static double storing_share(Collective collective)
{
    if (collective == COLLECTIVE_ALLREDUCE)
        return 0.5;
    return collective == COLLECTIVE_ALLGATHER || collective == COLLECTIVE_BROADCAST ? 1 : 0;
}

/* On two nodes a tree's busiest GPU loads its own data and two inputs, and stores one sum. On more
 * it has a third input. The rates of LL and LL128 are fitted to both kinds of tree as they are. */
static bool has_third_input(const Group *group, const Choice *choice)
{
    return choice->protocol == PROTOCOL_SIMPLE && choice->algorithm->kernel == KERNEL_TREE &&
           group->island_count > 2 && group->largest_island > 1;
}

static double channel_ns_per_byte(const Group *group, const Choice *choice, Collective collective)
{
    const ProtocolCosts *costs = &group->cluster->nccl.protocol[choice->protocol];
    Kernel kernel = choice->algorithm->kernel;
    if (kernel != KERNEL_RING && kernel != KERNEL_PAT)
        return 1 / costs->tree_bytes_per_ns;
    return (1 + storing_share(collective) * (costs->store_factor - 1)) / costs->ring_bytes_per_ns;
}

/* A round ends with a receive that is only stored. The channel sends nothing meanwhile, so all but
 * the last of these slow the channel, and the last holds up the end. */
static void add_ring_stores(Pacing *pacing, double rounds, double store_ns)
{
    pacing->slice_ns += (rounds - 1) * store_ns / (double)pacing->slice_count;
    pacing->finish_ns = store_ns;
}

/* Up to 2.18 a GPU wrote finished data straight into the output of a peer in its own process. An
 * Ampere GPU reads from its peer instead, and so still copies. */
static bool writes_results_directly(const Group *group, const Call *call)
{
    const Cluster *cluster = group->cluster;
    return group->is_one_process && nccl_minor_version(&cluster->nccl) <= 18 &&
           cluster->nccl.generation != GENERATION_AMPERE &&
           cluster->node.interconnect != INTERCONNECT_PCIE &&
           call->collective != COLLECTIVE_REDUCESCATTER;
}

/* EFA sends one packet at once, but asks before it sends more. A Simple ring waits for the answer
 * at each slice, until later rounds keep the link busy meanwhile. */
static void add_handshakes(const Group *group, const Choice *choice, double posted_bytes,
                           double rounds, Pacing *pacing)
{
    static const double PACKET_BYTES = 8 << 10;
    if (posted_bytes * nccl_wire_factor(choice->protocol) <= PACKET_BYTES)
        return;
    double handshake_ns = cluster_transport(group->cluster).handshake_ns;
    pacing->network_hop_ns += handshake_ns;
    if (choice->protocol == PROTOCOL_SIMPLE && choice->algorithm->kernel == KERNEL_RING)
        pacing->least_network_slice_ns += handshake_ns / rounds;
}

/* Under Simple a sender waits for its writes to land before it signals. That takes longer, the more
 * channels are writing. */
static double fence_ns(const NcclCosts *nccl, const Choice *choice)
{
    return choice->protocol == PROTOCOL_SIMPLE ? nccl->fence_ns * log2(choice->channels) : 0;
}

/* Postings vary, and a ring moves on only as fast as the slowest of its nodes' proxy threads. */
static double slowest_post_factor(const Group *group, const Pattern *pattern)
{
    if (pattern->shape != SHAPE_RING || group->island_count <= 2)
        return 1;
    return 1 + group->cluster->nccl.network.ring_spread * (1 - 2.0 / group->island_count);
}

/* Each channel copies its share of the buffer in and out. Only the first round's copy in and the
 * last round's copy out have nothing to hide behind. */
static void pace_nvls(const Group *group, double channel_bytes, double rounds, Pacing *pacing)
{
    const NcclCosts *nccl = &group->cluster->nccl;
    double slices = (double)pacing->slice_count;
    pacing->startup_ns = nccl->launch_ns + nccl->nvls.startup_ns;
    pacing->finish_ns = 2 * channel_bytes / rounds / nccl->nvls.copy_bytes_per_ns;
    pacing->hop_ns = 0;
    pacing->switch_slice_ns =
        (nccl->nvls.chunk_ns + nvls_head_count(group) * nccl->nvls.head_ns) * rounds / slices;
    pacing->least_slice_ns =
        channel_bytes / nccl->protocol[PROTOCOL_SIMPLE].ring_bytes_per_ns / slices;
}

Pacing nccl_pacing(const Group *group, const Call *call, const Choice *choice,
                   const Pattern *pattern)
{
    Kernel kernel = choice->algorithm->kernel;
    if (kernel == KERNEL_P2P)
        return p2p_pacing(group, call, choice, pattern);

    const NcclCosts *nccl = &group->cluster->nccl;
    const ProtocolCosts *costs = &nccl->protocol[choice->protocol];
    double step_bytes = (double)call->bytes * pattern->largest_share / pattern->steps;
    double rounds = ceil(step_bytes / nccl_chunk_bytes(group, call, choice) * (1 - 1e-12));
    double chunk_bytes = step_bytes / rounds;
    int32_t pieces = nccl_pieces_per_chunk(call, choice, chunk_bytes);
    Pacing pacing = {.slice_count = (int64_t)rounds * pattern->steps * pieces,
                     .startup_ns = nccl->launch_ns + costs->startup_ns,
                     .hop_ns = costs->hop_ns + fence_ns(nccl, choice),
                     .network_hop_ns = network_hop_ns(group, choice->protocol),
                     .cpu_hop_ns = cpu_hop_ns(group),
                     .cpu_channel_ns_per_byte =
                         cpu_channel_ns_per_byte(group, choice, chunk_bytes / pieces),
                     .network_serial_share = nccl->network.serial_share,
                     .window_bytes = channel_window_bytes(group, call, choice)};
    bool is_nvls = kernel_is_nvls(kernel);
    /* The proxy posts each slice of a Simple ring, but otherwise only whole chunks. */
    double posts = choice->protocol == PROTOCOL_SIMPLE && !is_nvls ? pieces : 1;
    pacing.least_network_slice_ns =
        costs->network_post_ns * slowest_post_factor(group, pattern) * posts / pieces;
    add_handshakes(group, choice, chunk_bytes / posts, rounds, &pacing);
    if (is_nvls) {
        pace_nvls(group, (double)call->bytes / choice->channels, rounds, &pacing);
        return pacing;
    }
    pacing.channel_ns_per_byte = channel_ns_per_byte(group, choice, call->collective) *
                                 nccl_pass_padding(choice->protocol, chunk_bytes / posts);
    pacing.slice_ns = costs->slice_ns;
    /* The GPU with a third input sends to the network. The others pass a chunk down their chain at
     * the full rate. */
    if (has_third_input(group, choice))
        pacing.network_channel_ns_per_byte =
            5.0 / 4 * pacing.channel_ns_per_byte + pacing.slice_ns * pieces / chunk_bytes;
    /* LL crosses the network in whole chunks, so a first piece waits while the others are written,
     * and then while the proxy checks their flags and sends them. */
    if (choice->protocol == PROTOCOL_LL)
        pacing.network_hop_ns += (chunk_bytes - chunk_bytes / pieces) *
                                 (pacing.channel_ns_per_byte + 1 / nccl->network.ll_bytes_per_ns);
    if (pattern->shape == SHAPE_RING) {
        pacing.head_start = pieces;
        if (choice->protocol != PROTOCOL_SIMPLE ||
            !(is_pair_through_cpu(group, pattern) || writes_results_directly(group, call)))
            add_ring_stores(&pacing, rounds, chunk_bytes / costs->copy_bytes_per_ns);
    }
    return pacing;
}

static double cpu_efficiency(const Group *group)
{
    const NcclCosts *costs = &group->cluster->nccl;
    if (!uses_host_memory(group))
        return costs->host.p2p_efficiency;
    LinkSpec pcie = group->cluster->pcie;
    return fmin(costs->host.shm_efficiency,
                costs->host.shm_bytes_per_ns / (pcie.bytes_per_ns * pcie.efficiency));
}

/* Measured with 8 heads and with 32. Each doubling between them is taken to cost alike. */
static double wide_efficiency(const Group *group)
{
    double doublings = fmax(0, log2(nvls_head_count(group) / 8.0));
    return pow(group->cluster->nccl.nvls.wide_efficiency, doublings / 2);
}

void nccl_link_factors(const Group *group, const Choice *choice, double *factors)
{
    const Cluster *cluster = group->cluster;
    const NcclCosts *costs = &cluster->nccl;
    for (int kind = 0; kind < LINK_FACTOR_COUNT; kind++)
        factors[kind] = nccl_wire_factor(choice->protocol);
    factors[FACTOR_INTO_CPU] /= cpu_efficiency(group);
    /* LL's receivers poll the host's memory, which is dearest from the other socket. */
    if (choice->protocol == PROTOCOL_LL && uses_host_memory(group)) {
        factors[FACTOR_INTO_CPU] /= costs->host.ll_efficiency;
        factors[FACTOR_BETWEEN_CPUS] /= costs->host.ll_socket_efficiency;
    }
    Kernel kernel = choice->algorithm->kernel;
    if (choice->protocol == PROTOCOL_LL)
        factors[LINK_NIC] =
            fmax(factors[LINK_NIC], cluster->nic.bytes_per_ns * cluster->nic.efficiency /
                                        costs->network.ll_bytes_per_ns);
    if (kernel_is_nvls(kernel))
        factors[LINK_NVLINK] /= costs->nvls.efficiency *
                                (group->island_count > 1 ? costs->nvls.tree_efficiency : 1) *
                                wide_efficiency(group);
    if ((kernel == KERNEL_TREE || kernel == KERNEL_NVLS_TREE) && group->island_count > 2)
        factors[LINK_NIC] /= costs->network.tree_efficiency;
    if (kernel == KERNEL_P2P)
        factors[LINK_NIC] /= costs->network.p2p_efficiency;
}
