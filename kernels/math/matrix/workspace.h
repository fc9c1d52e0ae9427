// What the factorisations share. A team of TEAM work-items works on a pack of LANES M x N matrices
// in a workspace. One text thus serves a matrix per vector lane (TEAM 1), per work-item (both 1)
// and per team (LANES 1).
//
// SPACE        the address space of the workspace
// FENCE        the flags of a team's barriers
// PACK_FIELDS  what else a kernel keeps in its Pack
#pragma once

#include "math/matrix/unrolling.h"
#include "math/scalar.h"

// A window on the workspace. Strides may be negative, which turns an upper triangle into a lower.
typedef struct {
    SPACE scalar *origin;
    int row, column;
    long conjugated;  // heeded by entry_at and by copies, but not by AT; wide, to leave no padding
} Matrix;

#define AT(m, i, j) (m).origin[(i) * (m).row + (j) * (m).column]

INLINE Matrix corner(Matrix m, int i, int j) {
    return (Matrix){&AT(m, i, j), m.row, m.column, m.conjugated};
}
INLINE Matrix transposed(Matrix m) { return (Matrix){m.origin, m.column, m.row, m.conjugated}; }
INLINE Matrix conjugated_if(Matrix m, bool condition) {
    return (Matrix){m.origin, m.row, m.column, m.conjugated != condition};
}
INLINE Matrix conjugated(Matrix m) { return conjugated_if(m, true); }
INLINE Matrix adjoint(Matrix m) { return conjugated(transposed(m)); }
INLINE Matrix upside_down(Matrix m, int rows) {
    return (Matrix){&AT(m, rows - 1, 0), -m.row, m.column, m.conjugated};
}
INLINE Matrix half_turned(Matrix m, int order) {
    return (Matrix){&AT(m, order - 1, order - 1), -m.row, -m.column, m.conjugated};
}

INLINE scalar as_seen_in(Matrix m, scalar value) { return m.conjugated ? conjugate(value) : value; }
INLINE scalar entry_at(Matrix m, int i, int j) { return as_seen_in(m, AT(m, i, j)); }

// Further matrices lie among the spare words. An odd pitch spreads a column over the banks.
#define SPARE_PITCH(columns) ((columns) | 1)
INLINE Matrix matrix_at(SPACE scalar *words, int columns) {
    return (Matrix){words, SPARE_PITCH(columns), 1};
}

typedef struct {
    Matrix matrix;
    SPACE scalar *spare;
    int member;           // this work-item's place in its team
    local real *scratch;  // the group's: two words a work-item, or null
    PACK_FIELDS
} Pack;

// PoCL 3 may put a barrier of its own in a loop that is the same for all work-items, even where
// only some of them reach it. A start that it takes to vary prevents that.
#define VARYING(start) ((start) + (POCL && TEAM > 1 ? (int)get_local_id(1) : 0))

// A loop whose turns are dealt out among the team, and two that each member runs whole. Only the
// last may hold a barrier, and it must not lie within the first.
#define SHARED(i, from, to) UNROLL for (int i = (from) + pack.member; i < (to); i += TEAM)
#define EACH(i, from, to) UNROLL for (int i = VARYING(from); i < (to); i++)
#define EACH_STEP(i, from, to) UNROLL_OUTER for (int i = (from); i < (to); i++)

// Runs its body at least once and at most so many times, until the body clears `again`. PoCL takes
// minutes to build a nest of loops that have both barriers and a `break`.
#define REPEAT(turn, most, again) \
    NEVER_UNROLL for (int turn = 0, again = 1; again; again &= ++turn < (most))

INLINE void team_barrier(void) {
#if TEAM > 1
    barrier(FENCE);
#endif
}

#define ALL 0
#define LOWER 1
#define UPPER 2

INLINE bool is_outside(int part, int i, int j) { return part == LOWER ? j > i : part && i > j; }

// Entry (i, j) of a result: zero outside `part`, and NaN for a matrix that has failed.
INLINE scalar result_at(Matrix from, int i, int j, int part, lane status) {
    scalar value = is_outside(part, i, j) ? SCALAR_ZERO : entry_at(from, i, j);
    return pick(status != 0, NOT_A_NUMBER, value);
}

// The caller puts a barrier after these two.
INLINE void set_identity(Pack pack, Matrix m, int rows, int columns) {
    EACH_STEP(i, 0, rows) SHARED(j, 0, columns) AT(m, i, j) = from_real(splat(i == j));
}

INLINE void copy(Pack pack, Matrix to, Matrix from, int rows, int columns, int part) {
    EACH_STEP(i, 0, rows) SHARED(j, 0, columns)
        AT(to, i, j) = is_outside(part, i, j) ? SCALAR_ZERO : entry_at(from, i, j);
}

// Completes a Hermitian matrix from its lower triangle, and makes its diagonal real.
INLINE void mirror_lower(Pack pack, Matrix m) {
    EACH_STEP(i, 0, N) SHARED(j, i + 1, N) AT(m, i, j) = conjugate(AT(m, j, i));
    if (COMPLEX) SHARED(i, 0, N) AT(m, i, i) = from_real(RE(AT(m, i, i)));
    team_barrier();
}

#include "math/matrix/team.h"
