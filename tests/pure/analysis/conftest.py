import pytest

from clsize.analysis.traits import analyse


def _traits(body, before="", options="", macros=None, arguments="global float *o, int w, int h"):
    source = f"{before}\nkernel void k({arguments}) {{\n{body}\n}}"
    return analyse(source, options, "k", lambda names: {n: (macros or {}).get(n) for n in names})[0]


@pytest.fixture
def traits():
    """Analyses a kernel `k` with this body, on a device that defines only `macros`."""
    return _traits
