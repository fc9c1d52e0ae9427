// What the kernels of the general factorisations share: a team copies a pack of matrices into the
// workspace of math/matrix/workspace.h, works on it there, and copies the results out.
//
// WORKSPACE_IN where the workspace is: PRIVATE, LOCAL or GLOBAL
// WORDS        its size: HEIGHT rows of PITCH scalars, then spare ones
// STAGE        words of local memory through which a matrix per work-item is copied, or 0
// IS_CONJUGATED   the matrices of `a` stand for their conjugates
// IS_HERMITIAN    only their lower triangles are read
#pragma once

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

#define FENCE (CLK_LOCAL_MEM_FENCE | (WORKSPACE_IN == GLOBAL ? CLK_GLOBAL_MEM_FENCE : 0))

// `first` is the index of the matrix in lane 0, and `stage` the group's, or null.
#if REDOES
#define PACK_FIELDS long first; local number *stage; long indices[LANES];
#define INDEX_IN(pack, l) (pack).indices[l]
#else
#define PACK_FIELDS long first; local number *stage;
#define INDEX_IN(pack, l) ((pack).first + (l))
#endif
#include "math/matrix/workspace.h"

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
    Pack pack = {{words, PITCH, 1}, words + HEIGHT * PITCH, item_in_group() % TEAM, scratch, \
                 get_global_id(0) / TEAM * rounds * LANES, stage}; \
    FOR_EACH_ROUND(pack)
#if REDOES
#define FOR_EACH_ROUND(pack) \
    long next = (TEAM > 1 ? get_group_id(0) : get_global_id(0)) * rounds * TAKEN; \
    long end = min(next + rounds * TAKEN, count_of(batch)); \
    end = pass_others(next, end, STACK(doubts, 1, 1), STACK(status, 1, 1)); \
    NEVER_UNROLL while (rounds-- && take_doubtful(&pack, &next, end, STACK(doubts, 1, 1)))
#else
#define FOR_EACH_ROUND(pack) \
    NEVER_UNROLL for (; rounds && HAS_WORK(pack); rounds--, pack.first += LANES)
#endif

#include "linalg/pack_copy.h"

#if REDOES
// Teams wait at the same barriers, so those of a group search together.
#define TAKEN (TEAM > 1 ? TEAMS : LANES)

// Gives a status of 0 to the matrices from `start` to `end` that are not doubtful. Returns `end`,
// or `start` if that was all of them, which a CPU thus learns in vectors.
INLINE long pass_others(long start, long end, global const int *doubts, Stack given,
                        global int *status, Stack wanted) {
    int found = 0;
    for (long index = start; index < end; index++) {
        int doubt = doubts[offset_of(given, index)];
        if (!doubt && (TEAM == 1 || !item_in_group())) status[offset_of(wanted, index)] = 0;
        found |= doubt;
    }
    return found ? end : start;
}

// Takes the next doubtful matrices before `end`, if there are any. Spare lanes repeat the first.
INLINE bool take_doubtful(Pack *pack, long *next, long end, global const int *doubts, Stack given) {
    int found = 0, own = TEAM > 1 ? item_in_group() / TEAM : 0;
    long index = *next;
    pack->first = count_of(given.batch);
    for (; index < end && found < TAKEN; index++) {
        if (!doubts[offset_of(given, index)]) continue;
        if (found == own) pack->first = index;
        pack->indices[found++ % LANES] = index;
    }
    *next = index;
    FOR_EACH_LANE(l) pack->indices[l] = l && l < found ? pack->indices[l] : pack->first;
    return found || (POCL && TEAM > 1);  // PoCL 3 miscompiles barriers that a group may skip
}
#endif
