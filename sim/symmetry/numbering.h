/* Classes of ranks, of communicators or of links, numbered in order of their first members. */
#pragma once

#include "base/hash_index.h"

#define NO_CLASS UINT32_MAX

typedef struct {
    uint32_t count;
    size_t member_count;
    uint32_t *number_of;          /* by member; NO_CLASS for one that is left out */
    const uint32_t *first_member; /* by number */
    const uint32_t *size;
} Numbering;

/* A class for each member. `is_kept` is NULL to keep them all. */
Numbering numbering_each_alone(Pool *pool, const bool *is_kept, size_t member_count);

/* A class for each colour. In these three, `index` is only room to work in. */
Numbering numbering_of_colours(Pool *pool, HashIndex *index, const uint64_t *colours,
                               const bool *is_kept, size_t member_count);
uint32_t count_colours(HashIndex *index, const uint64_t *colours, size_t member_count);
/* Makes one class of those that have the same colour. */
void numbering_merge(Pool *pool, HashIndex *index, Numbering *numbering,
                     const uint64_t *colour_of_class);

static inline bool stands_for_its_class(const Numbering *numbering, uint32_t member)
{
    uint32_t number = numbering->number_of[member];
    return number != NO_CLASS && numbering->first_member[number] == member;
}
