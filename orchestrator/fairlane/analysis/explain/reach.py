"""Whether a limit is large enough to account for a gap."""

import math
from collections.abc import Callable
from statistics import median

from fairlane.analysis.bottlenecks.waiting import linger_ms, queued_ms, stall_share
from fairlane.analysis.explain.gaps import Gap, Side
from fairlane.model.explanation import LimitKind
from fairlane.model.metrics import LATENCIES
from fairlane.model.trial import Trial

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
