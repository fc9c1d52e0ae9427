// A stable sort of short real rows on a CPU. Each lane of a vector has a row of its own, so a
// sorting network needs neither branches nor shuffles.
//
// Blocks of BLOCK keys are sorted in registers. Batcher's odd-even network then sorts the blocks:
// where it would order two elements, it merges two blocks and gives the lower half to the first.
//
// KEY, LANES   the unsigned type of a key, at least as wide as PART, and the rows of a task
// CAPACITY     the longest row, a multiple of BLOCK
// INDEXED      whether each key carries its first position, which also breaks ties
#include "array/order.h"

#define FOR_LANES(l) ALWAYS_UNROLL for (int l = 0; l < LANES; l++)
#define FOR_BLOCK(k) ALWAYS_UNROLL for (int k = 0; k < BLOCK; k++)
#define FOR_EACH(i, n) \
    _Pragma("clang loop vectorize(disable) unroll(disable)") for (int i = 0; i < (n); i++)
#define LANE(vector, l) ((KEY *)&(vector))[l]
#define REVERSAL ((keys)(DESCENDING ? LAST_KEY : 0))

// A CPU does not foresee accesses that advance in all lanes' rows at once.
#if POCL
#define PREFETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define PREFETCH(address)
#endif

typedef JOIN(KEY, LANES) keys;

typedef struct {
    keys key;
#if INDEXED
    keys position;
#endif
} entry;

DEFINE_KEY_OF(keys_of, keys)

// The inverse, which gives +0 for either zero and NumPy's own NaN for any.
INLINE keys bits_of(keys key) {
    if (KIND != 'f') return keys_of(key);
    const keys sign = SIGN, quiet_nan = INFINITY_BITS | INFINITY_BITS >> 1;
    return key == (keys)LAST_KEY ? quiet_nan : key >= sign ? key - sign : (sign - key) | sign;
}

INLINE void order(entry *low, entry *high) {
    const entry a = *low, b = *high;
    low->key = a.key < b.key ? a.key : b.key;
    high->key = a.key < b.key ? b.key : a.key;
#if INDEXED
    low->position = (a.key < b.key) | ((a.key == b.key) & (a.position < b.position))
        ? a.position : b.position;
    high->position = a.position ^ b.position ^ low->position;
#endif
}

// A bitonic merge of the sorted halves of each `size` among `count` entries.
INLINE void merge_halves(entry *held, const int count, const int size) {
    ALWAYS_UNROLL for (int k = 0; k < 2 * BLOCK; k++)
        if (k < count && !(k & size / 2)) order(held + k, held + (k ^ (size - 1)));
    ALWAYS_UNROLL for (int gap = BLOCK / 2; gap; gap /= 2)
        ALWAYS_UNROLL for (int k = 0; k < 2 * BLOCK; k++)
            if (k < count && gap < size / 2 && !(k & gap)) order(held + k, held + k + gap);
}

INLINE void sort_blocks(entry *line, int blocks) {
    entry held[2 * BLOCK];
    for (entry *block = line; block < line + blocks * BLOCK; block += BLOCK) {
        FOR_BLOCK(k) held[k] = block[k];
        ALWAYS_UNROLL for (int size = 2; size <= BLOCK; size *= 2) merge_halves(held, BLOCK, size);
        FOR_BLOCK(k) block[k] = held[k];
    }
    for (int sorted = 1; sorted < blocks; sorted *= 2)
        for (int gap = sorted; gap; gap /= 2)
            for (int first = gap % sorted; first + gap < blocks; first += 2 * gap) {
                if ((first ^ (first + gap)) >= 2 * sorted) continue;  // in different mergers
                for (int b = first; b < min(first + gap, blocks - gap); b++) {
                    entry *low = line + b * BLOCK, *high = low + gap * BLOCK;
                    FOR_BLOCK(k) held[k] = low[k], held[BLOCK + k] = high[k];
                    merge_halves(held, 2 * BLOCK, 2 * BLOCK);
                    FOR_BLOCK(k) low[k] = held[k], high[k] = held[BLOCK + k];
                }
            }
}

// Gives the sorted elements with this key their own bits back, in their first order.
INLINE void restore(PART key, global const PART *from, long from_step, global PART *to,
                    long to_step, int length) {
    for (int i = 0; i < length; i++) {
        if (key_of(from[i * from_step]) != key) continue;
        while (key_of(*to) != key) to += to_step;
        *to = from[i * from_step];
        to += to_step;
    }
}

// Each round interleaves pairs of rows, which rotates the bits of an element's place by one.
INLINE void transpose(keys *square) {
    ALWAYS_UNROLL for (int round = 1; round < LANES; round *= 2) {
        keys old[LANES];
        FOR_LANES(l) old[l] = square[l];
        ALWAYS_UNROLL for (int l = 0; l < LANES / 2; l++) {
            const keys a = old[l], b = old[LANES / 2 + l];
            square[2 * l].even = a.lo, square[2 * l].odd = b.lo;
            square[2 * l + 1].even = a.hi, square[2 * l + 1].odd = b.hi;
        }
    }
}

// The rows of a task: how many, how long, and the steps between and along them.
typedef struct {
    int rows, length;
    long across, along;
} matrix;

// The squares that cover dense rows. The last may overlap the one before.
#define FOR_SQUARES(i, m) \
    for (int done = 0, i = 0; done < m.length; done += LANES, i = min(done, m.length - LANES))
#define HAS_SQUARES(m) (m.rows == LANES && m.along == 1 && m.length >= LANES)
#define HAS_COLUMNS(m) (m.rows == LANES && m.across == 1)
#define LOAD(from) CONVERT(JOIN(KEY, LANES), JOIN(vload, LANES)(0, from))
#define STORE(T, x, to) JOIN(vstore, LANES)(CONVERT(JOIN(T, LANES), x), 0, to)

INLINE void load(entry *line, global const PART *from, matrix m) {
    if (HAS_SQUARES(m)) FOR_SQUARES(i, m) {
        keys square[LANES];
        FOR_LANES(l) square[l] = LOAD(from + l * m.across + i);
        transpose(square);
        FOR_LANES(l) line[i + l].key = square[l];
    }
    else if (HAS_COLUMNS(m)) FOR_EACH(i, m.length) line[i].key = LOAD(from + i * m.along);
    else FOR_EACH(l, m.rows) FOR_EACH(i, m.length)
        LANE(line[i].key, l) = from[l * m.across + i * m.along];
}

#define DEFINE_STORE(name, T, field)                                                 \
    INLINE void name(entry *line, global T *to, matrix m) {                          \
        if (HAS_SQUARES(m)) FOR_SQUARES(i, m) {                                      \
            keys square[LANES];                                                      \
            FOR_LANES(l) square[l] = line[i + l].field;                              \
            transpose(square);                                                       \
            FOR_LANES(l) STORE(T, square[l], to + l * m.across + i);                 \
        }                                                                            \
        else if (HAS_COLUMNS(m))                                                     \
            FOR_EACH(i, m.length) STORE(T, line[i].field, to + i * m.along);         \
        else FOR_EACH(l, m.rows) FOR_EACH(i, m.length)                               \
            to[l * m.across + i * m.along] = LANE(line[i].field, l);                 \
    }
#if INDEXED
DEFINE_STORE(store_positions, long, position)
#else
DEFINE_STORE(store_keys, PART, key)
#endif

// Each array comes with its steps between rows and along one. `to` may be null if INDEXED.
// The hint stops Intel's compiler from spending seconds on vectorising across work-items.
__attribute__((vec_type_hint(JOIN(KEY, LANES))))
kernel void sort_lanes(global const PART *from, long start, long from_across, long from_along,
                       global PART *to, long to_across, long to_along, global long *indices,
                       long indices_across, long indices_along, long rows, int length) {
    entry line[CAPACITY];
    const int blocks = (length + BLOCK - 1) / BLOCK;
    CLSIZE_GRID_BLOCK(task, (rows + LANES - 1) / LANES) {
        const long row = task * LANES;
        const int count = min(rows - row, (long)LANES);
#define MATRIX(array) (matrix){count, length, array##_across, array##_along}
#define ROW(array, l) (array + (row + l) * array##_across)
        load(line, ROW(from, 0) + start, MATRIX(from));
        keys lost = 0;  // bits that the keys do not keep
        FOR_EACH(i, blocks * BLOCK) {
            const keys bits = i < length ? line[i].key : (keys)0;
            line[i].key = i < length ? keys_of(bits) ^ REVERSAL : (keys)LAST_KEY;
            lost |= bits_of(keys_of(bits)) ^ bits;
#if INDEXED
            line[i].position = i;
#endif
            if (from_along == 1) PREFETCH(ROW(from, LANES) + start + i * LANES);
            if (to_along == 1) PREFETCH(ROW(to, 0) + i * LANES);
        }
        sort_blocks(line, blocks);
#if INDEXED
        store_positions(line, ROW(indices, 0), MATRIX(indices));
        if (to) FOR_EACH(l, count) FOR_EACH(i, length)
            ROW(to, l)[i * to_along] = ROW(from, l)[start + LANE(line[i].position, l) * from_along];
#else
        FOR_EACH(i, length) line[i].key = bits_of(line[i].key ^ REVERSAL);
        store_keys(line, ROW(to, 0), MATRIX(to));
        if (KIND == 'f') FOR_EACH(l, count) if (LANE(lost, l)) {
            restore(SIGN, ROW(from, l) + start, from_along, ROW(to, l), to_along, length);
            restore(LAST_KEY, ROW(from, l) + start, from_along, ROW(to, l), to_along, length);
        }
#endif
    }
}
