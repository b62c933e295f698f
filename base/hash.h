/* Hashing, for tables and for randomness that depends only on its inputs. */
#pragma once

#include <stdint.h>
#include <string.h>

/* The SplitMix64 finaliser (Steele, Lea and Flood, 2014). */
static inline uint64_t hash_scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

/* Folds a value into a hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    return hash_scramble((hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93U +
                         (value + 1) * 0x9E3779B97F4A7C15U);
}

/* Cheaper, for millions of values in a row. The result must go through hash_mix in the end. */
static inline uint64_t hash_fold(uint64_t hash, uint64_t value)
{
    uint64_t product = (hash ^ value) * 0xD6E8FEB86659FD93U;
    return product ^ product >> 32;
}

static inline uint64_t hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = length;
    uint64_t word;
    const char *at = bytes;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_mix(hash, word);
    }
    word = 0;
    memcpy(&word, at, length);
    return hash_mix(hash, word);
}

/* In [0, 1). */
static inline double hash_to_unit(uint64_t hash)
{
    return (double)(hash >> 11) * 0x1p-53;
}

static inline uint64_t bits_of_real(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t hash_mix_real(uint64_t hash, double value)
{
    return hash_mix(hash, bits_of_real(value));
}
