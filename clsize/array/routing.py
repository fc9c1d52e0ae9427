"""Chooses for each call between our function and NumPy's of the same name."""

from collections.abc import Callable, Sequence
from functools import cache, wraps
from inspect import Parameter, signature
from math import inf
from typing import Any, TypeVar

import numpy as np

from clsize.array import host
from clsize.array.libraries import call_for_library, calling_module, needs_numpys
from clsize.array.small_calls import Work, attempt, broadcast_size, largest_size
from clsize.compute.targets import target_of
from clsize.graph.values import NUMBERS, Value
from clsize.model import NoKernelError

Function = Callable[..., Any]
_Method = TypeVar("_Method", bound=Function)

_HINTS = frozenset(("subok", "like", "overwrite_input"))  # these never change a result
_OWN_KEYWORDS = frozenset(("return_status", "queue", "strategy", "descending"))


def routed(
    kind: type[Value] | None,
    name: str,
    ours: Function,
    numpys: Function,
    when_small: Function | None,
    work: Work = largest_size,
) -> Function:
    """`ours`, unless the call is small, or has an argument that only `numpys` takes.

    Args:
        kind: The class of the results. None is that of the first argument.
        when_small: What takes a small call, if anything does.
    """
    parameters = signature(ours).parameters.values()
    most = _count_positional(parameters)
    keywords = {x.name for x in parameters if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)}
    if any(x.kind is x.VAR_KEYWORD for x in parameters):
        keywords.update(_parameters(numpys))

    @wraps(ours)
    def function(*args: Any, **options: Any) -> Any:
        first: Any = args[0] if args else None
        if (  # Python's own code and pandas need a number from `sqrt(2)`
            type(first) in NUMBERS
            and work is broadcast_size
            and NUMBERS.issuperset(map(type, (*args, *options.values())))
            and isinstance(result := numpys(*args, **options), np.generic)
        ):
            return result
        own = kind or type(first)
        if when_small and (type(first) is not own or target_of(first._queue).takes_small_calls):
            result = attempt(own, when_small, work, args, options)
            if result is not NotImplemented:
                return result
        try:
            for given in map(type, args):
                if given is not own and _has_own_rules(given):
                    raise NoKernelError(f"a {given.__name__} has rules of its own; use asarray")
            if len(args) <= most and (not options or keywords.issuperset(options)):
                return ours(*args, **options)
            positional, named = _in_our_terms(numpys, most, keywords, args, options)
            if unknown := named.keys() - keywords:
                raise NoKernelError(f"clsize.array has no kernel for {name} with {min(unknown)}=")
            return ours(*positional, **named)
        except NoKernelError as error:
            if _OWN_KEYWORDS.intersection(options):
                raise
            cause = error
        return host.run(own, name, numpys, args, options, cause)

    return function


@cache
def _has_own_rules(kind: type) -> bool:
    """Whether NumPy lets it decide, as a matrix does a product and a Series what NaN means."""
    is_plain = kind is np.ndarray or issubclass(kind, (Value, np.memmap))
    return hasattr(kind, "__array_ufunc__") and not is_plain


def on_host(kind: type[Value] | None, name: str, numpys: Function) -> Function:
    """For a function that has no kernel."""

    def function(*args: Any, **options: Any) -> Any:
        return host.run(kind or type(args[0]), name, numpys, args, options)

    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    function.__doc__ = numpys.__doc__
    return function


def method(ours: _Method) -> _Method:
    """Decorate a method of `Array` that NumPy's arrays have too."""
    name = ours.__name__
    numpys = _numpys_method(name)
    when_small = stable_argsort if name == "argsort" else numpys
    function: Any = routed(None, f"Array.{name}", ours, numpys, when_small)
    return function


def copying(ours: _Method) -> _Method:
    """Decorate a method by which libraries make the arrays that they go on to work in."""
    numpys = _numpys_method(ours.__name__)

    @wraps(ours)
    def function(*args: Any, **options: Any) -> Any:
        if needs_numpys(calling_module()):
            return call_for_library(args[0], numpys, args, options)
        return ours(*args, **options)

    return function  # type: ignore[return-value]


def host_method(name: str) -> Function:
    return on_host(None, f"Array.{name}", _numpys_method(name))


def _numpys_method(name: str) -> Function:
    @wraps(getattr(np.ndarray, name))
    def function(values: Any, *args: Any, **options: Any) -> Any:
        return getattr(values, name)(*args, **options)  # `values` may be a scalar

    return function


def stable_argsort(x: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    return np.argsort(x, axis, kind="stable")


def _count_positional(parameters: Any) -> float:
    if any(x.kind is x.VAR_POSITIONAL for x in parameters):
        return inf
    return sum(x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD) for x in parameters)


def _in_our_terms(
    numpys: Function, most: float, keywords: set[str], args: Sequence[Any], options: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """NumPy takes by name some arguments that we take by position, and the other way round."""
    parameters = _parameters(numpys)
    names = [x.name for x in parameters.values() if x.kind <= x.POSITIONAL_OR_KEYWORD]
    positional, named = [*args], dict(options)
    if len(args) > max(most, len(names)):
        raise NoKernelError(f"{len(args)} arguments are too many")
    while len(positional) > most:
        value = positional.pop()
        named[names[len(positional)]] = value
    while len(positional) < min(most, len(names)) and names[len(positional)] in named:
        positional.append(named.pop(names[len(positional)]))
    for name in named.keys() - keywords:
        default = parameters[name].default if name in parameters else Parameter.empty
        is_default = named[name] is default or (type(default) is str and named[name] == default)
        # Each kind of sort allows a stable one.
        if is_default or name in _HINTS or (name == "kind" and "stable" in keywords):
            del named[name]
    return positional, named


@cache
def _parameters(function: Function) -> dict[str, Parameter]:
    try:
        return dict(signature(function).parameters)
    except ValueError:  # NumPy's compiled functions have no signatures before 2.4
        return {}
