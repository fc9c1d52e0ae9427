// Products of small matrices, M x K by K x N, on a GPU. The group copies its matrices to local
// memory whole. Each member of a team, DOWN by ACROSS, computes entries that far apart.
#include "linalg/stage.h"

#define DOWN (TEAM / ACROSS)
#define TILE_ROWS ((M + DOWN - 1) / DOWN)
#define TILE_COLUMNS ((N + ACROSS - 1) / ACROSS)
#define FOR_TILE(i, j) \
    ALWAYS_UNROLL for (int i = 0; i < TILE_ROWS; i++) \
    ALWAYS_UNROLL for (int j = 0; j < TILE_COLUMNS; j++)

INLINE int row_of(int i) { return i * DOWN + own_member() / ACROSS; }
INLINE int column_of(int j) { return j * ACROSS + own_member() % ACROSS; }

KERNEL matmul(BATCH, INPUT(a), INPUT(b), OUTPUT(c)) {
    DECLARE_STAGE(stage);
    local number *second = stage + MATRICES * MATRIX_PITCH(M, K);
    stage_in(stage, STACK(a, M, K));
    stage_in(second, STACK(b, K, N));
    barrier(CLK_LOCAL_MEM_FENCE);

    local number *left = own_slot(stage, M, K), *right = own_slot(second, K, N);
    number sums[TILE_ROWS][TILE_COLUMNS];
    FOR_TILE(i, j) sums[i][j] = 0;
    UNROLL for (int k = 0; k < K; k++)
        FOR_TILE(i, j)
            sums[i][j] =
                plus_times(sums[i][j], left[lesser(row_of(i), M - 1) * ROW_PITCH(M, K) + k],
                           right[k * ROW_PITCH(K, N) + lesser(column_of(j), N - 1)]);
    barrier(CLK_LOCAL_MEM_FENCE);

    local number *product = own_slot(stage, M, N);
    FOR_TILE(i, j)
        if (row_of(i) < M && column_of(j) < N)
            product[row_of(i) * ROW_PITCH(M, N) + column_of(j)] = sums[i][j];
    barrier(CLK_LOCAL_MEM_FENCE);
    stage_out(stage, STACK(c, M, N));
}
