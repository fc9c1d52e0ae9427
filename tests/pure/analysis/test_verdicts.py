import re
from pathlib import Path

import pyopencl
import pytest

from clsize.analysis.traits import analyse
from clsize.model import Observes

IDS, RANGE, GROUPS, COOPERATION = Observes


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
        ("o[f(w)] = 1;", "int f(int n) { return n ? f(n - 1) : 0; }", IDS),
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
def test_what_a_kernel_observes(traits, body, before, expected):
    found = traits(body, before)
    assert found.observes == expected, found.evidence


def test_a_local_argument_is_cooperation(traits):
    assert traits("", arguments="local float *scratch").observes == COOPERATION


def test_a_twin_would_not_share_global_variables(traits):
    body = "o[0] = ++calls + get_global_size(0);"
    assert traits(body, "global int calls;", "-cl-std=CL2.0").observes == GROUPS
    assert traits(body.replace("++", ""), "constant int calls = 1;").observes == RANGE


def test_options_and_the_devices_macros_decide_branches(traits):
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
def test_no_branch_hides_from_the_device(traits, before):
    assert traits("o[0] = V;", before, "-DX='a'", {"ON_DEVICE": "1"}).observes == GROUPS


def test_language_versions(traits):
    assert traits("o[0] = 1;", options="-cl-std=CL1.1").observes == IDS
    version = {"__OPENCL_C_VERSION__": "300"}
    found = traits("o[get_global_linear_id()] = G;", "const float G = 2;", macros=version)
    assert found.observes == RANGE, found.evidence


def test_headers_that_a_driver_might_find_elsewhere(traits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("sub", "inc/sub"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "h.h").write_text("int width() { return get_global_size(0); }")
    assert traits("o[0] = 1;", '#include "sub/h.h"', "-I inc").observes == GROUPS
    assert traits("o[0] = width();", '#include "sub/h.h"').observes == RANGE
    assert traits("o[0] = width();", options="-include sub/h.h").observes == GROUPS


def test_includes_are_followed_and_read_again_when_they_change(traits, tmp_path):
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


GROUP = "return get_group_id(0);"


@pytest.mark.parametrize(
    ("body", "before", "evidence"),
    [
        ("o[f(7)] = 1;", f"int f(__uint128_t seed) {{ {GROUP} }}", "did not parse"),
        ("o[f()] = 1;", f"vendor_t f() {{ {GROUP} }}", "did not parse"),
        ("o[f(0)] = 1;", f"int f(int a[UNKNOWN]) {{ {GROUP} }}", "did not parse"),
        ("S s = {get_group_id(0)}; o[0] = 1;", "typedef struct { odd_t a; } S;", "did not parse"),
        ("o[f()] = 1;", "#define F int f() { return odd(); }\nF", "did not parse"),
        ("o[f()] = 1;", "int g() { return odd(); } int f() { return g(); }", "g did not parse"),
        ("o[f()] = 1;", "__attribute__((vendor_magic)) int f() { return 0; }", "did not parse"),
        ("o[f(0)] = 1;", 'size_t f(uint) __asm__("_Z12get_local_idj");', "assembly"),
        ("o[0] = 1;", f'int f(uint) __asm__("_Z3sinf"); int f(uint i) {{ {GROUP} }}', "assembly"),
        ("o[0] = 1;", '__asm__("nop");', "assembly"),
        ("o[0] = 1;", f"size_t _Z13get_global_idj(uint i) {{ {GROUP} }}", "get_group_id"),
        ("o[0] = 1;", "__attribute__((constructor)) void f() {}", "constructor"),
        ("o[f()] = 1;", "__attribute__((weak)) int f() { return 0; }", "weak"),
        ("o[f()] = 1;", "#pragma redefine_extname f g\nint f() { return 0; }", "assembly|renames"),
        (
            "int i __attribute__((JOIN(clean, up)(f)));",
            "#define JOIN(a, b) a##b\nvoid f(int *i) { get_local_id(0); }",
            "cleanup|address of function",
        ),
        ("o[get_global_id(0)] = 1;", "size_t get_global_id(uint);", "declares again"),
        ("o[0] = _local_id_x;", "extern constant size_t _local_id_x;", "does not define"),
        ("extern constant int e; o[0] = e;", "", "does not define"),
        ("o[0] = *p;", "extern constant int e; constant int *constant p = &e;", "does not define"),
        ("o[0] = (ulong)__builtin_frame_address(0);", "", "not a known built-in"),
        ("other(o);", "kernel void other(global float *o) {}", "calls the kernel other"),
        ("o[f(w)] = 1;", "int f(int n) { return n ? f(n - 1) : get_group_id(0); }", "get_group"),
        ("o[get_global_size(0)] = __TIME__[0];", "", "time of day"),
        ("o[get_global_size(0)] = 1;", "#/**/undef/**/get_global_size", "as a macro"),
        ("o[0] = 1;", '#define NAME "pyopencl-complex.h"\n#include NAME', "a macro names a file"),
    ],
)
def test_doubt_withholds_tiling(traits, body, before, evidence):
    found = traits(body, before)
    assert found.observes == GROUPS
    assert re.search(evidence, found.evidence), found.evidence


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("o[0] = s.a;", "typedef struct { int a; } rng_sampler_t; global rng_sampler_t s;"),
        ("o[0] = *p;", "constant int c = 1; constant int *global p = &c;"),
        ("o[0] = *p;", "global int g; global int *const p = &g;"),
        ("o[0] = f();", "int f() { static int calls; return ++calls; }"),
        ("int (^b)(void) = ^{ return 1; }; o[0] = b();", ""),
        ("o[0] = b();", "int (^const b)(void) = ^{ return (int)get_local_id(0); };"),
        ("enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ o[0] = 1; });", ""),
    ],
)
def test_state_and_blocks_withhold_tiling(traits, body, before):
    found = traits(body, before, "-cl-std=CL2.0")
    assert found.observes == GROUPS
    assert re.search("outlives the launch|a block|enqueue_kernel", found.evidence), found.evidence


def test_names_of_types_decide_nothing(traits):
    before = "typedef struct __local_ { int a; } __local_t; struct __local__ { int a; };"
    assert traits("__local_t s = {1}; o[0] = s.a;", before).observes == IDS
    before = "typedef local int *hidden;"
    assert traits("", before, arguments="hidden p").observes == COOPERATION
    assert traits("", arguments="local int p[]").observes == COOPERATION
    assert traits("", options="-cl-std=CL2.0", arguments="read_only pipe int p").observes == GROUPS


def test_options_that_the_parser_cannot_follow(traits):
    for options in ("-imacros x.h", "-Wp,-DX", "-cl-std=CLC++", "-x clc++", '-DX="a'):
        assert traits("o[0] = 1;", options=options).observes == GROUPS
    assert traits("o[0] = 1;", options="-cl-mad-enable -w -Werror -g").observes == IDS


def test_a_pasted_macro_of_the_device_picks_the_function(traits):
    before = f"""int f120() {{ return 0; }} int f300() {{ {GROUP} }}
        #define PASTE(v) f##v
        #define PICK(v) PASTE(v)"""
    body = "o[0] = PICK(__OPENCL_VERSION__)();"
    assert traits(body, before, macros={"__OPENCL_VERSION__": "120"}).observes == IDS
    assert traits(body, before, macros={"__OPENCL_VERSION__": "300"}).observes == GROUPS


STANDARD = """
    o[0] = M_2_PI_F + M_LOG10E + M_2_SQRTPI_H + HALF_MAX + DBL_MANT_DIG + FP_ILOGBNAN + CLK_RGBA;
    half4 v = (half4)(1.0h); vstore_half4_rte(convert_float4(v), 0, (global half *)o);
    o[1] = atomic_cmpxchg(u, 1ul, 2ul) + atom_add(u, 1ul) + atomic_xchg(o, 1.0f) + (o == NULL);
    o[2] = read_imagef(a, s, (int2)(0)).x + (get_image_channel_data_type(a) == CLK_HALF_FLOAT);
    write_imageui(b, (int4)(0), convert_uint4_sat_rtz((double4)(as_size_t(u[0]))));
    __attribute__((opencl_unroll_hint(2))) for (int i = 0; i < vec_step(v); i++) o[i] = true;
    #pragma unroll
    for (int i = 0; i < 2; i++) o[i] = fast_length(shuffle((float2)(1), (uint2)(0))) + 'a';
"""
ATOMICS = """atomic_fetch_add_explicit((global atomic_int *)u, 1, memory_order_relaxed,
    memory_scope_device); atomic_store((global atomic_uint *)u, ctz(4u));"""


@pytest.mark.parametrize("version", ["1.2", "2.0", "3.0"])
def test_the_standard_language_parses(traits, version):
    found = traits(
        STANDARD + (ATOMICS if version > "1.2" else ""),
        "const sampler_t s = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;;",
        f"-cl-std=CL{version}",
        arguments="global float *o, global ulong *u, read_only image2d_t a, write_only image3d_t b",
    )
    assert found.observes == IDS, found.evidence


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("pyopencl-complex.h", "o[0] = cfloat_abs(cfloat_exp(cfloat_new(1, 2)));"),
        ("pyopencl-bessel-j.cl", "o[0] = bessel_jv(1, 2);"),
        (
            "pyopencl-random123/philox.cl",
            "philox4x32_ctr_t c; philox4x32_key_t y; o[0] = philox4x32(c, y).v[0];",
        ),
    ],
)
def test_pyopencls_headers_parse(traits, header, body):
    folder = Path(pyopencl.__file__).parent / "cl"
    macros = {"__OPENCL_VERSION__": "120", "__OPENCL_C_VERSION__": "120"}
    found = traits(body, f"#include <{header}>", f'-I "{folder}"', macros)
    assert found.observes == IDS, found.evidence


@pytest.mark.parametrize(
    ("body", "before", "expected"),
    [
        ("SYNC;", "", True),
        ("local int t[64]; t[get_local_id(0)] = 1;", "", True),
        ("local int t[9]; f(t);", "void f(local int *t) { do { SYNC; } while (0); }", True),
        ("for (int i = 0; i < w; i++) o[i] = 0; SYNC;", "", True),
        ("if (w) goto end; SYNC; end: ;", "", True),
        ("SYNC; SYNC;", "", False),
        ("while (w--) SYNC;", "", False),
        ("again: SYNC; if (w--) goto again;", "", False),
        ("f(); f();", "void f() { SYNC; }", False),
        ("f(w);", "void f(int n) { SYNC; if (n) f(n - 1); }", False),
        ("for (; g(); );", "void f() { SYNC; } int g() { f(); return 0; }", False),
        ("SYNC; vendor_only();", "", False),
        ("local float t[4]; event_t e = async_work_group_copy(t, o, 4, 0);", "", False),
        ("o[0] = get_local_id(0);", "", False),
    ],
)
def test_simple_cooperation(traits, body, before, expected):
    found = traits(body, f"#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n{before}")
    assert found.has_simple_cooperation == expected


def test_a_local_argument_is_not_simple(traits):
    assert not traits("", arguments="local float *scratch").has_simple_cooperation


def test_a_device_without_the_generic_address_space(traits):
    before = "#if X\n#endif\nvoid g(private int *p) {} void f(int *p) { g(p); }"
    found = traits("f(&w); o[0] = fract(o[1], o);", before, macros={"__OPENCL_C_VERSION__": "300"})
    assert found.observes == IDS, found.evidence
