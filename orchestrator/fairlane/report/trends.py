"""A study's trend in words, and as JSON."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fairlane.analysis.across_runs.change_points import LEAST_POINTS
from fairlane.analysis.across_runs.lapses import Lapse, State
from fairlane.analysis.across_runs.trend import LevelShift, Trend, TrendPoint, TrendSeries
from fairlane.analysis.answers.wording import change
from fairlane.analysis.numbers import number
from fairlane.common.text import counted, listed
from fairlane.model.metrics import METRICS
from fairlane.report import phrases
from fairlane.results.history import DatedRun, History

_WHAT_HAPPENED: dict[State, str] = {"failed": "failed", "skipped": "was skipped", "behind": "fell behind"}
_MOST_NAMED = 3  # scenarios in a sentence


@dataclass(frozen=True)
class Move:
    series: TrendSeries
    step: LevelShift

    @property
    def night(self) -> DatedRun:
        return self.series.points[self.step.place].night

    @property
    def mover(self) -> str | None:
        names = {"client": self.series.client, "baseline": self.series.baseline}
        return names[self.step.mover] if self.step.mover else None

    @property
    def verdict(self) -> str:
        return "better" if self.step.is_better else "worse"

    @property
    def text(self) -> str:
        lone = " That is one run so far." if self.step.nights == 1 else ""
        return f"In {self.series.scenario}, {self._what_moved}{lone}"

    @property
    def _what_moved(self) -> str:
        series, step, words = self.series, self.step, METRICS[self.series.metric].words
        if step.mover == "baseline":
            before, after = step.own[1]
            moved = f"{words.verb} {change(after / before, series.metric)} than before"
            return f"the baseline {series.baseline} {moved}: {self._own(1)}."
        over = f" that of {series.baseline}" if series.baseline else ""
        levels = phrases.step(level(series, step.before), level(series, step.after)) + over
        if step.mover == "client":
            moved = f"{words.verb} {change(step.after / step.before, series.metric)} than before"
            return f"{series.client} {moved}: {levels}."
        why = "the host changed too" if step.is_on_another_host else "neither figure clearly stood still"
        return (
            f"the {words.topic} of {series.client} went {levels}. Which of them moved cannot be told, since "
            f"{why}: {series.client} went {self._own(0)}, and {series.baseline} {self._own(1)}."
        )

    def _own(self, side: int) -> str:
        before, after = (number(each, METRICS[self.series.metric].unit) for each in self.step.own[side])
        return phrases.step(before, after)


class TrendView:
    def __init__(self, history: History, trend: Trend) -> None:
        self.history, self.series, self.lapses = history, trend.series, trend.lapses

    def by_night(self) -> dict[DatedRun, list[Move]]:
        """The newest first. A baseline's step shows in every ratio to it, and is told once."""
        moves: defaultdict[DatedRun, dict[object, Move]] = defaultdict(dict)
        for move in (Move(series, step) for series in self.series for step in series.steps):
            subject = move.series.scenario, move.series.metric, move.mover or move.series.client
            moves[move.night].setdefault(subject, move)
        nights = reversed(self.history.nights)
        return {night: list(moves[night].values()) for night in nights if night in moves}

    def not_working(self) -> list[str]:
        """Each client whose latest run gave no figure. These come before all else."""
        return [_still_out(group) for group in _alike([each for each in self.lapses if not each.is_over])]

    def working_again(self) -> list[str]:
        over: defaultdict[str, set[DatedRun]] = defaultdict(set)
        for run in (run for lapse in self.lapses if lapse.is_over for run in lapse.runs):
            over[run.client].add(run.night)
        return [
            f"{client} lacks figures in {counted(len(nights), 'earlier run')}, "
            f"last on {max(map(date, nights))}."
            for client, nights in over.items()
        ]

    def conclusion(self) -> str:
        nights = self.history.nights
        dates = " to ".join(dict.fromkeys(map(date, (nights[0], nights[-1]))))
        span = f"{counted(len(nights), 'run')} of {self.history.study}, {dates}"
        return f"{span}. {self._steps_in_brief()}"

    def _steps_in_brief(self) -> str:
        if len(self.history.nights) < LEAST_POINTS:
            return f"Finding a step takes at least {LEAST_POINTS} runs."
        long_enough = [series for series in self.series if len(series.points) >= LEAST_POINTS]
        if not long_enough:
            return f"No figure has the {LEAST_POINTS} runs that finding a step takes."
        figures = counted(len(long_enough), "figure")
        if moved := sum(bool(series.steps) for series in self.series):
            return f"{moved} of its {figures} moved, last on {date(next(iter(self.by_night())))}."
        against = " against the baseline" if all(series.baseline for series in long_enough) else ""
        where = ", in the runs that gave them" if self.lapses else ""
        return f"None of its {figures} moved{against}{where}."

    def as_json(self) -> dict[str, object]:
        return {
            "study": self.history.study,
            "runs": [_night_as_json(night) for night in self.history.nights],
            "skipped": [{"folder": name, "reason": reason} for name, reason in self.history.skipped.items()],
            "lapses": list(map(_lapse_as_json, self.lapses)),
            "series": list(map(_series_as_json, self.series)),
        }


def date(night: DatedRun) -> str:
    return night.started.date().isoformat()


def title(series: TrendSeries) -> str:
    over = f" over {series.baseline}" if series.baseline else ""
    return f"{series.scenario}: {METRICS[series.metric].words.topic} of {series.client}{over}"


def level(series: TrendSeries, value: float) -> str:
    return number(value, "x" if series.baseline else METRICS[series.metric].unit)


def what_changed(moves: list[Move]) -> list[str]:
    changes = dict.fromkeys(each for move in moves for each in move.step.changes)
    lines = [f"Changed in {each.topic}: {each.what}, {phrases.step(each.old, each.new)}" for each in changes]
    return lines or ["No version, setting or fact of the host changed."]


def _alike(lapses: Sequence[Lapse]) -> list[list[Lapse]]:
    """One client's lapses that began together, in any scenario. Those that are news come first."""
    groups = defaultdict(list)
    for lapse in sorted(lapses, key=lambda each: (not each.has_worked, each.latest.state != "failed")):
        groups[lapse.latest.client, lapse.latest.state, lapse.runs[0].night, lapse.has_worked].append(lapse)
    return list(groups.values())


def _still_out(lapses: Sequence[Lapse]) -> str:
    first, scenarios = lapses[0], [each.latest.scenario for each in lapses]
    if len(scenarios) > _MOST_NAMED:
        scenarios[_MOST_NAMED - 1 :] = [f"{len(scenarios) - _MOST_NAMED + 1} more scenarios"]
    _, _, client, state, reason = first.latest
    runs = f"its last {len(first.runs)} runs" if len(first.runs) > 1 else "its last run"
    when = f"{runs}, since {date(first.runs[0].night)}" if first.has_worked else "every run"
    why = f" The latest reason: {reason.rstrip('.')}." if reason else ""
    return f"{client} {_WHAT_HAPPENED[state]} in {when}, and is not judged in {listed(scenarios)}.{why}"


def _lapse_as_json(lapse: Lapse) -> dict[str, object]:
    _, scenario, client, state, reason = lapse.latest
    told = {"scenario": scenario, "client": client, "state": state, "reason": reason}
    return told | _night_as_json(lapse.runs[0].night) | {"runs": len(lapse.runs), "over": lapse.is_over}


def _night_as_json(night: DatedRun) -> dict[str, object]:
    return {"run": night.name, "created_at": night.started.isoformat().replace("+00:00", "Z")}


def _point_as_json(point: TrendPoint) -> dict[str, object]:
    low, high = point.estimate.interval or (None, None)
    return _night_as_json(point.night) | {
        "value": point.estimate.value,
        "low": low,
        "high": high,
        "flags": point.flags,
    }


def _series_as_json(series: TrendSeries) -> dict[str, object]:
    steps = [
        _night_as_json(move.night)
        | {
            "before": move.step.before,
            "after": move.step.after,
            "ratio": move.step.after / move.step.before,
            "moved": move.mover,
            "verdict": move.verdict,
            "runs": move.step.nights,
            "changes": [each._asdict() for each in move.step.changes],
            "text": move.text,
        }
        for move in (Move(series, step) for step in series.steps)
    ]
    names = {"scenario": series.scenario, "client": series.client, "baseline": series.baseline}
    return names | {
        "metric": series.metric,
        "points": list(map(_point_as_json, series.points)),
        "steps": steps,
    }
