// Grid-stride loops and group-wide reductions that are right at any work-group size.
// OpenCL C 1.2. Every name starts with clsize_ or CLSIZE_.
#ifndef CLSIZE_H
#define CLSIZE_H

// Ids and counts over all three axes as one, axis 0 fastest. Global offsets do not move them.
static inline long clsize_group_id(void) {
    return get_group_id(0)
        + (long)get_num_groups(0) * (get_group_id(1) + (long)get_num_groups(1) * get_group_id(2));
}
static inline long clsize_group_count(void) {
    return (long)get_num_groups(0) * get_num_groups(1) * get_num_groups(2);
}
static inline int clsize_local_id(void) {
    return get_local_id(0)
        + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
}
static inline int clsize_group_size(void) {
    return get_local_size(0) * get_local_size(1) * get_local_size(2);
}
#if __OPENCL_C_VERSION__ >= 200
// The last group on an axis may be smaller, so this counts the work-items of earlier groups.
static inline long clsize_group_start(uint axis) {
    return get_global_id(axis) - get_global_offset(axis) - get_local_id(axis);
}
static inline long clsize_item_id(void) {
    const long rows = clsize_group_start(2) * get_global_size(1)
        + clsize_group_start(1) * get_local_size(2);
    return rows * get_global_size(0)
        + clsize_group_start(0) * get_local_size(1) * get_local_size(2) + clsize_local_id();
}
#else
static inline long clsize_item_id(void) {
    return clsize_group_id() * clsize_group_size() + clsize_local_id();
}
#endif
static inline long clsize_item_count(void) {
    return (long)get_global_size(0) * get_global_size(1) * get_global_size(2);
}

// Where block `item` of 0..n starts, when each work-item has one block of nearly equal size.
static inline long clsize_block_start(long n, long item) {
    const long size = n / clsize_item_count(), larger = n % clsize_item_count();
    return item * size + (item < larger ? item : larger);
}

// Both loops give each `long i` in 0..n to exactly one work-item, whatever the grid.
// Neighbouring work-items take neighbouring indices, as a GPU likes.
#define CLSIZE_GRID_STRIDE(i, n)                                                               \
    for (long i = clsize_item_id(), clsize_end_##i = (n); i < clsize_end_##i;                  \
         i += clsize_item_count())
// Each work-item takes one contiguous block, as a CPU likes.
#define CLSIZE_GRID_BLOCK(i, n)                                                                \
    for (long i = clsize_block_start(n, clsize_item_id()),                                     \
              clsize_end_##i = clsize_block_start(n, clsize_item_id() + 1);                    \
         i < clsize_end_##i; i++)

// Defines `T name(T value, local T *scratch)`, which returns to every work-item of the group the
// combination of all their values. `combined` is an associative expression of `a` and `b`.
// All work-items must call it. `scratch` holds a T for each, and is free again on return.
// The result is read as volatile, or PoCL 7.1 may read it again after `scratch` has been reused.
#define CLSIZE_DEFINE_GROUP_REDUCE(name, T, combined)                                          \
    static inline T name(T value, local T *scratch) {                                          \
        const int item = clsize_local_id(), size = clsize_group_size();                        \
        scratch[item] = value;                                                                 \
        barrier(CLK_LOCAL_MEM_FENCE);                                                          \
        for (int gap = 1; gap < size; gap *= 2) {                                              \
            const int left = 2 * gap * item;                                                   \
            if (left + gap < size) {                                                           \
                const T a = scratch[left], b = scratch[left + gap];                            \
                scratch[left] = (combined);                                                    \
            }                                                                                  \
            barrier(CLK_LOCAL_MEM_FENCE);                                                      \
        }                                                                                      \
        value = *(volatile local T *)scratch;                                                  \
        barrier(CLK_LOCAL_MEM_FENCE);                                                          \
        return value;                                                                          \
    }

// clsize_group_{sum,min,max}_T. As in NumPy, a NaN wins min and max.
#define CLSIZE_DEFINE_GROUP_REDUCTIONS(T)                                                      \
    CLSIZE_DEFINE_GROUP_REDUCE(clsize_group_sum_##T, T, a + b)                                 \
    CLSIZE_DEFINE_GROUP_REDUCE(clsize_group_min_##T, T, a < b || a != a ? a : b)               \
    CLSIZE_DEFINE_GROUP_REDUCE(clsize_group_max_##T, T, a > b || a != a ? a : b)

CLSIZE_DEFINE_GROUP_REDUCTIONS(int)
CLSIZE_DEFINE_GROUP_REDUCTIONS(uint)
CLSIZE_DEFINE_GROUP_REDUCTIONS(long)
CLSIZE_DEFINE_GROUP_REDUCTIONS(ulong)
CLSIZE_DEFINE_GROUP_REDUCTIONS(float)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
CLSIZE_DEFINE_GROUP_REDUCTIONS(double)
#endif

#endif
