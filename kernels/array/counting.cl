// Counts how often each bin's number occurs. A group counts the first LOCAL_BINS in local memory.
#include "include/clsize.h"

// A count has 64 bits, but not every device has atomics of that width.
static inline void add_count(global long *count, uint more) {
    global uint *halves = (global uint *)count;
    if (atomic_add(halves, more) + more < more) atomic_inc(halves + 1);
}

kernel void count_bins(global const long *bins, long start, long size, global long *counts) {
    local uint own[LOCAL_BINS];
    for (int bin = clsize_local_id(); bin < LOCAL_BINS; bin += clsize_group_size()) own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    CLSIZE_GRID_STRIDE(i, size) {
        const long bin = bins[start + i];
        if (bin < LOCAL_BINS) atomic_inc(own + bin);
        else add_count(counts + bin, 1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = clsize_local_id(); bin < LOCAL_BINS; bin += clsize_group_size())
        if (own[bin]) add_count(counts + bin, own[bin]);
}
