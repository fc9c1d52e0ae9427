"""The quick looks at a program's text, and snapshots of its included files."""

import os

import pytest

from clsize.analysis.includes import Snapshot, snapshot_includes
from clsize.analysis.preprocessor import may_need_much_stack, mentions_groups


def program(body, before=""):
    return f"""{before}
        kernel void k(global float *o, int w) {{ const int i = get_global_id(0); {body} }}"""


@pytest.mark.parametrize(
    ("body", "before", "expected"),
    [
        ("o[i] = 1; // barrier", "", False),
        ("o[i] = 1;", "kernel void other() { if (1) { barrier(1); } }", False),
        ("o[get_local_id(0)] = 1;", "", True),
        ("f();", "kernel void other() {} void f() { barrier(1); }", True),
        ("other();", "kernel void other() { barrier(1); }", True),
        ("o[ID(group)(0)] = 1;", "#define ID(kind) get_##kind##_id", True),
        ("o[get_gr\\\noup_id(0)] = 1;", "", True),
        ("", "#include SOMETHING", True),
    ],
)
def test_mentions_groups(body, before, expected):
    assert mentions_groups(program(body, before), "k") == expected


def test_the_screens_read_headers_and_options(tmp_path):
    (tmp_path / "h.h").write_text("void f() { int t[SIZE]; barrier(1); }")
    source, options = program("f();", '#include "h.h"'), f'-I "{tmp_path}"'
    assert mentions_groups(source, "k", options)
    assert mentions_groups(program("o[ID(0)] = 1;"), "k", "-DID=get_local_id")
    assert may_need_much_stack(source, f"{options} -DSIZE=1000")
    assert not may_need_much_stack(source, f"{options} -DSIZE=4")


@pytest.mark.parametrize(
    ("body", "before", "expected"),
    [
        ("o[i] = 2 * o[i + 1] + max(o[w], o[1000]); o[5000] = 1;", "", False),
        ("if (o[999] > 0) o[i] = 1; else o[AT(i)] = 2 * o[AT(w)];", "", False),
        ("o[AT(i)] = 2 * o[AT(w)];", "#define AT(x) (3 * (x))", False),
        ("float a[3][3], b[N]; a[0][w] = b[1];", "#define N 4", False),
        ("local float t[1024]; o[i] = table[w];", "constant float table[999] = {1};", False),
        ("V v = {1, 2}; o[i] = v.x;", "typedef struct { float x, y; } V;", False),
        ("int p[2048];", "", True),
        ("float a = o[0], p[2048];", "", True),
        ("float (p)[2048];", "", True),
        ("float16 p[8];", "", True),
        ("int p[20][20];", "", True),
        ("int p[1 << 12];", "", True),
        ("const int n = 4096; int p[n];", "", True),
        ("int p[n];", "enum { n = 4096 };", True),
        ("int p[sizeof(w) * 999];", "", True),
        ("local int *p[999];", "", True),
        ("o[0] = (int[999]){1}[w];", "", True),
        ("int ARRAY(999);", "#define ARRAY(w) p[w]", True),
        ("row a, b, c, d, e, f;", "typedef float row[16];", True),
        ("", "typedef struct { float t[1200]; } P; float g(P p) { return 0; }", True),
        ("f(); f(); f(); f(); f();", "void f() { int t[16]; }", True),
    ],
)
def test_may_need_much_stack(body, before, expected):
    assert may_need_much_stack(program(body, before), "") == expected


def test_a_snapshot_follows_every_branch_and_candidate(tmp_path):
    for name in ("first", "second/sub"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "second/sub/a.h").write_text('#include "../sub/a.h"\n#include "b.h"')
    inner = tmp_path / "second/sub/b.h"
    inner.write_text("1")

    def snapshot():
        source = "#if 0\n/**/ # /**/ inc\\\nlude <sub/a.h>\n#endif"
        return snapshot_includes(source, "-I first -Isecond", str(tmp_path))

    original = snapshot()
    assert original.proves(snapshot())
    times = inner.stat()
    inner.write_text("2")
    os.utime(inner, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not original.proves(snapshot())
    inner.write_text("1")
    assert original.proves(snapshot())
    (tmp_path / "first/b.h").write_text("1")
    assert not original.proves(snapshot())


def test_a_snapshot_says_when_it_cannot_know(tmp_path):
    assert snapshot_includes("// include nothing\n", "") == Snapshot()
    (tmp_path / "huge.h").write_bytes(b" " * 5_000_000)
    for source in ("#include NAME", '#include "huge.h"', '??=include "a.h"'):
        snapshot = snapshot_includes(source, "", str(tmp_path))
        assert not snapshot.proves(snapshot)
