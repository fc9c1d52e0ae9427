// Cooperation on a GPU. A group is SLOTS teams of TEAM members, and a team shares its outputs.
// Neighbouring work-items read neighbouring memory: they are members of one team when rows are
// contiguous, and of different teams when columns are.
//
// A team scans in two steps: within bands of BAND members, then over the bands. With SHUFFLES a
// band lies in one warp and needs no local memory. Every work-item must make every call.
#define SLOTS (GROUP_SIZE / TEAM)
#define MEMBER_GAP (LANES_ACROSS ? SLOTS : 1)
#define BANDS ((TEAM + BAND - 1) / BAND)
#define NEEDS_SCRATCH (TEAM > 1 && (BANDS > 1 || !SHUFFLES))
#define SCRATCH_STATES(count) (NEEDS_SCRATCH ? (count) * GROUP_SIZE : 1)

INLINE int team_member(void) { return (uint)get_local_id(0) / MEMBER_GAP % TEAM; }
INLINE int team_slot(void) { return (uint)get_local_id(0) / (LANES_ACROSS ? 1 : TEAM) % SLOTS; }

// Where a member of this work-item's team keeps its state number n.
INLINE int scratch_index(int n, int member) {
    return n * GROUP_SIZE + (int)get_local_id(0) + (member - team_member()) * MEMBER_GAP;
}

// PoCL 7.1 may repeat a plain load after later barriers, when the memory holds something else.
#define READ_FIELD_ONCE(T, name) copy.name = ((volatile local const state *)kept)->name;
INLINE state kept_by(int member, int n, local const state *scratch) {
    local const state *const kept = scratch + scratch_index(n, member);
#ifdef POCL_DEVICE_ADDRESS_BITS
    state copy;
    FIELDS(READ_FIELD_ONCE)
    return copy;
#else
    return *kept;
#endif
}

INLINE int band_end(int band) { return LESSER((band + 1) * BAND, TEAM) - 1; }

#define STATE_WORDS ((sizeof(state) + 3) / 4)
typedef union {
    state whole;
    uint words[STATE_WORDS];
} state_words;

#if SHUFFLES
// The state of the member `offset` places further on in this band.
INLINE state shuffled(state own, int offset) {
    state_words value = {own};
    const int lane = (int)get_local_id(0) + offset * MEMBER_GAP;
    UNROLLED for (int w = 0; w < STATE_WORDS; w++)
        __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;"
                         : "+r"(value.words[w]) : "r"(lane));
    return value.whole;
}
#endif

INLINE void prepend(state earlier, state *run, const int length) {
    UNROLLED for (int k = 0; k < length; k++) run[k] = merge(earlier, run[k]);
}

// A member has `count` runs of `length` states, each with its total last. With SHUFFLES, they take
// in the earlier members of the band, by Sklansky's scan. Without, scratch has what they would end
// with. With NEEDS_SCRATCH, it has the totals at each band's end.
INLINE void scan_bands(state *runs, const int count, const int length, local state *scratch) {
    const int member = team_member(), rank = member % BAND;
#define RUN_TOTAL(n) runs[(n + 1) * length - 1]
#if SHUFFLES
    UNROLLED for (int gap = 1; gap < BAND; gap *= 2) {
        UNROLLED for (int n = 0; n < count; n++) {
            const state earlier = shuffled(RUN_TOTAL(n), -(rank % gap) - 1);
            if (rank & gap) prepend(earlier, runs + n * length, length);
        }
    }
    if (NEEDS_SCRATCH && rank == BAND - 1) {
        UNROLLED for (int n = 0; n < count; n++) scratch[scratch_index(n, member)] = RUN_TOTAL(n);
    }
#elif TEAM > 1
    UNROLLED for (int n = 0; n < count; n++) scratch[scratch_index(n, member)] = RUN_TOTAL(n);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (rank == 0) {
        NEVER_UNROLL for (int other = member + 1; other <= band_end(member / BAND); other++) {
            UNROLLED for (int n = 0; n < count; n++) {
                local state *const kept = scratch + scratch_index(n, other);
                *kept = merge(kept[-MEMBER_GAP], *kept);
            }
        }
    }
#endif
#if NEEDS_SCRATCH
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// After scan_bands: the total of the first `bands` bands.
INLINE state total_of_bands(int n, int bands, local const state *scratch) {
    state total = identity();
#if SHUFFLES
    UNROLLED
#else
    NEVER_UNROLL
#endif
    for (int band = 0; band < BANDS; band++) {
        if (band < bands) total = merge(total, kept_by(band_end(band), n, scratch));
    }
    return total;
}

// Runs as in scan_bands take in those of all earlier members. It also gives the team's totals.
INLINE void scan_team(state *runs, state *totals, const int count, const int length,
                      local state *scratch) {
    scan_bands(runs, count, length, scratch);
    const int member = team_member(), rank = member % BAND;
    UNROLLED for (int n = 0; n < count; n++) {
        state *const run = runs + n * length;
#if TEAM == 1
        totals[n] = RUN_TOTAL(n);
#elif !SHUFFLES
        if (rank) prepend(kept_by(member - 1, n, scratch), run, length);
#elif BANDS == 1
        totals[n] = shuffled(RUN_TOTAL(n), BAND - 1 - rank);
#endif
#if NEEDS_SCRATCH
        totals[n] = total_of_bands(n, BANDS, scratch);
        if (BANDS > 1) prepend(total_of_bands(n, member / BAND, scratch), run, length);
#endif
    }
#if NEEDS_SCRATCH
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
