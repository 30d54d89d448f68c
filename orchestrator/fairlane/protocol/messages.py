"""The lines between the orchestrator and a harness. The descriptions go into the JSON Schema."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, TypeAdapter

VERSION = 1
STAMP_HEADER = "fl"

Histogram = list[tuple[NonNegativeInt, NonNegativeInt]]
_Unsigned = Annotated[int, Field(ge=0, lt=2**32)]
Offsets = dict[str, dict[int, int]]  # topic, partition, offset


class Message(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="ignore", coerce_numbers_to_str=True, use_attribute_docstrings=True
    )


def _unused(value: object) -> bool:
    """A harness refuses a field that it does not know, so an optional one is sent only when it is used."""
    return not value


class Instance(Message):
    """One library object."""

    id: int
    """Goes into its stamps."""
    first: int
    """The pool entry that a producer starts with."""
    topics: dict[str, list[int]]
    """Each topic with its partition numbers. A producer has several only with the feature `topics`."""
    group: str | None = Field(default=None, exclude_if=_unused)
    """A consumer's group id. Present only with the feature `groups`."""


class Transaction(Message):
    """How a producer's or a pipeline's records are put into transactions."""

    id: str
    """An instance's transactional id is this, a dash and its `id`."""
    records: int
    """A transaction ends with this many records."""
    every_ns: int
    """It also ends this long after its first record."""
    timeout_ms: int
    """The library's transaction timeout."""
    abort_share: float
    """The share of transactions that are aborted once, and then sent again."""


class Output(Message):
    """Where a pipeline's member sends its records."""

    topic: str
    """It has the partitions of the input."""
    settings: dict[str, str]
    """Its producer's, like the job's own."""


class Job(Message):
    """Always the first line, and the first after `idle`."""

    type: Literal["job"] = "job"
    protocol: int = VERSION
    """The protocol's version."""
    role: Literal["produce", "consume"]
    """What every instance does."""
    pool: str
    """The path of the pool file."""
    settings: dict[str, str]
    """The library's own settings, brokers included. Pass them on untouched, and refuse an unknown one."""
    options: dict[str, object]
    """The harness's own options, from `library.yaml`."""
    instances: list[Instance]
    """The library objects to make."""
    partitioner: Literal["round-robin", "library"]
    """With `round-robin`, an instance's record *n* goes to `partitions[n % length]`. Else name none."""
    stamp: Literal["none", "prefix", "header"]
    """Where a record carries its due time."""
    scratch: str
    """A folder for files to keep with the trial's logs, such as a profile."""
    commit: Literal["sync", "async"] | None = Field(default=None, exclude_if=_unused)
    """Present only with groups. After each poll that gave records, commit once before the next."""
    null_client: bool = Field(default=False, exclude_if=_unused)
    """Present only when true: run the same loops against a client that does nothing. Nothing connects.
    A send is acknowledged at once, and a pass is handed pool entries, as many as `ends` add up to."""
    headers: list[str] = Field(default=[], exclude_if=_unused)
    """The headers whose values follow each pool entry. Present only with the feature `headers`."""
    outstanding: int = Field(default=0, exclude_if=_unused)
    """The most unreported records of a producer's instance. Present only with the feature `outstanding`."""
    work_ns: int = Field(default=0, exclude_if=_unused)
    """The CPU time that a consumer spends on each record. Present only with the feature `work`."""
    sleep_ns: int = Field(default=0, exclude_if=_unused)
    """The time that it sleeps on each record instead. Present only with the feature `work`."""
    audit: bool = Field(default=False, exclude_if=_unused)
    """Present only with the feature `audit`: faults will come, so report what becomes of each record."""
    reuse: bool = Field(default=False, exclude_if=_unused)
    """Present only with the feature `reuse`: after `done`, do not exit, but wait for `reset`."""
    token_file: str | None = Field(default=None, exclude_if=_unused)
    """Present only with the feature `tokens`: the path of the file that holds the newest OAuth token."""
    transaction: Transaction | None = Field(default=None, exclude_if=_unused)
    """Present only with the feature `transactions`, for a producer or a pipeline's member."""
    output: Output | None = Field(default=None, exclude_if=_unused)
    """Present only with the feature `pipeline`, for a member."""


class Produce(Message):
    """Has a producer start, or change its pace."""

    type: Literal["go"] = "go"
    at_ns: int
    """When it takes effect."""
    rate: float | None
    """Messages a second over all instances. Null is as fast as the library takes them."""
    count: int | None = Field(default=None, exclude_if=_unused)
    """A burst's records. Present only with the feature `bursts`."""


class Join(Message):
    """Has a consumer's instances join their groups."""

    type: Literal["join"] = "join"


class Follow(Message):
    """Has a consumer follow a producer."""

    type: Literal["go"] = "go"
    offsets: Offsets
    """Where to start, by topic and then partition."""


class Measure(Message):
    """The window, sent ahead of its start."""

    type: Literal["measure"] = "measure"
    start_ns: int
    """The first due time that belongs to it."""
    end_ns: int
    """The first that does not."""


class Tally(Message):
    """Asks for the windows' records so far. Only with the feature `turns`, and with nothing in flight."""

    type: Literal["tally"] = "tally"


class Pass(Message):
    """Has a consumer read every partition to its end."""

    type: Literal["pass"] = "pass"
    ends: Offsets
    """The record counts, by topic and then partition."""
    starts: Offsets | None = Field(default=None, exclude_if=_unused)
    """The first offsets, where they are not all 0. Present only with the feature `turns`."""
    budget_ns: int
    """The time after which the pass is cut."""
    digest: bool = False
    """Whether to keep digests."""


class Rest(Message):
    """Has a consumer drop its partitions and all that it has fetched."""

    type: Literal["rest"] = "rest"
    wait_ns: int
    """How long a pending fetch can take."""


class Stop(Message):
    """Always legal."""

    type: Literal["stop"] = "stop"
    deadline_ns: int
    """When to give up waiting for acknowledgements, or for a member to leave."""
    leave: bool = Field(default=False, exclude_if=_unused)
    """Present only with the feature `leave`: a member finishes its poll, commits, and leaves its group."""


class Reset(Message):
    """After `done`, if the job had `reuse`: close the library's objects, and be ready for another job."""

    type: Literal["reset"] = "reset"


class Hello(Message):
    """Once every instance has metadata for its topics, and before any record is sent."""

    type: Literal["hello"]
    protocol: int
    """The protocol's version."""
    at_ns: int
    """Read just before writing."""
    pool_sha256: str = ""
    """In hexadecimal. Needed unless the library has `hashed: false`."""
    versions: dict[str, str] = {}
    """Of what it has loaded. `library` is checked against the version that was asked for."""
    loaded_from: str = ""
    """With the feature `source`: the path that its library was built from, as the runtime tells it."""
    effective: dict[str, str] = {}
    """The library's settings in force, without secrets."""
    startup_ms: Annotated[float, Field(allow_inf_nan=False)] | None = None
    """From making the first client until now."""


class Counts(Message):
    """Cumulative, over all instances. One that does not apply may be left out."""

    at_ns: int
    """When the counts were read."""
    attempted: NonNegativeInt = 0
    """Records that the library took."""
    acknowledged: NonNegativeInt = 0
    """Successful delivery reports."""
    failed: NonNegativeInt = 0
    """The other delivery reports."""
    received: NonNegativeInt = 0
    """Records consumed, in passes too."""
    polls: NonNegativeInt = 0
    """A consumer's polls that gave records."""
    bytes: NonNegativeInt = 0
    """Key and value bytes acknowledged or received."""
    assigned: NonNegativeInt = 0
    """After `join`: the partitions that the instances have been given."""
    evictions: NonNegativeInt | None = None
    """How often an instance was put out of its group. Left out by a harness that cannot tell."""
    next_due_ns: int | None = None
    """While paced: the earliest due time not yet sent."""
    settled_ns: int | None = None
    """Once a burst is over: when its last record was reported."""
    gc_ns: int | None = None
    """Time in garbage-collection pauses, where the runtime has them."""
    compiled_bytes: NonNegativeInt = 0
    """The machine code that a JIT has made, where it has no threads of its own by which to see it work."""
    histograms: dict[str, Histogram] = {}
    """`ack`, `delay`, `e2e` and `commit`. In every tenth `tick` that second's, and in `done` the window's."""
    audit: dict[str, list[tuple[_Unsigned, _Unsigned, _Unsigned]]] = {}
    """Not cumulative. With `audit`: by outcome, ranges `[instance, first n, count]` since the last tick."""


class Tick(Counts):
    """Every 100 ms from `hello` to `done`."""

    type: Literal["tick"]


class WindowRecords(Message):
    """The window's records that a paced producer sent, or a following consumer received."""

    count: NonNegativeInt = 0
    """How many."""
    sequence_sum: NonNegativeInt = 0
    """The sum of their numbers *n*, each modulo 2^32."""


class Tallied(Message):
    """The answer to `tally`: what `done` would say of the windows, which go on adding up."""

    type: Literal["tallied"]
    histograms: dict[str, Histogram] = {}
    """As in `done`."""
    window: WindowRecords = WindowRecords()
    """As in `done`."""
    windows: list[WindowRecords] = []
    """As in `done`."""


class Done(Counts):
    """The answer to `stop`, and the job's last line."""

    type: Literal["done"]
    window: WindowRecords = WindowRecords()
    """Over all instances."""
    windows: list[WindowRecords] = []
    """With groups: the same for each instance in turn."""
    first_error: str | None = None
    """Why the first failed send did."""
    metrics: dict[str, float | None] = {}
    """The client's own."""


class Passed(Message):
    """The answer to `pass`."""

    type: Literal["passed"]
    start_ns: int
    """When its clock started."""
    end_ns: int
    """When it stopped."""
    records: NonNegativeInt
    """Received in this pass."""
    bytes: NonNegativeInt
    """Of their keys and values."""
    gc_ns: int | None = None
    """Time in garbage-collection pauses during it."""
    position: int | None = None
    """The sum of the library's own positions, read after the clock stopped, if it can tell."""
    digests: dict[str, dict[int, tuple[int, int]]] = {}
    """With `digest`: `[records, crc]`, by topic and then partition."""


class Rested(Message):
    """The answer to `rest`."""

    type: Literal["rested"]


class Idle(Message):
    """The answer to `reset`, once the job's connections, threads and garbage are gone."""

    type: Literal["idle"]


class Error(Message):
    """When the harness cannot go on. It then exits with a code other than 0."""

    type: Literal["error"]
    message: str
    """What failed, with no secret."""


Order = Job | Produce | Join | Follow | Measure | Tally | Pass | Rest | Stop | Reset
Reply = Hello | Tick | Tallied | Passed | Rested | Done | Idle | Error
_REPLY: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="type")])


def encode(message: Message) -> bytes:
    return message.model_dump_json().encode() + b"\n"


def decode(line: bytes) -> Reply:
    """Raises pydantic's ValidationError for a line that is no message."""
    return _REPLY.validate_json(line)
