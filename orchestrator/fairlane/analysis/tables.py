"""The columns of the result tables, and their pandas frames."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from statistics import median

import pandas as pd

from fairlane.analysis.bottlenecks.limit import ReadSeries, limit_of
from fairlane.analysis.cells import Cell, figures_of
from fairlane.model.metrics import LATENCIES, METRICS
from fairlane.model.trial import Trial

_TRIAL_FIELDS = (
    *("scenario", "client", "round", "order", "status", "reason"),
    *("payload_sha256", "client_cpus", "broker_cpus"),
)
# Columns keep their places, so these stay behind their figure when more figures come.
_FOLLOWERS = {
    "wire_bytes_per_msg": ("flags",),
    "search_steps": ("limit",),
    "recovery_ms": ("host",),
    "consumer_rss_mb": ("ran_before",),
}
_TRIAL_RESULTS = tuple(column for name in METRICS for column in (name, *_FOLLOWERS.get(name, ())))
_THREAD_FIELDS = (
    *("process", "thread", "role", "user_s", "system_s", "cores"),
    *("wait_s", "voluntary_switches", "involuntary_switches", "node"),
)
_STEP_FIELDS = ("rate", "achieved", "is_hold", "passed", "failure", "limited_by", "evidence")
_COUNTS = tuple(name for name, metric in METRICS.items() if metric.is_whole)
_TYPES = {
    **dict.fromkeys((*METRICS, "median", "min", "max", "user_s", "system_s", "cores", "wait_s"), "float64"),
    **dict.fromkeys(("ratio", "low", "high", "value", "baseline_value", "measured"), "float64"),
    **dict.fromkeys(("above", "below", "rate", "achieved", "detectable"), "float64"),
    **dict.fromkeys(("round", "order", "n", "step", "voluntary_switches", "involuntary_switches"), "int64"),
    **dict.fromkeys((*_COUNTS, "node"), "Int64"),
    **dict.fromkeys(("ranges_overlap", "is_ratio", "is_hold", "passed"), "boolean"),
}


def trials_frame(
    trials: Iterable[Trial], flags_of: Callable[[Trial], Mapping[str, str]], series: ReadSeries
) -> pd.DataFrame:
    rows = []
    for trial in trials:
        figures = figures_of(trial)
        figures |= {name: round(figures[name]) for name in _COUNTS if name in figures}
        limit = limit_of([trial], series).kind if trial.status == "ok" else None
        results: dict[str, object] = {
            **figures,
            "flags": sorted(flags_of(trial)),
            "limit": limit,
            "host": trial.host,
            "ran_before": list(dict.fromkeys(name for each in trial.workers for name in each.ran_before)),
        }
        rows.append((*(getattr(trial, name) for name in _TRIAL_FIELDS), *map(results.get, _TRIAL_RESULTS)))
    return frame_of((*_TRIAL_FIELDS, *_TRIAL_RESULTS), rows)


def summary_frame(cells: Iterable[Cell], flags_of: Callable[[Cell], list[str]]) -> pd.DataFrame:
    rows = []
    for cell in cells:
        flags = flags_of(cell)
        for metric in METRICS:
            if values := cell.figures.get(metric):
                spread = median(values), min(values), max(values)
                rows.append((cell.scenario, cell.client, metric, len(values), *spread, list(flags)))
    return frame_of(("scenario", "client", "metric", "n", "median", "min", "max", "flags"), rows)


def threads_frame(trials: Iterable[Trial]) -> pd.DataFrame:
    fields = attrgetter(*_THREAD_FIELDS)
    rows = [
        (trial.scenario, trial.client, trial.round, *fields(thread))
        for trial in trials
        if trial.status == "ok"
        for thread in trial.threads
    ]
    return frame_of(("scenario", "client", "round", *_THREAD_FIELDS), rows)


def steps_frame(trials: Iterable[Trial]) -> pd.DataFrame:
    fields = attrgetter(*_STEP_FIELDS)
    rows = [
        (trial.scenario, trial.client, trial.round, place, *fields(step), *map(step.figures.get, LATENCIES))
        for trial in trials
        if trial.status == "ok"
        for place, step in enumerate(trial.steps, 1)
    ]
    return frame_of(("scenario", "client", "round", "step", *_STEP_FIELDS, *LATENCIES), rows)


def frame_of(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    """A column's type never depends on its values, so an empty or all-null one behaves like any other."""
    return pd.DataFrame(
        {
            name: pd.Series([row[index] for row in rows], dtype=_TYPES.get(name, "object"))
            for index, name in enumerate(columns)
        }
    )
