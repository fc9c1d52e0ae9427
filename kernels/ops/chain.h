// Carries between running groups, with the same bits on every run.
//
// The blocks of a row are the leaves of a tree with RADIX children a node. Each block publishes
// its total, and the last block under a node publishes the node's. A block's carry is the sum,
// level by level, of the earlier siblings on its path to the root. Unlike a decoupled look-back,
// what is added to what does not depend on timing.
//
// A group waits only for groups that took a ticket before it, which are running or done.
// `shared` starts as zeros. Word 0 counts tickets; each other word holds 32 bits of a state
// beside a flag, so one 64-bit access carries both.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define PUBLISHED (1UL << 32)

typedef volatile ulong shared_t;

#if SHUFFLES  // NVIDIA's volatile accesses are atomic and go to the shared cache
#define PEEK(word) (*(word))
#define POKE(word, value) (*(word) = (value))
#else
#define PEEK(word) atom_add(word, 0UL)
#define POKE(word, value) atom_xchg(word, value)
#endif

INLINE uint take_ticket(global shared_t *shared, local uint *ticket) {
    if (get_local_id(0) == 0) *ticket = atomic_inc((global volatile uint *)shared);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *ticket;
}

INLINE void publish(global shared_t *node, const state *states) {
    UNROLLED for (int o = 0; o < OUTPUTS; o++) {
        const state_words value = {states[o]};
        UNROLLED for (int w = 0; w < STATE_WORDS; w++)
            POKE(node + o * STATE_WORDS + w, PUBLISHED | value.words[w]);
    }
}

INLINE void await(global shared_t *node, state *states) {
    ulong flags;
    do {
        flags = PUBLISHED;
        UNROLLED for (int o = 0; o < OUTPUTS; o++) {
            state_words value;
            UNROLLED for (int w = 0; w < STATE_WORDS; w++) {
                const ulong word = PEEK(node + o * STATE_WORDS + w);
                value.words[w] = (uint)word;
                flags &= word;
            }
            states[o] = value.whole;
        }
    } while (!flags);
}

// Puts the earlier blocks in front of each output's `length` results, and of its total.
INLINE void look_back(state *results, const int length, state *totals, global shared_t *shared,
                      const layout *shape, index_t block, index_t output, bool exists,
                      local state *scratch) {
    const index_t node_gap = shape->outputs * (OUTPUTS * STATE_WORDS);
    const int member = team_member();
    global shared_t *level = shared + 1 + output * (OUTPUTS * STATE_WORDS);
    UNSIGNED_INDEX_TYPE node = block, nodes = shape->chunks;
    bool closes = true;  // whether this block is the last under `node`
    NEVER_UNROLL do {
        const int earlier = node % RADIX;
        if (closes && exists && member == 0 && nodes > 1) publish(level + node * node_gap, totals);
        if (member < earlier) {
            state sibling[OUTPUTS];
            UNROLLED for (int o = 0; o < OUTPUTS; o++) sibling[o] = identity();
            if (exists) await(level + (node - earlier + member) * node_gap, sibling);
            UNROLLED for (int o = 0; o < OUTPUTS; o++) scratch[scratch_index(o, member)] = sibling[o];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED for (int o = 0; o < OUTPUTS; o++) {
            state siblings = identity();
            for (int m = 0; m < earlier; m++) siblings = merge(siblings, kept_by(m, o, scratch));
            prepend(siblings, results + o * length, length);
            totals[o] = merge(siblings, totals[o]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        closes &= earlier == RADIX - 1;
        level += nodes * node_gap;
        nodes = (nodes + RADIX - 1) / RADIX;
        node /= RADIX;
    } while (closes || node);
}
