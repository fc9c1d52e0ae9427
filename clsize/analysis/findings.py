"""Every question about one kernel on one device, with the answers kept for later runs.

A run that loads them needs neither libclang nor the device's macros.
"""

import functools
import hashlib
import json
import logging
import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from importlib.resources import files
from typing import Any, TypeVar

from clsize.analysis import twins
from clsize.analysis.includes import IncludedFile, Snapshot, snapshot_includes
from clsize.analysis.parameters import Use
from clsize.analysis.parsing import AskDevice, parse
from clsize.analysis.process import NoSyntax
from clsize.analysis.reach import Reach
from clsize.analysis.rounding import why_bits_depend_on_shape
from clsize.analysis.traits import Analysis, log_failure, safe_analysis, traits_of
from clsize.analysis.twins import Axes, Constants, Facts, Outline, ParsedKernel, TwinText
from clsize.analysis.twins.isolation import Isolation
from clsize.analysis.twins.wrappers import Blocks, Groups, Guarded, Lanes
from clsize.model import DeviceDescription, KernelTraits, Observes, raise_if_from_signal

T = TypeVar("T")

_MOST_ANSWERS = 64
_RECORDS = (Analysis, KernelTraits, Snapshot, IncludedFile, Outline, Use, TwinText, Isolation)
_CLASSES = {each.__name__: each for each in (*_RECORDS, Blocks, Groups, Guarded, Lanes)}
_COLLECTIONS = {each.__name__: each for each in (tuple, list, frozenset, dict)}
# Drivers add these to every build's options, so they can define macros.
_DRIVER_VARIABLES = ("POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS", "OCLGRIND_BUILD_OPTIONS")

logger = logging.getLogger("clsize")


class Findings:
    """It holds no context, so each question takes the function that asks for the device's macros.

    Failures are never remembered, as another run may have libclang, or more time.
    """

    def __init__(
        self, source: str, options: str, kernel: str, device: DeviceDescription, compiler: str
    ) -> None:
        """`compiler` is any text that differs where the device's macros may."""
        self._source, self._options, self._name, self._device = source, options, kernel, device
        self._includes = snapshot_includes(source, options)
        self._answers: dict[str, Any] = {}
        self._parsed: ParsedKernel | None = None
        self.has_news = False
        """Whether `dump` would give more than was last loaded or dumped."""
        variables = sorted(v for v in os.environ.items() if v[0].startswith(_DRIVER_VARIABLES))
        described = {**vars(device), "quirks": sorted(quirk.name for quirk in device.quirks)}
        inputs = source, options, kernel, self._includes, described, compiler, variables
        self.key = hashlib.sha256(ascii((inputs, _own_code())).encode()).hexdigest()
        """Changes with anything that an answer depends on, this package's code included."""

    def dump(self) -> str:
        self.has_news = False
        return json.dumps(_plain(self._answers))

    def load(self, text: str) -> None:
        """Takes what `dump` gave under the same key. Damaged text is passed over."""
        try:
            self._answers = json.loads(text, object_hook=_restored) | self._answers
        except (ValueError, TypeError, LookupError) as error:
            raise_if_from_signal(error)
            logger.info("%s: its stored analysis is damaged (%r)", self._name, error)

    def analysis(self, ask: AskDevice | None) -> Analysis:
        """Without `ask` the traits may be a guess. After a failure they are safe for any kernel."""
        question = "analysis" if ask or "analysis" in self._answers else "guess"

        def find() -> Analysis:
            reach = self._parse(ask)
            traits = traits_of(reach, self._source, self._options)
            why = why_bits_depend_on_shape(reach, self._device)
            return Analysis(replace(traits, rounds_by_shape=why), reach.syntax.includes)

        try:
            return self._answer(question, find)
        except Exception as error:
            traits, includes = safe_analysis(self._source, self._options, self._name, error)
        why = why_bits_depend_on_shape(None, self._device)
        return Analysis(replace(traits, rounds_by_shape=why), includes)

    def outline(self, ask: AskDevice) -> tuple[Outline | None, Snapshot]:
        """With the included files that it is about. None if the kernel cannot be parsed."""

        def find(kernel: ParsedKernel) -> Outline:
            outline, why = kernel.outline, self.analysis(ask).traits.rounds_by_shape
            return replace(outline, refusal=why, general_refusal=why) if why else outline

        return self._of_tree("outline", ask, find, None), self._includes

    def twins(self, ask: AskDevice, facts: Facts) -> list[TwinText]:
        """See `twin_variants`."""
        find = functools.partial(twins.twin_variants, facts=facts, device=self._device)
        return self._of_tree(f"twins {facts}", ask, find, [])

    def general_twin(self, ask: AskDevice, axes: int) -> TwinText | None:
        find = functools.partial(twins.general_twin, axes=axes, device=self._device)
        return self._of_tree(f"general twin {axes}", ask, find, None)

    def contiguous_axes(self, ask: AskDevice, constants: Constants) -> Axes:
        """Of reads and of writes, given these integer arguments."""
        find = functools.partial(twins.axes_with_arguments, constants=constants)
        unknown: Axes = (), ()
        return self._of_tree(f"axes {constants}", ask, find, unknown)

    def _of_tree(
        self, question: str, ask: AskDevice, find: Callable[[ParsedKernel], T], default: T
    ) -> T:
        def parse_and_find() -> T:
            self._parsed = self._parsed or twins.parsed_kernel(self._parse(ask))
            return find(self._parsed)

        try:
            return self._answer(question, parse_and_find)
        except Exception as error:
            log_failure(self._name, error)
            return default

    def _answer(self, question: str, find: Callable[[], T]) -> T:
        answers = self._answers
        found: T = answers[question] if question in answers else find()
        if question not in answers:
            # A new table, as another thread may be dumping the old one.
            self._answers = dict([*self._answers.items(), (question, found)][-_MOST_ANSWERS:])
            self.has_news = not self._includes.doubt
        return found

    def _parse(self, ask: AskDevice | None) -> Reach:
        bits = self._device.limits.address_bits
        reach = parse(self._source, self._options, self._name, ask, bits)
        if reach.syntax.includes != self._includes:
            raise NoSyntax("a file that it includes has changed")
        return reach


@functools.cache
def _own_code() -> str:
    """A digest of all the code that answers come from."""
    package, digest = files("clsize"), hashlib.sha256()
    analysis = package / "analysis"
    folders = analysis, analysis / "twins", package / "model", files("clsize.kernels")
    listed = (file for folder in folders for file in folder.iterdir())
    for file in sorted(listed, key=str):
        if file.name.endswith((".py", ".pyc", ".h")):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _plain(value: Any) -> Any:
    """For JSON. Each object has one member, which is named after its class."""
    if isinstance(value, Observes):
        return {"Observes": value.value}
    if is_dataclass(value):
        return {type(value).__name__: [_plain(getattr(value, f.name)) for f in fields(value)]}
    if isinstance(value, tuple | list | frozenset | dict):
        parts = value.items() if isinstance(value, dict) else value
        return {type(value).__name__: [_plain(part) for part in parts]}
    return value


def _restored(tagged: dict[str, Any]) -> Any:
    ((name, parts),) = tagged.items()
    if name == "Observes":
        return Observes(parts)
    if name in _COLLECTIONS:
        return _COLLECTIONS[name](parts)
    record: Any = _CLASSES[name]
    names = [field.name for field in fields(record)] if is_dataclass(record) else record._fields
    return _CLASSES[name](**dict(zip(names, parts, strict=True)))
