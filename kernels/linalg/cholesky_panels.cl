// Left-looking Cholesky factorisation of N x N matrices that would crowd a GPU's local memory.
// A group takes one matrix, PANEL columns at a time, and each work-item keeps ROWS rows of them in
// registers. Finished columns wait in the global workspace, each as one run.
//
// STEP         earlier columns that are fetched together; it divides PANEL
#include "linalg/stack.h"

#define ROWS ((N + GROUP - 1) / GROUP)
#define PITCH (PANEL + 1)
#define EACH(i, count) ALWAYS_UNROLL for (int i = 0; i < (count); i++)

// The row and column of an element of a part of a matrix, counted in the order of its memory.
INLINE int2 place_in_part(Stack stack, int rows, int columns, uint element) {
    stack.rows = rows, stack.columns = columns;
    return place_of(stack, element);
}

// The elements of the panel from column `start` on. Where it can, it skips the rows above that.
#define FOR_PANEL(e, stack, start) \
    UNROLL_BY(8) for (int e = (stack.kind == TRANSPOSED ? 0 : start * PANEL) + item_in_group(); \
                      e < N * PANEL; e += GROUP)

INLINE void load_panel(local number *buffer, global const number *data, Stack stack, int start,
                       number rows[ROWS][PANEL]) {
    FOR_PANEL(e, stack, start) {
        int2 place = place_in_part(stack, N, PANEL, e);
        int i = place.x, j = start + place.y;
        buffer[i * PITCH + place.y] = j <= i ? data[offset_within(stack, i, j)] : SCALAR_ZERO;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(r, ROWS) EACH(j, PANEL) {
        int i = lesser(start + r * GROUP + item_in_group(), N - 1);
        rows[r][j] = kept(buffer + i * PITCH + j);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void subtract_earlier(local number *buffer, global const number *done, int start,
                             number rows[ROWS][PANEL]) {
    UNROLL_BY(8) for (int e = item_in_group(); e < start * PANEL; e += GROUP)
        buffer[e] = conjugate(done[e / PANEL * N + lesser(start + e % PANEL, N - 1)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(r, ROWS) {
        int i = start + r * GROUP + item_in_group();
        NEVER_UNROLL for (int first = 0; first < (i < N ? start : 0); first += STEP) {
            number own[STEP];
            EACH(k, STEP) own[k] = done[(first + k) * N + i];
            EACH(k, STEP) EACH(j, PANEL)
                rows[r][j] = minus_times(rows[r][j], own[k], buffer[(first + k) * PANEL + j]);
        }
    }
}

// The first PANEL work-items hold the diagonal block, and post each of its columns in turn.
INLINE int factor_panel(local number *posts, int start, number rows[ROWS][PANEL], int code) {
    EACH(j, PANEL) {
        local number *column = posts + j * PANEL;
        if (item_in_group() < PANEL) column[item_in_group()] = rows[0][j];
        barrier(CLK_LOCAL_MEM_FENCE);
        real pivot = RE(column[j]);
        code = code || pivot > 0 || start + j >= N ? code : start + j + 1;
        EACH(r, ROWS) {
            int place = r * GROUP + item_in_group();
            if (start + place >= N) continue;
            real length = root(pivot), inverse = quotient(1, length);
            number entry = scaled(rows[r][j], inverse), multiplier = scaled(entry, inverse);
            rows[r][j] = place == j ? from_real(length) : entry;
            EACH(m, PANEL)
                if (m > j) rows[r][m] = minus_times(rows[r][m], multiplier, conjugate(column[m]));
        }
    }
    return code;
}

INLINE void store_panel(local number *buffer, global number *done, global number *data, Stack stack,
                        int start, number rows[ROWS][PANEL]) {
    EACH(r, ROWS) EACH(j, PANEL) {
        int i = start + r * GROUP + item_in_group();
        if (i < N) buffer[i * PITCH + j] = rows[r][j];
        if (i < N && i >= start + PANEL) done[(start + j) * N + i] = rows[r][j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_PANEL(e, stack, start) {
        int2 place = place_in_part(stack, N, PANEL, e);
        int i = place.x, j = start + place.y;
        if (i >= start && j < N)
            data[offset_within(stack, i, j)] = j <= i ? buffer[i * PITCH + place.y] : SCALAR_ZERO;
    }
    // The zeros go in long runs, as a part of a memory sector costs more to write than the whole.
    for (int e = item_in_group(); e < PANEL * N; e += GROUP) {
        int2 place = place_in_part(stack, PANEL, N, e);
        if (place.y >= start + PANEL)
            data[offset_within(stack, start + place.x, place.y)] = SCALAR_ZERO;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

KERNEL cholesky(BATCH, INPUT(a), OUTPUT(factor), STATUS) {
    local number buffer[N * PITCH] __attribute__((aligned(16)));
    local number posts[PANEL * PANEL] __attribute__((aligned(16)));
    global number *done = workspace + get_group_id(0) * N * N;
    Stack from = SHAPE(a, N, N), to = SHAPE(factor, N, N);
    for (long index = get_group_id(0); index < count_of(batch); index += get_num_groups(0)) {
        global number *result = factor + offset_of(to, index);
        int code = 0;
        NEVER_UNROLL for (int start = 0; start < N; start += PANEL) {
            number rows[ROWS][PANEL];
            load_panel(buffer, a + offset_of(from, index), from, start, rows);
            subtract_earlier(buffer, done, start, rows);
            code = factor_panel(posts, start, rows, code);
            store_panel(buffer, done, result, to, start, rows);
        }
        for (int e = item_in_group(); e < (code ? N * N : 0); e += GROUP)
            result[offset_within(to, e / N, e % N)] = NOT_A_NUMBER;
        if (item_in_group() == 0) {
            status[offset_of(SHAPE(status, 1, 1), index)] = code;
            if (code && any_failed) *any_failed = 1;
        }
#if DOUBTS
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (int k = item_in_group(); k < N; k += GROUP) {
            real diagonal = RE(a[offset_of(from, index) + offset_within(from, k, k)]);
            if (squared(result[offset_within(to, k, k)]) <= DOUBTFUL_CHOLESKY_PIVOT * diagonal)
                status[offset_of(SHAPE(status, 1, 1), index)] = *any_failed = 1;
        }
#endif
    }
}
