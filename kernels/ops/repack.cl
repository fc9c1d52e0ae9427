// Copies, byte by byte, between a dense array and one that other kernels cannot index: of the
// other byte order, or at an offset or strides that are not whole elements. Strides count bytes.
// `flip` is 0, or one less than the size of the numbers whose bytes are to be reversed.
#include "include/clsize.h"

kernel void repack(global const uchar *from, long from_start, global uchar *to, long to_start,
                   global const long *axes, int axis_count, long elements, int item_size,
                   int flip) {
    CLSIZE_GRID_STRIDE(element, elements) {
        long rest = element, source = from_start, target = to_start;
        for (global const long *axis = axes; axis < axes + 3 * axis_count; axis += 3) {
            source += rest % axis[0] * axis[1];
            target += rest % axis[0] * axis[2];
            rest /= axis[0];
        }
        for (int byte = 0; byte < item_size; byte++)
            to[target + byte] = from[source + (byte ^ flip)];
    }
}
