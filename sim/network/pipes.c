/*
 * Groups the links, so that the sharing handles few things where a call crosses hundreds.
 *
 * Links that all traffic loads alike, such as the three between a GPU and its leaf switch, make one
 * pipe. Only the slowest of them can ever be a bottleneck.
 *
 * An all-to-all loads the uplinks of all its rails alike, but a send uses one rail, and so keeps
 * them from being one pipe. Pipes that all the wide activities load alike therefore make a bundle,
 * which is itself a pipe. A wide activity is a user of the bundle, and a narrow one of its own
 * pipe. What a link carries is the sum of the two. A pipe with no users of its own needs no
 * attention, since the bundle stands for it.
 *
 * Which activities count as wide changes only the speed, and never a rate.
 */
#include "base/hash.h"
#include "base/hash_index.h"
#include "base/prefetch.h"
#include "sim/network/sharing_state.h"

#include <stdlib.h>

/* A wide activity has this many loads, and bundles must shrink them by this factor. */
enum { LEAST_WIDE_LOADS = 32, LEAST_SHRINKING = 4 };

/* Sums of these tell links apart by what loads them. */
static uint64_t hash_load(size_t declaration, const LinkLoad *load)
{
    return hash_mix_real(declaration << 32 ^ load->copies, load->connections) | 1;
}

/* Numbers the pipes from 0, and returns how many there are. */
static uint32_t number_pipes(Sharing *sharing, Pool *scratch)
{
    uint64_t *signatures = pool_array(scratch, uint64_t, sharing->link_count);
    for (size_t i = 0; i < sharing->declared.count; i++) {
        const Declaration *declared = &sharing->declared.items[i];
        for (uint32_t load = 0; load < declared->load_count; load++)
            signatures[declared->loads[load].link] += hash_load(i, &declared->loads[load]);
    }
    HashIndex index = {.pool = scratch};
    for (uint32_t link = 0; link < sharing->link_count; link++)
        sharing->links[link].pipe = hash_index_number(&index, signatures[link]);
    return index.count;
}

typedef struct {
    Sharing *sharing;
    Pool *pool;
    uint32_t *bundle_of;  /* by pipe; 0 while no wide activity loads it */
    uint32_t last_bundle; /* some numbers up to this fall out of use */
    uint64_t *signatures; /* by link; zero between uses */
    Indices links;        /* of the activity at hand, one from each pipe */
    uint32_t *listed_by;  /* by pipe: the last activity that had a link of it there, plus one */
} Bundler;

static void list_links(Bundler *bundler, size_t first)
{
    const Sharing *sharing = bundler->sharing;
    const Declaration *declared = sharing->declared.items;
    uint32_t activity = declared[first].activity;
    bundler->links.count = 0;
    for (size_t i = first; i < sharing->declared.count && declared[i].activity == activity; i++) {
        for (const LinkLoad *load = declared[i].loads;
             load < declared[i].loads + declared[i].load_count; load++) {
            uint32_t *listed_by = &bundler->listed_by[sharing->links[load->link].pipe];
            if (*listed_by != activity + 1) {
                *listed_by = activity + 1;
                bundler->signatures[load->link] = 0;
                array_push(bundler->pool, &bundler->links, load->link);
            }
            bundler->signatures[load->link] += hash_load(i, load);
        }
    }
}

/* Splits the bundles by the loads of the activity whose declarations begin there, if that pays. */
static void try_as_wide(Bundler *bundler, size_t first)
{
    Sharing *sharing = bundler->sharing;
    list_links(bundler, first);
    Pool *scratch = pool_create(bundler->pool);
    HashIndex pieces = {.pool = scratch};
    size_t count = bundler->links.count;
    uint32_t *piece_of = pool_array(scratch, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t link = bundler->links.items[i];
        HashKey key = {bundler->bundle_of[sharing->links[link].pipe], bundler->signatures[link]};
        piece_of[i] = hash_index_number_key(&pieces, key);
    }
    if ((size_t)pieces.count * LEAST_SHRINKING <= count) {
        sharing->activities[sharing->declared.items[first].activity].is_bundled = true;
        for (size_t i = 0; i < count; i++)
            bundler->bundle_of[sharing->links[bundler->links.items[i]].pipe] =
                bundler->last_bundle + 1 + piece_of[i];
        bundler->last_bundle += pieces.count;
    }
    pool_destroy(scratch);
}

typedef struct {
    uint32_t most_loads;
    size_t first_declaration;
} WideCandidate;

static int compare_widths(const void *left, const void *right)
{
    const WideCandidate *a = left;
    const WideCandidate *b = right;
    if (a->most_loads != b->most_loads)
        return a->most_loads > b->most_loads ? -1 : 1;
    return a->first_declaration < b->first_declaration ? -1 : 1;
}

static void try_widest_first(Bundler *bundler)
{
    const Declaration *declared = bundler->sharing->declared.items;
    size_t count = bundler->sharing->declared.count;
    ARRAY(WideCandidate) candidates = {0};
    for (size_t i = 0; i < count;) {
        WideCandidate candidate = {0, i};
        for (uint32_t activity = declared[i].activity;
             i < count && declared[i].activity == activity; i++)
            candidate.most_loads = (uint32_t)max_i64(candidate.most_loads, declared[i].load_count);
        if (candidate.most_loads >= LEAST_WIDE_LOADS)
            array_push(bundler->pool, &candidates, candidate);
    }
    if (candidates.count > 0)
        qsort(candidates.items, candidates.count, sizeof *candidates.items, compare_widths);
    for (size_t i = 0; i < candidates.count; i++)
        try_as_wide(bundler, candidates.items[i].first_declaration);
}

/* Gives each pipe the number of its bundle or NO_PIPE, and returns how many bundles there are. */
static uint32_t number_bundles(Sharing *sharing, Pool *scratch, uint32_t *bundle_of,
                               uint32_t pipe_count)
{
    Bundler bundler = {sharing, scratch, bundle_of,
                       .signatures = pool_array(scratch, uint64_t, sharing->link_count),
                       .listed_by = pool_array(scratch, uint32_t, pipe_count)};
    if (sharing->has_fixed_loads)
        try_widest_first(&bundler);
    uint32_t *sizes = pool_array(scratch, uint32_t, bundler.last_bundle + 1);
    for (uint32_t pipe = 0; pipe < pipe_count; pipe++)
        sizes[bundle_of[pipe]]++;
    uint32_t *numbers = pool_array(scratch, uint32_t, bundler.last_bundle + 1);
    uint32_t count = 0;
    for (uint32_t i = 0; i <= bundler.last_bundle; i++)
        numbers[i] = i > 0 && sizes[i] > 1 ? count++ : NO_PIPE;
    for (uint32_t pipe = 0; pipe < pipe_count; pipe++)
        bundle_of[pipe] = numbers[bundle_of[pipe]];
    return count;
}

/* Returns the link that was first until now, plus one, or 0. */
static uint32_t put_first(Sharing *sharing, uint32_t pipe, uint32_t link)
{
    uint32_t next = sharing->first_link[pipe];
    sharing->first_link[pipe] = link + 1;
    return next;
}

void pipes_create(Sharing *sharing)
{
    Pool *scratch = pool_create(sharing->pool);
    for (uint32_t link = 0; link < sharing->link_count; link++)
        sharing->links[link].pipe = link;
    uint32_t count =
        sharing->has_fixed_loads ? number_pipes(sharing, scratch) : sharing->link_count;
    uint32_t *bundle_of = pool_array(scratch, uint32_t, count);
    uint32_t bundle_count = number_bundles(sharing, scratch, bundle_of, count);
    sharing->pipe_count = bundle_count + count;
    sharing->bundle_count = bundle_count;
    sharing->pipes = pool_array_in_lines(sharing->pool, Pipe, sharing->pipe_count);
    sharing->first_link = pool_array(sharing->pool, uint32_t, sharing->pipe_count);
    sharing->bundles = pool_array(sharing->pool, Bundle, bundle_count);
    sharing->is_awake = pool_array(sharing->pool, bool, bundle_count);
    sharing->crowds = pool_array_in_lines(sharing->pool, Crowd, sharing->pipe_count + 1);
    sharing->crowd_count = bundle_count + 1;
    for (uint32_t i = 0; i < bundle_count; i++) {
        sharing->pipes[i] = (Pipe){.bundle = NO_PIPE, .crowd = i + 1};
        Crowd *crowd = &sharing->crowds[i + 1];
        *crowd = (Crowd){.pipe = &sharing->pipes[i],
                         .users = crowd->first_users,
                         .room_log2 = 1,
                         .is_bundle = true};
    }
    for (uint32_t i = 0; i < count; i++)
        sharing->pipes[bundle_count + i].bundle = bundle_of[i];
    for (uint32_t i = 0; i < sharing->link_count; i++) {
        SharedLink *link = &sharing->links[i];
        link->pipe += bundle_count;
        link->next_in_pipe = put_first(sharing, link->pipe, i);
        if (sharing->pipes[link->pipe].bundle != NO_PIPE)
            link->next_in_bundle = put_first(sharing, sharing->pipes[link->pipe].bundle, i);
    }
    pool_destroy(scratch);
}

static int64_t least_capacity(const Sharing *sharing, uint32_t pipe)
{
    int64_t least = INT64_MAX;
    for (uint32_t next = sharing->first_link[pipe]; next;) {
        const SharedLink *link = &sharing->links[next - 1];
        least = min_i64(least, link->capacity);
        next = pipe < sharing->bundle_count ? link->next_in_bundle : link->next_in_pipe;
    }
    return least;
}

/* The load on a pipe's first link stands for the others, which give NO_PIPE. */
static uint32_t pipe_of_load(const Sharing *sharing, const LinkLoad *load, bool uses_bundles)
{
    uint32_t pipe = sharing->links[load->link].pipe;
    if (uses_bundles && sharing->pipes[pipe].bundle != NO_PIPE)
        pipe = sharing->pipes[pipe].bundle;
    return sharing->first_link[pipe] == load->link + 1 ? pipe : NO_PIPE;
}

static void make_loads(Sharing *sharing, Activity *activity, bool uses_bundles)
{
    const Traffic *traffic = activity->traffic;
    uint32_t count = 0;
    for (uint32_t i = 0; i < traffic->load_count; i++)
        count += pipe_of_load(sharing, &traffic->loads[i], uses_bundles) != NO_PIPE;
    if (!activity->loads || count > activity->loads->room) {
        uint32_t room =
            (uint32_t)max_i64(count, activity->loads ? 2 * (int64_t)activity->loads->room : 0);
        activity->loads =
            pool_allocate(sharing->pool, 1, sizeof(PipeLoads) + room * sizeof(PipeLoad));
        activity->loads->room = room;
    }
    activity->load_count = 0;
    for (uint32_t i = 0; i < traffic->load_count; i++) {
        const LinkLoad *load = &traffic->loads[i];
        uint32_t pipe = pipe_of_load(sharing, load, uses_bundles);
        if (pipe != NO_PIPE)
            activity->loads->items[activity->load_count++] =
                (PipeLoad){pipe, load->copies, load->connections};
    }
    bool can_be_kept = sharing->has_fixed_loads && uses_bundles == activity->is_bundled;
    activity->loads->made_from = can_be_kept ? traffic->loads : NULL;
}

/* Demands are clamped to each link's capacity, so a load that asks for more than its bundle has
 * would not be the same on all the bundle's links. */
static bool fits_its_bundles(const Sharing *sharing, const Activity *activity)
{
    for (uint32_t i = 0; i < activity->load_count; i++) {
        const PipeLoad *load = &activity->loads->items[i];
        if (load->pipe < sharing->bundle_count &&
            activity->top_rate * load->connections >=
                (double)(sharing->pipes[load->pipe].capacity + 1))
            return false;
    }
    return true;
}

void pipes_find_loads(Sharing *sharing, Activity *activity)
{
    while (sharing->stale.count > 0) {
        uint32_t pipe = sharing->stale.items[--sharing->stale.count];
        sharing->pipes[pipe].capacity = least_capacity(sharing, pipe);
    }
    const LinkLoad *made_from = activity->loads ? activity->loads->made_from : NULL;
    if (!made_from || made_from != activity->traffic->loads)
        make_loads(sharing, activity, activity->is_bundled);
    if (activity->is_bundled && !fits_its_bundles(sharing, activity))
        make_loads(sharing, activity, false);
}
