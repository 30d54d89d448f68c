"""How a trial ends: the errors that cost it its figures, and its outcome."""

from dataclasses import dataclass, field
from typing import Literal, Self

from fairlane.model.trial import CpuSetUsage, PodUsage, Status, Step, ThreadUsage, WorkerRecord
from fairlane.model.workload import FaultEvent


class TrialError(Exception):
    """The trial could not finish."""

    status: Literal["failed", "invalid"] = "failed"


class EmptyWindowError(TrialError):
    """Nothing went wrong, but nothing arrived in the window either."""


class DisturbedError(TrialError):
    """Something outside the trial disturbed it, so its block runs again."""


class OutOfMemoryError(TrialError):
    """A pod, which it names, passed the limit that the study gave it. That is a finding."""


class InvalidError(TrialError):
    """The trial failed a check: a fast wrong answer is no answer."""

    status = "invalid"


@dataclass(frozen=True)
class Results:
    """What an ok trial measured. Each field is a field of `Trial`."""

    figures: dict[str, float] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)
    percentiles_ms: dict[str, tuple[float, ...]] = field(default_factory=dict)
    threads: tuple[ThreadUsage, ...] = ()
    cpu_sets: dict[str, CpuSetUsage] = field(default_factory=dict)
    pods: tuple[PodUsage, ...] = ()
    faults: tuple[FaultEvent, ...] = ()
    send_errors: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class WorkerFacts:
    """What is known of the workers, however the trial ended. Each field is a field of `Trial`."""

    files: str | None = None
    workers: tuple[WorkerRecord, ...] = ()
    steps: tuple[Step, ...] = ()
    verified: tuple[str, ...] = ()
    payload_sha256: str | None = None
    client_cpus: str | None = None
    broker_cpus: str | None = None


@dataclass(frozen=True)
class Outcome:
    status: Status = "ok"
    reason: str = ""
    blame: Literal["client", "host"] | None = None
    voids_attempt: bool = False
    lost_broker: bool = False
    results: Results = field(default_factory=Results)
    evidence: WorkerFacts = field(default_factory=WorkerFacts)

    @classmethod
    def disturbed_by_host(cls, reason: str, *, lost_broker: bool = False) -> Self:
        return cls("failed", reason, "host", voids_attempt=True, lost_broker=lost_broker)
