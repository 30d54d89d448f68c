"""Blanks secrets in what a library says, since it may quote its settings, with escapes of its own."""

import re
from collections.abc import Iterable
from functools import lru_cache

_HIDDEN = b"[hidden]"
# Hiding a shorter password wherever it occurs would garble the text, and show it by the gaps.
_SHORTEST_HIDDEN = 4
_MOST_BACKSLASHES = 3
_MOST_TOKENS = 8
_CREDENTIALS = re.compile(
    r"(passw|secret|token|jaas|credential|user.?info|api.?key)[\w.-]{0,40}[\"']?(=|:\s)"
    r"|(/|^)(?=[^/\s:@]{0,200}:[^\s@]{1,200}@)",
    re.IGNORECASE,
)
# What is a secret by its shape alone, also in a name or a description. Each match ends where it starts.
_TOKEN = re.compile(
    r"""
    (?<![A-Za-z0-9]) (?=
        eyJ[\w-]{8,}\.[\w-]{2,}                                        # a JSON Web Token
        | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30}                     # AWS, Google
        | (?:gh[pousr]|github_pat|npm|hf|[sr]k_live)_\w{16}             # GitHub, npm, Hugging Face, Stripe
        | (?:glpat|xox[a-z]|sk)-(?=[\w-]{0,99}[A-Z])[\w-]{20} | hvs\.[\w-]{20}  # GitLab, Slack, others
    )
    | \b(?i:bearer)[ ](?=[\w.+/=~-]{20}|(?=[\w.+/=~-]{6})[\w.+/=~-]{0,20}[0-9])
    | \b(?i:basic)[ ](?=[A-Za-z0-9+/]{6,200}=|(?=[A-Za-z0-9+/]{16})[A-Za-z+/]{0,200}[0-9])
    | PRIVATE[ ]KEY-----
    | ://(?=[^/\s:@]{0,200}:[^\s@]{1,200}@)
    | (?i:password|passwd|secret|token|api.?key|accesskey|accountkey|\bsig(?:nature)?)=(?=\S{6})
    """,
    re.VERBOSE,
)


_tokens: tuple[str, ...] = ()


def hide_from_now_on(token: str) -> None:
    """For a secret that is made while programs run. Only the newest are kept, since the others expire."""
    global _tokens
    _tokens = (token, *_tokens[: _MOST_TOKENS - 1])


class Redactor:
    """Takes a stream in pieces of any size, and holds back what may be the start of a secret."""

    def __init__(self, secrets: Iterable[str]) -> None:
        lines = {line for secret in secrets for line in secret.split("\n") if len(line) >= _SHORTEST_HIDDEN}
        longest_first = sorted(lines, key=len, reverse=True)
        escapes = rb"\\{0,%d}" % _MOST_BACKSLASHES
        self._spellings = tuple(
            escapes.join(re.escape(_encoded(char)) for char in line) for line in longest_first
        )
        self._longest = max(
            (len(_encoded(line)) + _MOST_BACKSLASHES * len(line) for line in lines), default=0
        )
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        text, pattern = self._held + data, _pattern(_tokens, self._spellings)
        # No match spans two lines, so a finished line is never held.
        cut = max(text.rfind(b"\n") + 1, len(text) - max([self._longest, *map(len, _tokens)]))
        for found in pattern.finditer(text):
            if found.start() < cut < found.end():
                cut = found.start()
        self._held = text[cut:]
        return pattern.sub(_HIDDEN, text[:cut])

    def finish(self) -> bytes:
        text, self._held = self._held, b""
        return _pattern(_tokens, self._spellings).sub(_HIDDEN, text)


@lru_cache(maxsize=8)
def _pattern(tokens: tuple[str, ...], spellings: tuple[bytes, ...]) -> re.Pattern[bytes]:
    return re.compile(b"|".join([*(re.escape(_encoded(token)) for token in tokens), *spellings]) or rb"(?!)")


def redact(text: str, secrets: Iterable[str]) -> str:
    redactor = Redactor(secrets)
    return (redactor.feed(_encoded(text)) + redactor.finish()).decode(errors="surrogatepass")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def holds_credentials(text: str) -> bool:
    """Such as a URL with a password, or `password=...` inside a longer value."""
    return holds_token(text) or _CREDENTIALS.search(text) is not None


def holds_token(text: str) -> bool:
    """Stricter than holds_credentials, so that prose may speak of tokens and passwords."""
    return _TOKEN.search(text) is not None


def without_login(url: str) -> str:
    """A token can stand in the place of the user. An ssh URL keeps its user, which is no secret."""
    return re.sub(r"(?i)^(https?://).*@", r"\1", url)


def without_credentials(text: str) -> str:
    """For a user's text in a message: all that follows the start of a secret goes."""
    starts = [found.end() for pattern in (_CREDENTIALS, _TOKEN) if (found := pattern.search(text))]
    return text[: min(starts)] + _HIDDEN.decode() if starts else text
