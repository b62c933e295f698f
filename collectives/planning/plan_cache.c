#include "collectives/planning/plan_cache.h"

#include "topology/anchors.h"

enum { MOST_ORIGINALS_A_LAYOUT = 6 };

typedef struct {
    GroupPlans plans;
    RouteLog *log;                /* if it is matched by routes */
    const AnchoredLink *anchored; /* if by shape: its links; NULL if one is at no anchor */
} Original;

typedef struct {
    Original *originals[MOST_ORIGINALS_A_LAYOUT]; /* the last that matched comes first */
    int32_t count;
} Bucket;

struct PlanCache {
    Pool *pool;
    Pool *lasting;
    const int32_t *gpu_of_rank;
    LinkNumbers *numbers;
    Original *wanted;

    AnchorFinder *finder;
    HashIndex shapes;
    ARRAY(Original *) of_shape;
    HashKey last_shape; /* which the next group mostly has too */
    uint32_t last_number;
    const Communicator *model;
    uint64_t model_shape;

    HashIndex layouts;
    ARRAY(Bucket) of_layout;
    LinkMap map;
};

PlanCache *plan_cache_create(Pool *pool, Pool *lasting, const Topology *topology,
                             const int32_t *gpu_of_rank, LinkNumbers *numbers)
{
    uint32_t link_count = topology_links(topology).count;
    PlanCache *cache = pool_new(pool, PlanCache);
    *cache = (PlanCache){
        .pool = pool,
        .lasting = lasting,
        .gpu_of_rank = gpu_of_rank,
        .numbers = numbers,
        .finder = anchor_finder_create(pool, topology_lasting(topology)),
        .shapes = {.pool = pool},
        .layouts = {.pool = pool},
        .map = {.links = pool_array(pool, LinkImage, link_count), .route = {.pool = pool}}};
    return cache;
}

/* Returns the links, to be filled in. */
static uint32_t *share_plans(const PlanCache *cache, const Original *original, GroupPlans *plans)
{
    uint32_t *links = pool_array(cache->lasting, uint32_t, original->plans.list->link_count);
    *plans = (GroupPlans){original->plans.list, links, original->plans.choices};
    return links;
}

CacheAnswer plan_cache_find_by_shape(PlanCache *cache, const Communicator *communicator,
                                     uint64_t calls, GroupPlans *plans)
{
    Anchors anchors =
        anchors_find(cache->finder, cache->gpu_of_rank, communicator->ranks, communicator->size);
    if (!anchors.shape)
        return CACHE_MISS;
    if (anchors.shape != cache->last_shape.high || calls != cache->last_shape.low) {
        cache->last_shape = (HashKey){anchors.shape, calls};
        cache->last_number = hash_index_number_key(&cache->shapes, cache->last_shape);
    }
    if (cache->last_number >= cache->of_shape.count) {
        cache->wanted = pool_new(cache->pool, Original);
        array_push(cache->pool, &cache->of_shape, cache->wanted);
        if (anchors.shape == cache->model_shape)
            return CACHE_WANTS_ITS_CALLS;
        cache->model = communicator;
        cache->model_shape = anchors.shape;
        return CACHE_WANTS_IT;
    }
    const Original *original = cache->of_shape.items[cache->last_number];
    const AnchoredLink *anchored = original->anchored;
    if (!anchored)
        return CACHE_MISS;
    uint32_t *links = share_plans(cache, original, plans);
    for (uint32_t i = 0, count = plans->list->link_count; i < count; i++)
        links[i] = anchors.links[anchored[i].anchor] + anchored[i].offset;
    return CACHE_HIT;
}

CacheAnswer plan_cache_find_by_routes(PlanCache *cache, const Group *group, uint64_t layout,
                                      GroupPlans *plans, RouteLog **log)
{
    uint32_t number = hash_index_number(&cache->layouts, layout);
    if (number >= cache->of_layout.count)
        array_push(cache->pool, &cache->of_layout, (Bucket){0});
    Bucket *bucket = &cache->of_layout.items[number];
    for (int32_t i = 0; i < bucket->count; i++) {
        Original *original = bucket->originals[i];
        if (!route_log_matches(original->log, group, &cache->map))
            continue;
        bucket->originals[i] = bucket->originals[0];
        bucket->originals[0] = original;
        uint32_t *links = share_plans(cache, original, plans);
        for (uint32_t j = 0; j < plans->list->link_count; j++)
            links[j] = cache->map.links[original->plans.links[j]].image;
        return CACHE_HIT;
    }
    if (bucket->count == MOST_ORIGINALS_A_LAYOUT)
        return CACHE_MISS;
    cache->wanted = bucket->originals[bucket->count++] = pool_new(cache->pool, Original);
    *log = cache->wanted->log = route_log_create(cache->pool);
    return CACHE_WANTS_IT;
}

void plan_cache_keep(PlanCache *cache, GroupPlans *plans)
{
    LinkNumbers *numbers = cache->numbers;
    plan_list_number_links(plans->list, numbers);
    PlanList *shared = plan_list_rename(cache->lasting, plans->list, numbers->place_of_link);
    shared->link_count = (uint32_t)numbers->links.count;
    plans->list = shared;
    plans->links = pool_copy(cache->wanted->log ? cache->lasting : cache->pool,
                             numbers->links.items, numbers->links.count, sizeof(uint32_t));
    cache->wanted->plans = *plans;
    if (cache->wanted->log)
        return;
    anchors_find(cache->finder, cache->gpu_of_rank, cache->model->ranks, cache->model->size);
    cache->wanted->anchored =
        anchors_locate(cache->pool, cache->finder, plans->links, shared->link_count);
}
