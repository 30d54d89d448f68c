"""A study after reading: defaults applied, cases and sweeps expanded, settings translated."""

from typing import Literal

from fairlane.model.base import Frozen
from fairlane.model.cpus import CpuRequest

Kind = Literal["produce", "consume", "latency"]
Role = Literal["produce", "consume"]
Option = bool | int | float | str | list[str]

ROLES_OF_KIND: dict[Kind, tuple[Role, ...]] = {
    "produce": ("produce",),
    "consume": ("consume",),
    "latency": ("produce", "consume"),
}
STAMP_BYTES = 16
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
    size: int = 1024  # for a file, the size of its longest line
    file: str | None = None  # absolute; each non-empty line, less its line ending, is one value
    file_sha256: str | None = None


class Keys(Frozen):
    count: int
    distribution: Literal["uniform", "zipf"] = "uniform"


class Prefill(Frozen):
    """How the reference producer writes a consume scenario's topics."""

    size: int = GIB  # of keys and values before compression, over all topics
    batch_size: int = 16384
    codec: str = "none"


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
    stamp: Literal["prefix", "header"] = "prefix"
    warmup: Warmup = Warmup()
    duration_s: float = 10.0
    prefill: Prefill = Prefill()
    match: bool = False


class Broker(Frozen):
    version: str = "4.3.1"
    heap: int = GIB
    storage: Literal["tmpfs", "disk"] = "tmpfs"
    storage_size: int = 4 * GIB
    settings: dict[str, str] = {}
    warmup_s: float | None = None  # None: until its JIT is at rest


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


class Scenario(Frozen):
    id: str
    name: str
    description: str = ""
    case: str | None = None
    swept: dict[str, str] = {}  # dotted key to its value as typed, in file order
    workload: Workload
    broker: Broker = Broker()
    entries: tuple[Entry, ...]  # in the order of the study's clients; the first is the baseline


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


class Study(Frozen):
    name: str
    description: str = ""
    rounds: int = 6
    cpus: CpuRequest | None = None
    clients: tuple[Client, ...]
    scenarios: tuple[Scenario, ...]
    claims: tuple[Claim, ...] = ()
    gate: dict[str, float] = {}  # metric to the share by which it may get worse: 0.15 for 15%
    notes: tuple[str, ...] = ()  # warnings, and what was changed to fit the host

    def client(self, name: str) -> Client:
        return next(client for client in self.clients if client.name == name)

    def scenario(self, scenario_id: str) -> Scenario:
        return next(scenario for scenario in self.scenarios if scenario.id == scenario_id)
