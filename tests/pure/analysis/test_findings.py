"""What one run learns of a kernel serves the next, and twins share programs where that is safe."""

from dataclasses import replace

import pytest

from clsize.analysis import findings, process
from clsize.analysis.findings import Findings
from clsize.analysis.twins import Facts, twin_programs
from clsize.model import DeviceDescription, Limits, Observes, Quirk

POCL = DeviceDescription(
    limits=Limits(device_type="cpu"), quirks=frozenset({Quirk.COMPILES_EACH_LOCAL_SIZE})
)
GPU = DeviceDescription(limits=Limits())
KERNEL = "kernel void k(global float *o, int w) { o[get_global_id(1) * w + get_global_id(0)]++; }"
FACTS = Facts((640, 480), (0, 0), ((1, 640),), unaliased=True)
ASK = dict.fromkeys


def answers(found):
    texts = found.twins(ASK, FACTS), found.general_twin(ASK, 2)
    return found.analysis(ASK), found.outline(ASK), *texts, found.contiguous_axes(ASK, ((1, 1),))


@pytest.mark.parametrize("device", [POCL, GPU])
def test_a_later_run_needs_no_parser(device, tmp_path, monkeypatch):
    (tmp_path / "a.h").write_text("#define A 1")
    inputs = f'#include "a.h"\n{KERNEL}', f'-I "{tmp_path}"', "k", device, ""
    first, second = Findings(*inputs), Findings(*inputs)
    expected = answers(first)
    assert expected[0].traits.observes == Observes.GLOBAL_IDS and expected[2] and first.has_news
    monkeypatch.setattr(findings, "parse", None)
    second.load(first.dump())
    assert second.key == first.key and repr(answers(second)) == repr(expected)
    assert second.analysis(None) == expected[0] and not second.has_news


def test_the_key_changes_with_all_that_an_answer_depends_on(tmp_path, monkeypatch):
    def key(source="", options="", name="k", device=POCL, compiler=""):
        text = f'#include "a.h"\n{source}'
        return Findings(text, f'-I "{tmp_path}" {options}', name, device, compiler).key

    keys = [key(), key(" "), key(options="-DA"), key(name="j"), key(compiler="2")]
    keys.append(key(device=replace(POCL, vector_bytes=64)))
    for contents in "12":
        (tmp_path / "a.h").write_text(contents)
        keys.append(key())
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-DB")
    keys.append(key())
    monkeypatch.setattr(findings, "_own_code", lambda: "another release")
    assert len({*keys, key()}) == len(keys) + 1


@pytest.mark.parametrize("text", ["", "[1]", '{"eval": ["1"]}', '{"dict": [1]}', '{"Use": []}'])
def test_damaged_text_is_passed_over(text):
    found = Findings(KERNEL, "", "k", POCL, "")
    found.load(text)
    assert found.analysis(ASK).traits.observes == Observes.GLOBAL_IDS


def test_a_failure_is_not_remembered(monkeypatch):
    def fail(*_):
        raise process.NoSyntax("libclang is missing")

    found = Findings(KERNEL, "", "k", POCL, "")
    monkeypatch.setattr(findings, "parse", fail)
    assert "missing" in found.analysis(ASK).traits.evidence and found.twins(ASK, FACTS) == []
    assert not found.has_news


@pytest.mark.parametrize(
    ("before", "options", "programs"),
    [
        ("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\nconstant int n = 1;", "-DN=2", 1),
        ("#pragma OPENCL FP_CONTRACT OFF", "", 2),
        ("constant int n = 1;\n#ifdef n\n#endif", "", 2),
        ("typedef unsigned char uchar;", "", 2),
        ("", "-cl-mad-enable", 2),
        ("", "-Dexp=native_exp", 2),
    ],
)
def test_which_twins_share_a_program(before, options, programs):
    pairs = (KERNEL, ""), (f"{before}\n{KERNEL}", options)
    texts = [Findings(*pair, "k", POCL, "").twins(ASK, FACTS)[0] for pair in pairs]
    assert len(twin_programs(texts)) == programs
    assert twin_programs(texts) == twin_programs(reversed(texts))
