"""A study after reading: defaults applied, cases and sweeps expanded, settings translated."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import Literal

from fairlane.common.sizes import GIB, MIB
from fairlane.model.base import Frozen
from fairlane.model.cpus import CpuRequest
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import OF_FRESH_PROCESS, RESIDENT
from fairlane.model.source import Source
from fairlane.model.workload import Commit, Pod, Role, Workload

# What a connection can need beyond an address: a protocol other than PLAINTEXT, its own authorities,
# a client certificate, no check of host names, a login by password, a login by token.
Security = Literal["protocol", "ca", "identity", "any_host", "sasl", "oauth"]
CASE = "case"  # an axis beside the swept keys
LEAST_ROUNDS = 3  # for an interval
Option = bool | int | float | str | list[str]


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
    token_life_s: float | None = None  # with one, clients log in by OAUTHBEARER
    link: bool = False  # each node has a second listener, behind a relay
    restartable: bool = False  # a node's storage and address outlive its JVM, and timeouts are Kafka's own
    external: External | None = None  # with one, the other fields mean nothing

    @property
    def security(self) -> tuple[Security, ...]:
        if self.external:
            return self.external.security
        has_tokens = self.token_life_s is not None
        needed: dict[Security, bool] = {
            "protocol": self.tls or self.login or has_tokens,
            "ca": self.tls,
            "sasl": self.login and not has_tokens,
            "oauth": has_tokens,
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


class Shift(Frozen):
    """A setting whose value in force is another after the move."""

    setting: str  # by Java's name
    before: str
    after: str
    # The settings that give `before` again. Empty if an earlier shift's do, and None if there are none.
    keep: dict[str, str] | None = None
    only: str = ""  # under which of a library's APIs, such as "with a kafkaJS block"


class RoleSheet(Frozen):
    role: Literal["produce", "consume"]
    settings: dict[str, str] = {}  # in the new library's names
    no_equivalent: dict[str, str] = {}  # a key of the file, with the reason
    shifts: tuple[Shift, ...] = ()
    cautions: tuple[str, ...] = ()


class Sheet(Frozen):
    file: str  # its name
    source: str  # a library and its version
    target: str
    roles: tuple[RoleSheet, ...]
    notes: tuple[str, ...] = ()
    abilities: dict[str, tuple[str, str]] = {}  # whether the source has each, and the target
    behaviours: dict[str, tuple[str, str]] = {}  # likewise, as tested, where they differ
    left_out: dict[str, str] = {}  # a reason, with the keys that neither role has for it


class Client(Frozen):
    name: str
    library: str  # a built-in library's name, or the absolute path of a folder with a library.yaml
    version: str  # with a source, the release whose settings it takes
    source: Source | None = None

    @property
    def release(self) -> str:
        """Tells the builds of one library apart."""
        return self.source.release if self.source else self.version

    @property
    def origin(self) -> str:
        """For people, after the library's name."""
        return self.source.title if self.source else self.version


class Entry(Frozen):
    """One client in one scenario."""

    client: str
    settings: dict[Role, dict[str, str]] = {}  # the library's own names, for the roles that the kind uses
    options: dict[str, Option] = {}  # every option of the library, defaults filled in
    skip: str | None = None  # why the client cannot run this scenario
    commit: Commit | None = None  # where it is not the scenario's
    outstanding: int | None = None  # likewise
    pod: Pod | None = None
    consumer: "Entry | None" = None  # under consumer_client, the client whose library consumes

    def of(self, role: Role) -> "Entry":
        return self.consumer if self.consumer and role == "consume" else self

    @property
    def pods(self) -> list[Pod]:
        return [pod for pod in dict.fromkeys((self.pod, self.of("consume").pod)) if pod]

    def commit_in(self, workload: Workload) -> Commit:
        return self.of("consume").commit or workload.commit

    def outstanding_in(self, workload: Workload) -> int:
        return workload.outstanding if self.outstanding is None else self.outstanding


class Unmatched(Frozen):
    """A setting that `match` could not make equal, since no value suits every client."""

    role: Role
    setting: str  # by Java's name
    values: dict[str, str]  # by client; "its own" where a library has no such setting

    def differs_between(self, client: str, other: str) -> bool:
        return {client, other} <= self.values.keys() and self.values[client] != self.values[other]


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
    may_take_turns: bool = False  # with other scenarios too, even if it has one client
    turns_with: tuple[str, ...] = ()  # the ids of all that take turns together, its own among them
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
            others = [each for each in self.turns_with if each != self.id]
            return "in turns" + (f", also with {', '.join(others)}" if others else "")
        return "one at a time" + (f", since {self.why_no_turns}" if self.why_no_turns else "")

    def unmatched_between(self, client: str, other: str) -> list[str]:
        """Each like "compression.gzip.level 9 against -1"."""
        found = (
            f"{each.setting} {each.values[client]} against {each.values[other]}"
            for each in self.unmatched
            if each.differs_between(client, other)
        )
        return list(dict.fromkeys(found))


def references_of(scenarios: Sequence[Scenario]) -> dict[str, dict[str, Scenario]]:
    """For each scenario and axis, the first scenario that differs from it along that axis alone.

    Holding the other axes still is what lets a ratio be put down to one setting.
    """
    firsts: dict[object, Scenario] = {}
    references: dict[str, dict[str, Scenario]] = {}
    for scenario in scenarios:
        axes = ({} if scenario.case is None else {CASE: scenario.case}) | scenario.swept
        references[scenario.id] = {}
        for axis in axes:
            others = frozenset(item for item in axes.items() if item[0] != axis)
            first = firsts.setdefault((scenario.name, axis, others), scenario)
            if first is not scenario:
                references[scenario.id][axis] = first
    return references


def broker_setups(scenarios: Iterable[Scenario]) -> list[Broker]:
    """Each once, in the order in which they first appear."""
    return list({repr(each.broker): each.broker for each in scenarios}.values())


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

    @property
    def has_pods(self) -> bool:
        return any(entry.pods for scenario in self.scenarios for entry in scenario.running)

    @property
    def is_rate_lowered(self) -> bool:
        return any(each.workload.is_rate_lowered for each in self.scenarios)

    @property
    def compared_scenarios(self) -> list[tuple[str, str]]:
        """By id: the sides of each claim, and then each swept value or case with its first."""
        claimed = [(claim.of.scenario, claim.over.scenario) for claim in self.claims if claim.over]
        references = references_of(self.scenarios).items()
        return claimed + [(id_, first.id) for id_, firsts in references for first in firsts.values()]

    def needs_fresh_process(self, scenario: Scenario, client: str) -> bool:
        """Whether it asks for a figure, such as start-up time, that a used process would not give."""
        workload, subject = scenario.workload, Subject(client=client, scenario=scenario.id)
        claimed = (claim.metric for claim in self.claims if subject in claim.subjects)
        asked = {workload.goal, *workload.limit, *self.gate, *self.absolute_gate, *claimed}
        return kind_of(workload).memory_metric in OF_FRESH_PROCESS or not asked.isdisjoint(
            (*OF_FRESH_PROCESS, *RESIDENT)
        )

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
