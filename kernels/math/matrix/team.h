// What a team decides or does together. Part of workspace.h.

// The sum or the largest of `value` over the members whose places agree modulo `across`.
INLINE lane team_reduce(Pack pack, lane value, int across, bool largest) {
#if TEAM > 1
#define COMBINE(other) value = largest ? larger(value, other) : value + (other)
    if (across == TEAM) return value;
    local real *shares = pack.scratch + item_in_group() / TEAM * TEAM;
    int partials = TEAM > 8 * across ? 8 * across : TEAM;
    team_barrier();
    shares[pack.member] = value;
    team_barrier();
    if (partials < TEAM) {
        if (pack.member < partials) {
            for (int m = partials; m < TEAM; m += partials) COMBINE(shares[pack.member + m]);
            shares[pack.member] = value;
        }
        team_barrier();
    }
    value = largest ? -INFINITY : 0;
    for (int m = 0; m < partials; m += across) COMBINE(shares[m + pack.member % across]);
#endif
    return value;
}

INLINE lane team_sum(Pack pack, lane value) { return team_reduce(pack, value, 1, false); }
INLINE lane team_max(Pack pack, lane value) { return team_reduce(pack, value, 1, true); }

INLINE scalar team_scalar_sum(Pack pack, scalar value, int across) {
    RE(value) = team_reduce(pack, RE(value), across, false);
#if COMPLEX
    IM(value) = team_reduce(pack, IM(value), across, false);
#endif
    return value;
}

// The least `first` and the greatest `last` of all lanes.
INLINE int2 span_of_lanes(lane first, lane last) {
    Lanes firsts = {first}, lasts = {last};
    int2 span = (int2)(INT_MAX, 0);
    FOR_EACH_LANE(l)
        span = (int2)(lesser(span.x, (int)firsts.each[l]), greater(span.y, (int)lasts.each[l]));
    return span;
}

// The same over all teams of the group, which must agree on a loop that has barriers.
INLINE int2 common_span(Pack pack, lane first, lane last) {
    int2 span = span_of_lanes(first, last);
#if TEAM > 1
    int team = item_in_group() / TEAM;
    team_barrier();
    if (pack.member == 0) pack.scratch[team] = span.x, pack.scratch[GROUP + team] = span.y;
    team_barrier();
    for (int other = 0; other < GROUP / TEAM; other++) {
        span.x = lesser(span.x, (int)pack.scratch[other]);
        span.y = greater(span.y, (int)pack.scratch[GROUP + other]);
    }
#endif
    return span;
}

INLINE int common_max(Pack pack, lane count) { return common_span(pack, count, count).y; }

// Divides by the power of two that brings the largest entry near 1, and returns its exponent.
INLINE wholes normalise_matrix(Pack pack, Matrix a, int rows, int columns) {
    lane largest = 0;
    SHARED(i, 0, rows) EACH(j, 0, columns) largest = larger(largest, size_of(AT(a, i, j)));
    wholes exponent = exponent_of(team_max(pack, largest));
    SHARED(i, 0, rows) EACH(j, 0, columns)
        AT(a, i, j) = scaled(AT(a, i, j), power_of_two(-exponent));
    team_barrier();
    return exponent;
}

// Indices are kept as reals, which are exact at these sizes, so that one select serves both.
typedef struct {
    lane key, index;
} Candidate;

#if TEAM > 1
INLINE Candidate best_share(Candidate best, local real *shares, int from, int to, int step) {
    for (int m = from; m < to; m += step) {
        Candidate other = {shares[m], shares[GROUP + m]};
        if (other.key > best.key || (other.key == best.key && other.index < best.index))
            best = other;
    }
    return best;
}
#endif

// The first row in [from, to) at which column 0 is largest in size, or else its real part is least.
// NaN never wins, and the answer is in range whatever the values.
INLINE lane find_row(Pack pack, Matrix m, int from, int to, bool largest) {
    Candidate best = {splat(-INFINITY), splat(from)};
    SHARED(i, from, to) {
        lane key = largest ? size_of(AT(m, i, 0)) : -RE(AT(m, i, 0));
        best.index = key > best.key ? splat(i) : best.index;
        best.key = key > best.key ? key : best.key;
    }
#if TEAM > 1
    local real *shares = pack.scratch + item_in_group() / TEAM * TEAM;
    int partials = lesser(TEAM, 8);
    team_barrier();
    shares[pack.member] = best.key;
    shares[GROUP + pack.member] = best.index;
    team_barrier();
    if (partials < TEAM) {
        if (pack.member < partials) {
            best = best_share(best, shares, pack.member + partials, TEAM, partials);
            shares[pack.member] = best.key;
            shares[GROUP + pack.member] = best.index;
        }
        team_barrier();
    }
    best = best_share(best, shares, 0, partials, 1);
#endif
    return best.index;
}

// Swaps row k with row `other`, which lies in [from, to). A member always takes the same columns.
INLINE void swap_rows(Pack pack, Matrix m, int k, lane other, int from, int to, int columns) {
#if UNROLLED || (LANES > 1 && N <= LANES)
    // Registers cannot be indexed, so every candidate is visited. Where there are few, that is also
    // quicker than to go lane by lane.
    EACH(j, 0, columns) {
        scalar old = AT(m, k, j), incoming = old;
        EACH(i, from, to) {
            scalar value = AT(m, i, j);
            incoming = pick(other == (real)i, value, incoming);
            AT(m, i, j) = pick(other == (real)i, old, value);
        }
        AT(m, k, j) = incoming;
    }
#elif LANES == 1
    SHARED(j, 0, columns) {
        scalar old = AT(m, k, j), incoming = AT(m, (int)other, j);
        AT(m, (int)other, j) = old;
        AT(m, k, j) = incoming;
    }
#else
    Lanes rows = {other};
    SPACE real *others[LANES];
    FOR_EACH_LANE(l) others[l] = (SPACE real *)&AT(m, (int)rows.each[l], 0) + l;
    SHARED(j, 0, columns) FOR_EACH_PART(p) {
        SPACE lane *own = (SPACE lane *)&AT(m, k, j) + p;
        Lanes old = {*own}, incoming;
        FOR_EACH_LANE(l) incoming.each[l] = others[l][(j * m.column * PARTS + p) * LANES];
        FOR_EACH_LANE(l) others[l][(j * m.column * PARTS + p) * LANES] = old.each[l];
        *own = incoming.all;
    }
#endif
}
