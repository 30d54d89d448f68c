"""What Spring Boot makes of a file before any of it is Kafka's: names, profiles and placeholders."""

import os
import re
from collections.abc import Iterator

from fairlane.common.errors import BadValueError
from fairlane.connection.formats import Document
from fairlane.connection.settings import RawSetting

_ELEMENT = re.compile(r"\[([^\]]*)\]|([^.\[\]]+)")
_TOKEN = re.compile(r"(\$\$\{|\\\$\{|\$\{|\{|\})")
_PROFILE_CONDITIONS = ("spring.config.activate.onprofile", "spring.profiles")
_MOST_LOOKUPS = 100  # for one value; placeholders can go round in a circle, or multiply
_LONGEST_VALUE = 100_000


def elements(key: str) -> list[str]:
    """Of a.b[c.d], or of A_B as in the environment."""
    if key.isupper() and "." not in key:
        return key.lower().split("_")
    return [found[1] or found[2] or "" for found in _ELEMENT.finditer(key)]


def relaxed(element: str) -> str:
    """batch-size, batchSize and batch_size are one name."""
    return re.sub(r"[-_]", "", element.lower())


def relaxed_key(key: str) -> str:
    return ".".join(map(relaxed, elements(key)))


class Environment:
    def __init__(self, pairs: Document) -> None:
        self._texts = {relaxed_key(pair.key): pair.text for pair in pairs}
        self._lookups = 0

    def resolve(self, text: str) -> str:
        self._lookups = 0
        return self._resolved(text)

    def active_profiles(self) -> list[str]:
        """The later overrides the earlier."""
        named = self._list("spring.profiles.active") or self._list("spring.profiles.default") or ["default"]
        return [
            each
            for name in (*self._list("spring.profiles.include"), *named)
            for each in (name, *self._list(f"spring.profiles.group.{name}"))
        ]

    def _list(self, name: str) -> list[str]:
        key = relaxed_key(name)
        items = [text for each, text in self._texts.items() if each.rpartition(".")[0] == key]
        text = self._raw(name) or ",".join(items)
        try:
            return [word for part in self.resolve(text).split(",") if (word := part.strip())]
        except BadValueError as error:
            raise BadValueError(f"{name}: {error}") from None

    def _raw(self, name: str) -> str | None:
        upper = name.upper().replace(".", "_")
        spellings = (name, upper.replace("-", ""), upper.replace("-", "_"))
        from_environment = next((os.environ[each] for each in spellings if each in os.environ), None)
        return self._texts.get(relaxed_key(name)) if from_environment is None else from_environment

    def _resolved(self, text: str) -> str:
        result = "".join(self._placeholder(part) if is_one else part for part, is_one in _parts(text))
        if len(result) > _LONGEST_VALUE:
            raise BadValueError(f"its value passes the limit of {_LONGEST_VALUE:,} characters; shorten it")
        return result

    def _placeholder(self, inside: str) -> str:
        self._lookups += 1
        if self._lookups > _MOST_LOOKUPS:
            raise BadValueError("its placeholders go round in a circle, or are too many; write the value")
        # Unlike in a shell, all that follows the colon is the default, a minus sign too.
        name, colon, default = inside.partition(":")
        if (raw := self._raw(name)) is None and not colon:
            shown = name if re.fullmatch(r"[\w.-]{1,100}", name) else "its placeholder"
            raise BadValueError(
                f"{shown} is not set, here or in the environment; export it, or write $${{ for a plain ${{"
            )
        return self._resolved(default if raw is None else raw)


def _parts(text: str) -> Iterator[tuple[str, bool]]:
    """Plain text, and the insides of the outermost placeholders, which are marked."""
    depth, inside = 0, []
    for token in _TOKEN.split(text):
        if not depth:
            depth = int(token == "${")
            yield "" if depth else "${" if token in ("$${", "\\${") else token, False
        elif depth := depth + token.endswith("{") - (token == "}"):
            inside.append(token)
        else:
            yield "".join(inside), True
            inside = []
    if depth:
        yield "${" + "".join(inside), False


def profile_conditions(document: Document) -> list[RawSetting]:
    return [pair for pair in document if re.sub(r"\.\d+$", "", relaxed_key(pair.key)) in _PROFILE_CONDITIONS]


def applies(conditions: list[RawSetting], profiles: list[str]) -> bool:
    def holds(term: str, pair: RawSetting) -> bool:
        if not re.fullmatch(r"!?[\w.@+-]+", term):
            raise BadValueError(f"{pair.label}: brackets are not read here; name the profiles", pair.place)
        return (term.removeprefix("!") in profiles) != term.startswith("!")

    return not conditions or any(
        all(holds(term.strip(), pair) for term in alternative.split("&"))
        for pair in conditions
        for alternative in re.split(r"[,|]", pair.text)
    )
