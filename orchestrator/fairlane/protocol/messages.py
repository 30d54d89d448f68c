"""The lines between the orchestrator and a harness. docs/harness-protocol.md gives their meaning."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, TypeAdapter

VERSION = 1
STAMP_HEADER = "fl"

Histogram = list[tuple[NonNegativeInt, NonNegativeInt]]
Offsets = dict[str, dict[int, int]]  # topic, partition, offset


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)


def _unused(value: object) -> bool:
    """A harness refuses a field that it does not know, so an optional one is sent only when it is used."""
    return not value


class Instance(Message):
    id: int
    first: int
    topics: dict[str, list[int]]
    group: str | None = Field(default=None, exclude_if=_unused)


class Job(Message):
    type: Literal["job"] = "job"
    protocol: int = VERSION
    role: Literal["produce", "consume"]
    pool: str
    settings: dict[str, str]
    options: dict[str, object]
    instances: list[Instance]
    partitioner: Literal["round-robin", "library"]
    stamp: Literal["none", "prefix", "header"]
    scratch: str
    commit: Literal["sync", "async"] | None = Field(default=None, exclude_if=_unused)
    null_client: bool = Field(default=False, exclude_if=_unused)


class Produce(Message):
    type: Literal["go"] = "go"
    at_ns: int
    rate: float | None
    count: int | None = Field(default=None, exclude_if=_unused)


class Join(Message):
    type: Literal["join"] = "join"


class Follow(Message):
    type: Literal["go"] = "go"
    offsets: Offsets


class Measure(Message):
    type: Literal["measure"] = "measure"
    start_ns: int
    end_ns: int


class Pass(Message):
    type: Literal["pass"] = "pass"
    ends: Offsets
    budget_ns: int
    digest: bool = False


class Rest(Message):
    type: Literal["rest"] = "rest"
    wait_ns: int


class Stop(Message):
    type: Literal["stop"] = "stop"
    deadline_ns: int


class Hello(Message):
    type: Literal["hello"]
    protocol: int
    at_ns: int
    pool_sha256: str = ""
    versions: dict[str, str] = {}
    effective: dict[str, str] = {}
    startup_ms: Annotated[float, Field(allow_inf_nan=False)] | None = None


class Counts(Message):
    at_ns: int
    attempted: NonNegativeInt = 0
    acknowledged: NonNegativeInt = 0
    failed: NonNegativeInt = 0
    received: NonNegativeInt = 0
    bytes: NonNegativeInt = 0
    assigned: NonNegativeInt = 0
    next_due_ns: int | None = None
    settled_ns: int | None = None
    gc_ns: int | None = None
    histograms: dict[str, Histogram] = {}


class Tick(Counts):
    type: Literal["tick"]


class WindowRecords(Message):
    count: NonNegativeInt = 0
    sequence_sum: NonNegativeInt = 0


class Done(Counts):
    type: Literal["done"]
    window: WindowRecords = WindowRecords()
    windows: list[WindowRecords] = []
    first_error: str | None = None
    metrics: dict[str, float | None] = {}


class Passed(Message):
    type: Literal["passed"]
    start_ns: int
    end_ns: int
    records: NonNegativeInt
    bytes: NonNegativeInt
    gc_ns: int | None = None
    position: int | None = None
    digests: dict[str, dict[int, tuple[int, int]]] = {}


class Rested(Message):
    type: Literal["rested"]


class Error(Message):
    type: Literal["error"]
    message: str


Reply = Hello | Tick | Passed | Rested | Done | Error
_REPLY: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="type")])


def encode(message: Message) -> bytes:
    return message.model_dump_json().encode() + b"\n"


def decode(line: bytes) -> Reply:
    """Raises pydantic's ValidationError for a line that is no message."""
    return _REPLY.validate_json(line)
