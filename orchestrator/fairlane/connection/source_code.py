"""Refuses a program. Read line by line, some of its settings would count and others not."""

import re

from fairlane.common.errors import BadValueError, Place
from fairlane.connection.settings import HOW_TO_GIVE

_SUFFIXES = {
    "Python source code": ".py",
    "JavaScript source code": ".js .mjs .cjs .jsx",
    "TypeScript source code": ".ts .mts .cts .tsx",
    "Java source code": ".java",
    "Go source code": ".go",
    "Rust source code": ".rs",
    "source code": ".c .cc .cpp .h .cs .kt .kts .scala .groovy .clj .rb .php .ex .exs .tf",
    "XML": ".xml",
}
# A line of closing brackets, unless it continues the line above.
_END_OF_BLOCK = re.compile(r"(?<!\\\n)(?<!\\ \n)^[ \t]*[})\]][})\];, \t]*$", re.MULTILINE)


def refuse_source_file(suffix: str, source: str) -> None:
    for what, suffixes in _SUFFIXES.items():
        if suffix in suffixes.split():
            raise _refusal(what, source)


def refuse_blocks(text: str, source: str) -> None:
    if _END_OF_BLOCK.search(text):
        raise _refusal("source code, or a format with blocks such as HOCON", source)


def _refusal(what: str, source: str) -> BadValueError:
    return BadValueError(f"no setting was read. This seems to be {what}; {HOW_TO_GIVE}", Place(source))
