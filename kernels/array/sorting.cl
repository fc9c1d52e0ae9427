// A stable merge sort of dense rows, and a binary search. Both compare unsigned keys, so that one
// program serves every real type. An entry is a key and the index in its row that it came from.
#include "include/clsize.h"

typedef ulong2 entry;

// `kind` is NumPy's letter. Both zeros have one key, and every NaN has the greatest.
static inline ulong key_at(global const uchar *data, long i, int size, int kind) {
    const ulong bits = size == 4   ? ((global const uint *)data)[i]
                       : size == 8 ? ((global const ulong *)data)[i]
                       : size == 2 ? ((global const ushort *)data)[i]
                                   : data[i];
    const ulong sign = 1ul << (8 * size - 1), magnitude = bits & (sign - 1);
    if (kind != 'f') return kind == 'i' ? bits ^ sign : kind == 'b' ? bits != 0 : bits;
    if (magnitude > (size == 4 ? 0x7f800000ul : 0x7ff0000000000000ul)) return ULONG_MAX;
    return bits & sign ? sign - magnitude : sign + magnitude;
}

// A task sorts one run of a row by insertion.
kernel void sort_runs(global const uchar *data, long start, global entry *to, long rows,
                      long length, int size, int kind, int descending) {
    const long runs = (length + RUN - 1) / RUN;
    CLSIZE_GRID_BLOCK(task, rows * runs) {
        const long row = task / runs * length, first = task % runs * RUN;
        const int count = min((long)RUN, length - first);
        entry sorted[RUN];
        for (int i = 0; i < count; i++) {
            const ulong own = key_at(data, start + row + first + i, size, kind);
            const entry next = (entry)(descending ? ~own : own, (ulong)(first + i));
            int j = i;
            for (; j > 0 && sorted[j - 1].x > next.x; j--) sorted[j] = sorted[j - 1];
            sorted[j] = next;
        }
        for (int i = 0; i < count; i++) to[row + first + i] = sorted[i];
    }
}

// Merges sorted runs of `width` in pairs. A task writes `chunk` entries, which divides 2 * width,
// and finds by bisection how many of those before them come from each run.
kernel void merge_runs(global const entry *from, global entry *to, long rows, long length,
                       long width, long chunk) {
    const long chunks = (length + chunk - 1) / chunk;
    CLSIZE_GRID_BLOCK(task, rows * chunks) {
        const long row = task / chunks * length, first = task % chunks * chunk;
        const long pair = first & -(2 * width), done = first - pair;
        const long lefts = min(width, length - pair), rights = min(width, length - pair - lefts);
        global const entry *const left = from + row + pair, *const right = left + lefts;
        long i = max(0l, done - rights), high = min(done, lefts);
        while (i < high) {
            const long middle = (i + high) / 2;
            if (left[middle].x <= right[done - middle - 1].x) i = middle + 1;
            else high = middle;
        }
        long j = done - i;
        global entry *out = to + row + first, *const end = out + min(chunk, length - first);
        for (; out < end && i < lefts && j < rights; out++) {
            const long takes_left = left[i].x <= right[j].x;
            *out = left[takes_left ? i : lefts + j];
            i += takes_left;
            j += 1 - takes_left;
        }
        for (long k = i < lefts ? i : lefts + j; out < end; out++) *out = left[k++];
    }
}

kernel void search(global const uchar *sorted, long sorted_start, long length,
                   global const uchar *wanted, long wanted_start, long count, global long *places,
                   int size, int kind, int goes_right) {
    CLSIZE_GRID_BLOCK(task, count) {
        const ulong key = key_at(wanted, wanted_start + task, size, kind);
        long low = 0, high = length;
        while (low < high) {
            const long middle = (low + high) / 2;
            const ulong other = key_at(sorted, sorted_start + middle, size, kind);
            const bool is_after = (other < key) | (goes_right & (other == key));
            low = is_after ? middle + 1 : low;
            high = is_after ? high : middle;
        }
        places[task] = low;
    }
}
