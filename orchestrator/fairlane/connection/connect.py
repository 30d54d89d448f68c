"""A Kafka Connect worker's or connector's file, by the rules of Kafka's `Worker`."""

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
