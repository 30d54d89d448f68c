"""A Kafka Streams application's file, by the rules of Kafka's `StreamsConfig`."""

import re
from collections.abc import Callable

from fairlane.common.errors import Place
from fairlane.connection.formats import Document
from fairlane.connection.settings import ROLE_OF_SIDE, Setting, SettingsFile, Unused, implied

_PREFIX = re.compile(r"(?:(main\.)?(producer|consumer)\.)?")
_OTHER_PREFIXES = ("restore.consumer.", "global.consumer.", "admin.", "topic.")


def is_streams(pairs: Document) -> bool:
    return any(pair.key == "application.id" or pair.key.startswith("main.consumer.") for pair in pairs)


def read_streams(pairs: Document, resolve: Callable[[str], str], place: Place) -> SettingsFile:
    file = SettingsFile("Kafka Streams")
    ranked = []
    for pair in pairs:
        prefix = _PREFIX.match(pair.key)
        assert prefix is not None
        if pair.key.startswith(_OTHER_PREFIXES):
            file.unused.append(Unused(pair, "not for the application's main producer or consumer"))
        else:
            setting = Setting(pair, pair.key[prefix.end() :], ROLE_OF_SIDE.get(prefix[2]), resolve)
            ranked.append((bool(prefix[1]) + bool(prefix[2]), setting))
    file.settings = [
        *implied(place, "produce", {"linger.ms": "100"}),
        *implied(place, "consume", {"max.poll.records": "1000"}),
        *(setting for _, setting in sorted(ranked, key=lambda each: each[0])),
    ]
    guarantees = [each.value for each in file.settings if each.name == "processing.guarantee"]
    if guarantees and guarantees[-1].startswith("exactly_once"):  # then Streams overrules the file
        file.settings += implied(place, "produce", {"enable.idempotence": "true"})
        file.settings += implied(place, "consume", {"isolation.level": "read_committed"})
    return file
