"""A study after reading: defaults applied, cases and sweeps expanded, settings translated."""

from collections.abc import Iterable
from math import ceil
from statistics import fmean
from typing import Literal

from fairlane.model.base import Frozen
from fairlane.model.cpus import CpuRequest
from fairlane.model.faults import CALM_S, Fault
from fairlane.model.metrics import LATENCIES
from fairlane.model.service import Drain, Headers, Work
from fairlane.model.sheet import Sheet
from fairlane.model.sizes import SizeSpread

Kind = Literal["produce", "consume", "latency", "capacity", "drain"]
Role = Literal["produce", "consume"]
Commit = Literal["none", "auto", "sync", "async"]
# What a connection can need beyond an address: a protocol other than PLAINTEXT, its own authorities,
# a client certificate, no check of host names, a login.
Security = Literal["protocol", "ca", "identity", "any_host", "sasl"]
Option = bool | int | float | str | list[str]

ROLES_OF_KIND: dict[Kind, tuple[Role, ...]] = {
    "produce": ("produce",),
    "consume": ("consume",),
    "latency": ("produce", "consume"),
    "capacity": ("produce", "consume"),
    "drain": ("produce", "consume"),
}
STAMP_BYTES = 16
TURN_S = 1.0  # of a client that needs no longer
MOST_TURNS = 20  # in a window; more would cancel little more noise
MIB = 1024**2
GIB = 1024**3


class Warmup(Frozen):
    """Automatic unless a time or a count fixes it."""

    seconds: float | None = None
    messages: int | None = None

    @property
    def is_auto(self) -> bool:
        return self.seconds is None and self.messages is None


class Payload(Frozen):
    source: Literal["random", "text", "file"] = "random"
    size: int = 1024  # of the longest value
    spread: SizeSpread | None = None  # of generated values
    file: str | None = None  # absolute; each non-empty line, less its line ending, is one value
    file_sha256: str | None = None
    file_lines: int = 0
    file_distinct_bytes: int = 0  # a line that repeats counts once

    @property
    def sizes(self) -> tuple[int, ...]:
        """Each is equally common. A file's longest line stands for all of it."""
        return self.spread.sizes if self.spread else (self.size,)

    @property
    def mean_size(self) -> float:
        return fmean(self.sizes)


class Keys(Frozen):
    count: int
    distribution: Literal["uniform", "zipf", "sample"] = "uniform"
    field: str | None = None  # of each line of a JSON sample


class Prefill(Frozen):
    """How the reference producer writes a consume scenario's topics, or a drain's backlog."""

    size: int = GIB  # of keys, values and headers before compression, over all topics
    batch_size: int = 16384
    codec: str = "none"


class Network(Frozen):
    """Between the clients and fairlane's own brokers."""

    rtt_ms: int = 0
    jitter_ms: int = 0
    bandwidth: int | None = None  # bytes a second, for each connection and direction


class Workload(Frozen):
    kind: Kind
    payload: Payload = Payload()
    keys: Keys | None = None
    topics: int = 1
    partitions: int = 6  # in each topic
    topic_settings: dict[str, str] = {}
    instances: int = 1
    partitioner: Literal["library", "round-robin", "murmur2"] = "library"
    rate: float | None = None  # messages a second, over all instances
    wanted_rate: float | None = None  # of a rate that follows the host: the most that it can be
    capacity_share: float | None = None  # the rate is at most this much of the capacity that the run measures
    stamp: Literal["prefix", "header"] = "prefix"
    warmup: Warmup = Warmup()
    duration_s: float = 10.0
    prefill: Prefill = Prefill()
    match: bool = False  # `match: true`: every setting is Java's
    match_guarantees: bool = False  # `match: guarantees`. With neither, each library keeps its own
    replication: int | None = 1  # None: an existing cluster's default
    groups: int = 0  # on each topic; with none, a consumer assigns its own partitions
    consumers: int = 1  # in each group
    commit: Commit = "none"
    messages: int | None = None  # an unpaced window is this many records, whatever time they take
    goal: str | None = None  # the metric that decides between clients, in place of the kind's own
    limit: dict[str, float] = {}  # a metric to the worst value that a client may have
    hold_s: float = 30.0
    interleave: bool = False  # a block's clients take turns
    network: Network | None = None  # None: loopback
    headers: Headers = Headers()
    work: Work = Work()
    outstanding: int = 0  # the most unacknowledged records of an instance; 0 leaves that to the library
    drain: Drain | None = None  # its rate is not `rate`, since the consumer, which is measured, is unpaced
    faults: tuple[Fault, ...] = ()  # in the order of their times

    def usual_load_s(self, nodes: int) -> float:
        """The load outlasts the window until the faults are over."""
        return max([self.duration_s, *(each.usual_end_s(nodes) + CALM_S for each in self.faults)])

    @property
    def record_stamp(self) -> Literal["none", "prefix", "header"]:
        return self.stamp if self.kind in ("latency", "capacity") else "none"

    @property
    def is_about_reading(self) -> bool:
        """An unpaced consumer reads what the reference producer wrote."""
        return self.kind in ("consume", "drain")

    @property
    def readers(self) -> int:
        """How many consumers share one copy of the records."""
        if self.groups:
            return self.topics * min(self.consumers, self.partitions)
        return self.instances if self.kind == "consume" else 1

    @property
    def round_trip_s(self) -> float:
        """The longest that the network adds."""
        return (self.network.rtt_ms + self.network.jitter_ms) / 1000 if self.network else 0.0

    @property
    def is_followed(self) -> bool:
        """A consumer reads the records as they are produced."""
        return len(ROLES_OF_KIND[self.kind]) > 1

    @property
    def is_paced(self) -> bool:
        return self.rate is not None or self.kind == "capacity"

    @property
    def is_rate_lowered(self) -> bool:
        return (self.rate or 0) < (self.wanted_rate or 0)

    @property
    def search_limit(self) -> dict[str, float]:
        """The limits that a capacity search keeps to. Any others are judged after the run."""
        is_search = self.kind == "capacity"
        return {name: bound for name, bound in self.limit.items() if is_search and name in LATENCIES}

    @property
    def keys_choose_partitions(self) -> bool:
        return self.keys is not None and self.partitioner != "round-robin"

    @property
    def fan_out(self) -> int:
        """How often each record is received."""
        return max(1, self.groups)


class External(Frozen):
    """An existing cluster. Its address and secrets stay in the user's file."""

    properties: str  # absolute
    allow_unpaced: bool = False
    # Caps. Bytes are those written and read, and the total counts each replica.
    max_bytes_per_s: int = 25 * MIB
    max_total_bytes: int = 50 * GIB
    max_partitions: int = 200
    max_instances: int = 100
    prefix: str = "fairlane"
    protocol: str = "PLAINTEXT"
    security: tuple[Security, ...] = ()


class Broker(Frozen):
    version: str = "4.3.1"
    heap: int = GIB
    storage: Literal["tmpfs", "disk"] = "tmpfs"
    storage_size: int = 4 * GIB
    settings: dict[str, str] = {}
    warmup_s: float | None = None  # None: until its JIT is at rest
    nodes: int = 1  # each has the whole heap, and an equal part of storage_size
    tls: bool = False
    login: bool = False  # every listener asks for one, since the records are a user's own sample
    link: bool = False  # each node has a second listener, behind a relay
    restartable: bool = False  # a node's storage and address outlive its JVM, and timeouts are Kafka's own
    external: External | None = None  # with one, the other fields mean nothing

    @property
    def security(self) -> tuple[Security, ...]:
        if self.external:
            return self.external.security
        needed: dict[Security, bool] = {
            "protocol": self.tls or self.login,
            "ca": self.tls,
            "sasl": self.login,
        }
        return tuple(part for part, is_needed in needed.items() if is_needed)

    @property
    def may_run_unpaced(self) -> bool:
        return self.external is None or self.external.allow_unpaced

    @property
    def usual_replication(self) -> int | None:
        return None if self.external else min(3, self.nodes)

    def room_for(self, workload: Workload, clients: int = 1) -> int:
        """The bytes that one partition may take, so that the node with the most replicas holds them all.

        Of clients that take turns only one writes, and retention holds the others to under half of theirs.
        """
        replicas = workload.topics * ceil(workload.partitions * (workload.replication or 1) / self.nodes)
        return 2 * self.storage_size // (clients + 1) // self.nodes // replicas


class Client(Frozen):
    name: str
    library: str  # a built-in library's name, or the absolute path of a folder with a library.yaml
    version: str


class Entry(Frozen):
    """One client in one scenario."""

    client: str
    settings: dict[Role, dict[str, str]] = {}  # the library's own names, for the roles that the kind uses
    options: dict[str, Option] = {}  # every option of the library, defaults filled in
    skip: str | None = None  # why the client cannot run this scenario
    commit: Commit | None = None  # where it is not the scenario's
    outstanding: int | None = None  # likewise
    consumer: "Entry | None" = None  # under consumer_client, the client whose library consumes

    def of(self, role: Role) -> "Entry":
        return self.consumer if self.consumer and role == "consume" else self

    def commit_in(self, workload: Workload) -> Commit:
        return self.of("consume").commit or workload.commit

    def outstanding_in(self, workload: Workload) -> int:
        return workload.outstanding if self.outstanding is None else self.outstanding


class Unmatched(Frozen):
    """A setting that `match` could not make equal, since no value suits every client."""

    role: Role
    setting: str  # by Java's name
    values: dict[str, str]  # by client; "its own" where a library has no such setting


class SearchPlan(Frozen):
    """What `tune` may try in one scenario."""

    spaces: dict[
        str, dict[Role, dict[str, tuple[str, ...]]]
    ]  # by client: its own settings, with their values
    width: int  # the trials of a block: the client as it was, and its candidates
    in_turns: bool
    most_trials: int | None = None  # of each client, the proof included, within an existing cluster's caps


class Scenario(Frozen):
    id: str
    name: str
    description: str = ""
    case: str | None = None
    swept: dict[str, str] = {}  # dotted key to its value as typed, in file order
    workload: Workload
    broker: Broker = Broker()
    entries: tuple[Entry, ...]  # in the order of the study's clients; the first is the baseline
    agreed: dict[Role, dict[str, str]] = {}  # what `match` chose for these clients, by Java's names
    unmatched: tuple[Unmatched, ...] = ()
    why_no_turns: str | None = None  # under `interleave: auto`
    search: SearchPlan | None = None  # only under `tune`
    round_bytes: int = 0  # what a round can move on an existing cluster, as its total cap counts

    @property
    def running(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.skip]

    def with_workload(self, **changes: object) -> "Scenario":
        return self.model_copy(update={"workload": self.workload.model_copy(update=changes)})

    @property
    def how_measured(self) -> str:
        if self.workload.interleave:
            return "in turns"
        return "one at a time" + (f", since {self.why_no_turns}" if self.why_no_turns else "")

    def unmatched_between(self, client: str, other: str) -> list[str]:
        """Each like "compression.gzip.level 9 against -1"."""
        found = (
            f"{each.setting} {each.values[client]} against {each.values[other]}"
            for each in self.unmatched
            if {client, other} <= each.values.keys() and each.values[client] != each.values[other]
        )
        return list(dict.fromkeys(found))


class Subject(Frozen):
    client: str
    scenario: str


class Claim(Frozen):
    id: str
    text: str = ""
    of: Subject
    over: Subject | None = None
    metric: str = "msgs_per_s"
    above: float | None = None
    below: float | None = None
    published: float | str | None = None
    needs: dict[str, float] = {}  # least client_cores, broker_cores or memory (bytes)

    @property
    def subjects(self) -> tuple[Subject, ...]:
        return (self.of, self.over) if self.over else (self.of,)


class Study(Frozen):
    name: str
    description: str = ""
    rounds: int = 6
    cpus: CpuRequest | None = None
    clients: tuple[Client, ...]
    scenarios: tuple[Scenario, ...]
    claims: tuple[Claim, ...] = ()
    gate: dict[str, float] = {}  # metric to the share by which it may get worse: 0.15 for 15%
    absolute_gate: dict[str, float] = {}  # metric to the worst value that any client may have
    notes: tuple[str, ...] = ()  # warnings, and what was changed to fit the host
    sheets: dict[str, Sheet] = {}  # by client, for each that has `properties`

    @property
    def planned_trials(self) -> int:
        return self.rounds * sum(len(scenario.entries) for scenario in self.scenarios)

    def with_scenarios(self, scenarios: Iterable[Scenario]) -> "Study":
        """Keeps only the clients that run them."""
        kept = tuple(scenarios)
        running = {
            side.client for each in kept for entry in each.entries for side in (entry, entry.of("consume"))
        }
        clients = tuple(client for client in self.clients if client.name in running)
        sheets = {name: sheet for name, sheet in self.sheets.items() if name in running}
        return self.model_copy(update={"scenarios": kept, "clients": clients, "sheets": sheets})

    def with_notes(self, *notes: str) -> "Study":
        return self.model_copy(update={"notes": (*self.notes, *notes)})

    def client(self, name: str) -> Client:
        return next(client for client in self.clients if client.name == name)

    def scenario(self, scenario_id: str) -> Scenario:
        return next(scenario for scenario in self.scenarios if scenario.id == scenario_id)
