"""The files of Kafka Connect and Kafka Streams, by the rules of Kafka's `Worker` and `StreamsConfig`."""

import re
from collections.abc import Callable

from fairlane.clients.refusals import client_refusal
from fairlane.common.errors import Place
from fairlane.connection.formats import Document
from fairlane.connection.settings import ROLE_OF_SIDE, Setting, SettingsFile, Unused, implied

_MARKER = re.compile(
    r"(config\.)?(connector\.class|tasks\.max|plugin\.path|(key|value)\.converter|offset\.storage\..*"
    r"|(producer|consumer|admin)\.override\..*)"
)
_CLIENT_KEY = re.compile(r"(producer|consumer)\.(override\.)?(.+)")
# Its endless timeouts do nothing in a healthy trial.
_PRODUCER_DEFAULTS = {
    "acks": "all",
    "enable.idempotence": "false",
    "max.in.flight.requests.per.connection": "1",
}


def is_connects(pairs: Document) -> bool:
    return any(_MARKER.fullmatch(pair.key) for pair in pairs)


def read_connect(pairs: Document, resolve: Callable[[str], str], place: Place) -> SettingsFile:
    file = SettingsFile("Kafka Connect", implied(place, "produce", _PRODUCER_DEFAULTS))
    # The JSON of the REST interface wraps a connector's settings.
    wrapper = "config." if any(pair.key == "config.connector.class" for pair in pairs) else ""
    workers: list[Setting] = []
    overrides: list[Setting] = []
    for pair in pairs:
        key = pair.key.removeprefix(wrapper)
        if found := _CLIENT_KEY.fullmatch(key):
            setting = Setting(pair, found[3], ROLE_OF_SIDE[found[1]], resolve)
            (overrides if found[2] else workers).append(setting)
        elif client_refusal(key):  # the worker's own way to the cluster
            file.settings.append(Setting(pair, key, None, resolve))
        else:
            file.unused.append(
                Unused(pair, "Connect gives its clients only keys under producer. and consumer.")
            )
    file.settings += [*workers, *overrides]
    return file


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
