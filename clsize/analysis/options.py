"""A program's build options, as far as they change what its text means."""

import re
from typing import NamedTuple

# Drivers keep single quotes, as in -DTRANSPOSE='N'.
_WORD = re.compile(r'(?:"[^"]*"|[^\s"]+)+')
_WITH_VALUE = ("-D", "-U", "-I", "-include")
_HARMLESS = re.compile(r"-cl-[\w=.+,-]+|-w|-W[\w=-]+|-g|-O\w?|-nv-[\w=-]+|-f(no-)?bin-\w+")
_LANGUAGE = re.compile(r"-cl-std=CL\d\.\d", re.IGNORECASE)
_RELAXED_MATHS = frozenset(
    {
        *("-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations"),
        *("-cl-finite-math-only", "-cl-no-signed-zeros", "-cl-denorms-are-zero"),
    }
)


class Options(NamedTuple):
    text: str = ""
    flags: tuple[str, ...] = ()
    """Those that the parser needs, each joined to its value."""
    others: tuple[str, ...] = ()
    """All but -D, -U, -I and -include."""
    is_optimised: bool = True
    doubt: str = ""
    """Why the parser cannot follow them."""
    relaxes_maths: bool = False
    """The compiler may rearrange floating-point arithmetic."""

    def values(self, flag: str) -> list[str]:
        return [each.removeprefix(flag) for each in self.flags if each.startswith(flag)]

    @property
    def macro_names(self) -> set[str]:
        return {re.split("[=(]", each)[0] for each in self.values("-D")}

    @property
    def can_be_directives(self) -> bool:
        """Whether `definitions`, with the headers and `others`, mean the same to every driver."""
        is_plain = '"' not in self.text and "\\" not in self.definitions
        # Before OpenCL C 1.2, another program's pragma for `double` would change the literals.
        is_old = not {"CL1.0", "CL1.1"}.isdisjoint(self.values("-cl-std="))
        return is_plain and not is_old and not self.values("-U")

    @property
    def definitions(self) -> str:
        """The -D flags as directives."""
        pairs = (each.partition("=") for each in self.values("-D"))
        return "".join(f"#define {name} {text if given else 1}\n" for name, given, text in pairs)


def read_options(options: str) -> Options:
    doubt = "its build options have an open quote" if options.count('"') % 2 else ""
    flags, others = [], []
    words = [word.replace('"', "") for word in _WORD.findall(options)]
    remaining = iter(words)
    for word in remaining:
        if not word.startswith(_WITH_VALUE):
            others.append(word)
        if word in _WITH_VALUE:
            flags.append(word + next(remaining, ""))
        elif word.startswith(_WITH_VALUE) or _LANGUAGE.fullmatch(word):
            flags.append(word)
        elif word.startswith("-cl-std="):
            doubt = f"it is not written in OpenCL C ({word})"
        elif not _HARMLESS.fullmatch(word):
            doubt = f"the effect of its build option {word} is not known"
    is_optimised = not {"-cl-opt-disable", "-O0"} & set(words)
    is_relaxed = not _RELAXED_MATHS.isdisjoint(words)
    return Options(options, tuple(flags), tuple(others), is_optimised, doubt, is_relaxed)
