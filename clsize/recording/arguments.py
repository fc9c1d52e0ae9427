"""The arrays among a function's arguments or results, through tuples, lists and dictionaries."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clsize.graph.values import Value

_PLAIN = frozenset((bool, int, str, bytes, type(None), range, type(...)))


class UnknownObjectError(Exception):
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


def describe(tree: Any, signature: list[Any], arrays: list[Value]) -> None:
    """Add all that a function can learn of `tree` without reading an array, and add its arrays."""
    kind = type(tree)
    if isinstance(tree, Value):
        signature += tree._layout, tree._access
        arrays.append(tree)
    elif isinstance(tree, (tuple, list)) or kind is dict:
        signature += kind, tuple(tree) if kind is dict else len(tree)
        for each in tree.values() if kind is dict else tree:
            describe(each, signature, arrays)
    elif isinstance(tree, (float, complex, np.generic)):
        signature += kind, np.asarray(tree).tobytes()  # which tells 0 from -0, and finds NaN equal
    elif is_constant(tree):
        signature += kind, tree
    else:
        raise UnknownObjectError


def is_constant(x: Any) -> bool:
    """A module, a class or a function counts as one, as it does under JAX."""
    return type(x) in _PLAIN or isinstance(x, (float, complex, np.generic, np.dtype, *_CODE))


_CODE = (type, type(np), type(describe), np.ufunc)
