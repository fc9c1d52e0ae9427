// Elimination with partial pivoting on N x N matrices held in a team's registers, with K
// right-hand sides. Rows never move: each remembers the step at which it was the pivot.
// The inverse is found in place, by Gauss-Jordan elimination.
#include "linalg/rows.h"
#include "math/determinant.h"

#if defined(KERNEL_inv)
#define INVERTS 1
#define WIDTH N
#else
#define INVERTS 0
#define WIDTH (N + K)
#endif
#if defined(KERNEL_lu_factor) || defined(KERNEL_det) || defined(KERNEL_slogdet)
#define TRACKS_SWAPS 1
#else
#define TRACKS_SWAPS 0
#endif

// A complex quotient is long, and what it shares with the elimination would fill the registers.
#define NOTES_INVERSES (COMPLEX && N > 1 && !INVERTS && !TRACKS_SWAPS)

#define ROW_BITS 63  // the low bits of a pivot's key, which name its row

typedef struct {
    number rows[SLOTS][WIDTH];
    uint unused[SLOTS];  // all ones until the row has been a pivot; zero for rows past N
    int places[SLOTS];   // where LAPACK's swaps would have put each row by now
    number pivots[N], own_pivots[SLOTS];  // by step, and by row
    uint chosen[N];      // each step's row or, when tracking swaps, that row's place
    int status;
    Product determinant;
} Elimination;

// Column j of a row, for every member. Selects keep the array in registers.
INLINE number entry_of(local uint *post, const Elimination *e, uint row, int j) {
    number value = e->rows[0][j];
    EACH(s, SLOTS - 1) value = row >= (s + 1) * TEAM ? e->rows[s + 1][j] : value;
    return value_from(post, value, row);
}

INLINE wholes size_bits(number x) { return bits_of(COMPLEX ? size_of(x) : RE(x)); }
INLINE uint leading_bits(number x) { return size_bits(x) >> (DOUBLE ? 32 : 0) & 0x7fffffff; }

#if TRACKS_SWAPS

// The largest entry, and of equals the first in LAPACK's order. Makes the swap in `places`.
INLINE uint choose_row(local uint *post, Elimination *e, int k) {
    uint leads[SLOTS], keys[SLOTS], best;
    EACH(s, SLOTS) leads[s] = e->unused[s];
    EACH(pass, DOUBLE + 2) {
        best = 0;
        EACH(s, SLOTS) {
            keys[s] = pass == 0        ? leading_bits(e->rows[s][k])
                      : pass == DOUBLE ? (uint)size_bits(e->rows[s][k])
                                       : ~(uint)(e->places[s] << 8 | row_in(s));
            best = max(best, keys[s] & leads[s]);
        }
        best = team_max(post, best);
        EACH(s, SLOTS) leads[s] = keys[s] == best ? leads[s] : 0;
    }
    int place = e->chosen[k] = ~best >> 8;
    EACH(s, SLOTS) e->places[s] = leads[s] ? k : e->places[s] == k ? place : e->places[s];
    e->determinant.fraction = place == k ? e->determinant.fraction : -e->determinant.fraction;
    return ~best & 255;
}

#else

// One reduction finds the row, as the last bits of a pivot's size do not affect stability.
INLINE uint choose_row(local uint *post, Elimination *e, int k) {
    uint best = 0;
    EACH(s, SLOTS) {
        uint key = (leading_bits(e->rows[s][k]) & ~ROW_BITS) | (0x80000000 + row_in(s));
        best = max(best, key & e->unused[s]);
    }
    return e->chosen[k] = team_max(post, best) & ROW_BITS;
}

#endif

// `notes` is the team's slot of the stage. Rows noted there take no registers meanwhile.
INLINE void eliminate(local uint *post, local number *notes, Elimination *e) {
    EACH(s, SLOTS) {
        e->unused[s] = holds_row(s) ? ~0u : 0;
        e->places[s] = row_in(s);
        e->own_pivots[s] = SCALAR_ONE;
    }
    uint largest = 0;
    if (DOUBTS) {
        EACH(s, SLOTS) EACH(j, N) largest = max(largest, leading_bits(e->rows[s][j]));
        largest = team_max(post, largest);
    }
    real doubtful = DOUBTFUL_LU_PIVOT * from_bits((WHOLE)largest << (DOUBLE ? 32 : 0));
    e->status = 0;
    e->determinant = (Product){SCALAR_ONE, 0};
    EACH(k, N) {
        uint row = choose_row(post, e, k);
        if (!INVERTS && !TRACKS_SWAPS && own_member() == 0)
            notes[k] = from_real(from_bits((WHOLE)row));
        number pivot = e->pivots[k] = entry_of(post, e, row, k), multipliers[SLOTS];
        if (NOTES_INVERSES && own_member() == 0) notes[N + k] = inverse_of(pivot);
        // Written with is_zero, this makes lu_factor a sixth slower under NVIDIA's compiler.
        e->status = e->status || (COMPLEX ? size_of(pivot) : RE(pivot)) != 0 ? e->status : k + 1;
        if (DOUBTS) e->status |= size_of(pivot) < doubtful;
        e->determinant = multiplied(e->determinant, pivot);
        if (TRACKS_SWAPS && is_zero(pivot)) pivot = SCALAR_ONE;  // the others give up here
        EACH(s, SLOTS) {
            bool is_pivot = row_in(s) == row;
            e->unused[s] = is_pivot ? 0 : e->unused[s];
            if (INVERTS && is_pivot) e->places[s] = k, e->own_pivots[s] = pivot;
            bool changes = INVERTS ? !is_pivot : e->unused[s];
            number multiplier = divided(e->rows[s][k], pivot);
            multipliers[s] = changes ? multiplier : SCALAR_ZERO;
            if (INVERTS) e->rows[s][k] = changes ? -multiplier : SCALAR_ONE;
            if (TRACKS_SWAPS && changes) e->rows[s][k] = multiplier;
        }
        EACH(j, WIDTH) {
            if (INVERTS ? j == k : j <= k) continue;
            number above = entry_of(post, e, row, j);
            EACH(s, SLOTS) e->rows[s][j] = minus_times(e->rows[s][j], multipliers[s], above);
        }
    }
}

INLINE local number *right_sides(local number *stage) {
    return stage + MATRICES * MATRIX_PITCH(N, N);
}

// Any right-hand sides, which the caller has staged, are read in the same loop. NVIDIA would not
// unroll a loop of their own, and would then keep float64 rows in memory, at four times the cost.
INLINE void take_matrix(local number *stage, Elimination *e, global const number *data,
                        Stack stack) {
    stage_in(stage, data, stack);
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(s, SLOTS) EACH(j, WIDTH)
        e->rows[s][j] =
            j < N ? staged_entry(stage, N, s, j) : staged_entry(right_sides(stage), K, s, j - N);
    barrier(CLK_LOCAL_MEM_FENCE);
}

#if defined(KERNEL_solve)

KERNEL solve(BATCH, INPUT(a), INPUT(b), OUTPUT(x), STATUS) {
    DECLARE_STAGE(stage);
    DECLARE_POST;
    Elimination e;
    local number *right = right_sides(stage);
    stage_in(right, STACK(b, N, K));
    take_matrix(stage, &e, STACK(a, N, N));
    eliminate(post, own_slot(stage, N, N), &e);
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH(step, N) {
        int k = N - 1 - step;
        uint row = bits_of(RE(own_slot(stage, N, N)[k]));
        EACH(j, K) {
            number value = entry_of(post, &e, row, N + j);
            value = NOTES_INVERSES ? times(value, own_slot(stage, N, N)[N + k])
                                   : divided(value, e.pivots[k]);
            if (own_member() == 0) stage_entry(right, K, k, j, e.status ? NOT_A_NUMBER : value);
            // This also spoils the rows of later steps, but they are done with.
            EACH(s, SLOTS) e.rows[s][N + j] = minus_times(e.rows[s][N + j], e.rows[s][k], value);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    stage_out(right, STACK(x, N, K));
    REPORT(e.status);
}

#elif defined(KERNEL_inv)

KERNEL inv(BATCH, INPUT(a), OUTPUT(x), STATUS) {
    DECLARE_STAGE(stage);
    DECLARE_POST;
    Elimination e;
    take_matrix(stage, &e, STACK(a, N, N));
    eliminate(post, own_slot(stage, N, N), &e);
    EACH(s, SLOTS) {
        number scale = e.status ? NOT_A_NUMBER : inverse_of(e.own_pivots[s]);
        if (holds_row(s))
            EACH(k, N) stage_entry(stage, N, e.places[s], e.chosen[k], times(e.rows[s][k], scale));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    stage_out(stage, STACK(x, N, N));
    REPORT(e.status);
}

#elif defined(KERNEL_lu_factor)

KERNEL lu_factor(BATCH, INPUT(a), OUTPUT(lu), OUTPUT_OF(int, pivots), STATUS) {
    DECLARE_STAGE(stage);
    DECLARE_POST;
    Elimination e;
    take_matrix(stage, &e, STACK(a, N, N));
    eliminate(post, own_slot(stage, N, N), &e);
    EACH(s, SLOTS) if (holds_row(s)) EACH(j, N) stage_entry(stage, N, e.places[s], j, e.rows[s][j]);
    barrier(CLK_LOCAL_MEM_FENCE);
    stage_out(stage, STACK(lu, N, N));
    Stack shape = SHAPE(pivots, 1, N);
    EACH(s, SLOTS) {
        int place = 0;
        EACH(k, N) if (k / TEAM == s && k % TEAM == own_member()) place = e.chosen[k];
        if (holds_row(s) && own_matrix() < count_of(batch))
            pivots[offset_of(shape, own_matrix()) + offset_within(shape, 0, row_in(s))] = place;
    }
    REPORT(e.status);
}

#elif defined(KERNEL_det)

KERNEL det(BATCH, INPUT(a), OUTPUT(value)) {
    DECLARE_STAGE(stage);
    DECLARE_POST;
    Elimination e;
    take_matrix(stage, &e, STACK(a, N, N));
    eliminate(post, own_slot(stage, N, N), &e);
    STORE_NUMBER(value_of(e.determinant), value, 1, 0);
}

#elif defined(KERNEL_slogdet)

KERNEL slogdet(BATCH, INPUT(a), OUTPUT(signs), OUTPUT_OF(real, logarithms)) {
    DECLARE_STAGE(stage);
    DECLARE_POST;
    Elimination e;
    take_matrix(stage, &e, STACK(a, N, N));
    eliminate(post, own_slot(stage, N, N), &e);
    STORE_NUMBER(sign_of_product(e.determinant), signs, 1, 0);
    STORE_NUMBER(logarithm_of(e.determinant), logarithms, 1, 0);
}

#endif
