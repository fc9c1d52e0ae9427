// What all scans share. As in NumPy, a zero must leave a running sum as it is, and a positive term
// must not lower it, though terms are added in another order. So a row is cut into nested parts.
// A part is scanned alone, and then each result gets the parts before it added in front. The total
// that a part passes on is its last result, to the bit.
#define IS_SCAN
#include "ops/states.h"

// A result of a block, after the blocks in `carry` and before those the splits in `earlier`.
INLINE state carried(running earlier, running carry, state result) {
    result = accumulate(carry, result).total;
    return IS_SPLIT ? accumulate(earlier, result).total : result;
}
