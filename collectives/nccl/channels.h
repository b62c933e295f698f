/* How many channels NCCL gives a call, and how it cuts their data up. */
#pragma once

#include "collectives/choice.h"
#include "collectives/nccl/graph.h"

/* `available` is the communicator's count; small messages use fewer. */
int32_t nccl_collective_channels(const Group *group, const Call *call, Kernel kernel,
                                 Protocol protocol, int32_t available);

/* All-to-all and send/receive, in which the tuner plays no part. */
Choice nccl_p2p_choice(const Group *group, const NcclGraph *graph, const Call *call,
                       int32_t available);
/* The most that one peer gets of a pool of so many, in a group of several islands. */
int32_t nccl_channels_per_peer(const Group *group, int32_t pool);
double nccl_p2p_message_bytes(const Group *group, const Call *call);
double nccl_p2p_chunk_bytes(const Group *group);

/* The most that one channel moves in one step of a ring or of a pipeline. */
double nccl_chunk_bytes(const Group *group, const Call *call, const Choice *choice);

/* A ring's AllReduce makes no smaller chunks, and rather leaves some empty. */
double nccl_least_ring_chunk_bytes(const Group *group);

/* The data in one slot of a connection's buffer. A sender needs a credit for each slot. */
double nccl_slot_bytes(const Group *group, const Call *call, const Choice *choice);

/* A receiver passes a chunk on in this many pieces, without waiting for the whole. */
int32_t nccl_pieces_per_chunk(const Call *call, const Choice *choice, double chunk_bytes);

/* A last pass of a channel's threads takes as long as a full one: the factor on the time. */
double nccl_pass_padding(Protocol protocol, double bytes);

/* Bytes on the wire per byte of data. */
double nccl_wire_factor(Protocol protocol);
