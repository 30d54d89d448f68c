"""Writes a study that has been read as a file again, with nothing left to sweeps, layers or the host."""

import io
from collections.abc import Iterator, Mapping

from ruamel.yaml import YAML

from fairlane.clients import load_library
from fairlane.common.sizes import GIB, MIB
from fairlane.model.cpus import format_cpus
from fairlane.model.kinds import kind_of
from fairlane.model.study import Broker, Client, Entry, Scenario, Study
from fairlane.model.workload import Warmup, Workload
from fairlane.study import limits
from fairlane.study.syntax.keys import SIDES

Keys = dict[str, object]


def as_yaml(document: Mapping[str, object]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 4096
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(document, text)
    return text.getvalue()


def unquoted(typed: str) -> str | int | bool:
    """A study reads each value as it is typed, so quotes would only be clutter."""
    is_count = typed.isascii() and typed.removeprefix("-").isdecimal() and str(int(typed)) == typed
    return int(typed) if is_count else {"true": True, "false": False}.get(typed, typed)


def study_text(study: Study) -> str:
    """Each client's settings are spelt out in its own names, so `match` has nothing left to do."""
    cpus = {name: format_cpus(each) for name, each in study.cpus or () if each}
    head = {"name": study.name[: limits.NAME_LENGTH], "description": study.description, "cpus": cpus}
    return as_yaml(
        _given(head)
        | {
            "clients": {each.name: _library(each) for each in study.clients},
            "defaults": {"match": False},
            "scenarios": [
                _scenario(study, each, number)
                for number, each in enumerate(study.scenarios, 1)
                if each.running
            ],
        }
    )


def _library(client: Client) -> Keys:
    keys: Keys = {"library": client.library, "version": client.version}
    if source := client.source:
        keys["source"] = (
            {"git": source.location, "ref": source.commit or source.ref} if source.ref else source.location
        )
    return keys


def _scenario(study: Study, scenario: Scenario, number: int) -> Keys:
    workload, running = scenario.workload, scenario.running
    consumers = [entry.consumer for entry in running if entry.consumer]
    per_client: dict[str, Keys] = {}
    for entry in (*running, *consumers):
        per_client.setdefault(entry.client, {}).update(_client(study, entry, workload))
    is_short = len(scenario.id) <= limits.NAME_LENGTH
    keys = {
        "name": scenario.id if is_short else f"{scenario.id[: limits.NAME_LENGTH - 10]}-{number}",
        "description": scenario.description,
        "clients": [entry.client for entry in running] if len(running) < len(study.clients) else None,
        **_workload(workload),
        "replication": workload.replication
        if workload.replication != scenario.broker.usual_replication
        else None,
        "consumer_client": consumers[0].client if consumers else None,
        "broker": _broker(scenario.broker),
    }
    is_alone = len(running) > 1 and not workload.interleave and not scenario.why_no_turns
    return (
        _given(keys)
        | ({"interleave": False} if is_alone else {})
        | _given({"per_client": _given(per_client)})
    )


def _client(study: Study, entry: Entry, workload: Workload) -> Iterator[tuple[str, object]]:
    client, commit = study.client(entry.client), entry.commit_in(workload)
    library = load_library(client.library).at(client.version, entry.options)
    for role, settings in entry.settings.items():
        implied = library.settings.of(role).commit.get(commit, {})
        own = {name: unquoted(value) for name, value in settings.items() if name not in implied}
        if own and entry.of(role) is entry:
            yield f"native.{SIDES[role]}", own
    # A commit after each poll sets the poll's size, unless the option is given.
    poll_size = library.settings.rule("consume", "max.poll.records") if commit in ("sync", "async") else None
    for name, value in entry.options.items():
        spec = library.options[name]
        if value != spec.default or (poll_size and poll_size.option == name):
            yield f"options.{name}", f"{value}ms" if spec.longest_ms else value
    if entry.commit:
        yield "commit", entry.commit
    if entry.outstanding is not None:
        yield "outstanding", entry.outstanding or "unlimited"
    if pod := entry.pod:
        yield "pod", _given({"cpu": pod.cpu, "memory": pod.memory and _size(pod.memory)})


def _workload(workload: Workload) -> Keys:
    kind, payload, keys, network = kind_of(workload), workload.payload, workload.keys, workload.network
    usual_stamp = "header" if payload.file else "prefix"
    plain = {
        "topics",
        "partitions",
        "instances",
        "partitioner",
        "consumers",
        "commit",
        "goal",
        "outstanding",
        "reuse",
        "static_members",
    }
    written: Keys = {
        "kind": workload.kind,
        "payload": {"file": payload.file} if payload.file else payload.source,
        "message_size": None
        if payload.file
        else payload.spread.model_dump()
        if payload.spread
        else payload.size,
        "keys": keys and ({"field": keys.field} if keys.field else keys.model_dump(exclude_defaults=True)),
        "headers": dict(workload.headers.fixed) | _given(workload.headers.model_dump(exclude={"fixed"})),
        **workload.model_dump(include=plain, exclude_defaults=True),
        "groups": workload.groups,
        "interleave": workload.interleave,
        "topic": {name: unquoted(value) for name, value in workload.topic_settings.items()},
        "rate": _number(workload.producer_rate),
        "backlog": workload.backlog,
        "stamp": kind.record_stamp if kind.record_stamp not in ("none", usual_stamp) else None,
        "warmup": _warmup(workload.warmup),
        "messages": workload.messages,
        "duration": _seconds(workload.duration_s)
        if kind.takes("duration") and not workload.messages
        else None,
        "hold": _seconds(workload.hold_s) if kind.takes("hold") else None,
        "limit": {name: _number(bound) for name, bound in workload.limit.items()},
        "faults": [
            {"at": _seconds(each.at_s), "do": each.do}
            | ({"down": _seconds(each.down_s)} if each.takes_down else {})
            for each in workload.faults
        ],
        "work": workload.work.cpu_ns and _seconds(workload.work.seconds),
        "work.sleep": workload.work.sleep_ns and _seconds(workload.work.seconds),
    }
    if transaction := workload.transaction:
        sizes = {
            "records": transaction.records,
            "every": transaction.every_s and _seconds(transaction.every_s),
        }
        aborted = transaction.abort and f"{100 * transaction.abort:.15g}%"
        written["transaction"] = _given(
            sizes | {"abort": aborted, "timeout": _seconds(transaction.timeout_s)}
        )
    if kind.has_output:
        del written["groups"], written["commit"]
    if network:
        times = {"rtt": f"{network.rtt_ms}ms", "jitter": f"{network.jitter_ms}ms"}
        written["network"] = _given(times | {"bandwidth": network.bandwidth})
    if kind.measures_consumer:
        prefill = workload.prefill
        size = _size(prefill.size) if kind.is_prefilled and not workload.messages else None
        written["prefill"] = _given(
            {"size": size, "batch.size": prefill.batch_size, "compression.type": prefill.codec}
        )
    return written


def _broker(broker: Broker) -> Keys:
    if broker.external:
        derived = {"protocol", "security"}
        return {"external": broker.external.model_dump(exclude=derived, exclude_defaults=True)}
    given = broker.model_dump(
        exclude={"login", "link", "restartable", "warmup_s", "token_life_s", "settings"},
        exclude_defaults=True,
    )
    sizes = {name: _size(given[name]) for name in ("heap", "storage_size") if name in given}
    more = {
        "login": broker.token_life_s and "oauth",
        "token_life": broker.token_life_s and _seconds(broker.token_life_s),
        "warmup": None if broker.warmup_s is None else _seconds(broker.warmup_s),
        "settings": {name: unquoted(value) for name, value in broker.settings.items()},
    }
    return {"version": broker.version} | given | sizes | _given(more)


def _warmup(warmup: Warmup) -> object:
    if warmup.seconds is not None:
        return _seconds(warmup.seconds)
    return warmup.messages and {"messages": warmup.messages}


def _given(keys: Mapping[str, object]) -> Keys:
    return {name: value for name, value in keys.items() if value}


def _number(value: float) -> float:
    return int(value) if value == int(value) else value


def _seconds(seconds: float) -> str:
    return f"{seconds:.15g}s"


def _size(size: int) -> str | int:
    return next(
        (f"{size // unit}{name}" for name, unit in (("GiB", GIB), ("MiB", MIB)) if not size % unit), size
    )
