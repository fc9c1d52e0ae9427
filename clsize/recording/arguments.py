"""The arrays among a function's arguments or results, through tuples, lists and dictionaries."""

from collections.abc import Callable, Hashable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from clsize.compute.memory import Memory
from clsize.compute.targets import target_of
from clsize.graph.values import Value

_EXACT = frozenset((bool, int, str, bytes, type(None), range, type(...)))
_INEXACT = (float, complex, np.generic)
_CODE = (ModuleType, FunctionType, np.ufunc)  # which count as constants, as they do under JAX


class Arguments(NamedTuple):
    signature: Hashable
    """All that a function can learn of them without reading an array."""
    starts: dict[Memory, int]
    """The different memories in order, each with the offset from which its arrays' count."""


class _UnknownObjectError(Exception):
    """An object may hold arrays, or change, without its identity showing that."""


def with_leaves(tree: Any, change: Callable[[Any], Any]) -> Any:
    """The same nest, with `change` applied to all that is not a tuple, a list or a dictionary."""
    kind = type(tree)
    if kind is list or kind is tuple:
        return kind([with_leaves(each, change) for each in tree])
    if isinstance(tree, tuple) and hasattr(kind, "_fields"):
        return tuple.__new__(kind, [with_leaves(each, change) for each in tree])
    if kind is dict:
        return {key: with_leaves(each, change) for key, each in tree.items()}
    return change(tree)


def is_plain(x: Any) -> bool:
    """Whether it never changes, and holds no array."""
    return type(x) in _EXACT or isinstance(x, (*_INEXACT, np.dtype, type))


def arguments_of(args: tuple[Any, ...], options: dict[str, Any]) -> Arguments | None:
    """None if a script could not serve them."""
    signature: list[Hashable] = []
    arrays: list[Value] = []
    try:
        _describe(args, signature, arrays)
        if options:
            _describe(options, signature, arrays)
    except _UnknownObjectError:
        return None
    starts: dict[Memory, int] = {}
    firsts: dict[Memory, int] = {}
    for k, x in enumerate(arrays):
        memory, start = x._memory, x._offset - x._layout.phase
        if memory.home is not target_of(x._queue).home:
            return None
        # Which earlier array it shares memory with, and how, decides the order of loads and stores.
        first = firsts.setdefault(memory, k)
        signature += memory.home, first, start - starts.setdefault(memory, start)
    return Arguments(tuple(signature), starts)


def _describe(tree: Any, signature: list[Any], arrays: list[Value]) -> None:
    kind = type(tree)
    if isinstance(tree, Value):
        signature += tree._layout, tree._access
        arrays.append(tree)
    elif isinstance(tree, (tuple, list)) or kind is dict:
        signature += kind, tuple(tree) if kind is dict else len(tree)
        for each in tree.values() if kind is dict else tree:
            _describe(each, signature, arrays)
    elif isinstance(tree, _INEXACT):
        signature += kind, np.asarray(tree).tobytes()  # which tells 0 from -0, and finds NaN equal
    elif is_plain(tree) or isinstance(tree, _CODE):
        signature += kind, tree
    else:
        raise _UnknownObjectError
