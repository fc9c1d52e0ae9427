// What the fastest GPU factorisations share. A team of TEAM work-items holds an N x N matrix in
// registers, row i in slot i / TEAM of member i % TEAM, and passes values by warp shuffles.
// Without NVIDIA's compiler they go through local memory, which is slow but can be tested.
#pragma once

#include "linalg/stage.h"

#define SLOTS ((N + TEAM - 1) / TEAM)
#define EACH(i, count) UNROLL for (int i = 0; i < (count); i++)
#define DECLARE_POST local uint post[NVIDIA ? 1 : GROUP]

INLINE int row_in(int slot) { return slot * TEAM + own_member(); }
INLINE bool holds_row(int slot) { return (slot + 1) * TEAM <= N || row_in(slot) < N; }

// `word` as it is in the member whose place is `member` modulo TEAM.
INLINE uint word_from(local uint *post, uint word, int member) {
#if NVIDIA
    __asm__ volatile("shfl.sync.idx.b32 %0, %1, %2, %3, -1;"
                     : "=r"(word)
                     : "r"(word), "r"(member), "r"((32 - TEAM) << 8 | 31));
#else
    post[item_in_group()] = word;
    barrier(CLK_LOCAL_MEM_FENCE);
    word = post[item_in_group() - own_member() + member % TEAM];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return word;
}

INLINE real real_from(local uint *post, real value, int member) {
#if DOUBLE
    uint2 words = as_uint2(value);
    return as_double((uint2)(word_from(post, words.x, member), word_from(post, words.y, member)));
#else
    return as_float(word_from(post, as_uint(value), member));
#endif
}

INLINE number value_from(local uint *post, number value, int member) {
#if COMPLEX
    return complex_of(real_from(post, value.x, member), real_from(post, value.y, member));
#else
    return real_from(post, value, member);
#endif
}

INLINE uint team_max(local uint *post, uint word) {
#if TEAM == 32 && NVIDIA >= 8
    __asm__ volatile("redux.sync.max.u32 %0, %1, -1;" : "=r"(word) : "r"(word));
#else
    UNROLL for (int distance = 1; distance < TEAM; distance *= 2)
        word = max(word, word_from(post, word, own_member() ^ distance));
#endif
    return word;
}

// Rows past N, which fill the last slot, are zero.
INLINE number staged_entry(local number *stage, int columns, int slot, int j) {
    local number *matrix = own_slot(stage, N, columns);
    return holds_row(slot) ? kept(matrix + row_in(slot) * ROW_PITCH(N, columns) + j) : SCALAR_ZERO;
}

INLINE void stage_entry(local number *stage, int columns, int i, int j, number value) {
    own_slot(stage, N, columns)[i * ROW_PITCH(N, columns) + j] = value;
}

#define STORE_NUMBER(value, name, columns, j) \
    do { \
        Stack shape = SHAPE(name, 1, columns); \
        if (own_member() == 0 && own_matrix() < count_of(batch)) \
            name[offset_of(shape, own_matrix()) + offset_within(shape, 0, j)] = value; \
    } while (0)

#define REPORT(code) \
    do { \
        STORE_NUMBER(code, status, 1, 0); \
        if (code && any_failed && own_member() == 0 && own_matrix() < count_of(batch)) \
            *any_failed = 1; \
    } while (0)
