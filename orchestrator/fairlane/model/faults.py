"""Faults that a scenario plans, and what became of them in a trial."""

from typing import Literal

from fairlane.model.base import Frozen

FaultKind = Literal[
    "kill-broker", "stop-broker", "pause-broker", "rolling-restart", "kill-consumer", "add-consumer"
]
CALM_S = 5.0  # without a late record, after which a client has recovered
LONGEST_OUTAGE_S = 120.0  # for a node to stop or to rejoin, or for a group to settle


class Fault(Frozen):
    at_s: float  # from the window's start
    do: FaultKind
    down_s: float = 0.0

    @property
    def hits_broker(self) -> bool:
        return not self.do.endswith("-consumer")

    @property
    def text(self) -> str:
        return f"{self.do} at {self.at_s:g} s" + (f" for {self.down_s:g} s" if self.down_s else "")

    def usual_end_s(self, nodes: int) -> float:
        """A node takes about 20 s to stop and rejoin, and most libraries give a dead member 45 s."""
        if not self.hits_broker:
            return self.at_s + (50 if self.do == "kill-consumer" else 5)
        return self.at_s + (self.down_s + 20) * (nodes if self.do == "rolling-restart" else 1)


class FaultEvent(Frozen):
    """Times are seconds from the window's start. A rolling restart has one for each node."""

    do: FaultKind
    target: str
    at_s: float
    over_s: float  # when the node was in sync again; for a consumer, at_s
