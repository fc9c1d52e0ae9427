// Copies dense stacks to and from a workspace with a matrix in each lane. Part of pack_copy.h.
//
// A run of four adjacent reals is moved for each lane, and shuffles turn the runs into scalars.
// That takes far fewer instructions than single entries do, and less time to compile.

#define CACHE_LINE 64
#define LARGEST_PREFETCH (128 << 10)  // bytes; more would push the workspace out of the cache

#define RUN (4 / PARTS)  // entries
#define FOR_EACH_IN_RUN(e) ALWAYS_UNROLL for (int e = 0; e < RUN; e++)

INLINE int entries_of(Stack stack) { return stack.rows * stack.columns; }
INLINE bool has_runs(Stack stack) { return stack.kind != STRIDED && entries_of(stack) >= RUN; }

// The last run may overlap the one before, so none leaves its matrix.
#define FOR_EACH_RUN(first, stack) \
    UNROLL_OUTER for (int start = 0, first = 0; start < entries_of(stack); \
                      start += RUN, first = lesser(start, entries_of(stack) - RUN))

// PoCL's vload4 would read a run in two pieces.
typedef JOIN(PART, 4) Run __attribute__((aligned(sizeof(real))));

typedef union {
    lane vectors[4];
    Run runs[LANES];
    scalar scalars[RUN];
} Runs;

// Puts the even reals before the odd ones. Done twice, it sorts them by their place in a run.
INLINE Runs unzipped(Runs in) {
    Runs out;
    ALWAYS_UNROLL for (int v = 0; v < 2; v++) {
        lane low = in.vectors[2 * v], high = in.vectors[2 * v + 1];
        out.vectors[v] = evens(low, high), out.vectors[v + 2] = odds(low, high);
    }
    return out;
}

INLINE Runs zipped(Runs in) {
    Runs out;
    ALWAYS_UNROLL for (int v = 0; v < 2; v++)
        interleave(out.vectors + 2 * v, in.vectors[v], in.vectors[v + 2]);
    return out;
}

// A CPU does not foresee accesses that advance in all lanes' matrices at once. So each run that is
// copied asks for its share of the next pack, in the order of memory.
INLINE void prefetch_next(Pack pack, global const number *data, Stack stack, int first) {
#if POCL && !UNROLLED
    const int each = LANES * sizeof(number);
    if (entries_of(stack) * each > LARGEST_PREFETCH) return;
    size_t next = (size_t)(data + clamped_offset_of(stack, pack.first + LANES)) + first * each;
    for (int byte = 0; byte < RUN * each; byte += CACHE_LINE)
        __builtin_prefetch((const void *)(next + byte), 0, 2);
#endif
}

// A run that lies partly in `part` is copied whole.
INLINE void load_runs(Pack pack, Matrix to, global const number *data, Stack stack, int part) {
    global const number *matrices[LANES];
    FOR_EACH_LANE(l) matrices[l] = data + clamped_offset_of(stack, pack.first + l);
    FOR_EACH_RUN(first, stack) {
        prefetch_next(pack, data, stack, first);
        int2 places[RUN];
        bool is_wanted = false;
        FOR_EACH_IN_RUN(e) {
            places[e] = place_of(stack, first + e);
            is_wanted |= !is_outside(part, places[e].x, places[e].y);
        }
        if (!is_wanted) continue;
        Runs runs;
        FOR_EACH_LANE(l) runs.runs[l] = *(global const Run *)(matrices[l] + first);
        runs = unzipped(unzipped(runs));
        FOR_EACH_IN_RUN(e) AT(to, places[e].x, places[e].y) = as_seen_in(to, runs.scalars[e]);
    }
}

INLINE void store_runs(Pack pack, Matrix from, global number *data, Stack stack, int part,
                       lane status) {
    global number *matrices[LANES];
    FOR_EACH_LANE(l) matrices[l] = data + clamped_offset_of(stack, pack.first + l);
    FOR_EACH_RUN(first, stack) {
        prefetch_next(pack, data, stack, first);
        Runs runs;
        FOR_EACH_IN_RUN(e) {
            int2 place = place_of(stack, first + e);
            runs.scalars[e] = result_at(from, place.x, place.y, part, status);
        }
        runs = zipped(zipped(runs));
        FOR_EACH_LANE(l) *(global Run *)(matrices[l] + first) = runs.runs[l];
    }
}
