"""Programs that a library builds anew at every call."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize.launch.capture.programs import has_variables

SOURCE = "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }"


@pytest.fixture
def own(queue):
    """A queue in a context of its own."""
    if has_variables(cl.Program(queue.context, SOURCE).build("-DVALUE=0")):
        pytest.skip("the driver reports variables in every program, so none is shared")
    return clsize.create_queue(queue.device)


def value_of(queue, program):
    out = cla.empty(queue, 8, np.int32)
    program.fill(queue, out.shape, None, out.data)
    return out.get()[-1]


def built(queue, options, source=SOURCE):
    program = cl.Program(queue.context, source).build(options)
    return program, value_of(queue, program)


def test_equal_builds_soon_share_one_program(own):
    programs, values = zip(*(built(own, f"-DVALUE={n % 2}") for n in range(8)), strict=True)
    assert values == (0, 1) * 4
    assert programs[4] == programs[6] != programs[7]


def test_another_context_has_its_own(own, queue):
    kept = [built(own, "-DVALUE=1")[0] for _ in range(4)]
    program, value = built(queue, "-DVALUE=1")
    assert program not in kept and value == 1


def test_building_one_again_leaves_the_others_alone(own):
    programs = [built(own, "-DVALUE=1")[0] for _ in range(5)]
    for program in programs[2:4]:
        program.build("-DVALUE=0")
    assert [value_of(own, program) for program in programs[2:]] == [0, 0, 1]
    assert built(own, "-DVALUE=1")[1] == 1


def test_an_edited_header_is_compiled(own, tmp_path):
    source, values = f'#include "value.h"\n{SOURCE}', []
    for value in (3, 3, 3, 3, 4):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        values.append(built(own, ["-I", str(tmp_path)], source)[1])
    assert values == [3, 3, 3, 3, 4]


def test_programs_that_may_have_variables_are_never_shared(own):
    programs = [built(own, "-DVALUE=1 -cl-std=CL1.2")[0] for _ in range(4)]
    assert len({program.int_ptr for program in programs}) == 4


def test_kept_programs_go_with_the_last_queue(queue):
    context = cl.Context([queue.device])
    own = clsize.wrap(cl.CommandQueue(context))
    program = [built(own, "-DVALUE=1")[0] for _ in range(4)][-1]
    handle = cl.Program.from_int_ptr(program.int_ptr)
    del own, program
    assert handle.reference_count == 1
