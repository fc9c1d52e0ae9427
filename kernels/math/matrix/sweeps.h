// One implicit QL sweep of a real symmetric tridiagonal matrix, or of a bidiagonal one. Each lane
// works on its own first unreduced block, and is left untouched outside it, so a matrix's result
// does not depend on its neighbours. Part of spectrum.h.

// A lane's first unreduced block is rows `first` to `last`; with none left, `last` is 0.
typedef struct {
    lane first, last;
    lane top, second, coupling;  // its leading 2 x 2 block
    lane bottom;                 // its last diagonal entry
    lane least, most;            // magnitudes: of its diagonal, and of all its entries
} Block;

#define D(i) RE(band.diagonal[i])
#define E(i) RE(band.beside[i])

// Clears the couplings that are negligible. Rows before `settled` are known to be done.
INLINE Block first_block(Band band, int settled, real negligible) {
    Block block = {splat(N), splat(0), splat(0), splat(0), splat(1), splat(1), splat(0), splat(0)};
    lane end = splat(N - 1), at_end = D(N - 1), least = magnitude(at_end), most = least;
    UNROLL for (int i = N - 2; i >= (UNROLLED ? 0 : settled); i--) {
        lane size = magnitude(D(i));
        lane bound = (size + magnitude(D(i + 1))) * (IS_BIDIAGONAL ? EPSILON : EPSILON / 2);
        wholes split = magnitude(E(i)) <= bound + negligible;
        E(i) = split ? splat(0) : E(i);
        end = split ? splat(i) : end;
        at_end = split ? D(i) : at_end;
        least = split ? size : smaller(least, size);
        most = split ? size : larger(most, larger(size, magnitude(E(i))));
#define UNLESS_SPLIT(field, value) block.field = split ? block.field : value
        UNLESS_SPLIT(first, splat(i)), UNLESS_SPLIT(last, end), UNLESS_SPLIT(bottom, at_end);
        UNLESS_SPLIT(top, D(i)), UNLESS_SPLIT(second, D(i + 1)), UNLESS_SPLIT(coupling, E(i));
        UNLESS_SPLIT(least, least), UNLESS_SPLIT(most, most);
    }
    return block;
}

typedef struct {
    lane cosine, sine, length;
} Rotation;

// Takes (x, y) to (length, 0). It is the identity outside the block, or where both are tiny.
INLINE Rotation rotation_of(lane x, lane y, wholes inside) {
    lane squares = y * y + x * x;
    wholes rotates = inside && squares > SMALLEST_NORMAL / EPSILON;
    lane inverse = inverse_root(rotates ? squares : splat(1));
    return (Rotation){rotates ? x * inverse : splat(1), rotates ? y * inverse : splat(0),
                      rotates ? squares * inverse : x};
}

INLINE void record(Vectors vectors, int i, Rotation rotation) {
    if (!vectors.rows) return;
    RE(vectors.cosines[i]) = rotation.cosine;
    RE(vectors.sines[i]) = rotation.sine;
}

#define FOR_SPAN(i, span) \
    UNROLL_OUTER for (int i = (UNROLLED ? N - 1 : span.y) - 1; i >= (UNROLLED ? 0 : span.x); i--)

#if IS_BIDIAGONAL

// Golub and Kahan's step, shifted by the smaller singular value of the leading 2 x 2 block. A
// tiny diagonal entry would stop that shift on its way, so such a block takes Demmel and Kahan's
// step with no shift, which splits it.
INLINE void sweep(Band band, Block block, int2 span) {
    lane p = magnitude(block.top), q = magnitude(block.second), e = block.coupling;
    lane twice_larger = root((p + q) * (p + q) + e * e) + root((p - q) * (p - q) + e * e);
    lane shift = quotient(2 * p * q, twice_larger);
    wholes unshifted = block.least <= EPSILON * block.most;
    lane size = magnitude(block.bottom), carried = block.bottom;
    lane f = (size - shift) * with_sign(1 + quotient(shift, size), carried);
    f = unshifted ? splat(0) : f;
    Rotation left = {splat(1), splat(0)};
    FOR_SPAN(i, span) {
        wholes inside = block.first <= (real)i && block.last > (real)i;
        wholes starts = block.last == (real)(i + 1);
        lane g = starts ? E(i) : left.sine * E(i), beside = left.cosine * E(i);
        Rotation right = rotation_of(unshifted ? carried : f, unshifted ? E(i) : g, inside);
        if (i + 2 < N) E(i + 1) = inside && !starts ? right.cosine * f + right.sine * g : E(i + 1);
        lane pivot = right.cosine * D(i + 1) + right.sine * beside;
        left = rotation_of(pivot, right.sine * D(i), inside);
        beside = unshifted ? splat(0) : right.cosine * beside - right.sine * D(i + 1);
        carried = inside ? right.cosine * D(i) : carried;
        f = inside ? left.cosine * beside + left.sine * carried : f;
        D(i + 1) = inside ? left.length : D(i + 1);
        D(i) = inside ? left.cosine * carried - left.sine * beside : D(i);
        E(i) = block.first == (real)i ? f : E(i);
        record(band.right, i, right);
        record(band.left, i, left);
    }
}

#else

// With Wilkinson's shift.
INLINE void sweep(Band band, Block block, int2 span) {
    lane g = (block.second - block.top) / (2 * block.coupling), sine = 1, cosine = 1, change = 0;
    g = block.bottom - block.top + block.coupling / (g + with_sign(sqrt(g * g + 1), g));
    FOR_SPAN(i, span) {
        wholes inside = block.first <= (real)i && block.last > (real)i;
        lane b = cosine * E(i);
        Rotation turn = rotation_of(g, sine * E(i), inside);
        if (i + 2 < N) E(i + 1) = inside && block.last > (real)(i + 1) ? turn.length : E(i + 1);
        lane below = D(i + 1) - change, r = (D(i) - below) * turn.sine + 2 * turn.cosine * b;
        D(i + 1) = inside ? below + turn.sine * r : D(i + 1);
        change = inside ? turn.sine * r : change;
        g = inside ? turn.cosine * r - b : g;
        sine = inside ? turn.sine : sine;
        cosine = inside ? turn.cosine : cosine;
        D(i) = block.first == (real)i ? D(i) - change : D(i);
        E(i) = block.first == (real)i ? g : E(i);
        record(band.right, i, turn);
    }
}

#endif
