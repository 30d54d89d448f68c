"""Workloads as they really ran, in plain words, such as "Producing 1 KiB, 16 KiB batches"."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property, lru_cache

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell
from fairlane.analysis.numbers import number
from fairlane.clients.java_terms import CODEC, GROUP_PROTOCOL, IDEMPOTENCE
from fairlane.common.sizes import format_size
from fairlane.common.text import counted, listed
from fairlane.model.kinds import kind_of
from fairlane.model.study import CASE, Scenario
from fairlane.model.workload import Network, Pod, Workload

Features = dict[str, str]  # by the study's key; each can follow "with"

_FAULTS = {
    "kill-broker": "a killed broker",
    "stop-broker": "a stopped broker",
    "pause-broker": "a frozen broker",
    "rolling-restart": "a rolling restart",
    "kill-consumer": "a killed consumer",
    "add-consumer": "an added consumer",
    "stop-consumer": "a stopped consumer",
    "restart-consumers": "a rolling deploy",
    "pause-consumer": "a frozen consumer",
}
_SETTINGS = {
    CODEC: "codec",
    "batch.size": "batch size",
    "linger.ms": "linger",
    "acks": "acks",
    IDEMPOTENCE: "idempotence",
}
_ABSENT = {
    "transaction": "no transactions",
    "broker.login": "no login",
    "static_members": "dynamic members",
    "pod.cpu": "no CPU limit",
    "pod.memory": "no memory limit",
}
_IN_ACTIVITY = ("message_size", "rate")
_ALWAYS_SAID = ("faults", "transaction", "network", "static_members", "pod.cpu", "pod.memory")
_MOST_DIFFERENCES = 2


class Workloads:
    """Each scenario by what it does, and by what sets it apart from the others of its kind."""

    def __init__(self, analysis: Analysis) -> None:
        self._scenarios = analysis.scenarios
        self.features = {id_: _features(analysis, each) for id_, each in analysis.scenarios.items()}

    def title(self, scenario_id: str) -> str:
        workload = self._scenarios[scenario_id].workload
        activity = f"{kind_of(workload).activity} {_size(workload)}{_pace(workload)}"
        return ", ".join([activity, *self._notable[scenario_id].values()])

    def is_ambiguous(self, scenario_id: str) -> bool:
        """Another scenario has the same title."""
        return self._titles[self.title(scenario_id)] > 1

    def opening(self, scenario_id: str, other_id: str | None = None, *, has_verb: bool = False) -> str:
        """Goes before a sentence on one scenario, or on two, of which it says only what they share."""
        features, other = self.features[scenario_id], self.features[other_id or scenario_id]
        workload, shared = self._scenarios[scenario_id].workload, dict(features.items() & other.items())
        messages = shared.get("message_size", "messages") + (_pace(workload) if "rate" in shared else "")
        either = self._notable[scenario_id] | self._notable[other_id or scenario_id]
        notable = [text for key, text in either.items() if key in shared]
        if workload.faults and "faults" in shared and self._has_one_load_under_faults:
            return f"With {listed(notable)}"
        if has_verb:
            return f"With {listed([messages, *notable])}"
        return f"{kind_of(workload).activity} {messages}" + (f" with {listed(notable)}" if notable else "")

    @cached_property
    def _has_one_load_under_faults(self) -> bool:
        faulty = (each for each in self.features.values() if "faults" in each)
        return len({(each["message_size"], each["rate"]) for each in faulty}) == 1

    @cached_property
    def _titles(self) -> Counter[str]:
        return Counter(map(self.title, self._scenarios))

    @cached_property
    def _notable(self) -> dict[str, Features]:
        by_kind: dict[type, list[str]] = {}
        for id_, scenario in self._scenarios.items():
            by_kind.setdefault(type(kind_of(scenario.workload)), []).append(id_)
        notable = {}
        for ids in by_kind.values():
            siblings = [self.features[id_] for id_ in ids]
            counts = Counter(item for each in siblings for item in each.items())
            usual = {item for item, count in counts.items() if count > len(ids) / 2}
            for id_ in ids:
                scenario, own = self._scenarios[id_], self.features[id_]
                cases = [self.features[each] for each in ids if self._scenarios[each].name == scenario.name]
                telling = [
                    key
                    for key, text in own.items()
                    if (key, text) not in usual or any(each.get(key) != text for each in cases)
                ]
                notable[id_] = _apart(own, siblings, telling, scenario.swept)
        return notable


@lru_cache(maxsize=1)
def workloads_of(analysis: Analysis) -> Workloads:
    return Workloads(analysis)


def between(analysis: Analysis, ours: str, theirs: str, varies: str) -> tuple[str, str]:
    """What sets two scenarios apart, such as "with 12 partitions" and "with 1 partition"."""
    if ours == theirs:
        return "", ""
    first, second = (workloads_of(analysis).features[id_] for id_ in (ours, theirs))
    keys = [key for key in first | second if first.get(key) != second.get(key)]
    keys = [varies] if varies in keys else keys[:_MOST_DIFFERENCES]

    def where(id_: str, features: Features) -> str:
        if not keys:
            return f"in case {analysis.scenarios[id_].case}" if varies == CASE else f"in “{id_}”"
        return "with " + listed(
            features.get(key) or _ABSENT.get(key, f"the default {_last_part(key)}") for key in keys
        )

    return where(ours, first), where(theirs, second)


def _apart(
    features: Features, siblings: list[Features], telling: list[str], swept: Collection[str]
) -> Features:
    """A `telling` feature is said only if it sets the scenario apart from one that would read the same."""
    said = [
        key
        for key in features
        if key in (*_IN_ACTIVITY, *swept) or (key in _ALWAYS_SAID and features[key] != "loopback")
    ]
    alike = [each for each in siblings if all(each.get(key) == features[key] for key in said)]
    for key in telling:
        if any(each.get(key) != features[key] for each in alike):
            said.append(key)
            alike = [each for each in alike if each.get(key) == features[key]]
    return {key: features[key] for key in said if key not in _IN_ACTIVITY}


def _features(analysis: Analysis, scenario: Scenario) -> Features:
    """The most telling first."""
    workload, broker = scenario.workload, scenario.broker
    matching = "equal guarantees" if workload.match_guarantees else "each library's defaults"
    no_transactions = "no transactions" if kind_of(workload).has_output else ""
    features = {
        "message_size": f"{_size(workload)} messages",
        "rate": f"a rate of {number(workload.rate, 'msg/s')}" if workload.rate else "no fixed rate",
        "faults": listed(dict.fromkeys(_FAULTS[each.do] for each in workload.faults)),
        "transaction": workload.transaction.text if workload.transaction else no_transactions,
        "network": _network(workload.network) if workload.network else "loopback",
        "broker.version": f"Kafka {broker.version}",
        "match": "Java's settings" if workload.match else matching,
        **_producer_settings(analysis, scenario),
        "rebalancing": _rebalancing(analysis, scenario),
        "static_members": "static members" if workload.static_members else "",
        **_pod(scenario),
        "partitions": counted(workload.partitions, "partition"),
        "instances": counted(workload.instances, "instance"),
        "topics": counted(workload.topics, "topic"),
        "keys": counted(workload.keys.count, "key") if workload.keys else "no keys",
        "consumers": counted(workload.consumers, "consumer"),
        "groups": counted(workload.groups, "group"),
        "commit": f"{workload.commit.replace('none', 'no')} commits",
        "outstanding": f"{workload.outstanding or 'unlimited'} outstanding",
        "work": f"{1000 * workload.work.seconds:g} ms of work",
        "headers": counted(len(workload.headers.names), "header"),
        "payload": f"{workload.payload.source} values",
        "prefill.compression.type": _setting(CODEC, workload.prefill.codec),
        "broker.nodes": counted(broker.nodes, "node"),
        "broker.login": "OAuth" if broker.token_life_s else "",
        "broker.tls": "TLS" if broker.tls else "no TLS",
        **{f"broker.settings.{name}": f"{name}={value}" for name, value in broker.settings.items()},
        **{f"topic.{name}": f"{name}={value}" for name, value in workload.topic_settings.items()},
        "broker.storage": f"storage on {broker.storage}",
    }
    if workload.payload.source == "file":
        features["message_size"] = "messages of a sample"
    # As typed, where the words above would not tell the values of a sweep apart.
    swept = {
        key: _setting(_last_part(key), value)
        for key, value in scenario.swept.items()
        if key not in (*features, *_ABSENT, "pod") and not key.startswith("transaction.")
    }
    return {key: text for key, text in (features | swept).items() if text}


def _rebalancing(analysis: Analysis, scenario: Scenario) -> str:
    """Empty unless all clients rebalance alike."""
    found = {rebalancing(cell) for cell in analysis.cells_in(scenario) if cell.common}
    return f"{found.pop()} rebalancing" if len(found) == 1 and all(found) else ""


def rebalancing(cell: Cell) -> str:
    """Empty outside a group, or if its harness does not tell."""
    if cell.workload.groups and cell.common.get(("consume", GROUP_PROTOCOL)) == "consumer":
        return "KIP-848"
    assignor = cell.common.get(("consume", "partition.assignment.strategy"))
    return "" if not assignor else "cooperative" if assignor.startswith("cooperative") else "eager"


def _pod(scenario: Scenario) -> Features:
    pod, *others = {entry.of("consume").pod for entry in scenario.entries}
    if others or not pod:
        return {}
    cpu, memory = (Pod(cpu=pod.cpu).text, Pod(memory=pod.memory).text)
    return {"pod.cpu": cpu and f"{cpu} a pod", "pod.memory": memory and f"{memory} a pod"}


def _producer_settings(analysis: Analysis, scenario: Scenario) -> Features:
    features, cells = {}, analysis.cells_in(scenario)
    for name, noun in _SETTINGS.items():
        values = {cell.common["produce", name] for cell in cells if ("produce", name) in cell.common}
        if len(values) == 1:
            features[f"producer.{name}"] = _setting(name, values.pop())
        elif values and f"producer.{name}" not in scenario.swept:
            features[f"producer.{name}"] = f"each client's own {noun}"
    return features


def _setting(name: str, value: str) -> str:
    if name == "batch.size":
        return f"{format_size(int(value), spaced=True) if value.isdecimal() else value} batches"
    if name == "linger.ms" and value.isdecimal():
        return f"{value} ms of linger"
    if name == CODEC:
        return "no compression" if value == "none" else value
    if name == IDEMPOTENCE:
        return "idempotence" if value == "true" else "no idempotence"
    return f"{name}={value}"


def _last_part(key: str) -> str:
    for owner in ("native.", "producer.", "consumer.", "broker.settings.", "topic.", "options."):
        key = key.removeprefix(owner)
    return key


def _size(workload: Workload) -> str:
    payload = workload.payload
    if payload.source == "file":
        return "a sample"
    return "about " * bool(payload.spread) + format_size(
        payload.spread.p50 if payload.spread else payload.size, spaced=True
    )


def _pace(workload: Workload) -> str:
    return f" at {number(workload.rate, 'msg/s')}" if workload.rate else ""


def _network(link: Network) -> str:
    jitter = f" ± {link.jitter_ms}" if link.jitter_ms else ""
    bandwidth = f" at {link.bandwidth / 1e6:g} MB/s" if link.bandwidth else ""
    return f"a {link.rtt_ms}{jitter} ms round trip{bandwidth}"
