"""A client's own settings, in any library's names, with or without a prefix for the role."""

import re
from collections.abc import Callable

from fairlane.connection.formats import Document
from fairlane.connection.settings import ROLE_OF_SIDE, Dialect, Setting, SettingsFile

_PREFIX = re.compile(r"(?:kafka\.)?(?:(producer|consumer)\.)?(?:properties\.)?")
_LIBRDKAFKA_ONLY = re.compile(
    r"^[ \t]*(sasl\.(username|password|mechanisms|oauthbearer\.client\.id)|metadata\.broker\.list"
    r"|ssl\.(ca|key|certificate)\.\w+)[ \t]*="
    r"|^\[[\w.-]+\][ \t]*$",
    re.MULTILINE,
)
_JAVA_ONLY = re.compile(
    r"^[^#\n]{0,200}(sasl\.jaas\.config|ssl\.truststore\.|spring\.|\.pem[ =].*\\$)", re.MULTILINE
)
# kcat puts this before what librdkafka counts as a topic's setting. These names have it as their own.
_TOPIC_PREFIX = re.compile(r"^topic\.(?!metadata\.|blacklist)")


def is_librdkafkas(text: str, suffix: str) -> bool:
    return bool(suffix in (".conf", ".ini") or _LIBRDKAFKA_ONLY.search(text)) and not _JAVA_ONLY.search(text)


def read_plain(pairs: Document, resolve: Callable[[str], str], dialect: Dialect = "plain") -> SettingsFile:
    settings = []
    for pair in pairs:
        prefix = _PREFIX.match(pair.key)
        assert prefix is not None
        name = pair.key[prefix.end() :]
        name = _TOPIC_PREFIX.sub("", name) if dialect == "librdkafka" else name
        settings.append(Setting(pair, name, ROLE_OF_SIDE.get(prefix[1]), resolve))
    # A key for one role beats one for both, wherever it stands.
    return SettingsFile(dialect, sorted(settings, key=lambda each: each.role is not None))
