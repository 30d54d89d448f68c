"""The figures in which two clients differ most."""

import math
from collections import defaultdict
from statistics import median

from fairlane.analysis.bottlenecks.waiting import stall_share
from fairlane.analysis.explain.gaps import Gap, Side
from fairlane.analysis.numbers import number
from fairlane.model.metrics import CPU, MEMORY
from fairlane.model.trial import Trial

_MOST_SHOWN = 4
_LEAST_RATIO = 1.25
_LEAST_SHARE = 0.1
# Each has a place for the figure of the client that is behind.
_TRAFFIC = {
    "batches_per_request": "It sent {} batches a request",
    "records_per_batch": "Its batches held {} records",
    "wire_bytes_per_msg": "A message took {} bytes on the wire",
}
_ALL_CPU = "It took {} µs of CPU a message in all"
_STALLS = "It stood still for {} of the window"
_PAUSES = "Garbage collection paused it for {} of the window"


def contrasts(gap: Gap) -> list[str]:
    """Only figures whose rounds do not overlap, the widest apart first."""
    if gap.metric == MEMORY:
        return []  # none of them bears on it
    with_stalls = "stalls" in (gap.behind.limit, gap.ahead.limit)
    ours, theirs = _by_round(gap.behind, with_stalls), _by_round(gap.ahead, with_stalls)
    found = []
    for sentence in (ours.keys() & theirs.keys()) - ({_ALL_CPU} if gap.metric == CPU else set()):
        if min(ours[sentence]) <= max(theirs[sentence]) and min(theirs[sentence]) <= max(ours[sentence]):
            continue
        figures = median(ours[sentence]), median(theirs[sentence])
        if sentence in (_STALLS, _PAUSES):
            apart = math.inf if figures[0] - figures[1] >= _LEAST_SHARE else 1.0
            shown = [f"{share:.0%}" for share in figures]
        else:
            apart = max(figures) / min(figures) if min(figures) > 0 else 1.0
            shown = [number(figure) for figure in figures]
        if apart >= _LEAST_RATIO:
            found.append((-apart, f"{sentence.format(shown[0])}, against {shown[1]}."))
    return [text for _, text in sorted(found)[:_MOST_SHOWN]]


def _by_round(side: Side, with_stalls: bool) -> dict[str, list[float]]:
    rounds = defaultdict(list)
    for trial in side.cell.trials:
        if trial.is_measured:
            figures = _figures(trial)
            if with_stalls:
                figures[_STALLS] = stall_share(side.analysis.run.series(trial))
            for sentence, figure in figures.items():
                rounds[sentence].append(figure)
    return rounds


def _figures(trial: Trial) -> dict[str, float]:
    figures = {sentence: trial.figures[name] for name, sentence in _TRAFFIC.items() if name in trial.figures}
    figures[_PAUSES] = trial.figures.get("gc_share", 0)
    if not (rate := trial.figures.get("msgs_per_s")):
        return figures
    threads = [thread for thread in trial.threads if thread.process != "broker"]
    cores: defaultdict[str, float] = defaultdict(float)
    for thread in threads:
        cores[thread.role] += thread.cores
    # Where a library's threads have no roles, its `application` holds what others count as `network`.
    if cores["network"]:
        for role in ("application", "network"):
            figures[f"Its {role} threads took {{}} µs of CPU a message"] = cores[role] / rate * 1e6
    if "cpu_s_per_million" in trial.figures:
        figures[_ALL_CPU] = trial.figures["cpu_s_per_million"]
    if "broker_cores" in trial.figures:
        figures["It cost the broker {} µs of CPU a message"] = trial.figures["broker_cores"] / rate * 1e6
    if messages := trial.figures.get("messages"):
        switches = sum(thread.voluntary_switches + thread.involuntary_switches for thread in threads)
        figures["It made {} context switches for 1,000 messages"] = switches / messages * 1000
    return figures
