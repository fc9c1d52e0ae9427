import pytest

from clsize.analysis.traits import analyse
from clsize.model import Observes

IDS, RANGE, GROUPS, COOPERATION = Observes


def traits(body, before="", options="", macros=None, arguments="global float *o, int w, int h"):
    source = f"{before}\nkernel void k({arguments}) {{\n{body}\n}}"
    return analyse(source, options, "k", lambda names: {n: (macros or {}).get(n) for n in names})[0]


@pytest.mark.parametrize(
    ("body", "before", "expected"),
    [
        ("o[get_global_id(0)] = get_work_dim();", "", IDS),
        ("o[0] = 1; // barrier(get_local_id(0))", "", IDS),
        ('printf("get_group_id");', "", IDS),
        ("int barrier = 1, local_sum = 2; o[0] = barrier + local_sum;", "", IDS),
        ("o[0] = as_float(as_int(o[1]) ^ 1) + M_PI_F + FLT_MAX + INFINITY;", "", IDS),
        ("atomic_inc((global int *)o); float c; o[1] = sincos(o[2], &c);", "", IDS),
        ("o[0] = my_group_of(1);", "int my_group_of(int i) { return i; }", IDS),
        ("o[0] = 1;", "kernel void other() { barrier(CLK_LOCAL_MEM_FENCE); }", IDS),
        ("o[0] = 1;", "void unused() { get_local_id(0); }", IDS),
        ("o[0] = 1;", "kernel void other() { vendor_only(); }", IDS),
        ("int other = 1; o[0] = other;", "kernel void other() { get_group_id(0); }", IDS),
        ("o[0] = 1;\n#if 0\nget_local_id(0);\n#endif", "", IDS),
        ("const int unused = (int)get_local_id(0); o[0] = __builtin_popcount(w);", "", IDS),
        ("int unused = (o[0] = get_local_id(0));", "", GROUPS),
        ("int unused = f(get_local_id(0));", "int f(int i) { return i; }", GROUPS),
        ("o[0] = get_global_size(0);", "", RANGE),
        ("o[0] = f();", "int f() { return get_global_offset(1); }", RANGE),
        ("o[0] = get_local_id(0);", "", GROUPS),
        ("o[0] = (get_num_groups)(0);", "", GROUPS),
        ("o[0] = get_local_\\\nsize(0);", "", GROUPS),
        ("o[0] = ID(group)(0);", "#define ID(kind) get_##kind##_id", GROUPS),
        ("o[0] = get_global_id(0);", "#define get_global_id get_local_id", GROUPS),
        (
            "o[0] = f();",
            "int g(); int f() { return g(); } int g() { return get_group_id(0); }",
            GROUPS,
        ),
        ("other(o);", "kernel void other(global float *o) { *o = get_local_size(0); }", GROUPS),
        ("float4 v = (float4)(0, 0, 0, get_local_id(0)); o[0] = v.w;", "", GROUPS),
        ("o[0] = as_float((int)get_local_id(0));", "", GROUPS),
        ("struct { int a, b; } s = {.b = get_local_id(0)}; o[0] = s.b;", "", GROUPS),
        ("o[0] = ({ int i = get_local_id(0); i; });", "", GROUPS),
        ("o[0] = w ?: get_local_id(0);", "", GROUPS),
        ("switch (w) { case 1: default: o[0] = get_local_id(0); }", "", GROUPS),
        ("o[0] = elsewhere();", "int elsewhere(void);", GROUPS),
        ("int elsewhere(void); o[0] = elsewhere();", "", GROUPS),
        ('__asm__("nop");', "", GROUPS),
        ("o[0] = vendor_only();", "", GROUPS),
        ("int i __attribute__((cleanup(f)));", "void f(int *i) { get_local_id(0); }", GROUPS),
        ("o[0] = 1;", '#include "not_there.h"', GROUPS),
        ("o[0] = 1;", "#if __has_builtin(x)\n#endif", GROUPS),
        ("o[0] = get_global_size(0);", "#undef get_global_size", GROUPS),
        ("barrier(CLK_GLOBAL_MEM_FENCE);", "", COOPERATION),
        ("local int shared; shared = 1;", "", COOPERATION),
        ("f();", "#define SYNC barrier(1)\nvoid f() { SYNC; }", COOPERATION),
        ("o[0] = sub_group_reduce_add(1);", "", COOPERATION),
        ("o[0] = work_group_reduce_add(1);", "", COOPERATION),
    ],
)
def test_what_a_kernel_observes(body, before, expected):
    found = traits(body, before)
    assert found.observes == expected, found.evidence


def test_a_local_argument_is_cooperation():
    assert traits("", arguments="local float *scratch").observes == COOPERATION


def test_a_twin_would_not_share_global_variables():
    body = "o[0] = ++calls + get_global_size(0);"
    assert traits(body, "global int calls;", "-cl-std=CL2.0").observes == GROUPS
    assert traits(body.replace("++", ""), "constant int calls = 1;").observes == RANGE


def test_options_and_the_devices_macros_decide_branches():
    body = "#if MODE == 2 || defined(cl_vendor_x)\no[0] = get_local_id(0);\n#endif"
    assert traits(body, options="-DMODE=1").observes == IDS
    assert traits(body, options="-D MODE=2").observes == GROUPS
    assert traits(body, options="-DMODE=1", macros={"cl_vendor_x": "1"}).observes == GROUPS
    assert traits(body, "#define MODE LEVEL", macros={"LEVEL": "2"}).observes == GROUPS
    assert traits("o[0] = ID(0);", options="-DID=get_group_id").observes == GROUPS
    # The parser's own target must not stand in for the device's.
    assert traits("#ifndef __SPIR__\no[0] = get_local_id(0);\n#endif").observes == GROUPS


@pytest.mark.parametrize(
    "before",
    [
        "// CR ends\r#if ON_DEVICE\r#define V get_local_id(0)\r#else\r#define V 1\r#endif",
        "#warning a/*b\n#if ON_DEVICE\n#define V get_local_id(0)\n#else\n#define V 1\n#endif/**/",
        "#if X == 'a'\n#define V get_local_id(0)\n#else\n#define V 1\n#endif",
    ],
)
def test_no_branch_hides_from_the_device(before):
    assert traits("o[0] = V;", before, "-DX='a'", {"ON_DEVICE": "1"}).observes == GROUPS


def test_language_versions():
    assert traits("o[0] = 1;", options="-cl-std=CL1.1").observes == IDS
    version = {"__OPENCL_C_VERSION__": "300"}
    found = traits("o[get_global_linear_id()] = G;", "const float G = 2;", macros=version)
    assert found.observes == RANGE, found.evidence


def test_headers_that_a_driver_might_find_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("sub", "inc/sub"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "h.h").write_text("int width() { return get_global_size(0); }")
    assert traits("o[0] = 1;", '#include "sub/h.h"', "-I inc").observes == GROUPS
    assert traits("o[0] = width();", '#include "sub/h.h"').observes == RANGE
    assert traits("o[0] = width();", options="-include sub/h.h").observes == GROUPS


def test_includes_are_followed_and_read_again_when_they_change(tmp_path):
    folder = tmp_path / "my headers"
    folder.mkdir()
    for builtin, expected in (("get_global_id", IDS), ("get_num_groups", GROUPS)):
        (folder / "place.h").write_text(f"int place() {{ return as_int((uint){builtin}(0)); }}")
        assert (
            traits("o[place()] = 1;", '#include "place.h"', f'-I "{folder}"').observes == expected
        )


def test_files_as_editors_save_them():
    source = (
        "\ufeff// größe\r\nkernel void k(global int *o)\r\n{\r\n\to[get_global_id(0)] = 1;\r\n}"
    )
    assert analyse(source, "", "k", dict.fromkeys).traits.observes == IDS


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
def test_the_contiguous_axis(body, reads, writes):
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
def test_what_local_arrays_suggest(body, items, shape):
    found = traits(f"int x = get_local_id(0), y = get_local_id(1); {body}")
    assert (found.local_array_items, found.local_array_shape[:2]) == (items, shape)


def test_a_very_long_expression_is_still_judged():
    found = traits("o[0] = get_local_id(0)" + " + w" * 2000 + "; int table[100];")
    assert (found.observes, found.private_bytes) == (GROUPS, 400)
