"""Refuses a Quarkus file whose meaning depends on its profiles or its channels, which are not read."""

import re
from collections.abc import Iterator

from fairlane.clients.refusals import client_refusal
from fairlane.common.errors import BadValueError
from fairlane.connection.settings import RawSetting, SettingsFile

_PROFILE = re.compile(r"%[\w,-]+\.")
_CHANNEL = re.compile(r"mp[._]messaging[._]|quarkus[._]kafka[._-]streams[._]", re.IGNORECASE)
_FIX = "write the values in force, which the client logs when it starts, to a file of their own, one a line"


def depends_on_quarkus(file: SettingsFile) -> bool:
    return any(_keys_with_rules(file))


def refuse_quarkus_tuning(file: SettingsFile) -> None:
    for pair in _keys_with_rules(file):
        if _CHANNEL.search(pair.key) or not client_refusal(pair.key):
            raise _refusal(pair, "its profiles, its channels and SmallRye's defaults, such as acks=1")


def refuse_quarkus_connection(file: SettingsFile) -> None:
    for pair in _keys_with_rules(file):
        if client_refusal(pair.key) and "registry" not in pair.key:
            raise _refusal(pair, "its profiles and its channels")


def _keys_with_rules(file: SettingsFile) -> Iterator[RawSetting]:
    """Those of a channel, those that a profile gives to Kafka, and those that Kafka's values refer to."""
    pairs = [each.pair for each in file.settings]
    of_kafka = [pair for pair in pairs if _PROFILE.sub("", pair.key).startswith("kafka.")]
    referred_to = {name for pair in of_kafka for name in re.findall(r"\$\{([\w.-]+)", pair.text)}
    is_quarkus = any(_PROFILE.match(pair.key) or pair.key.startswith("quarkus.") for pair in pairs)
    for pair in pairs:
        key = _PROFILE.sub("", pair.key)
        in_profile = key != pair.key and key.startswith("kafka.")
        if _CHANNEL.match(key) or in_profile or (is_quarkus and key in referred_to):
            yield pair


def _refusal(pair: RawSetting, rules: str) -> BadValueError:
    return BadValueError(
        f"{pair.label}: this seems to be a Quarkus file, whose meaning depends on {rules}. "
        f"fairlane does not apply those rules; {_FIX}",
        pair.place,
    )
