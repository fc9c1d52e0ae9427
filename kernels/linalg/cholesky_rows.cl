// Right-looking Cholesky factorisation of N x N matrices held in a team's registers.
#include "linalg/rows.h"

// Slots are only used up to the diagonal of their last row.
#define REACHES(slot, j) ((j) < ((slot) + 1) * TEAM)

KERNEL cholesky(BATCH, INPUT(a), OUTPUT(factor), STATUS) {
    local number stage[STAGE];
    DECLARE_POST;
    stage_in(stage, STACK(a, N, N));
    barrier(CLK_LOCAL_MEM_FENCE);
    number rows[SLOTS][N];
    EACH(s, SLOTS) EACH(j, N) if (REACHES(s, j)) rows[s][j] = staged_entry(stage, N, s, j);

    int code = 0;
    EACH(k, N) {
        real diagonal = DOUBTS ? RE(kept(own_slot(stage, N, N) + k * (ROW_PITCH(N, N) + 1))) : 0;
        real pivot = real_from(post, RE(rows[k / TEAM][k]), k % TEAM);
        code = code || pivot > DOUBTFUL_CHOLESKY_PIVOT * diagonal ? code : k + 1;
        pivot = root(pivot);
        EACH(s, SLOTS) if (REACHES(s, k))
            rows[s][k] = row_in(s) == k ? from_real(pivot) : divided_by_real(rows[s][k], pivot);
        EACH(j, N) {
            if (j <= k) continue;
            number entry = conjugate(value_from(post, rows[j / TEAM][k], j % TEAM));
            EACH(s, SLOTS)
                if (REACHES(s, j)) rows[s][j] = minus_times(rows[s][j], rows[s][k], entry);
        }
    }

    number filler = code ? NOT_A_NUMBER : SCALAR_ZERO;
    EACH(s, SLOTS) EACH(j, N) {
        number value = REACHES(s, j) && j <= row_in(s) && !code ? rows[s][j] : filler;
        if (holds_row(s)) stage_entry(stage, N, row_in(s), j, value);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    stage_out(stage, STACK(factor, N, N));
    REPORT(code);
}
