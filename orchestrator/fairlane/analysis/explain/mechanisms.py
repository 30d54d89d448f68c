"""What must be seen for a cause to count: its limit was reached, is large enough, and its mechanism moved."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from fairlane.analysis.bottlenecks.application import FULL_BATCH
from fairlane.analysis.bottlenecks.waiting import linger_ms, queued_ms, stall_share
from fairlane.analysis.explain.changes import Change
from fairlane.analysis.explain.gaps import Gap, Side
from fairlane.analysis.numbers import number
from fairlane.clients import in_java_terms
from fairlane.clients.java_terms import IN_FLIGHT, as_number
from fairlane.model.explanation import LimitKind
from fairlane.model.metrics import LATENCIES
from fairlane.model.trial import Trial

LINGER = "linger.ms"
_BATCH_SIZE = "batch.size"
_MOVED = 1.15

Figures = dict[str, float]


@dataclass(frozen=True)
class _Mechanism:
    label: str
    reading: Callable[[Figures], float | None]
    rises: bool = True


def _records_per_request(figures: Figures) -> float | None:
    return figures.get("records_per_batch", 0) * figures.get("batches_per_request", 0) or None


def _client_cores(figures: Figures) -> float | None:
    return figures.get("producer_cores", 0) + figures.get("consumer_cores", 0) or None


_BATCHES = _Mechanism("records a batch", lambda figures: figures.get("records_per_batch"))
# By a producer's setting in Java's name, and whether the change raises it.
_OF_SETTING = {
    (_BATCH_SIZE, True): _BATCHES,
    (LINGER, True): _BATCHES,
    (IN_FLIGHT, False): _Mechanism("records a request", _records_per_request),
}
_OF_SYMPTOM: dict[LimitKind, _Mechanism] = {
    "gc": _Mechanism("the share of GC pauses", lambda figures: figures.get("gc_share"), rises=False),
    "stalls": _Mechanism("the cores that it kept busy", _client_cores),
}


def unreached(side: Side, change: Change) -> str | None:
    """Why the change lifts a limit that the client never came near, if it does nothing else."""
    if list(_moves(side, change)) != [(_BATCH_SIZE, True)]:
        return None
    limit = as_number(side.cell.common.get(("produce", _BATCH_SIZE), ""))
    if not limit or not (records := side.figure("records_per_batch")):
        return None
    # Some libraries count a batch before compression, and some after.
    each = max(side.figure("wire_bytes_per_msg") or 0, _mean_size(side))
    if (records + 1) * each >= FULL_BATCH * limit:
        return None
    return f"its batches held only {number(records * each, 'B')} of the {limit:,.0f} allowed"


def shortens_linger(side: Side, change: Change) -> bool:
    return (LINGER, False) in _moves(side, change)


def unmoved(
    side: Side, changes: Sequence[Change], before: Sequence[Trial], after: Sequence[Trial]
) -> str | None:
    """Why the changes cannot have worked as they should. What could not be seen is no objection."""
    if len(changes) == 1 and (why := unreached(side, changes[0])):
        return why
    stills = []
    for change in changes:
        mechanisms = [_OF_SETTING[move] for move in _moves(side, change) if move in _OF_SETTING]
        if change.symptoms and change.symptoms <= _OF_SYMPTOM.keys():
            mechanisms += [_OF_SYMPTOM[symptom] for symptom in sorted(change.symptoms)]
        stills += [_still(mechanism, before, after) for mechanism in mechanisms] or [None]
    return stills[0] if stills and all(stills) else None


def _still(mechanism: _Mechanism, before: Sequence[Trial], after: Sequence[Trial]) -> str | None:
    readings = [
        [value for trial in trials if (value := mechanism.reading(trial.figures)) is not None]
        for trials in (before, after)
    ]
    if not all(readings):
        return None
    old, new = map(median, readings)
    if new > _MOVED * old if mechanism.rises else old > _MOVED * new:
        return None
    way = "rise" if mechanism.rises else "fall"
    return f"{mechanism.label} did not {way} ({number(old)} before, {number(new)} after)"


def _moves(side: Side, change: Change) -> Iterator[tuple[str, bool]]:
    """The producer's settings that it changes, in Java's names, each with whether it goes up."""
    values = {edit.name: edit.text for edit in change.edits if edit.role == "produce"}
    if not values or not (library := side.library("produce")):
        return
    before = side.effective("produce")
    after = {name: value for name, value in (before | values).items() if value is not None}
    old, new = (in_java_terms(library, "produce", settings) for settings in (before, after))
    for name in old:
        if old[name] != new.get(name):
            yield name, (as_number(new.get(name, "")) or 0) > (as_number(old[name]) or 0)


def _mean_size(side: Side) -> float:
    rate, megabytes = side.figure("msgs_per_s"), side.figure("mb_per_s")
    return megabytes * 1e6 / rate if rate and megabytes else side.cell.workload.payload.mean_size


LEAST_SHARE = 0.25  # of a gap, to be called its cause
_MOST_LOST = 0.999

Reading = Callable[[Side, Trial], float]

# The limits that take a measured share of the window, and no more.
_LOST_TIME: dict[LimitKind, Reading] = {
    "gc": lambda _, trial: trial.figures.get("gc_share", 0),
    "stalls": lambda side, trial: stall_share(side.analysis.run.series(trial)),
    "host": lambda _, trial: max((usage.lost for usage in trial.cpu_sets.values()), default=0),
}


def can_account(gap: Gap, kind: LimitKind) -> bool:
    """Only what the client behind has of it beyond the one ahead counts."""
    if not gap.is_about_speed:
        return False
    if gap.metric in LATENCIES:
        return kind != "queueing" or _adds_enough_delay(gap, lambda _, trial: queued_ms(trial))
    if kind not in _LOST_TIME:
        return True
    ours, theirs = (1 - min(lost, _MOST_LOST) for lost in _medians(gap, _LOST_TIME[kind]))
    return math.log(theirs / ours) >= LEAST_SHARE * gap.size


def linger_can_account(gap: Gap) -> bool:
    if gap.metric in LATENCIES:
        return _adds_enough_delay(gap, lambda _, trial: linger_ms(trial))
    ours, theirs = _medians(gap, lambda _, trial: linger_ms(trial))
    return gap.is_about_speed and "linger" in gap.behind.symptoms and ours > theirs


def _adds_enough_delay(gap: Gap, delay_ms: Reading) -> bool:
    """With its extra delay taken off, the latency would close enough of the gap."""
    ours, theirs = _medians(gap, delay_ms)
    latency = gap.behind.figure(gap.metric) or 0
    return ours > theirs and latency - (ours - theirs) <= latency * math.exp(-LEAST_SHARE * gap.size)


def _medians(gap: Gap, reading: Reading) -> tuple[float, float]:
    ours, theirs = (
        median([reading(side, trial) for trial in side.cell.measured] or [0])
        for side in (gap.behind, gap.ahead)
    )
    return ours, theirs
