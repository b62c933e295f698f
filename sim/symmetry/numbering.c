#include "sim/symmetry/numbering.h"

/* Start one with a pool, and a place for every member. */
typedef struct {
    Pool *pool;
    uint32_t *number_of;
    ARRAY(uint32_t) first_member, size;
} Roll;

/* Members come in order, and a new class has the next number. */
static inline void enrol(Roll *roll, size_t member, uint32_t number)
{
    roll->number_of[member] = number;
    if (number == NO_CLASS)
        return;
    if (number >= roll->size.count) {
        array_push(roll->pool, &roll->first_member, (uint32_t)member);
        array_push(roll->pool, &roll->size, 0);
    }
    roll->size.items[number]++;
}

static Numbering close_roll(const Roll *roll, size_t member_count)
{
    return (Numbering){(uint32_t)roll->size.count, member_count, roll->number_of,
                       roll->first_member.items, roll->size.items};
}

Numbering numbering_each_alone(Pool *pool, const bool *is_kept, size_t member_count)
{
    Roll roll = {pool, .number_of = pool_array(pool, uint32_t, member_count)};
    for (size_t member = 0; member < member_count; member++)
        enrol(&roll, member, !is_kept || is_kept[member] ? (uint32_t)roll.size.count : NO_CLASS);
    return close_roll(&roll, member_count);
}

/* Neighbours mostly repeat a few colours, which are remembered in front of the index. */
enum { RECENT_COUNT = 256 };

typedef struct {
    uint64_t colour;
    uint32_t number; /* plus one */
} RecentColour;

static inline uint32_t number_colour(HashIndex *index, RecentColour *recent, uint64_t colour)
{
    RecentColour *known = &recent[colour % RECENT_COUNT];
    if (known->colour != colour || !known->number)
        *known = (RecentColour){colour, hash_index_number(index, colour) + 1};
    return known->number - 1;
}

Numbering numbering_of_colours(Pool *pool, HashIndex *index, const uint64_t *colours,
                               const bool *is_kept, size_t member_count)
{
    RecentColour recent[RECENT_COUNT] = {0};
    hash_index_clear(index);
    Roll roll = {pool, .number_of = pool_array(pool, uint32_t, member_count)};
    for (size_t member = 0; member < member_count; member++)
        enrol(&roll, member,
              !is_kept || is_kept[member] ? number_colour(index, recent, colours[member])
                                          : NO_CLASS);
    return close_roll(&roll, member_count);
}

uint32_t count_colours(HashIndex *index, const uint64_t *colours, size_t member_count)
{
    RecentColour recent[RECENT_COUNT] = {0};
    hash_index_clear(index);
    for (size_t member = 0; member < member_count; member++)
        number_colour(index, recent, colours[member]);
    return index->count;
}

void numbering_merge(Pool *pool, HashIndex *index, Numbering *numbering,
                     const uint64_t *colour_of_class)
{
    Numbering merged = numbering_of_colours(pool, index, colour_of_class, NULL, numbering->count);
    uint32_t *first_member = pool_array(pool, uint32_t, merged.count);
    uint32_t *size = pool_array(pool, uint32_t, merged.count);
    for (uint32_t old = numbering->count; old-- > 0;) {
        first_member[merged.number_of[old]] = numbering->first_member[old];
        size[merged.number_of[old]] += numbering->size[old];
    }
    uint32_t *number_of = numbering->number_of;
    for (size_t member = 0; member < numbering->member_count; member++)
        if (number_of[member] != NO_CLASS)
            number_of[member] = merged.number_of[number_of[member]];
    *numbering = (Numbering){merged.count, numbering->member_count, number_of, first_member, size};
}
