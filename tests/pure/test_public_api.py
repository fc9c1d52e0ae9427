"""What has been released stays: names, signatures, fields and command-line options.

Running this file prints today's interface, in the form of tests/data/public_api.txt.
"""

import argparse
import ast
import inspect
from enum import Enum
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import clsize
from clsize import pytest_plugin
from clsize.cli.main import COMMANDS

PACKAGE = str(Path(clsize.__file__).parent)
RELEASED = Path(__file__).parents[1] / "data" / "public_api.txt"


def bare_signature(function):
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(parameters)).replace("<no value>", "...")  # NumPy's sentinel


def exports(name, value):
    if inspect.ismodule(value) and getattr(value, "__file__", "").startswith(PACKAGE):
        for member in value.__all__:
            yield from exports(f"{name}.{member}", getattr(value, member))
    elif inspect.isclass(value) and value.__module__.startswith("clsize"):
        yield name if issubclass(value, Enum | Exception) else f"{name}{bare_signature(value)}"
        for member in vars(value):
            if not member.startswith("_"):
                yield from exports(f"{name}.{member}", getattr(value, member))
    else:
        yield f"{name}{bare_signature(value)}" if inspect.isfunction(value) else name


def options(command, parser):
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for name, subparser in action.choices.items():
                yield from options(f"{command} {name}", subparser)
        else:
            for flag in action.option_strings or [f"<{action.dest}>"]:
                if flag not in ("-h", "--help"):
                    yield f"{command} {flag}"
            for choice in action.choices or ():
                yield f"{command} {action.option_strings[0]}={choice}"


def interface():
    yield from exports("clsize", clsize)
    yield from exports("clsize.array", import_module("clsize.array"))
    for name in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        import_module(f"clsize.cli.{name}").add_arguments(parser)
        yield f"clsize {name}"
        yield from options(f"clsize {name}", parser)
    parser = argparse.ArgumentParser(add_help=False)
    group = SimpleNamespace(addoption=parser.add_argument)
    pytest_plugin.pytest_addoption(SimpleNamespace(getgroup=lambda *_: group))
    yield from options("pytest", parser)


def parameters(line):
    name, _, listed = line.partition("(")
    return name, ast.parse(f"def f({listed or ')'}: pass").body[0].args


def extends(new, old):
    """Whether `new` is the released signature `old`, perhaps with optional keywords added."""
    (name, now), (old_name, before) = parameters(new), parameters(old)
    kept = {each.arg for each in before.kwonlyargs}
    keywords = zip(now.kwonlyargs, now.kw_defaults, strict=True)
    needed = [(each, default) for each, default in keywords if each.arg in kept or not default]
    now.kwonlyargs, now.kw_defaults = [each for each, _ in needed], [value for _, value in needed]
    return name == old_name and ast.dump(now) == ast.dump(before)


def test_nothing_released_is_gone_or_changed():
    released, current = RELEASED.read_text(encoding="utf-8").splitlines(), set(interface())
    assert "clsize.wrap(queue, *, strategy='auto')" in released
    by_name = {line.partition("(")[0]: line for line in current}
    changed = {line: by_name.get(line.partition("(")[0], "") for line in set(released) - current}
    assert [old for old, new in changed.items() if not extends(new, old)] == []


def test_only_optional_keywords_may_be_added():
    assert extends("f(a, *, b=1, c=2)", "f(a, *, c=2)") and extends("f(a, *, b=1)", "f(a)")
    for new in ("f(a, *, b, c=2)", "f(a, *, c=3)", "f(a)", "f(z, *, c=2)", "g(a, *, c=2)", ""):
        assert not extends(new, "f(a, *, c=2)")


if __name__ == "__main__":
    print(*sorted(interface()), sep="\n")
