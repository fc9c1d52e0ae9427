import pytest

from clsize.analysis.parsing import parse
from clsize.model import Limits, Observes, largest_group_on_stack

GROUPS = Observes.GROUPS


@pytest.mark.parametrize(
    ("body", "reads", "writes"),
    [
        ("o[y * w + x] = o[y * w + x + 1];", (0,), (0,)),
        ("o[x * h + y] = o[y + h * x];", (1,), (1,)),
        ("o[x * h + y] = o[y * w + x];", (0,), (1,)),
        ("o[(x << 10) + y] += 1;", (), (1,)),
        ("o[(x * h + y) * 3 + 1] = o[x] * o[y];", (), (1,)),
        ("o[at(x, y, h)] = o[mad24(clamp(y, 0, 9), w, x)];", (0,), (1,)),
        ("global float *row = o + x * h; row[y] = *(row + y);", (1,), (1,)),
        ("int2 p = (int2)(y, x); o[p.y * w + p.x] = 0;", (), (1,)),
        ("int i = x; i *= h; i += y; vstore2((float2)(0), i, o);", (), (1,)),
        ("o[x * w + y * h] = 0;", (), ()),
        ("o[(x * w + y) * h + get_global_id(2)] = 0;", (), (2,)),
    ],
)
def test_the_contiguous_axis(traits, body, reads, writes):
    helper = "int at(int row, int column, int width) { return row * width + column; }"
    found = traits(f"int x = get_global_id(0), y = get_global_id(1); {body}", helper)
    assert (found.reads_along, found.writes_along) == (reads, writes)


@pytest.mark.parametrize(
    ("body", "items", "shape"),
    [
        ("local int t[64], flag[1]; t[x] = flag[0];", 64, (64, 64)),
        ("local int t[512]; t[2 * x + 1] = 0;", 256, (256, 256)),
        ("local int t[8][32]; t[y][x] = 0;", 256, (32, 8)),
        ("local int t[256]; t[x * 16 + y] = 0;", 256, (16, 16)),
    ],
)
def test_what_local_arrays_suggest(traits, body, items, shape):
    found = traits(f"int x = get_local_id(0), y = get_local_id(1); {body}")
    assert (found.local_array_items, found.local_array_shape[:2]) == (items, shape)


def test_a_very_long_expression_is_still_judged(traits):
    found = traits("o[0] = get_local_id(0)" + " + w" * 2000 + "; int table[100];")
    assert (found.observes, found.private_bytes) == (GROUPS, 400)


BIG = "typedef struct { float t[1000]; } P;\n"


@pytest.mark.parametrize(
    ("body", "before", "least"),
    [
        ("o[0] = f(*(global P *)o);", "float f(P p) { return p.t[0]; }", 4000),
        ("o[0] = f(o).t[w];", "P f(global float *o) { return *(global P *)o; }", 4000),
        ("o[0] = (int[1000]){1}[w];", "", 4000),
        ("o[0] = g() + g();", "int f() { P p; return 0; } int g() { return f() + f(); }", 16000),
        ("local float *pointers[500];", "", 4000),
    ],
)
def test_private_bytes_is_a_bound(traits, body, before, least):
    assert least <= traits(body, BIG + before).private_bytes <= 2 * least + 64


@pytest.mark.parametrize(("length", "largest"), [("4", 4096), ("50000", 2), ("1 << 20", 1)])
def test_an_array_that_an_error_hides_still_fits_the_stack(traits, length, largest):
    found = traits(f"unknown_t t[{length}]; o[0] = t[w];")
    limits = Limits(device_type="cpu", max_work_group_size=4096)
    assert largest_group_on_stack(limits, found.private_bytes) == largest


def test_what_is_not_on_the_stack(traits):
    assert traits("", BIG, arguments="P by_value").private_bytes >= 4000
    before = BIG + "constant int table[999] = {1}; float f(global float a[999]) { return a[0]; }"
    assert traits("local P p; o[0] = table[w] + f(o);", before).private_bytes == 0


@pytest.mark.parametrize(
    ("loop", "trips"),
    [
        ("for (int i = 0; i < 10; i++)", 10),
        ("int r = 2; for (int i = -r; i <= r; ++i)", 5),
        ("int i; for (i = 40; i > 0; i -= 2)", 20),
        ("for (int i = get_global_id(0); i < w; i += get_global_size(0))", 1),
        ("for (int i = 0; i < w; i++)", None),
        ("for (int i = w; i < 10; i++)", None),
        ("for (int i = 0; i < w; i += h)", None),
        ("while (o[0] < 4)", None),
        ("again: if (o[1]--) goto again;", None),
    ],
)
def test_the_work_of_loops(traits, loop, trips):
    found = traits(f"{loop} o[0] = sin(o[0]);")
    assert found.has_unbounded_work == (trips is None)
    if trips is None:
        assert found.operations > 1000
    else:
        assert 13 * trips <= found.operations <= 17 * trips + 20


def test_products_of_vectors_keep_their_axis(traits):
    helper = "int4 f(int4 a) { return (int4)(all(a), any(a), all(a), any(a)); }"
    body = "int4 p = w;" + "p = f(p);" * 40 + "o[get_global_id(1)] = p.x;"
    assert traits(body, helper).writes_along == (1,)


def test_what_the_tree_tells():
    source = """#define TWICE(x) (2 * (x)) // größe
        kernel void k(global const float *restrict a, uint n) { n <<= TWICE(3); a[n++] + 1.5f; }"""
    syntax = parse(source, "", "k", None).syntax
    (kernel,) = syntax.definitions("k")
    a, n = kernel.parameters
    shift, addition = kernel.body.children
    assert kernel.attributes == ["kernel"]
    assert a.type.pointee.address_space == "global"
    assert (n.type.kind, n.type.size, syntax.text_of(n)) == ("unsigned", 4, b"uint n")
    assert (shift.operator, shift.children[0].target) == ("<<=", n)
    assert (shift.children[1].value, shift.children[1].in_macro) == (6, True)
    assert syntax.text_of(shift) == b"n <<= TWICE(3)"
    assert [each.operator for each in addition.walk() if each.operator] == ["+", "x++"]
    assert addition.children[1].value == 1.5
