/* For the few loops that should work on several numbers at once. */
#pragma once

#include <stddef.h>

enum { BATCH = 4 };

/* Its body must have no branches, and no turn may depend on another. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name */
#define FOR_BATCH(i) _Pragma("omp simd") for (size_t i = 0; i < BATCH; i++)

/*
 * A function marked WIDE_VECTORS is built for AVX2, with all that it calls inlined, and may be
 * called only if has_wide_vectors. Its results have the same bits. GCC's target_clones would do the
 * same, but its resolver runs before ThreadSanitizer has started, and crashes.
 */
#ifdef __x86_64__
#define WIDE_VECTORS __attribute__((target("avx2"), flatten))
#define has_wide_vectors() __builtin_cpu_supports("avx2")
#else
#define WIDE_VECTORS __attribute__((flatten))
#define has_wide_vectors() 1
#endif
