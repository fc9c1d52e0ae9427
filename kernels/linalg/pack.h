// What every general factorisation shares. A team of TEAM work-items copies a pack of LANES
// matrices into a workspace, works on it there, and copies the results out. One text thus serves
// a matrix per vector lane (TEAM 1), per work-item (both 1) and per team (LANES 1).
//
// WORKSPACE_IN where the workspace is: PRIVATE, LOCAL or GLOBAL
// WORDS        its size: HEIGHT rows of PITCH scalars, then spare ones
// STAGE        words of local memory through which a matrix per work-item is copied, or 0
// IS_CONJUGATED   the matrices of `a` stand for their conjugates
#ifndef LINALG_PACK_H
#define LINALG_PACK_H

#include "linalg/stack.h"
#if STAGE
#include "linalg/stage.h"
#endif

#ifndef IS_CONJUGATED
#define IS_CONJUGATED 0
#endif

#define PRIVATE 0
#define LOCAL 1
#define GLOBAL 2
#define TEAMS (GROUP / TEAM)

#if WORKSPACE_IN == PRIVATE
#define SPACE private
#define DECLARE_WORKSPACE scalar words[WORDS]
#elif WORKSPACE_IN == LOCAL
#define SPACE local
#define DECLARE_WORKSPACE \
    local scalar all_words[TEAMS * WORDS]; \
    local scalar *words = all_words + item_in_group() / TEAM * WORDS
#else
#define SPACE global
#define DECLARE_WORKSPACE global scalar *words = workspace + get_global_id(0) / TEAM * WORDS
#endif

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
    long first;           // the index of the matrix in lane 0
    int member;           // this work-item's place in its team
    local number *stage;  // the group's, or null
    local real *scratch;  // the group's: two words a work-item, or null
    Matrix matrix;
    SPACE scalar *spare;
#if REDOES
    long indices[LANES];
#endif
} Pack;

// The index of the matrix in lane l.
#if REDOES
#define INDEX_IN(pack, l) (pack).indices[l]
#else
#define INDEX_IN(pack, l) ((pack).first + (l))
#endif

#if STAGE
#define DECLARE_SCRATCH DECLARE_STAGE(stage); local real *scratch = 0
#elif TEAM > 1
#define DECLARE_SCRATCH local number *stage = 0; local real scratch[2 * GROUP]
#else
#define DECLARE_SCRATCH local number *stage = 0; local real *scratch = 0
#endif

// Where there are barriers, every work-item must reach them all.
#define HAS_WORK(pack) (STAGE || TEAM > 1 || pack.first < count_of(batch))

#define FOR_EACH_PACK(pack) \
    DECLARE_SCRATCH; \
    DECLARE_WORKSPACE; \
    long rounds = STAGE || WORKSPACE_IN == LOCAL ? 1 : rounds_of(batch); \
    Pack pack = {get_global_id(0) / TEAM * rounds * LANES, item_in_group() % TEAM, stage, \
                 scratch, {words, PITCH, 1}, words + HEIGHT * PITCH}; \
    FOR_EACH_ROUND(pack)
#if REDOES
#define FOR_EACH_ROUND(pack) \
    long next = (TEAM > 1 ? get_group_id(0) : get_global_id(0)) * rounds * TAKEN; \
    long end = min(next + rounds * TAKEN, count_of(batch)); \
    NEVER_UNROLL \
    while (rounds-- && take_doubtful(&pack, &next, end, STACK(doubts, 1, 1), STACK(status, 1, 1)))
#else
#define FOR_EACH_ROUND(pack) \
    NEVER_UNROLL for (; rounds && HAS_WORK(pack); rounds--, pack.first += LANES)
#endif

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
    barrier(CLK_LOCAL_MEM_FENCE | (WORKSPACE_IN == GLOBAL ? CLK_GLOBAL_MEM_FENCE : 0));
#endif
}

#include "linalg/pack_copy.h"
#include "linalg/pack_team.h"

#if REDOES
// Teams wait at the same barriers, so those of a group search together.
#define TAKEN (TEAM > 1 ? TEAMS : LANES)

// Takes the next doubtful matrices before `end`, if there are any, and gives those that it passes
// a status of 0. Spare lanes repeat the first.
INLINE bool take_doubtful(Pack *pack, long *next, long end, global const int *doubts, Stack given,
                          global int *status, Stack wanted) {
    int found = 0, own = TEAM > 1 ? item_in_group() / TEAM : 0;
    long index = *next;
    pack->first = count_of(given.batch);
    for (; index < end && found < TAKEN; index++) {
        if (doubts[offset_of(given, index)]) {
            if (found == own) pack->first = index;
            pack->indices[found++ % LANES] = index;
        } else if (own + pack->member == 0) {
            status[offset_of(wanted, index)] = 0;
        }
    }
    *next = index;
    FOR_EACH_LANE(l) pack->indices[l] = l && l < found ? pack->indices[l] : pack->first;
    return found || (POCL && TEAM > 1);  // PoCL 3 miscompiles barriers that a group may skip
}
#endif

#endif
