// What a team decides or does together. Part of pack.h.

// The sum of `value` over the members whose places agree modulo `across`.
INLINE lane team_sum(Pack pack, lane value, int across) {
#if TEAM > 1
    if (across == TEAM) return value;
    local real *shares = pack.scratch + item_in_group() / TEAM * TEAM;
    int partials = TEAM > 8 * across ? 8 * across : TEAM;
    meet();
    shares[pack.member] = value;
    meet();
    if (partials < TEAM) {
        if (pack.member < partials) {
            for (int m = partials; m < TEAM; m += partials) value += shares[pack.member + m];
            shares[pack.member] = value;
        }
        meet();
    }
    value = 0;
    for (int m = 0; m < partials; m += across) value += shares[m + pack.member % across];
#endif
    return value;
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

// The first row in [from, to) at which column 0 is largest in magnitude, or else is least.
// NaN never wins, and the answer is in range whatever the values.
INLINE lane find_row(Pack pack, Matrix m, int from, int to, bool largest) {
    Candidate best = {splat(-INFINITY), splat(from)};
    SHARED(i, from, to) {
        lane key = largest ? magnitude(AT(m, i, 0)) : -AT(m, i, 0);
        best.index = key > best.key ? splat(i) : best.index;
        best.key = key > best.key ? key : best.key;
    }
#if TEAM > 1
    local real *shares = pack.scratch + item_in_group() / TEAM * TEAM;
    int partials = lesser(TEAM, 8);
    meet();
    shares[pack.member] = best.key;
    shares[GROUP + pack.member] = best.index;
    meet();
    if (partials < TEAM) {
        if (pack.member < partials) {
            best = best_share(best, shares, pack.member + partials, TEAM, partials);
            shares[pack.member] = best.key;
            shares[GROUP + pack.member] = best.index;
        }
        meet();
    }
    best = best_share(best, shares, 0, partials, 1);
#endif
    return best.index;
}

// Swaps row k with row `other`, which lies in [from, to). A member always takes the same columns.
INLINE void swap_rows(Pack pack, Matrix m, int k, lane other, int from, int to, int columns) {
#if UNROLLED
    // Registers cannot be indexed, so every candidate is visited.
    EACH(j, 0, columns) {
        lane old = AT(m, k, j), incoming = old;
        EACH(i, from, to) {
            lane value = AT(m, i, j);
            incoming = other == (real)i ? value : incoming;
            AT(m, i, j) = other == (real)i ? old : value;
        }
        AT(m, k, j) = incoming;
    }
#else
    Lanes rows = {other};
    SPACE real *others[LANES];
    FOR_EACH_LANE(l) others[l] = (SPACE real *)&AT(m, (int)rows.each[l], 0) + l;
    SHARED(j, 0, columns) {
        Lanes old = {AT(m, k, j)}, incoming;
        FOR_EACH_LANE(l) incoming.each[l] = others[l][j * m.column * LANES];
        FOR_EACH_LANE(l) others[l][j * m.column * LANES] = old.each[l];
        AT(m, k, j) = incoming.all;
    }
#endif
}
