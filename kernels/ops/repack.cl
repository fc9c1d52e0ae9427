// Copies, byte by byte, between a dense array and one that other kernels cannot index: of the
// other byte order, or at an offset or strides that are not whole elements. Strides count bytes.
// `flip` is 0, or one less than the size of the numbers whose bytes are to be reversed.
#include "include/clsize.h"

typedef struct {
    struct {
        long extent, from_stride, to_stride;
    } axes[AXES];
} axis_table;

kernel void repack(global const uchar *from, long from_start, global uchar *to, long to_start,
                   const axis_table table, long elements, int item_size, int flip) {
    CLSIZE_GRID_STRIDE(element, elements) {
        long rest = element, source = from_start, target = to_start;
        for (int d = 0; d < AXES; d++) {
            source += rest % table.axes[d].extent * table.axes[d].from_stride;
            target += rest % table.axes[d].extent * table.axes[d].to_stride;
            rest /= table.axes[d].extent;
        }
        for (int byte = 0; byte < item_size; byte++)
            to[target + byte] = from[source + (byte ^ flip)];
    }
}
