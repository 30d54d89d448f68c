"""Turns the log of a failed build into its telling lines and a likely cause."""

import re
from collections.abc import Collection
from pathlib import Path

from fairlane.common.errors import FairlaneError, HostError, InputError
from fairlane.runtimes.progress import last_lines

_QUOTED_LINES = 6
_ERROR = re.compile(r"\berror\b|^E: |fatal|failed|not found", re.IGNORECASE)
# Where a compiler or an interpreter names a fault in the code. Python and Node.js give its place before it.
_CODE_ERROR = re.compile(r"^\S+:\d+:\d+: (fatal )?error|^\S+\.go:\d+:\d+: |^error\[E|error TS\d+|^\w+Error\b")
_PLACE = re.compile(r'^File ".*", line \d+|^\S+\.[cm]?js:\d+$')
_NO_SUCH_VERSION = re.compile(
    r"could not find artifact|failure to find|was not found in|no matching distribution"
    r"|failed to select a version|could not find `|unknown version|no such version"
    r"|unknown revision|invalid version|no matching version|@v/\S+: 40[34]",
    re.IGNORECASE,
)
# Tried before _NO_SUCH_VERSION: pip also finds "no matching distribution" when it reaches no index.
_HOST_CAUSES = tuple(
    (re.compile(pattern, re.IGNORECASE), advice)
    for pattern, advice in (
        (r"no space left|disk quota", "The disk is full. Free some, or set FAIRLANE_CACHE to a larger one."),
        (
            r"PKIX|certificate.verif|SSL certificate|trustAnchors",
            "A server's certificate is not trusted. Behind a proxy, add its CA to the host's trust store.",
        ),
        (
            r"could not transfer|unknown ?host|name resolution|failure resolving|resolve host"
            r"|name or service not known|connection refused|NewConnectionError|ProxyError|timed out"
            r"|network is unreachable|could(?: not|n't) connect|failed to download|no such host"
            r"|npm error (?:code (?:ENOTFOUND|EAI_AGAIN)|network)",
            "A download failed. A first build needs the network: check it, and any proxy and mirror.",
        ),
        (
            r"fatal error: \S+\.h: No such file|cannot find -l|pkg-config.*(?:not found|could not)",
            "A development package is missing. On Debian or Ubuntu: sudo apt-get install build-essential "
            "pkg-config libssl-dev zlib1g-dev libzstd-dev. Or use --runtime docker.",
        ),
        (
            r"requires go >=|requires rustc|requires the Cargo feature|release version \d+ not supported"
            r"|npm error code EBADENGINE",
            "The compiler is too old. Install a newer one, or use --runtime docker.",
        ),
        (
            r"unable to locate package|has no installation candidate",
            "The base image's distribution lacks a package. Choose another JDK version, or set "
            "FAIRLANE_BASE_IMAGE to a Debian or Ubuntu image that has it.",
        ),
        (
            r"pull access denied|manifest unknown|initializing source|failed to resolve reference"
            r"|toomanyrequests",
            "The base image cannot be pulled. Set FAIRLANE_BASE_IMAGE to a Debian image within reach.",
        ),
    )
)


class DoesNotBuildError(HostError):
    """Nothing in the log blames the host."""


def build_error(what_failed: str, log: Path, versions: Collection[str] = ()) -> FairlaneError:
    """`versions` are those that the user chose: only one of these can be the user's mistake."""
    lines = last_lines(log)
    for pattern, advice in _HOST_CAUSES:
        if telling := _matching(pattern, lines):
            return HostError(_message(what_failed, telling, advice, log))
    missing = _matching(_NO_SUCH_VERSION, lines)
    for version in versions:
        if telling := [line for line in missing if version in line]:
            advice = (
                f"Version {version} does not seem to exist, or the mirror lacks it. Name a released version."
            )
            return InputError(_message(what_failed, telling, advice, log))
    telling = _first_code_error(lines) or _matching(_ERROR, lines) or lines[-_QUOTED_LINES:]
    return DoesNotBuildError(_message(what_failed, telling, "", log))


def _first_code_error(lines: list[str]) -> list[str]:
    first = next((index for index, line in enumerate(lines) if _CODE_ERROR.search(line)), None)
    if first is None:
        return []
    following = [line for line in lines[first + 1 : first + 2] if line.startswith("-->")]  # rustc's place
    return [*list(filter(_PLACE.search, lines[:first]))[-1:], lines[first], *following]


def _matching(pattern: re.Pattern[str], lines: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(pattern.search, lines)))


def _message(what_failed: str, telling: list[str], advice: str, log: Path) -> str:
    quoted = [f"  {line[:400]}" for line in telling[:_QUOTED_LINES]]
    return "\n".join(filter(None, [what_failed, *quoted, advice, f"Full log: {log}"]))
