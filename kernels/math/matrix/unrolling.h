// UNROLLED     unroll every loop that is marked so, and private arrays will live in registers
#pragma once

#if UNROLLED
#define UNROLL ALWAYS_UNROLL
#define UNROLL_OUTER ALWAYS_UNROLL
#else
// From version 21, LLVM looks for checksums by following every path through a loop's recurrence. A
// running maximum doubles the paths at each turn, so thirty unrolled turns take it for ever. And
// Intel's runtime miscompiles a loop with barriers that is unrolled in part.
#if __clang_major__ >= 21 && !NVIDIA && GROUP > 1
#define UNROLL NEVER_UNROLL
#elif __clang_major__ >= 21 && !NVIDIA
#define UNROLL UNROLL_BY(2)
#else
#define UNROLL
#endif
#define UNROLL_OUTER NEVER_UNROLL  // for long bodies, which only cost build time
#endif
