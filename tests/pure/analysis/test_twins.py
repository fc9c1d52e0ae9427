"""Which kernels get twins, what their text relies on, and how their launches cover a range."""

from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clsize.analysis.parsing import parse
from clsize.analysis.twins import (
    Facts,
    axes_with_arguments,
    general_twin,
    parsed_kernel,
    twin_variants,
)
from clsize.analysis.twins.interior import find_interior
from clsize.model import DeviceDescription, LaunchError, Limits, Quirk, check_launch

POCL = DeviceDescription(
    limits=Limits(device_type="cpu", compute_units=4),
    quirks=frozenset({Quirk.COMPILES_EACH_LOCAL_SIZE, Quirk.ROUNDS_AS_WRITTEN}),
)
GPU = DeviceDescription(limits=Limits(vendor="nvidia", compute_units=100))
FACTS = Facts((640, 480), (0, 0), ((2, 640), (3, 2)), unaliased=True)


def code_of(twin):
    return "".join(twin.source.split())


def outlined(body, before="", options=""):
    source = f"""{before}
        kernel void k(global float *o, global const float *in, int w, int r) {{
            int x = get_global_id(0), y = get_global_id(1); {body}
        }}"""
    return parsed_kernel(parse(source, options, "k", dict.fromkeys))


@pytest.mark.parametrize(
    ("body", "before", "cause"),
    [
        ("o[get_local_id(0)] = 1;", "", "get_local_id"),
        ('printf("%d", x);', "", "printf"),
        ("o[x] = __COUNTER__;", "", "__COUNTER__"),
        ("o[x] = clsize_item;", "constant int clsize_item = 1;", "clsize_item"),
        ("o[x] = 1;", "#undef get_global_id", "as a macro"),
        ("o[x] = undeclared;", "", "did not parse"),
    ],
)
def test_kernels_with_no_twin_say_why(body, before, cause):
    found = outlined(body, before)
    assert cause in found.outline.refusal and cause in found.outline.general_refusal
    assert twin_variants(found, FACTS, POCL) == [] and general_twin(found, 2, POCL) is None


@pytest.mark.parametrize(
    ("body", "options", "cause"),
    [
        ("o[x] = 1;", "-cl-fast-relaxed-math", "relaxed maths"),
        ("o[x] = 1;", "-cl-opt-disable", "without optimisation"),
        ("atomic_inc((global int *)o);", "", "atomic_inc"),
        ("while (!((volatile global float *)o)[0]);", "", "volatile"),
        ("**(global float *global *)o = 1;", "", "follow pointers"),
        ("*(global float *)(ulong)w = 1;", "", "follow pointers"),
    ],
)
def test_some_kernels_get_only_the_general_twin(body, options, cause):
    found = outlined(body, options=options)
    assert cause in found.outline.refusal
    assert twin_variants(found, FACTS, POCL) == [] and general_twin(found, 2, POCL)


def test_the_outline_lists_parameters_by_use():
    found = outlined("o[y * w + x] = in[x];").outline
    assert (found.integers, found.buffers, found.written) == ({2: "i"}, (0, 1), {0})


def test_a_twin_relies_only_on_what_it_is_told():
    found = outlined("o[y * w + x] = in[x + r];")
    told, *others = twin_variants(found, FACTS, GPU)
    assert (told.constants, told.needs_unaliased) == (FACTS.constants, True)
    assert told.summary.startswith("w = 640 and r = 2 are constant")
    assert len({each.key for each in (told, *others)}) == 1 + len(others) <= 3
    for untold in twin_variants(found, FACTS._replace(constants=(), unaliased=False), GPU):
        assert (untold.constants, untold.needs_unaliased) == ((), False)
        assert "restrict" not in untold.source


@pytest.mark.parametrize(
    "statement",
    [
        "o[x] = DIVIDED(in[x], r);",
        "int n = r + 1; o[x] = DIVIDED(in[x], n);",
        "o[x] = inverse(r);",
        "int n[1] = {r}; o[x] = DIVIDED(in[x], n[0]);",
        "int n; put(&n, r); o[x] = DIVIDED(in[x], n);",
        "float n = 3; if (r > 1) n = 7; o[x] = DIVIDED(in[x], n);",
        "float n = 3; if (r < 1) n = in[0]; o[x] = DIVIDED(in[x], n);",
        "int n = 0; while (true) { if (n > r) break; n++; } o[x] = DIVIDED(in[x], n);",
        "for (int k = 0; k < r; k++) o[x] += DIVIDED(in[x], table[k]);",
        "o[x] = r; o[x] = DIVIDED(in[x], o[x]);",
        "int2 n = (int2)(r, in[0]); o[x] = DIVIDED(in[x], n.x);",
    ],
)
def test_a_constant_is_hidden_from_a_division_however_it_gets_there(statement):
    before = """#define DIVIDED(a, b) a / b
        constant float table[] = {3, 7};
        void put(int *to, int n) { *to = n; }
        float inverse(int n) { return DIVIDED(1.0f, n); }"""
    found = outlined(f"o += y * w; {statement}", before)
    twin = twin_variants(found, FACTS, GPU)[0]
    assert twin.constants == FACTS.constants and "/clsize_hide_float(" in code_of(twin)


@pytest.mark.parametrize("target", ["a[1]", "*(a + 1)", "(a)[1]", "*++a", "(n ? a : a)[1]"])
def test_a_constant_is_followed_through_a_parameter_written_as_an_array(target):
    helper = f"void put(int a[2], int n) {{ {target} = n; }}"
    found = outlined("int kept[2]; put(kept, r); o[x] = in[x] / kept[1];", helper)
    assert "clsize_hide_float(kept[1])" in twin_variants(found, FACTS, GPU)[0].source


def test_a_gpu_is_told_how_far_to_unroll_a_long_loop():
    found = outlined("for (int i = 0; i < w; i++) o[y * w + x] += in[i * w + x];")
    assert '_Pragma("unroll 32") for' in twin_variants(found, FACTS, GPU)[0].source


def test_an_argument_is_hidden_only_where_it_could_be_folded():
    found = outlined("o[y * w + x] = in[x] / w + exp(0.5f * r) + (in[x] + r) + in[x] / 3;")
    twin = twin_variants(found, FACTS, GPU)[0]
    assert twin.constants == FACTS.constants
    assert (
        "o[y*w+x]=in[x]/clsize_hide_float(w)+exp(clsize_hide_float(0.5f*clsize_hide_float(r)))"
        "+(in[x]+r)+in[x]/3;"
    ) in code_of(twin)


@pytest.mark.parametrize(
    ("term", "hidden"),
    [
        ("in[x]*in[y]*r", "*clsize_hide_float(r)"),
        ("(x>0?in[x]*in[y]:0)", "clsize_hide_float((x>0?"),
    ],
)
def test_a_twin_opens_no_new_way_to_fuse_a_product_with_a_sum(term, hidden):
    twin = twin_variants(outlined(f"o[y * w + x] += {term};"), FACTS, GPU)[0]
    assert hidden in code_of(twin)


@pytest.mark.parametrize(
    ("body", "bounds"),
    [
        ("if (x < w - 9) o[x] = 1;", ((0, 631), (0, 480))),
        ("if (x == 0 || y == 479) return;", ((1, 640), (0, 479))),
        ("for (int k = -r; k <= r; k++) o[x] += in[clamp(x + k, 0, w - 1)];", ((2, 638), (0, 480))),
        (
            "for (int j = y - r; j < y + r; j++) if (j >= 0 && j < 480) o[x]++;",
            ((0, 640), (2, 479)),
        ),
        ("o[x] = x < w / 2;", ((0, 640), (0, 480))),
    ],
)
def test_the_interior_is_where_border_tests_agree(body, bounds):
    found = find_interior(outlined(body).reach.syntax, FACTS, 999)
    assert found.bounds == bounds


def test_a_driver_that_ends_long_loops_gets_no_loop_around_the_kernel():
    device = DeviceDescription(limits=POCL.limits, quirks=frozenset({Quirk.ENDS_LONG_LOOPS}))
    found = outlined("o[y * w + x] = in[max(x - r, 0)];")
    for twin in (*twin_variants(found, FACTS, device), general_twin(found, 2, device)):
        assert prod(twin.launch(*FACTS[:2], device.limits).global_size) >= prod(FACTS.extents)


def test_the_general_twin_refuses_an_offset_that_it_cannot_pass():
    twin = general_twin(outlined("o[x] = 1;"), 2, GPU)
    with pytest.raises(LaunchError, match="offset"):
        twin.launch((8, 8), (0, 2**32), GPU.limits)


def test_other_kernels_are_not_built_again():
    other = "kernel void other(global float *o) { o[0] = tgamma(o[1]); }"
    assert "tgamma" not in general_twin(outlined("o[x] = 1;", other), 2, POCL).source


@pytest.mark.parametrize(("strides", "axis"), [((1, 640), 0), ((480, 1), 1)])
def test_strides_passed_as_arguments_reveal_the_contiguous_axis(strides, axis):
    found = outlined("o[x * w + y * r] = in[x * w + y * r];")
    constants = tuple(enumerate(strides, 2))
    assert axes_with_arguments(found, constants) == ((axis,), (axis,))
    twin = twin_variants(found, FACTS._replace(constants=constants), POCL)[0]
    assert f"along axis {axis}" in twin.summary


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 10**6), min_size=1, max_size=3).map(tuple),
    st.sampled_from([POCL, GPU]),
    st.sampled_from([(12, (12, 12, 12)), (256, (256, 1, 1)), (1024, (1024, 1024, 64))]),
)
def test_the_real_launch_is_legal(extents, device, most):
    found, offset = outlined("o[x * w + y] = in[y * w + x];"), (5,) * len(extents)
    limits = Limits(max_work_group_size=most[0], max_work_item_sizes=most[1])
    specialised = twin_variants(found, Facts(extents, offset, (), True), device)
    for twin in (*specialised, general_twin(found, len(extents), device)):
        launch = twin.launch(extents, offset, limits)
        check_launch(limits, launch)
        assert len(launch.global_size) == len(extents) and prod(launch.global_size) > 0


@pytest.mark.parametrize(
    ("term", "is_unrolled"),
    [
        ("in[x + d]", True),
        ("in[x + d] * sin(in[0] * d)", True),  # A block shares these calls.
        ("fmod(in[x + d], 0.3f)", False),
        ("convert_uchar_sat_rte(in[x + d])", False),
        ("floor(in[x + d])", False),
        ("in[x + d] > 0 ? sin(in[0] * d) : 0", False),
    ],
)
def test_a_large_built_in_is_not_written_out_hundreds_of_times(term, is_unrolled):
    found = outlined(f"float s = 0; for (int d = 0; d < 100 * r; d++) s += {term}; o[x] = s;")
    assert ("is unrolled" in twin_variants(found, FACTS, POCL)[0].summary) == is_unrolled
