"""Tells the name of a Kafka client's setting from any other key."""

import re
from functools import cache

from fairlane.clients import builtin_libraries, load_library

_CONNECTION_AND_GROUP = re.compile(
    r"(bootstrap[._]servers|metadata\.broker\.list|brokers|bootstrapBrokers)(\[\d+\])?"
    r"|security[._]protocol|sasl[._].*|group[._]?[iI]d"
)


def is_client_setting(name: str) -> bool:
    """In the names of any built-in library."""
    return bool(_CONNECTION_AND_GROUP.fullmatch(name)) or name in _names()


def resembles_client_setting(key: str) -> bool:
    """It ends with a setting's name in some spelling, as KAFKA_LINGER_MS and my.producer.batchSize do."""
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])", key[-200:])
    return any("".join(words[start:]).lower() in _letters() for start in range(len(words)))


@cache
def _names() -> frozenset[str]:
    names: set[str] = set()
    for library in map(load_library, builtin_libraries()):
        names |= library.settings.all_names() | library.usage.names.keys()
        if block := library.usage.block:
            names |= {f"{block.key}.{name}" for name in block.names}
    return frozenset(names)


@cache
def _letters() -> frozenset[str]:
    """Of the names that tune a client. A single word such as `timeout` could be anyone's."""
    names = {name for name in _names() if re.search(r"[._]|[a-z][A-Z]", name)} | {"acks"}
    tuning = (name for name in names if not _CONNECTION_AND_GROUP.fullmatch(name))
    return frozenset(re.sub(r"[._]", "", name.lower()) for name in tuning)
