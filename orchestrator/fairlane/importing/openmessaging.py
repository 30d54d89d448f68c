"""Workload and driver files of the OpenMessaging Benchmark."""

import re
from pathlib import Path

from fairlane.common.errors import BadValueError, Place
from fairlane.connection.formats import properties_documents
from fairlane.connection.settings import Setting, SettingsFile
from fairlane.importing.draft import Draft, Keys
from fairlane.study import limits
from fairlane.study.syntax import units
from fairlane.study.syntax.tree import Pairs, Scalar

_WORKLOAD_KEYS = ("topics", "partitionsPerTopic", "producersPerTopic", "producerRate", "messageSize")
_DRIVER_KEYS = ("driverClass", "commonConfig", "producerConfig")
_OWN_KEY = re.compile(
    r"(?m)(^ {0,8}|[{,] ?)[\"']?(" + "|".join(_WORKLOAD_KEYS + _DRIVER_KEYS) + r")[\"']? *:"
)
_CASE_MATTERS = (
    *_WORKLOAD_KEYS,
    *_DRIVER_KEYS,
    *("subscriptionsPerTopic", "consumerPerSubscription", "testDurationMinutes", "keyDistributor"),
)
_FLAT_OUT = 10_000_000  # its workloads' way to say so
_KEY_COUNT = 10_000
_CONSUMERS_ONLY = ("consumer.", "native.consumer.", "commit")
_OTHER_PRODUCTS = ("redpanda.", "confluent.", "write.caching", "flush.bytes", "retention.local.")
_WARMUP_MINUTES, _REDPANDAS_WARMUP_MINUTES = 1, 30


def is_its_file(text: str) -> bool:
    return _OWN_KEY.search(text) is not None


class Source:
    """One file, which knows the keys that have been asked of it."""

    def __init__(self, path: Path, root: Pairs, draft: Draft) -> None:
        self.name = path.name
        self.stem = path.stem
        self._root, self._draft = root, draft
        self._asked: set[str] = set()
        self.is_driver = any(key in root.pairs for key in _DRIVER_KEYS)
        for key in root.pairs:
            meant = next((own for own in _CASE_MATTERS if own.lower() == key.lower()), key)
            if key != meant:
                raise BadValueError(f"{key}: that tool would ignore it; write {meant}", root.pairs[key].place)

    def text(self, key: str, default: str = "") -> str:
        self._asked.add(key)
        if (node := self._root.get(key)) is None:
            return default
        if not isinstance(node, Scalar):
            raise BadValueError(f"{key}: expected one value or a block of text; fix it", node.place)
        return node.text.strip()

    def count(self, key: str, default: int = 0) -> int:
        typed = self.text(key, str(default))
        try:
            if (count := units.parse_count(typed)) < 0:
                raise BadValueError("is below 0; fix it")
            return count
        except BadValueError as error:
            raise BadValueError(f"{key}: {error}", self._root.pairs[key].place) from None

    def settings(self, key: str) -> list[Setting]:
        documents = properties_documents(self.text(key), f"{self.name}: {key}")
        return [Setting(pair, pair.key, None) for document in documents for pair in document]

    def leave_out(self, key: str, why: str) -> None:
        self._draft.leave_out(self.name, key, why)

    def leave_out_the_rest(self) -> None:
        for key in self._root.pairs:
            if key not in self._asked:
                self.leave_out(key[:60], "a study has no counterpart")


def add_workloads(draft: Draft, sources: list[Source]) -> None:
    workloads, drivers = ([each for each in sources if each.is_driver == wanted] for wanted in (False, True))
    if drivers and not workloads:
        raise BadValueError("is a driver, which needs a workload; name that file too", Place(drivers[0].name))
    is_redpandas = any("redpanda" in driver.text("driverClass").lower() for driver in drivers)
    cases: dict[str, Keys] = {}
    for driver in drivers:
        name = driver.text("name")
        cases[name if name and name not in cases else f"{driver.stem}-{len(cases) + 1}"] = _driver(
            draft, driver
        )
    for workload in workloads:
        keys = _workload(draft, workload)
        _put_warmup(draft, keys, workload, is_redpandas)
        fitting = {
            name: {
                path: value
                for path, value in case.items()
                if "groups" in keys or not path.startswith(_CONSUMERS_ONLY)
            }
            for name, case in cases.items()
        }
        if "groups" not in keys and any(map(len, cases.values())) and fitting != cases:
            workload.leave_out("consumerConfig", "this workload has no consumer groups")
        keys |= {"cases": fitting} if len(fitting) > 1 else next(iter(fitting.values()), {})
        draft.add_scenario(workload.text("name") or workload.stem, keys, workload.name)
    for source in sources:
        source.leave_out_the_rest()


def _workload(draft: Draft, source: Source) -> Keys:
    rate = source.count("producerRate")
    groups = source.count("subscriptionsPerTopic")
    topics = source.count("topics", 1)
    members = source.count("consumerPerSubscription")
    is_read = groups > 0 and members > 0
    kind = "capacity" if rate == 0 else "latency" if is_read and rate < _FLAT_OUT else "produce"
    keys: Keys = {"kind": kind}

    def put(path: str, value: object, key: str) -> None:
        draft.put(keys, path, value, source.name, key)

    # These counts may pass a study's limits, and are scaled down together.
    keys["topics"] = max(1, topics)
    keys["partitions"] = max(1, source.count("partitionsPerTopic", 1))
    if not (producers := source.count("producersPerTopic", 1)):
        source.leave_out("producersPerTopic", "a trial needs a producer, so each topic has one")
    keys["instances"] = keys["topics"] * max(1, producers)
    put("message_size", source.count("messageSize", 1024), "messageSize")
    if 0 < rate < _FLAT_OUT:
        put("rate", rate, "producerRate")
    if is_read and kind == "produce":
        source.leave_out(
            "subscriptionsPerTopic", "a producer that runs flat out has no consumers; try kind: capacity"
        )
    elif is_read:
        keys |= {"groups": groups, "consumers": members, "commit": "async"}  # as its driver commits
    elif groups or members:
        source.leave_out(
            "subscriptionsPerTopic, consumerPerSubscription", "with either at 0 nothing consumes"
        )
    if kind != "produce" and keys.get("message_size", 1024) < 16:
        keys["stamp"] = "header"
    if (distributor := source.text("keyDistributor", "NO_KEY")) in ("KEY_ROUND_ROBIN", "RANDOM_NANO"):
        keys["keys"] = _KEY_COUNT
    elif distributor != "NO_KEY":
        source.leave_out(
            "keyDistributor", "that tool knows no such value, and sends no keys; neither does this"
        )
    if minutes := source.count("testDurationMinutes"):
        put(
            "hold" if kind == "capacity" else "duration",
            f"{min(minutes, limits.LONGEST_S // 60)}m",
            "testDurationMinutes",
        )
        if minutes > limits.LONGEST_S // 60:
            source.leave_out("testDurationMinutes", "scaled down to 24 hours, the most that a study takes")
    else:
        source.leave_out("testDurationMinutes", "a trial must end, so it has the usual duration")
    _leave_out_payload_and_backlog(source)
    return keys


def _put_warmup(draft: Draft, keys: Keys, source: Source, is_redpandas: bool) -> None:
    key, default = "warmupDurationMinutes", _REDPANDAS_WARMUP_MINUTES if is_redpandas else _WARMUP_MINUTES
    draft.put(keys, "warmup", f"{source.count(key, default)}m", source.name, key)
    if not source.text(key):
        whose = "Redpanda's fork" if is_redpandas else "OpenMessaging"
        source.leave_out(key, f"it is not set, so the warm-up is {default} min, the default of {whose}")


def _leave_out_payload_and_backlog(source: Source) -> None:
    file, ratio = source.text("payloadFile"), source.text("randomBytesRatio", "0")
    source.text("randomizedPayloadPoolSize")
    if source.text("useRandomizedPayloads").lower() == "true":
        if ratio not in ("1", "1.0"):
            source.leave_out("randomBytesRatio", "payloads are wholly random; `payload: text` compresses")
    elif file:
        source.leave_out(
            "payloadFile", "one value sent again and again flatters compression, so payloads are random"
        )
    source.text("backlogDrainRatio")
    if source.count("consumerBacklogSizeGB"):
        source.leave_out("consumerBacklogSizeGB", "consumers never pause; kind: consume reads a backlog")


def _driver(draft: Draft, source: Source) -> Keys:
    if not re.search("kafka|redpanda", source.text("driverClass", "kafka").lower()):
        raise BadValueError("driverClass: this is no driver for Kafka; give one that is", Place(source.name))
    keys: Keys = {}
    if (replicas := source.count("replicationFactor", 1)) != 1:
        draft.put(keys, "broker.nodes", replicas, source.name, "replicationFactor")
        draft.put(keys, "replication", replicas, source.name, "replicationFactor")
    for each in source.settings("topicConfig"):
        if each.pair.may_be_secret or each.name.startswith(_OTHER_PRODUCTS):
            source.leave_out(each.pair.label, "no topic setting of Apache Kafka")
        else:
            draft.put(keys, f"topic.{each.name}", each.value, source.name, each.name)
    common = source.settings("commonConfig")
    producer = common + source.settings("producerConfig")
    consumer = common + source.settings("consumerConfig")
    draft.put_client_settings(keys, SettingsFile("plain", producer), "produce", source.name)
    commits = [each for each in consumer if each.name == "enable.auto.commit"]
    rest = SettingsFile("plain", [each for each in consumer if each not in commits])
    draft.put_client_settings(keys, rest, "consume", source.name)
    if commits and commits[-1].value.lower() == "true":
        keys["commit"] = "auto"
    return keys
