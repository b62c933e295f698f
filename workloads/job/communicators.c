#include "workloads/job/communicators.h"

static const struct {
    GroupKind group;
    SlotRole role;
} SLOT_OF[PEERS_REVERSED] = {
    [PEERS_TP] = {GROUP_TP, SLOT_COLLECTIVE},
    [PEERS_CP] = {GROUP_CP, SLOT_COLLECTIVE},
    [PEERS_DP] = {GROUP_DP, SLOT_COLLECTIVE},
    [PEERS_EP] = {GROUP_EP, SLOT_COLLECTIVE},
    [PEERS_DP_EP] = {GROUP_DP_EP, SLOT_COLLECTIVE},
    [PEERS_EXPERT_TP] = {GROUP_TP, SLOT_COLLECTIVE},
    [PEERS_PP] = {GROUP_PP, SLOT_COLLECTIVE},
    [PEERS_EMBEDDING] = {GROUP_PP, SLOT_COLLECTIVE},
    [PEERS_ALL] = {GROUP_DP, SLOT_COLLECTIVE},
    [PEERS_REPLICA] = {GROUP_DP, SLOT_COLLECTIVE},
    [PEERS_MIRROR] = {GROUP_DP, SLOT_COLLECTIVE},
    [PEERS_TO_NEXT] = {GROUP_PP, SLOT_SEND},
    [PEERS_TO_PREVIOUS] = {GROUP_PP, SLOT_SEND},
    [PEERS_FROM_PREVIOUS] = {GROUP_PP, SLOT_RECEIVE},
    [PEERS_FROM_NEXT] = {GROUP_PP, SLOT_RECEIVE},
};

static Peers unreversed(Peers peers)
{
    return peers < PEERS_REVERSED ? peers : (Peers)(peers - PEERS_REVERSED + PEERS_TO_NEXT);
}

/* The other end of a transfer, or the same peers for a collective. */
static Peers counterpart(Peers peers)
{
    static const Peers OF_TRANSFER[] = {PEERS_FROM_PREVIOUS, PEERS_FROM_NEXT, PEERS_TO_NEXT,
                                        PEERS_TO_PREVIOUS};
    if (peers < PEERS_TO_NEXT)
        return peers;
    return (Peers)(OF_TRANSFER[unreversed(peers) - PEERS_TO_NEXT] + (peers - unreversed(peers)));
}

static void open_slot(Slots *slots, Peers peers)
{
    if (!slots->of[peers].is_used)
        slots->of[peers].slot = (uint8_t)slots->count++;
    slots->of[peers].is_used = true;
}

uint8_t slots_use(Slots *slots, Peers peers)
{
    open_slot(slots, peers);
    open_slot(slots, counterpart(peers));
    return slots->of[peers].slot;
}

Peers slots_peers(const Slots *slots, uint16_t slot)
{
    Peers peers = 0;
    while (!slots->of[peers].is_used || slots->of[peers].slot != slot)
        peers++;
    return peers;
}

uint32_t slots_add_call(Pool *pool, Slots *slots, Peers peers, Call call)
{
    uint64_t unevenness = (call.send_load ? 1U : 0U) | (call.receive_load ? 2U : 0U);
    Relay relay = !call.routing ? RELAY_NONE : RELAY_DISPATCH + call.routing->is_combine;
    HashKey key = {(uint64_t)call.bytes,
                   (uint64_t)call.collective << 4 | (uint64_t)relay << 2 | unevenness};
    slots->of[peers].call_numbers.pool = pool;
    uint32_t number = hash_index_number_key(&slots->of[peers].call_numbers, key);
    if (number == slots->of[peers].calls.count)
        array_push(pool, &slots->of[peers].calls, call);
    return number;
}

typedef struct {
    Pool *pool;
    const Slots *slots;
    const Layout *layout;
    const int32_t *first_stage; /* its ranks, by place */
    int32_t stage_stride;       /* from a rank to the one at its place in the next stage */
    ARRAY(Communicator) communicators;
    int32_t *communicator_of;
    int32_t *free_ranks; /* room for the members of the next communicator */
} Wiring;

static int32_t rank_at(const Wiring *wiring, int32_t stage, int32_t place)
{
    return wiring->first_stage[place] + stage * wiring->stage_stride;
}

static void join(Wiring *wiring, int32_t rank, Peers peers)
{
    size_t index = (size_t)rank * (size_t)wiring->slots->count + wiring->slots->of[peers].slot;
    wiring->communicator_of[index] = (int32_t)wiring->communicators.count;
}

/* Makes a communicator of the first `size` free ranks. */
static void close_group(Wiring *wiring, Peers peers, int32_t size)
{
    for (int32_t i = 0; i < size; i++)
        join(wiring, wiring->free_ranks[i], i == 0 ? peers : counterpart(peers));
    array_push(wiring->pool, &wiring->communicators,
               (Communicator){wiring->free_ranks, size, wiring->slots->of[peers].slot});
    wiring->free_ranks += size;
}

static void connect_within_stage(Wiring *wiring, Peers peers, int32_t stage)
{
    Axis axis = layout_group_axis(wiring->layout, peers);
    int32_t stage_size = layout_stage_size(wiring->layout);
    for (int32_t place = 0; place < stage_size; place++) {
        if (axis_index(axis, place) != 0)
            continue;
        for (int32_t i = 0; i < axis.size; i++)
            wiring->free_ranks[i] = rank_at(wiring, stage, place + i * axis.stride);
        close_group(wiring, peers, axis.size);
    }
}

/* For each place, a group of `size` stages that lie `step` apart. */
static void connect_stages(Wiring *wiring, Peers peers, int32_t first, int32_t step, int32_t size)
{
    int32_t stage_size = layout_stage_size(wiring->layout);
    for (int32_t place = 0; place < stage_size; place++) {
        for (int32_t i = 0; i < size; i++)
            wiring->free_ranks[i] = rank_at(wiring, first + i * step, place);
        close_group(wiring, peers, size);
    }
}

static void connect_transfers(Wiring *wiring, Peers peers, bool wraps)
{
    int32_t stages = wiring->layout->strategy.pp;
    int32_t step = unreversed(peers) == PEERS_TO_NEXT ? 1 : -1;
    for (int32_t stage = 0; stage < stages; stage++) {
        int32_t receiver = (stage + step + stages) % stages;
        if (wraps || receiver == stage + step)
            connect_stages(wiring, peers, stage, receiver - stage, 2);
    }
}

static void connect(Wiring *wiring, Peers peers, bool wraps)
{
    int32_t stages = wiring->layout->strategy.pp;
    int32_t rank_count = strategy_rank_count(&wiring->layout->strategy);
    bool is_transfer = SLOT_OF[unreversed(peers)].role == SLOT_SEND;
    wiring->free_ranks = pool_array(wiring->pool, int32_t, (is_transfer ? 2 : 1) * rank_count);
    if (is_transfer) {
        array_reserve(wiring->pool, &wiring->communicators, rank_count);
        connect_transfers(wiring, peers, wraps);
    } else if (peers == PEERS_PP) {
        connect_stages(wiring, peers, 0, 1, stages);
    } else if (peers == PEERS_EMBEDDING) {
        connect_stages(wiring, peers, 0, stages - 1, 2);
    } else if (peers == PEERS_MIRROR) {
        for (int32_t stage = 0; stage < stages / 2; stage++)
            connect_stages(wiring, peers, stage, stages - 1 - 2 * stage, 2);
    } else if (peers == PEERS_ALL) {
        for (int32_t rank = 0; rank < rank_count; rank++)
            wiring->free_ranks[rank] = rank;
        close_group(wiring, peers, rank_count);
    } else {
        for (int32_t stage = 0; stage < stages; stage++)
            connect_within_stage(wiring, peers, stage);
    }
}

void slots_connect(Pool *pool, const Slots *slots, const Layout *layout, bool wraps, Job *job)
{
    size_t index_count = (size_t)job->rank_count * (size_t)slots->count;
    int32_t *first_stage = pool_array(pool, int32_t, layout_stage_size(layout));
    for (int32_t place = 0; place < layout_stage_size(layout); place++)
        first_stage[place] = layout_rank(layout, 0, place);
    Wiring wiring = {pool,
                     slots,
                     layout,
                     first_stage,
                     layout_rank(layout, 1, 0),
                     .communicator_of = pool_array(pool, int32_t, index_count)};
    for (size_t i = 0; i < index_count; i++)
        wiring.communicator_of[i] = NO_COMMUNICATOR;
    Slot *job_slots = pool_array(pool, Slot, slots->count);
    for (Peers peers = 0; peers < PEERS_COUNT; peers++) {
        if (!slots->of[peers].is_used)
            continue;
        job_slots[slots->of[peers].slot] =
            (Slot){SLOT_OF[unreversed(peers)].group, SLOT_OF[unreversed(peers)].role,
                   slots->of[peers].calls.items, (uint32_t)slots->of[peers].calls.count,
                   slots->of[peers].multiprocessor_share};
        if (SLOT_OF[unreversed(peers)].role != SLOT_RECEIVE)
            connect(&wiring, peers, wraps);
    }
    job->slots = job_slots;
    job->slot_count = slots->count;
    job->communicators = wiring.communicators.items;
    job->communicator_count = (int32_t)wiring.communicators.count;
    job->communicator_of = wiring.communicator_of;
}
