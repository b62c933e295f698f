#include "topology/nccl_costs.h"

static const char *const GENERATIONS[] = {"volta", "ampere", "hopper", "blackwell", NULL};
static const char *const VARIANTS[] = {"nccl", "rccl", "hccl", "auto", NULL};
static const char *const CPU_VENDORS[] = {"intel", "amd", "arm", NULL};
static const char *const VERSIONS[] = {"2.30", "2.29", "2.28", "2.27", "2.26", "2.25", "2.24",
                                       "2.23", "2.22", "2.21", "2.20", "2.19", "2.18", NULL};

#define KEY(key, kind, field, lowest, highest, words, text)                                        \
    {                                                                                              \
        "nccl." key, kind, offsetof(NcclCosts, field), lowest, highest, words, .help = (text)      \
    }
#define CHOICE(key, field, words, text) KEY(key, SETTING_CHOICE, field, 0, 0, words, text)
#define FLAG(key, field, text) KEY(key, SETTING_FLAG, field, 0, 0, NULL, text)
#define TIME(key, field, text) KEY(key, SETTING_TIME, field, 0, 1e9, NULL, text)
#define RATE(key, field, text) KEY(key, SETTING_BANDWIDTH, field, 1e-3, 1e6, NULL, text)
#define SHARE(key, field, text) KEY(key, SETTING_FRACTION, field, 0.01, 1, NULL, text)

#define PROTOCOL_KEYS(name, index)                                                                 \
    TIME(name ".startup", protocol[index].startup_ns, "added once per call"),                      \
        TIME(name ".hop", protocol[index].hop_ns, "added to the route's latency at each hop"),     \
        TIME(name ".slice", protocol[index].slice_ns, "a channel's cost per slice"),               \
        RATE(name ".ring_rate", protocol[index].ring_bytes_per_ns, "of one channel in a ring"),    \
        RATE(name ".tree_rate", protocol[index].tree_bytes_per_ns, "of one channel in a tree"),    \
        RATE(name ".copy_rate", protocol[index].copy_bytes_per_ns,                                 \
             "of one channel storing what it last receives"),                                      \
        KEY(name ".store_factor", SETTING_NUMBER, protocol[index].store_factor, 0.1, 10, NULL,     \
            "how much longer a ring step takes that stores than one that reduces"),                \
        TIME(name ".network_hop", protocol[index].network_hop_ns,                                  \
             "added again where a hop crosses the network"),                                       \
        TIME(name ".network_post", protocol[index].network_post_ns,                                \
             "the proxy thread's cost of posting one slice")

const Setting NCCL_COST_KEYS[] = {
    CHOICE("variant", variant, VARIANTS, "the library that really runs; auto goes by the links"),
    CHOICE("generation", generation, GENERATIONS, "which of NCCL's rules and tuning tables apply"),
    CHOICE("cpu", cpu, CPU_VENDORS, "the host's CPU, which NCCL's tuner takes into account"),
    CHOICE("version", releases_behind, VERSIONS, "whose tuner chooses the algorithm"),
    FLAG("pxn", pxn, "all-to-all and sends leave by the NIC on the destination's rail"),
    FLAG("network.ll128", network_ll128, "LL128 may be chosen between nodes"),
    TIME("launch", launch_ns, "fixed cost of one call"),
    TIME("host_launch", host_launch_ns, "a host thread's cost of launching on one GPU"),
    TIME("host_channel", host_channel_ns, "added for each further channel, under -g"),
    PROTOCOL_KEYS("ll", PROTOCOL_LL),
    PROTOCOL_KEYS("ll128", PROTOCOL_LL128),
    PROTOCOL_KEYS("simple", PROTOCOL_SIMPLE),
    TIME("simple.fence", fence_ns, "added to a hop each time that the channels double"),
    TIME("nvls.startup", nvls.startup_ns, "added once per NVLS call"),
    TIME("nvls.chunk", nvls.chunk_ns, "added to each chunk's time on the NVLinks"),
    TIME("nvls.head", nvls.head_ns, "added to that for each GPU that sums a share"),
    RATE("nvls.copy_rate", nvls.copy_bytes_per_ns,
         "of one channel copying its first round in, and its last out"),
    SHARE("nvls.efficiency", nvls.efficiency, "NVLS's share of the NVLink rate of a ring"),
    SHARE("nvls.wide_efficiency", nvls.wide_efficiency,
          "what is left of that where 32 GPUs sum shares, not 8"),
    SHARE("nvls.tree_efficiency", nvls.tree_efficiency, "what is left of that between nodes"),
    TIME("p2p.ll_startup", p2p.ll_startup_ns, "added once per send or all-to-all under LL"),
    TIME("p2p.simple_startup", p2p.simple_startup_ns, "the same under Simple"),
    RATE("p2p.rate", p2p.bytes_per_ns, "of one channel in a send or all-to-all"),
    RATE("p2p.ll_rate", p2p.ll_bytes_per_ns, "the same under LL"),
    RATE("p2p.copy_rate", p2p.copy_bytes_per_ns, "of one channel storing its last chunk"),
    TIME("p2p.peer", p2p.peer_ns, "added per peer of an all-to-all"),
    SHARE("p2p.efficiency", p2p.efficiency,
          "share of the NVLink rate in an all-to-all whose peers have channels of their own"),
    FLAG("host.always", host.has_switches_as_ports,
         "GPUs under one PCIe switch also talk through a CPU"),
    SHARE("host.p2p_efficiency", host.p2p_efficiency,
          "share of the PCIe rate where two GPUs write to each other through a CPU"),
    SHARE("host.shm_efficiency", host.shm_efficiency,
          "the same where more GPUs copy through the host's memory"),
    RATE("host.shm_rate", host.shm_bytes_per_ns, "the most that one GPU copies that way"),
    SHARE("host.ll_efficiency", host.ll_efficiency, "what is left of that under LL"),
    SHARE("host.ll_socket_efficiency", host.ll_socket_efficiency,
          "share of the rate between two CPUs that LL gets"),
    RATE("host.fetch_rate", host.fetch_bytes_per_ns,
         "of a ring's channel fetching the start of a slice from the host's memory"),
    TIME("host.hop", host.hop_ns, "added to a hop through the host's memory"),
    RATE("host.channel_rate", host.channel_bytes_per_ns, "of one channel through a CPU"),
    RATE("network.ll_rate", network.ll_bytes_per_ns, "the most that LL moves through one NIC"),
    SHARE("network.tree_efficiency", network.tree_efficiency,
          "share of the NIC rate in a tree of three or more nodes"),
    SHARE("network.p2p_efficiency", network.p2p_efficiency,
          "share of the NIC rate in a send or all-to-all"),
    RATE("network.p2p_rate", network.p2p_bytes_per_ns, "of one channel sending to one remote peer"),
    SHARE("network.serial_share", network.serial_share,
          "share of a transfer that the next posting must wait for"),
    KEY("network.ring_spread", SETTING_NUMBER, network.ring_spread, 0, 10, NULL,
        "share by which a posting takes longer in a ring of many nodes than of two"),
    TIME("network.peer", network.peer_ns, "the proxy thread's cost per remote peer"),
    KEY("network.credits", SETTING_COUNT, network.credits, 0, 1 << 20, NULL,
        "buffer slots that a sender may fill in one round trip; 8 in NCCL, 0 is no limit"),
    {0},
};
