"""The one rule for what may be judged. Verdicts, claims, the gate, `compare` and `explain` all ask it.

A finding says that a ratio, or a figure, lies above or below an edge. It stands unless a condition could
explain it: each side gets the benefit of its conditions, and the finding must still be there.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

from fairlane.analysis.cells import Cell
from fairlane.analysis.verdicts.conditions import (
    BROKER_BOUND,
    PACED,
    UNKNOWN,
    Condition,
    Direction,
    conditions_of,
    fell_behind,
    overloads_of,
)
from fairlane.analysis.verdicts.statistics import (
    Estimate,
    geometric_mean,
    mean,
    paired_ratio,
    unpaired_ratio,
    verdict_of,
)
from fairlane.clients.compression import sample_needed
from fairlane.common.sizes import MIB
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import AUDIT, METRICS, THROUGHPUTS, metrics_of
from fairlane.model.saturation import fills_broker
from fairlane.model.study import LEAST_ROUNDS

ByRound = dict[int, float]

_OPPOSITE: dict[Direction, Direction] = {"high": "low", "low": "high"}


class Evidence:
    """One figure of a cell, over that of a baseline if there is one."""

    def __init__(
        self,
        metric: str,
        cell: Cell,
        baseline: Cell | None = None,
        *,
        paired: bool = True,
        ignoring: Collection[str] = (),
    ) -> None:
        self._ignored = ignoring
        self.metric = metric
        self.sides: tuple[Cell, ...] = (cell,) if baseline is None else (cell, baseline)
        self._paired = paired
        self.error_rate = min(side.error_rate for side in self.sides)
        self._figures = self._usable([side.judged.get(metric, {}) for side in self.sides])
        self.count = min(map(len, self._figures))
        self.estimate = self._estimate(self._figures)

    @cached_property
    def lack(self) -> str | None:
        """Why the trials give no interval."""
        if reason := next(filter(None, (side.why_unjudged(self.metric) for side in self.sides)), None):
            return reason
        if self.count and self.estimate is None:
            return "a figure is zero, so there is no ratio"
        if self.count < LEAST_ROUNDS:
            return f"it takes {LEAST_ROUNDS} rounds, and {self.count} can be used"
        return None

    @cached_property
    def barrier(self) -> Condition | None:
        """A condition under which nothing at all can be found."""
        if flattered := [found for side in self.sides if (found := _small_sample(side, self.metric))]:
            return _joined(flattered)
        behind = [found for side in self.sides if (found := fell_behind(side, self.metric))]
        if self.metric in metrics_of("latency", "outage"):
            # The rounds that a client survived would flatter it, and the others measure a backlog.
            return _joined(behind) if behind else None
        paced = [each for side in self._conditions for each in side if each.name == PACED]
        return paced[0] if len(paced) == 2 and not behind else None

    @property
    def is_one_topic(self) -> bool:
        """Two consumers read the same stored bytes, so neither can take fewer from the wire."""
        topics = [
            (side.workload.shape_of_log, side.broker)
            for side in self.sides
            if self.metric == "wire_bytes_per_msg" and kind_of(side.workload).is_prefilled
        ]
        return len(topics) == 2 and topics[0] == topics[1]

    def hindrance(self, *, but: str | None = None) -> Condition | None:
        """A condition of most rounds, and of unknown size: more rounds alone may not settle the matter."""
        lasting = [
            each
            for conditions, figures in zip(self._conditions, self._figures, strict=True)
            for each in conditions
            if each.name != but and 2 * list(each.reach.values()).count(UNKNOWN) > len(figures)
        ]
        return _joined(lasting) if lasting else None

    def objection(
        self, *, above: float | None = None, below: float | None = None, refutes: bool = False
    ) -> Condition | None:
        """The condition that could explain the finding that the truth lies above or below these edges.

        A finding that `refutes` a claim may not rest on an overloaded trial at all.
        """
        edges: dict[Direction, float | None] = {"low": above, "high": below}
        found = [
            each
            for towards, edge in edges.items()
            if edge is not None
            for each in self._explaining(towards, edge, refutes)
        ]
        return self.barrier or (_joined(found) if found else None)

    @cached_property
    def _conditions(self) -> list[list[Condition]]:
        others = self.sides[::-1] if len(self.sides) == 2 else (None,)
        return [
            [each for each in conditions_of(side, self.metric, other) if each.name not in self._ignored]
            for side, other in zip(self.sides, others, strict=True)
        ]

    def _explaining(self, towards: Direction, edge: float, refutes: bool) -> list[Condition]:
        """Those that could have kept the estimate from reaching the edge, the weightiest first."""
        against = [
            self._against(place, hidden, refutes)
            for place, hidden in enumerate((towards, _OPPOSITE[towards])[: len(self.sides)])
        ]
        if not any(against) or self.estimate is None:
            return []
        figures = self._usable(list(map(_relieved, self._figures, against)))
        if self._still_shows(figures, self.estimate.value, towards, edge):
            return []
        found = [each for conditions in against for each in conditions]
        return sorted(found, key=lambda each: -sum(min(reach, 1) for reach in each.reach.values()))

    def _against(self, place: int, hidden: Direction, refutes: bool) -> list[Condition]:
        side, conditions = self.sides[place], self._conditions[place]
        if refutes and side.workload.rate and self.metric not in THROUGHPUTS:
            overloads = overloads_of(side, self.metric)
            return overloads + [each for each in conditions if each.hides == hidden and each not in overloads]
        return [
            each
            for each in conditions
            if each.hides == hidden
            and (refutes or each.name != BROKER_BOUND or not self._is_own_doing(place))
        ]

    def _is_own_doing(self, place: int) -> bool:
        """True if this side is clearly behind, and filled the broker by making it work harder."""
        if len(self.sides) == 1 or self.estimate is None:
            return False
        if verdict_of(self.estimate.interval, METRICS[self.metric]) != ("worse", "better")[place]:
            return False
        behind, ahead = self.sides[place], self.sides[1 - place]
        if self._paired and 2 * sum(map(fills_broker, ahead.measured)) <= len(ahead.measured):
            return True  # the same broker had room for the other side
        ours, theirs = (_log_broker_cost(side, self.metric) for side in (behind, ahead))
        return (
            ours is not None
            and theirs is not None
            and ours - theirs >= abs(math.log(self.estimate.value)) / 2
        )

    def _still_shows(self, figures: list[ByRound], seen: float, towards: Direction, edge: float) -> bool:
        """If the interval of the rounds that are left clears the edge, or most are left and their ratio does.

        That ratio must keep half of the distance: of 1.5 seen against an edge of 1.03, it must reach 1.24.
        """
        if (relieved := self._estimate(figures)) is None:
            return False
        sign = 1 if towards == "high" else -1
        if relieved.interval and all(sign * (edge - end) >= 0 for end in relieved.interval):
            return True
        has_most = all(2 * len(left) > len(had) for left, had in zip(figures, self._figures, strict=True))
        halfway = math.sqrt(seen * edge) if min(seen, edge) > 0 else (seen + edge) / 2
        return has_most and sign * (halfway - relieved.value) >= 0

    def _usable(self, figures: list[ByRound]) -> list[ByRound]:
        if not self._paired:
            return figures
        # A shard that moved can leave a round's sides on two hosts, and their ratio would compare those.
        ours, theirs = self.sides[0].hosts, self.sides[-1].hosts
        rounds = [each for each in figures[0] if each in figures[-1] and ours.get(each) == theirs.get(each)]
        return [{round_: side[round_] for round_ in rounds} for side in figures]

    def _estimate(self, figures: list[ByRound]) -> Estimate | None:
        if not all(figures):
            return None
        values, baselines = list(figures[0].values()), list(figures[-1].values())
        is_positive = min(*values, *baselines) > 0
        if len(figures) == 1:
            # Zero has no log, and is a usual value of a share or a count.
            return (geometric_mean if is_positive else mean)(values, self.error_rate)
        if not is_positive:
            return None  # leaving such a round out would drop a client's best or worst result
        if self._paired:
            return paired_ratio(list(zip(values, baselines, strict=True)), self.error_rate)
        return unpaired_ratio(values, baselines, self.error_rate)


def _small_sample(cell: Cell, metric: str) -> Condition | None:
    """How much it flatters each codec is unknown, and a gap can go either way with it."""
    producer = {name: value for (role, name), value in cell.common.items() if role == "produce"}
    if metric in AUDIT or not (needed := sample_needed(cell.workload, producer)):
        return None
    cause = f"the sample is so small that {cell.client} had its repeats compressed away"
    advice = f"give a sample with {math.ceil(needed / MIB)} MiB of different lines"
    return Condition("small-sample", cause, advice, "low", dict.fromkeys(cell.hosts, UNKNOWN))


def _relieved(figures: ByRound, conditions: Sequence[Condition]) -> ByRound:
    """The figures as they could have been without the conditions, less the rounds where that is unknown."""
    relieved = dict(figures)
    for condition in conditions:
        for round_, reach in condition.reach.items():
            if reach == UNKNOWN:
                relieved.pop(round_, None)
            elif round_ in relieved:
                relieved[round_] *= math.exp(reach if condition.hides == "high" else -reach)
    return relieved


def _log_broker_cost(cell: Cell, metric: str) -> float | None:
    """The broker's CPU time for a message, or for a byte where bytes are judged."""
    work = "mb_per_s" if metric == "mb_per_s" else "msgs_per_s"
    costs = [
        math.log(trial.figures["broker_cores"] / trial.figures[work])
        for trial in cell.measured
        if trial.figures.get("broker_cores", 0) > 0 and trial.figures.get(work, 0) > 0
    ]
    return fmean(costs) if costs else None


def _joined(conditions: Sequence[Condition]) -> Condition:
    """The first, with the cause of each side that it held for."""
    first = conditions[0]
    causes = dict.fromkeys(each.cause for each in conditions if each.name == first.name)
    return replace(first, cause=", and ".join(causes))
