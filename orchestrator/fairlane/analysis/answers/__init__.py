"""A comparison as an answer: who, against whom, in which figure, how sure, and under what conditions.

`wording` words it, for the page, the Markdown and the terminal alike.
"""

from dataclasses import dataclass, field

from fairlane.analysis import Analysis, Comparison
from fairlane.analysis.answers.workloads import between
from fairlane.analysis.cells import Cell
from fairlane.analysis.verdicts.fairness import unequal_guarantees, weaker_guarantees
from fairlane.clients.java_terms import CODEC
from fairlane.common.text import listed
from fairlane.model.metrics import METRICS
from fairlane.model.workload import Workload

WEAKER, CODECS, COLD = "the side ahead has weaker guarantees", "their codecs differ", "a side was cold"


@dataclass(frozen=True)
class Side:
    name: str
    workload: Workload
    where: str = ""  # what sets its scenario apart from the other side's, such as "with 12 partitions"


@dataclass(frozen=True)
class Answer:
    row: Comparison  # the figure, both medians, the ratio, and how sure it is
    ours: Side
    theirs: Side
    # They change what the gap means, so they belong in its sentence. Each is by its name.
    conditions: dict[str, str] = field(default_factory=dict)
    session_timeouts: tuple[float, float] | None = None  # in seconds, where the gap follows them
    unequal: tuple[str, ...] = ()  # guarantees that differ without favouring the side that is ahead
    unmatched: tuple[str, ...] = ()  # the settings that `match` could not make equal

    @property
    def gap(self) -> float:
        """The size of its log ratio, or 0 unless a verdict backs it."""
        return self.row.size if self.row.has_winner else 0.0

    @property
    def winner(self) -> str | None:
        return {"better": self.ours.name, "worse": self.theirs.name}.get(self.row.verdict)


def answer_of(analysis: Analysis, row: Comparison) -> Answer:
    ours = analysis.cells[row.scenario, row.client]
    theirs = analysis.cells[row.baseline_scenario, row.baseline_client]
    here, there = between(analysis, row.scenario, row.baseline_scenario, row.varies)
    is_ahead = ((row.ratio or 1) > 1) == (METRICS[row.metric].good == "high")
    ahead, behind = (ours, theirs) if is_ahead else (theirs, ours)
    has_gap = row.has_winner or row.is_probable
    weaker = weaker_guarantees(ahead, behind) if has_gap else {}
    codecs = _codecs(ours, theirs) if has_gap and not here and not ours.workload.faults else ""
    whose = ahead.client if ours.client != theirs.client else "the better one"
    conditions = {
        WEAKER: f"{whose} has weaker guarantees ({', '.join(weaker.values())})" if weaker else "",
        CODECS: codecs,
        "pods differ": _pods(ours, theirs) if has_gap and not here else "",
        COLD: _cold(ours, theirs),
    }
    said = (*weaker, CODEC) if codecs else tuple(weaker)
    unmatched = analysis.scenarios[row.scenario].unmatched
    return Answer(
        row,
        Side(ours.client, ours.workload, here),
        Side(theirs.client, theirs.workload, there),
        conditions={name: text for name, text in conditions.items() if text},
        session_timeouts=_session_timeouts(row, ours, theirs) if has_gap else None,
        unequal=tuple(each for each in unequal_guarantees(ours, theirs) if not each.startswith(said)),
        unmatched=tuple(
            dict.fromkeys(
                each.setting for each in unmatched if each.differs_between(ours.client, theirs.client)
            )
        ),
    )


def _codecs(*cells: Cell) -> str:
    ours, theirs = (cell.common.get(("produce", CODEC)) for cell in cells)
    return f"their codecs differ ({ours} against {theirs})" if ours and theirs and ours != theirs else ""


def _pods(*cells: Cell) -> str:
    ours, theirs = (listed(pod.text for pod in cell.pods) or "no limits" for cell in cells)
    return f"their pods differ ({ours} against {theirs})" if ours != theirs else ""


def _cold(*cells: Cell) -> str:
    cold = dict.fromkeys(cell.client for cell in cells if cell.is_cold_by_choice)
    return f"the fixed warm-up left {listed(cold)} cold" if cold else ""


def _session_timeouts(row: Comparison, *cells: Cell) -> tuple[float, float] | None:
    """If they differ in the way that the figure does: a group waits that long for a dead member."""
    if METRICS[row.metric].nature != "outage" or not (row.value and row.baseline_value):
        return None
    ours, theirs = (cell.session_timeout_s for cell in cells)
    return (
        (ours, theirs) if ours and theirs and (ours - theirs) * (row.value - row.baseline_value) > 0 else None
    )
