// A stable merge sort of dense rows, and a binary search, in NumPy's order.
//
// A program serves one type. ELEMENT is the unsigned type, or pair of them, that holds its bits,
// and KIND is NumPy's letter for it. The sort may carry each element's first index along, in
// buffers of their own, so that no buffer is larger than the input or the result.
#include "include/clsize.h"

#define INLINE static inline __attribute__((always_inline))
#define SIGN ((PART)1 << (8 * sizeof(PART) - 1))
#define NAN_KEY ((PART)-1)

// An unsigned number in the order of a real one. Both zeros have one key, and so do all NaNs.
INLINE PART key_of(PART bits) {
    if (KIND == 'u') return bits;
    if (KIND == 'i') return bits ^ SIGN;
    if (KIND == 'b') return bits != 0;
    const PART magnitude = bits & (SIGN - 1);
    const PART infinity = (PART)(sizeof(PART) == 4 ? 0x7f800000ul : 0x7ff0000000000000ul);
    const PART key = bits & SIGN ? SIGN - magnitude : SIGN + magnitude;
    return magnitude > infinity ? NAN_KEY : key;
}

INLINE bool is_less(ELEMENT a, ELEMENT b) {
#if KIND == 'c'
    // The order is number + number j, number + NaN j, NaN + number j, NaN + NaN j.
    const PART ax = key_of(a.x), ay = key_of(a.y), bx = key_of(b.x), by = key_of(b.y);
    const int a_nans = 2 * (ax == NAN_KEY) + (ay == NAN_KEY);
    const int b_nans = 2 * (bx == NAN_KEY) + (by == NAN_KEY);
    return a_nans != b_nans ? a_nans < b_nans : ax != bx ? ax < bx : ay < by;
#else
    return key_of(a) < key_of(b);
#endif
}

INLINE bool precedes(ELEMENT a, ELEMENT b) { return DESCENDING ? is_less(b, a) : is_less(a, b); }

// A task sorts one run of a row. An element's place is the count of those that go before it,
// which takes no branch.
kernel void sort_runs(global const ELEMENT *from, long start, global ELEMENT *to,
                      global long *to_indices, long rows, long length) {
    const long runs = (length + RUN - 1) / RUN;
    CLSIZE_GRID_BLOCK(task, rows * runs) {
        const long first = task % runs * RUN, at = task / runs * length + first;
        const int count = min((long)RUN, length - first);
        ELEMENT run[RUN];
        for (int i = 0; i < RUN; i++) run[i] = from[start + at + min(i, count - 1)];
        for (int i = 0; i < count; i++) {
            const ELEMENT own = from[start + at + i];
            int place = 0;
            for (int j = 0; j < RUN; j++)
                place += (j < count) & (j < i ? !precedes(own, run[j]) : precedes(run[j], own));
            to[at + place] = own;
            if (to_indices) to_indices[at + place] = first + i;
        }
    }
}

// Merges sorted runs of `width` in pairs. A task writes `chunk` elements, which divides 2 * width,
// and finds by bisection how many of those before them come from each run.
kernel void merge_runs(global const ELEMENT *from, global const long *from_indices,
                       global ELEMENT *to, global long *to_indices, long rows, long length,
                       long width, long chunk) {
    const long chunks = (length + chunk - 1) / chunk;
    CLSIZE_GRID_BLOCK(task, rows * chunks) {
        const long row = task / chunks * length, first = task % chunks * chunk;
        const long pair = first & -(2 * width), done = first - pair;
        const long lefts = min(width, length - pair), rights = min(width, length - pair - lefts);
        const long left = row + pair, right = left + lefts;
        long i = max(0l, done - rights), high = min(done, lefts);
        while (i < high) {
            const long middle = (i + high) / 2;
            if (precedes(from[right + done - middle - 1], from[left + middle])) high = middle;
            else i = middle + 1;
        }
        long j = done - i, out = row + first;
        const long end = out + min(chunk, length - first);
#define MOVE(k)                                            \
    {                                                      \
        to[out] = from[k];                                 \
        if (to_indices) to_indices[out] = from_indices[k]; \
    }
        for (; out < end && i < lefts && j < rights; out++) {
            const long takes_right = precedes(from[right + j], from[left + i]);
            const long k = takes_right ? right + j : left + i;
            MOVE(k)
            i += 1 - takes_right;
            j += takes_right;
        }
        for (long k = i < lefts ? left + i : right + j; out < end; out++, k++) MOVE(k)
    }
}

kernel void search(global const ELEMENT *sorted, long sorted_start, long length,
                   global const ELEMENT *wanted, long wanted_start, long count,
                   global long *places, int goes_right) {
    CLSIZE_GRID_BLOCK(task, count) {
        const ELEMENT own = wanted[wanted_start + task];
        long low = 0, high = length;
        while (low < high) {
            const long middle = (low + high) / 2;
            const ELEMENT other = sorted[sorted_start + middle];
            const bool is_after = goes_right ? !is_less(own, other) : is_less(other, own);
            low = is_after ? middle + 1 : low;
            high = is_after ? high : middle;
        }
        places[task] = low;
    }
}
