"""`program.name` makes a new Kernel each time. This lets each start with what the last one knew."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

_ALWAYS_RECORDED = 2

_generation = 0


class Siblings(dict[int, Any]):
    """The KernelState for each device, shared by the Kernel objects of one program and name."""

    retrievals = 0
    wants_arguments = False


def siblings_of(kernel: Any) -> Siblings:
    shared: Siblings = vars(kernel).setdefault("_clsize_states", Siblings())
    return shared


def sharing(retrieve: Callable[[Any, str], Any]) -> Callable[[Any, str], Any]:
    """Program.__getattr__, made to hand on what is known."""

    @functools.wraps(retrieve)
    def retrieve_and_share(program: Any, name: str) -> Any:
        if program.__dict__.get("_knl_retrieval_count", {}).get(name) == 1:
            # PyOpenCL warns its caller on the second retrieval, and that must stay the user.
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                kernel = retrieve(program, name)
            for warning in caught:
                warnings.warn(warning.message, stacklevel=2)
        else:
            kernel = retrieve(program, name)
        try:
            shared = program.__dict__["_clsize_siblings"][name, _generation]
        except KeyError:
            by_name = vars(program).setdefault("_clsize_siblings", {})
            shared = by_name[name, _generation] = Siblings()
        kernel._clsize_states = shared
        shared.retrievals += 1
        if shared.retrievals > _ALWAYS_RECORDED and not shared.wants_arguments:
            kernel._clsize_arguments = None
        return kernel

    return retrieve_and_share


def forget_siblings(program: Any = None) -> None:
    """Call when a program is built again; with no program, when builds stop being seen."""
    global _generation
    if program is None:
        _generation += 1
    else:
        vars(program).pop("_clsize_siblings", None)
