"""What `explain` says of a run, and what its follow-up trials leave on record."""

from typing import Literal

from fairlane.model.base import Frozen
from fairlane.model.metrics import COSTS
from fairlane.model.trial import Trial

LimitKind = Literal[
    "rate",
    "queueing",
    "stalls",
    "application",
    "linger",
    "harness",
    "gc",
    "quota",
    "out-of-memory",
    "client-thread",
    "client-cpu",
    "one-request-at-a-time",
    "round-trips",
    "bandwidth",
    "relay",
    "broker-thread",
    "broker-cpu",
    "producer",
    "consumer",
    "broker",
    "host",
    "unknown",
]
Standing = Literal["observed", "suspected", "confirmed", "refuted"]
Topic = Literal[
    "limit", "broker", "gap", "figures", "settings", "unseen", "hypothesis", "search", "guarantees", "memory"
]
# Of `explain --verify`, of `tune` (start, search and trim), of `bisect` (gap and search) and of `profile`.
Stage = Literal["gap", "screen", "search", "confirm", "start", "trim", "profile"]
GapKey = tuple[str, str, str | None, str | None]


def gap_key(scenario: str, client: str, against: str | None, metric: str | None) -> GapKey:
    """Two clients have at most one gap in speed, whatever figure shows it, and one in each cost."""
    return scenario, client, against, metric if metric in COSTS else None


class Finding(Frozen):
    """One statement about one client in one scenario."""

    scenario: str
    client: str
    against: str | None = None  # the client that is ahead of it
    topic: Topic
    limit: LimitKind
    status: Standing
    text: str
    settings: dict[str, str | None] = {}  # to change, in the library's own names; None if only removed
    paste: tuple[str, ...] = ()
    gap_closed: float | None = None  # a share of the log ratio
    gap_closed_low: float | None = None
    gap_closed_high: float | None = None
    hypothesis: int | None = None  # its place among those that fit the gap
    metric: str | None = None  # in which the gap is

    @property
    def gap_key(self) -> GapKey:
        return gap_key(self.scenario, self.client, self.against, self.metric)


class Verified(Frozen):
    findings: tuple[Finding, ...] = ()


class VerifyRequest(Frozen):
    """What `explain --verify` was asked, kept for a detached or resumed one."""

    only: tuple[str, ...] = ()
    budget_s: float


class FollowUpTrial(Trial):
    stage: Stage
    experiment: str  # shared by trials that ran back to back; a hash of them and of the host
