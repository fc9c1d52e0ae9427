// How a kernel finds its elements. `layout` mirrors clsize.ops.stages.Tiling.

// The operands are the inputs, the output, and the element's position, which has no memory.
#define OUTPUT INPUT_COUNT
#define POSITION (INPUT_COUNT + 1)
#define OPERAND_COUNT (INPUT_COUNT + 2)

typedef INDEX_TYPE index_t;

typedef struct {
    long extent, stride[OPERAND_COUNT];
} axis;

typedef struct {
    axis along;   // the innermost axis that is reduced or scanned
    axis across;  // a kept axis that has a loop or lanes of its own
    axis kept[KEPT_AXES], reduced[REDUCED_AXES];  // all others, innermost first
    long outputs, passes;                         // the elements of `kept` and of `reduced`
    long chunk, chunks;                           // `along` is cut into chunks,
    long tile, tiles;                             // `across` into tiles,
    long pass_chunk;                              // and the passes into runs of this many
    long tasks_per_split, tasks;                  // a split is one chunk of one run of passes
    long split_stride;                            // between the outputs of two splits
} layout;

#if LANES_ACROSS
#define LANE_AXIS across
#else
#define LANE_AXIS along
#endif

// An element's index in each operand.
typedef struct {
    index_t in[OPERAND_COUNT];
} place;

INLINE place moved(place at, const axis *direction, index_t steps) {
    UNROLLED for (int k = 0; k < OPERAND_COUNT; k++)
        at.in[k] += steps * (index_t)direction->stride[k];
    return at;
}

INLINE place moved_over(place at, const axis *axes, const int axis_count, index_t flat) {
    UNROLLED for (int d = 0; d < axis_count - 1; d++) {
        const index_t rest = (UNSIGNED_INDEX_TYPE)flat / (UNSIGNED_INDEX_TYPE)axes[d].extent;
        at = moved(at, axes + d, flat - rest * (index_t)axes[d].extent);
        flat = rest;
    }
    return moved(at, axes + axis_count - 1, flat);
}

INLINE place output_place(const layout *shape, index_t output) {
    const place origin = {{0}};
    return moved_over(origin, shape->kept, KEPT_AXES, output);
}

INLINE place pass_place(const layout *shape, place at, index_t pass) {
    return HAS_PASSES ? moved_over(at, shape->reduced, REDUCED_AXES, pass) : at;
}

// What one task reduces or scans: a range of `along`, in a range of passes.
typedef struct {
    index_t number, task, begin, end, first_pass, end_pass;
} split;

INLINE split split_of(const layout *shape, index_t task) {
    split part = {0, task, 0, shape->along.extent, 0, HAS_PASSES ? shape->passes : 1};
    if (IS_SPLIT) {
        part.number = (UNSIGNED_INDEX_TYPE)task / (UNSIGNED_INDEX_TYPE)shape->tasks_per_split;
        part.task = task - part.number * (index_t)shape->tasks_per_split;
        const index_t run = HAS_PASSES ? part.number / (index_t)shape->chunks : 0;
        part.begin = (part.number - run * (index_t)shape->chunks) * (index_t)shape->chunk;
        part.end = LESSER(part.begin + (index_t)shape->chunk, part.end);
        if (HAS_PASSES) {
            part.first_pass = run * (index_t)shape->pass_chunk;
            part.end_pass = LESSER(part.first_pass + (index_t)shape->pass_chunk, part.end_pass);
        }
    }
    return part;
}
