/* RG_WIDE_LOOPS compiles a function a second time for AVX2, and the loader picks the one that the
 * processor can run. Both give the same bits, as long as the function has no sum to reorder.
 * The function must be static, since GCC would export it whatever its visibility. */
#ifndef RG_BASE_SIMD_H
#define RG_BASE_SIMD_H

#include <limits.h> /* for __GLIBC__ */

/* A loop that cannot be vectorized for some processor is still right. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

/* Only glibc's loader chooses, and it would do so before ThreadSanitizer has started. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) && \
    (!defined(__clang__) || __clang_major__ >= 19)
#define RG_WIDE_LOOPS __attribute__((target_clones("avx2", "default")))
#else
#define RG_WIDE_LOOPS
#endif

#endif
