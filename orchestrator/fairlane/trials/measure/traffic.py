"""The broker's counters over a window. They are read just outside it, since that costs some milliseconds."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Self

from fairlane.kafka.metrics import TRAFFIC_FIGURES, MetricsError, Traffic, read_traffic
from fairlane.model.workload import Role
from fairlane.trials.context import TrialContext
from fairlane.trials.measure.usage import timed_if_long

NOT_OUR_CLUSTER = "fairlane cannot look into a cluster that it did not start"

FiguresOf = Callable[[Sequence[Traffic], int | None], dict[str, float]]


class TrafficWatch:
    def __init__(self, context: TrialContext, role: Role) -> None:
        self._context = context
        self._role = role
        self._before: list[Traffic] = []
        self._gains: list[Traffic] = []  # each node's
        self._problem = None if context.cluster.nodes else NOT_OUR_CLUSTER
        self.worked_ns = 0  # stays 0 if the client worked all the time between the readings

    @classmethod
    def total(cls, watches: Sequence[Self]) -> Self:
        total = cls(watches[0]._context, watches[0]._role)
        total._problem = next(filter(None, (watch._problem for watch in watches)), None)
        total.worked_ns = sum(watch.worked_ns for watch in watches)
        if not total._problem:
            total._gains = [reduce(add, each) for each in zip(*(w._gains for w in watches), strict=True)]
        return total

    def begin(self) -> None:
        self._before = self._read()

    def end(self) -> None:
        self._gains = [after - before for before, after in zip(self._before, self._read(), strict=False)]

    def bytes(self) -> float | None:
        return None if self._problem else sum(gain.bytes for gain in self._gains)

    def figures(self, figures_of: FiguresOf) -> dict[str, float]:
        return {} if self._problem else figures_of(self._gains, timed_if_long(self.worked_ns))

    def unavailable(self, figures: dict[str, float]) -> dict[str, str]:
        reason = self._problem or "the broker does not count it for this kind of trial"
        return {name: reason for name in TRAFFIC_FIGURES if name not in figures}

    def _read(self) -> list[Traffic]:
        context = self._context
        try:
            return [
                read_traffic(node.metrics_port, context.topics, self._role) for node in context.cluster.nodes
            ]
        except MetricsError as error:
            self._problem = str(error)
            return []
