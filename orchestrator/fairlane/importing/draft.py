"""A study in the making, and the list of what did not fit into it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fairlane.clients import load_library
from fairlane.clients.refusals import client_refusal
from fairlane.common.errors import BadValueError, Place
from fairlane.common.text import printable
from fairlane.connection.settings import SettingsFile, Unused, by_reason
from fairlane.model.study import Broker
from fairlane.model.workload import Payload, Role
from fairlane.study import limits
from fairlane.study.expand.service_file import settings_in
from fairlane.study.expand.workloads import POOL_ENTRY_EXTRA, RECORD_FRAMING
from fairlane.study.loading import read_study_text
from fairlane.study.syntax import units
from fairlane.study.syntax.keys import reader_of
from fairlane.study.syntax.mistakes import StudyError
from fairlane.study.syntax.tree import Scalar
from fairlane.study.writing import as_yaml, unquoted

Keys = dict[str, Any]

_MOST_SCENARIOS = 200
_NUMBERS = ("messages", "message_size", "rate", "instances")
# Both tools leave whatever they do not set at the client's own default.
_HEAD: Keys = {"name": "imported", "clients": ["java"], "defaults": {"match": False}}


@dataclass
class Draft:
    scenarios: list[Keys] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def leave_out(self, source: str, what: str, why: str) -> None:
        line = f"{source}: {what}: {why}"
        self.left_out.append(printable(line, shows_invisible=True))

    def put(self, keys: Keys, path: str, value: object, source: str, what: str) -> None:
        """Only if a study would take it."""
        typed = str(value)
        try:
            if path in _NUMBERS:  # as both tools take them; a study's own units differ from key to key
                typed = str(units.parse_count(typed))
            if (read := reader_of(path)) is None:
                raise BadValueError("a study has no counterpart")
            read(Scalar(Place(source), typed))
        except BadValueError as error:
            self.leave_out(source, what, str(error).partition(";")[0])
        else:
            keys[path] = unquoted(typed)

    def put_client_settings(self, keys: Keys, file: SettingsFile, role: Role, source: str) -> None:
        reason = "to use that cluster, name its file in broker.external.properties"
        usable = SettingsFile(file.dialect, unused=list(file.unused))
        for each in file.settings:
            try:
                if client_refusal(each.name):
                    raise BadValueError(reason)
                settings_in(SettingsFile(file.dialect, [each]), load_library("java"), (role,))
            except BadValueError as error:
                usable.unused.append(Unused(each.pair, str(error).removeprefix(f"{each.pair.label}: ")))
            else:
                usable.settings.append(each)
        pairs, unused = settings_in(usable, load_library("java"), (role,))
        for pair in pairs:
            self.put(
                keys, pair.key, pair.value.text if isinstance(pair.value, Scalar) else "", source, pair.key
            )
        for why, names in by_reason(unused).items():
            self.leave_out(source, names, why)

    def add_scenario(self, name: str, keys: Keys, source: str) -> None:
        if len(self.scenarios) >= _MOST_SCENARIOS:
            raise BadValueError(f"this passes the limit of {_MOST_SCENARIOS} scenarios; import fewer at once")
        plain = "".join(char for char in name if char.isprintable()).strip()[:90] or "imported"
        taken = {scenario["name"] for scenario in self.scenarios}
        numbered = (plain if number == 1 else f"{plain}-{number}" for number in range(1, len(taken) + 2))
        scenario = {"name": next(each for each in numbered if each not in taken), **keys}
        for what, why in scale_down(scenario):
            self.leave_out(source, what, why)
        if self._make_runnable(scenario, source):
            self.scenarios.append(scenario)

    def as_yaml(self) -> str:
        heading = ["Not carried over:", *(f"- {line}" for line in dict.fromkeys(self.left_out))]
        return "".join(f"# {line}\n" for line in heading if self.left_out) + _yaml_of(self.scenarios)

    def _make_runnable(self, scenario: Keys, source: str) -> bool:
        """Drops the keys that `run` would refuse together, one at a time."""
        while True:
            try:
                read_study_text(_yaml_of([scenario]))
            except StudyError as error:
                key, _, why = error.mistakes[0][1].partition(": ")
                holders = [scenario, *scenario.get("cases", {}).values()]
                found = [
                    (each, name) for each in holders for name in {key, key.partition(".")[0]} if name in each
                ]
                if not found or key in ("kind", "name"):
                    self.leave_out(source, "the whole scenario", error.mistakes[0][1])
                    return False
                self.leave_out(source, key, why)
                for holder, name in found:
                    del holder[name]
            else:
                return True


def _yaml_of(scenarios: list[Keys]) -> str:
    return as_yaml(_HEAD | {"scenarios": scenarios})


_FILLED_SHARE = 0.8  # of the broker's usual storage, by a consumer's records


def scale_down(keys: Keys) -> Iterator[tuple[str, str]]:
    """Changes the keys, and gives each change with its reason. `instances` is for all topics together."""
    topics, size = keys.get("topics", 1), keys.get("message_size", Payload().size)
    producers = max(1, keys.get("instances", 1) // topics)
    members = keys.get("groups", 1) * keys.get("consumers", 1)
    most_topics = min(
        limits.TOPICS,
        limits.INSTANCES // max(producers, members),
        limits.PARTITIONS // keys.get("partitions", 1),
    )
    if topics > (fewer := max(1, most_topics)):
        why = "fewer topics keep the study within its limits, each with the same load"
        yield from _cap(keys, "topics", fewer, why)
        yield from _cap(keys, "instances", fewer * producers, why)
        yield from _cap(keys, "rate", max(1, keys.get("rate", 0) * fewer // topics), why)
    seconds = keys.get("messages", 0) / keys.get("rate", limits.RATE)
    caps = {
        "partitions": limits.PARTITIONS,
        "instances": limits.INSTANCES,
        "groups": limits.INSTANCES,
        "consumers": max(1, limits.INSTANCES // keys.get("groups", 1)),
        "keys": max(1, limits.POOL_BYTES // (size + POOL_ENTRY_EXTRA)),
    }
    if seconds > limits.LONGEST_S:
        caps["messages"] = limits.LONGEST_S * keys["rate"]
    for name, most in caps.items():
        yield from _cap(keys, name, most, "that is the most that a study takes here")
    if keys["kind"] == "consume":
        fitting = int(_FILLED_SHARE * Broker().storage_size / (size + RECORD_FRAMING))
        yield from _cap(keys, "messages", fitting, "more would need a larger broker.storage_size")


def _cap(keys: Keys, name: str, most: int, why: str) -> Iterator[tuple[str, str]]:
    if keys.get(name, 0) > most:
        yield f"{name} of {keys[name]:,}", f"scaled down to {most:,}; {why}"
        keys[name] = most
