"""A user's OpenCL C, and the includes that join it to a kernel in kernels/ops/custom.cl."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_MACRO = re.compile(r"^#define (\w+)", re.MULTILINE)
_FUNCTION_OR_TYPE = re.compile(
    r"(?:^(?:INLINE|kernel) \S+|^typedef .*|\}) (\w+)(?=[(;])", re.MULTILINE
)


class UserSource(NamedTuple):
    parameters: tuple[str, ...]
    """The names of the inputs, then of the position."""
    term: str
    preamble: str
    combine: str = ""
    identity: str = ""
    finish: str = ""

    def headers(self, kernel: str, defines: Iterable[str]) -> dict[str, str]:
        """`kernel` is the text that calls the expressions, and `defines` the macros it is given."""
        *names, position = self.parameters
        texts = self._asdict()
        texts["parameters"] = "".join(f"const T {x}, " for x in names) + f"const long {position}"
        # Each text reports its own name and line numbers in the compiler's log.
        headers = {
            f"user/{part}": f'#line 1 "{part}"\n{text}\n\n#line 1 "clsize"'
            for part, text in texts.items()
        }
        return headers | {"user/kernel": kernel, "user/free_names": _free_names(kernel, defines)}


def _free_names(kernel: str, defines: Iterable[str]) -> str:
    """Directives after which the user's code may take any name that the kernel has taken."""
    macros = [*_MACRO.findall(kernel), *(name.partition("(")[0] for name in defines)]
    lines = [f"#undef {name}" for name in _private(macros)]
    lines += [f"#define {name} user_{name}" for name in _private(_FUNCTION_OR_TYPE.findall(kernel))]
    return "\n".join(lines)


def _private(names: Iterable[str]) -> list[str]:
    return sorted({name for name in names if not name.lower().startswith("clsize_")})
