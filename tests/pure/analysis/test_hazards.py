"""Each freedom that a twin would give the compiler is guarded, withheld, or ends the twin."""

from dataclasses import replace

import pytest

from clsize.analysis.findings import Findings
from clsize.analysis.twins import Facts
from clsize.model import DeviceDescription, Limits, Quirk
from clsize.planning.planner import make_plan
from clsize.planning.request import Request

CPU = Limits(device_type="cpu", compute_units=4)
POCL = DeviceDescription(
    limits=CPU,
    quirks=frozenset({Quirk.COMPILES_EACH_LOCAL_SIZE, Quirk.ROUNDS_AS_WRITTEN}),
    vector_bytes=64,
)
INTEL = DeviceDescription(limits=CPU, quirks=frozenset({Quirk.CHOOSES_VECTOR_AXIS}))
GPU = DeviceDescription(limits=Limits())
NVIDIA = replace(GPU, quirks=frozenset({Quirk.INLINE_PTX}))
FACTS = Facts((640, 480), (0, 0), ((3, 640), (4, 2)), unaliased=True)
WINDOW = "for (int d = -r; d <= r; d++)"


def findings(body, device, before=""):
    source = f"""{before}
        kernel void k(global float *o, global const float *a, global int *n, int w, int r) {{
            int x = get_global_id(0), y = get_global_id(1), i = y * w + x; {body}
        }}"""
    return Findings(source, "", "k", device, "")


def twins(body, device=POCL, before="", facts=FACTS):
    return findings(body, device, before).twins(dict.fromkeys, facts)


def body_of(twin):
    return "".join(twin.source.rpartition("get_global_id(1)")[2].partition("#")[0].split())


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("o[i] = r * 0.1f + a[i];", "clsize_hide_float(r)*0.1f"),
        ("*(global uchar *)n = (uchar)a[i + r];", "(uchar)convert_int(a[i+r])"),
        ("*(global short *)n = convert_short_rte(a[i + r]);", "convert_int_rte(a[i+r])"),
        ("o[i] = convert_char_sat(a[i + r]);", "clsize_number_float(a[i+r])"),
        ("*(global uchar *)n = a[i] > 9 ? 9 : (uchar)a[r];", "(uchar)convert_int(a[r])"),
        ("n[i] = r * 1e9f;", "clsize_convertible_float(r*1e9f)"),
        ("n[i] = n[i] / (r - 2);", "/clsize_divisor_int((r-2))"),
        ("n[i] = n[i] * r > 0;", "n[i]*clsize_hide_int(r)"),
        ("n[i] = x * 19349663 >> r;", "clsize_hide_int(x)*19349663"),
        ("o[i] = r; n[i] = 0; o[i] = o[i] * 0.3f + a[i];", "clsize_hide_float(o[i])*0.3f"),
    ],
)
def test_an_operand_is_guarded(body, expected):
    assert expected in body_of(twins(body)[0])


def test_on_nvidia_work_items_share_no_summed_product():
    body = f"float s = 0; {WINDOW} {{ int j = i + d; s += a[r] * a[j]; }} o[i] = s;"
    assert "a[r]*clsize_own_float(a[j])" in body_of(twins(body, NVIDIA)[0])


def test_the_general_twin_converts_as_scalars_too():
    twin = findings("*(global uchar *)n = (uchar)a[i];", POCL).general_twin(dict.fromkeys, 2)
    assert "(uchar)convert_int(a[" in body_of(twin)


def test_an_ordinary_filter_needs_no_guard():
    body = f"float s = 0; {WINDOW} s += a[d + r] * a[(y + d) * w + x] / r; o[i] = s;"
    twin = twins(body)[0]
    assert "clsize_" not in body_of(twin) and not twin.branches_on_data
    assert twins("if (a[i] > r) o[i] = 1;")[0].branches_on_data


def test_code_that_macros_make_is_edited():
    before = """#define SCALED(v) v * STEP
        #define STEP 0.1f
        #define READER(name) float name(global const float *p) { return p[get_global_id(0)]; }
        READER(here)"""
    twin = twins("o[i] = SCALED(r) + here(a) * M_PI_F;", before=before)[0]
    assert twin.constants == FACTS.constants
    assert "clsize_hide_float(r)*0.1f+here(a)*M_PI_F" in body_of(twin)


def test_macros_stay_where_writing_them_out_changes_the_meaning():
    twin = twins("o[i] = SCALED(r) + a[i] + __LINE__;", before="#define SCALED(v) v * 0.1f")[0]
    assert "SCALED(r)" in body_of(twin) and twin.constants == ((3, 640),)


def test_an_argument_stays_a_variable_where_the_original_folds_too():
    before = "float f(int k, float z) { return k * 0.1f + z; }"
    assert twins("o[i] = f(r, a[i]) + f(7, a[i]);", before=before)[0].constants == ((3, 640),)


@pytest.mark.parametrize(
    ("body", "device"),
    [
        ("o[i] = 0.1f; n[i] = r; o[i] = o[i] * 0.3f + a[i];", POCL),
        ("for (int d = 0; d < 99; d++) o[i] += d * 0.1f + a[i + d * r];", POCL),
        ("n[i] = clamp((int)a[i + r], -32768, 32767);", POCL),
        ("n[i] = a[i] > 9 ? 9 : (uchar)a[r];", POCL),
        ("uchar v = n[i]; v += a[i + r]; n[i] = v;", POCL),
        ("n[i] = (uint)a[i + r];", replace(POCL, vector_bytes=32)),
        ("float t = a[i] * a[r]; if (x > 0) o[i] = t + a[0];", GPU),
        ("n[i] = n[i] / (x > 0);", NVIDIA),
        ("o[i] = a[i] * a[r] + a[x] * a[y];", NVIDIA),
        ("o[i] = a[i] * a[r] + (x ? a[i - 1] : 0);", NVIDIA),
        ("o[i] = a[i] * a[r] + a[x]; n[i] = a[r] * a[i] > 0;", NVIDIA),
        ("float v = 1; if (n[i]) v = a[i]; o[i] = v * 0.3f + a[r];", NVIDIA),
        (f"float s = 0; {WINDOW} s += a[i] * a[r]; o[i] = s;", NVIDIA),
    ],
)
def test_no_twin_where_nothing_keeps_the_bits(body, device):
    assert twins(body, device) == [] and twins("o[i] = a[i + r];", device)


def test_weights_are_worked_out_apart_from_the_loop_over_work_items():
    body = f"{WINDOW} o[i] += exp(d * d / a[0]) * exp(a[i + d]);"
    assert "clsize_f0(d*d/a[0])*exp(a[i+d])" in body_of(twins(body)[0])


@pytest.mark.parametrize(
    ("term", "pragma", "radius"),
    [
        ("pow(a[i + d], a[0])", "", 3),
        ("a[i + d]", "", 9000),
        ("a[i + d]", '_Pragma("unroll")', 9000),
    ],
)
def test_code_that_is_slow_to_compile_is_not_unrolled(term, pragma, radius):
    facts = FACTS._replace(constants=((3, 640), (4, radius)))
    (twin,) = twins(f"{pragma} {WINDOW} o[i] += {term};", facts=facts)
    assert twin.operations < 500 and twin.promise < 1.2 and "unrolled" not in twin.summary
    assert ((4, radius) in twin.constants) != bool(pragma)


def test_coordinates_in_vectors_show_the_border():
    body = """int2 p = (int2)(x, y), e = (int2)(r, 0);
        for (int d = -e.x; d <= e.x; d++) o[i] += a[max(p + d * (int2)(1, 1), 0).x];"""
    assert "a border of 2 runs apart; a loop is unrolled" in twins(body)[0].summary


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("o[i] = exp(a[i]) * rsqrt(a[i]);", "calls exp"),
        (f"{WINDOW} o[i] += a[i + d];", "in a loop"),
        ("n[i] = (ushort)a[i];", "converts"),
        ("n[i] /= r;", "divides"),
        ("o[i] = undeclared;", "did not parse"),
        (f"o[i] = a[i] * a[0] + as_int(a[1]) / 3; {WINDOW} n[i] += d;", ""),
    ],
)
def test_intel_keeps_the_shapes_that_it_rounds_by(body, cause):
    found = findings(body, INTEL)
    traits, outline = found.analysis(dict.fromkeys).traits, found.outline(dict.fromkeys)[0]
    plan = make_plan(CPU, traits, Request((1_000_003, 7), (0, 0)))
    assert cause in plan.reason and cause in outline.refusal
    assert (plan.launches[0].local_size is None) == bool(outline.refusal) == bool(cause)
    on_pocl = findings(body, POCL).analysis(dict.fromkeys).traits.rounds_by_shape
    assert bool(on_pocl) == ("ushort" in body)
