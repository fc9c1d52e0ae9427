"""Reading source text without a parser. Every pattern here takes time linear in the text."""

import re
from collections.abc import Iterable

from clsize.analysis.options import Options

WORD = re.compile(r"(?<![\w$])(?!\d)[\w$]+")
PASTED = "##"
DEFINED = re.compile(r"\bdefine\s+([\w$]+)")
DIRECTIVE_LINE = re.compile(r"^[^\S\n]*(?:#|%:)(?:\\[ \t]*\r?\n|[^\n])*", re.MULTILINE)
"""With the lines that continue it."""

_SPLICE = re.compile(r"\\[ \t\f\v]*\n")
# What is never closed runs to the end, as in Clang, so that no search is repeated.
_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|("[^"\\\n]*(?:\\.[^"\\\n]*)*"?|'[^'\\\n]*(?:\\.[^'\\\n]*)*'?)""",
    re.DOTALL,
)
_UNSPLICED_COMMENT_OR_LITERAL = re.compile(
    r"//(?:\\[ \t]*\r?\n|[^\n])*|" + _COMMENT_OR_LITERAL.pattern.partition("|")[2], re.DOTALL
)
_DIRECTIVE = re.compile(r"^[^\S\n]*(?:#|%:).*", re.MULTILINE)
_CONDITION = re.compile(r"(?:#|%:)[^\S\n]*(?:el)?if\b(.*)")
_DEFINEDNESS = re.compile(r"\b(?:(?:el)?ifn?def|defined)[\s(]+([\w$]+)")
_DEFINITION = re.compile(r"(?:#|%:)[^\S\n]*define\s+([\w$]+)(.*)")
_MESSAGE = re.compile(r"(?:#|%:)[^\S\n]*(?:warning|error|pragma[^\S\n]+mark)\b(.*)")
_PASTE = re.compile(r"##|%:%:")
_PREDEFINED = re.compile(r"__(?:(?!VA_|LINE_|FILE_|COUNTER_)[A-Z]\w*__|opencl_c_\w+)")
_TRIGRAPH = re.compile(r"\?\?[=/'()!<>-]")
_RENAMING_PRAGMA = re.compile(r"redefine_extname|pragma\W+weak\b")
_RANGE_MACRO = re.compile(
    r"\b(?:define|undef|(?:el)?ifn?def|defined|push_macro|pop_macro)\W+"
    r"get_global_(?:size|offset|linear_id)\b"
)
_TWIN_NAME = re.compile(r"\bclsize_global_|\bCLSIZE_(?:AXES|SIZE_|OFFSET_|PICK|HIDDEN)")
_BUILD_TIME = re.compile(r"\b__(?:TIME|DATE|TIMESTAMP)__\b")


def spliced(text: str) -> str:
    """`text` with plain line ends, and with continued lines joined."""
    return _SPLICE.sub("", text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def without_comments(text: str) -> str:
    return _COMMENT_OR_LITERAL.sub(lambda match: match[1] or " ", spliced(text))


def code_only(text: str) -> str:
    """`text` with lines spliced, and without comments, strings and character literals."""
    return _COMMENT_OR_LITERAL.sub(" ", spliced(text))


def masked(text: str) -> str:
    """`text` with spaces for its comments and literals, so that every offset stays."""
    return _UNSPLICED_COMMENT_OR_LITERAL.sub(lambda match: " " * len(match[0]), text)


def why_unreadable(text: str) -> str:
    """What in `text` compilers read in different ways, or could hide a directive; else ""."""
    if "\0" in text:
        return "its program holds a NUL character"
    if "??/" in text or ("??" in text and _TRIGRAPH.search(code_only(text))):
        return "its program has trigraphs"
    if re.search(r"\\[uU]", text) and re.search(r"\\[uU]", code_only(text)):
        return "its program has escapes in a name"
    joined = spliced(text)
    # This opens a comment only where the line is skipped.
    if any(line.rfind("/*") > line.rfind("*/") for line in _MESSAGE.findall(joined)):
        return "a #warning or #error in its program may open a comment"
    may_rename = "weak" in joined or "extname" in joined
    if may_rename and _RENAMING_PRAGMA.search(without_comments(text)):
        return "a pragma in its program renames a function"
    return ""


def why_no_twin(texts: Iterable[str], options: Options) -> str:
    """What would make a rebuild under the twin's macros mean something else; else ""."""
    code = "\n".join(map(without_comments, [*texts, options.definitions]))
    by_flag = [*options.values("-D"), *options.values("-U")]
    if _RANGE_MACRO.search(code) or any(name.startswith("get_") for name in by_flag):
        return "which its program also uses as a macro"
    if _TWIN_NAME.search(code):
        return "and its program uses a name that a rebuild needs"
    if _BUILD_TIME.search(code):
        return "and a rebuild would see another time of day"
    if options.values("-include"):
        return "and a rebuild cannot reach into a forced include"
    return ""


def deciding_names(texts: Iterable[str], options: Options) -> set[str]:
    """Every name that could decide a branch of the preprocessor and that no option defines.

    All branches are read, taken or not. PASTED is among the names when one may be pasted together.
    """
    texts = list(texts)
    # Directives are also read line by line, since what looks like the start of a long comment
    # may be none, as in `#include <a/*b>`. Too many names do no harm.
    directives = {line for text in texts for line in _DIRECTIVE.findall(spliced(text))}
    code = "\n".join(map(code_only, [*texts, *directives, options.definitions]))
    bodies: dict[str, list[str]] = {}
    for name, body in set(_DEFINITION.findall(code)):
        bodies.setdefault(name, []).append(body)
    names: set[str] = set()
    unread = [_DEFINEDNESS.sub("", condition) for condition in set(_CONDITION.findall(code))]
    while unread:
        text = unread.pop()
        if _PASTE.search(text):
            names.add(PASTED)
        for name in set(WORD.findall(text)) - names:
            names.add(name)
            unread += bodies.get(name, ())
    names.update(_DEFINEDNESS.findall(code))
    if _PASTE.search(code):
        # Pasted into a name, the value of a macro such as __OPENCL_VERSION__ picks a function.
        names.update(filter(_PREDEFINED.fullmatch, set(WORD.findall(code))))
    by_flag = {name for name, _ in _DEFINITION.findall(options.definitions)}
    return names - {"defined", "__VA_ARGS__"} - by_flag
