"""The job message, checked."""

import json
import struct
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from fairlane_harness.wire import HarnessError, Message

PROTOCOL = 1
STAMP = struct.Struct(">qII")  # due time, instance id, sequence
STAMP_HEADER = "fl"

Partition = tuple[str, int]

_REQUIRED = ("type", "protocol", "role", "pool", "settings", "instances", "partitioner", "stamp")
_OPTIONAL = (
    *("options", "commit", "scratch", "null_client"),
    *("outstanding", "work_ns", "sleep_ns", "headers", "audit"),
    *("token_file", "transaction", "output"),
)
_DEFAULT_OPTIONS = {"poll_batch": 500, "max_outstanding": 0}
_LARGEST_OPTION = 1_000_000


@dataclass(frozen=True)
class Instance:
    id: int
    first: int
    topics: dict[str, list[int]]
    group: str | None = None

    @property
    def partitions(self) -> list[Partition]:
        return [(topic, number) for topic, numbers in self.topics.items() for number in numbers]


@dataclass(frozen=True)
class Transaction:
    id: str
    records: int
    every_ns: int
    timeout_ms: int
    abort_share: float

    def id_of(self, instance: Instance) -> str:
        return f"{self.id}-{instance.id}"


@dataclass(frozen=True)
class Output:
    topic: str
    settings: dict[str, str]


@dataclass(frozen=True)
class Token:
    value: str
    expires_ms: int
    principal: str
    extensions: dict[str, str]


@dataclass(frozen=True)
class Job:
    role: str
    pool: Path
    settings: dict[str, str]
    instances: list[Instance]
    round_robin: bool
    stamp: str
    poll_batch: int
    null_client: bool
    commit: str = "none"
    max_outstanding: int = _DEFAULT_OPTIONS["max_outstanding"]  # for a library that has no bound
    mean_size: int = 1  # of the pool's values
    outstanding: int = 0  # the application's own bound, or 0
    work_ns: int = 0
    sleep_ns: int = 0
    headers: tuple[str, ...] = ()
    iterates: bool = False
    poll_timeout_ms: int | None = None
    audit: bool = False
    token_file: str | None = None
    transaction: Transaction | None = None
    output: Output | None = None

    def token(self) -> Token:
        return Token(**json.loads(Path(self.token_file or "").read_bytes()))


def parse_job(message: Message) -> Job:
    if message["type"] != "job":
        raise HarnessError(f"the first message must be a job, not {message['type']}")
    if message.get("protocol") != PROTOCOL:
        raise HarnessError(f"this harness speaks protocol {PROTOCOL}, not {message.get('protocol')}")
    _refuse_unknown("job field", message, _REQUIRED + _OPTIONAL)
    if missing := [name for name in _REQUIRED if name not in message]:
        raise HarnessError(f"the job lacks {', '.join(missing)}")
    _refuse_unknown("role", [message["role"]], ("produce", "consume"))
    _refuse_unknown("partitioner", [message["partitioner"]], ("round-robin", "library"))
    _refuse_unknown("stamp", [message["stamp"]], ("none", "prefix", "header"))
    _refuse_unknown("commit", [message.get("commit", "none")], ("none", "sync", "async"))
    options = message.get("options", {})
    _refuse_unknown("option", options, (*_DEFAULT_OPTIONS, "api", "poll_timeout"))
    _refuse_unknown("api", [options.get("api", "poll")], ("poll", "iterator"))
    if not message["instances"]:
        raise HarnessError("the job has no instances")
    return Job(
        role=message["role"],
        pool=Path(message["pool"]),
        settings=message["settings"],
        instances=[
            Instance(each["id"], each["first"], each["topics"], each.get("group"))
            for each in message["instances"]
        ],
        round_robin=message["partitioner"] == "round-robin",
        stamp=message["stamp"],
        poll_batch=_option(message, "poll_batch"),
        max_outstanding=_option(message, "max_outstanding"),
        null_client=message.get("null_client", False),
        commit=message.get("commit", "none"),
        outstanding=message.get("outstanding", 0),
        work_ns=message.get("work_ns", 0),
        sleep_ns=message.get("sleep_ns", 0),
        headers=tuple(message.get("headers", ())),
        iterates=options.get("api") == "iterator",
        poll_timeout_ms=options.get("poll_timeout"),
        audit=message.get("audit", False),
        token_file=message.get("token_file"),
        transaction=Transaction(**message["transaction"]) if "transaction" in message else None,
        output=Output(**message["output"]) if "output" in message else None,
    )


def _option(job: Message, name: str) -> int:
    text = str(job.get("options", {}).get(name, _DEFAULT_OPTIONS[name]))
    least = min(1, _DEFAULT_OPTIONS[name])
    if not (text.isdecimal() and least <= int(text) <= _LARGEST_OPTION):
        raise HarnessError(f"{name} must be a whole number from {least} to {_LARGEST_OPTION}, not {text}")
    return int(text)


def _refuse_unknown(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise HarnessError(f"unknown {what} {name}; known: {', '.join(known)}")
