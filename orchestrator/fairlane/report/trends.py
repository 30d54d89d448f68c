"""A study's trend in words, and as JSON."""

from dataclasses import dataclass

from fairlane.analysis.change_points import LEAST_POINTS
from fairlane.analysis.numbers import number
from fairlane.analysis.trend import Point, Series, Step
from fairlane.analysis.wording import WORDS, change, counted
from fairlane.model.metrics import METRICS
from fairlane.report import phrases
from fairlane.results.history import History, Night


@dataclass(frozen=True)
class Move:
    series: Series
    step: Step

    @property
    def night(self) -> Night:
        return self.series.points[self.step.place].night

    @property
    def text(self) -> str:
        series, step = self.series, self.step
        levels = phrases.step(level(series, step.before), level(series, step.after))
        over = f" that of {series.baseline}" if series.baseline else ""
        lone = " That is one run so far." if step.nights == 1 else ""
        return (
            f"In {series.scenario}, {series.client} {WORDS[series.metric].verb} "
            f"{change(step.after / step.before, series.metric)} than before: {levels}{over}.{lone}"
        )


@dataclass(frozen=True)
class TrendView:
    history: History
    series: list[Series]

    def by_night(self) -> dict[Night, list[Move]]:
        """The newest first."""
        moves = [Move(series, step) for series in self.series for step in series.steps]
        nights = [
            night for night in reversed(self.history.nights) if any(move.night == night for move in moves)
        ]
        return {night: [move for move in moves if move.night == night] for night in nights}

    def conclusion(self) -> str:
        nights = self.history.nights
        dates = " to ".join(dict.fromkeys(map(date, (nights[0], nights[-1]))))
        span = f"{counted(len(nights), 'run')} of {self.history.study}, {dates}"
        if len(nights) < LEAST_POINTS:
            return f"{span}. Finding a step takes at least {LEAST_POINTS} runs."
        if not (moved := sum(bool(series.steps) for series in self.series)):
            return f"{span}. None of its {counted(len(self.series), 'figure')} moved."
        latest = next(iter(self.by_night()))
        return f"{span}. {moved} of its {counted(len(self.series), 'figure')} moved, last on {date(latest)}."

    def as_json(self) -> dict[str, object]:
        return {
            "study": self.history.study,
            "runs": [_night_as_json(night) for night in self.history.nights],
            "skipped": [{"folder": name, "reason": reason} for name, reason in self.history.skipped.items()],
            "series": list(map(_series_as_json, self.series)),
        }


def date(night: Night) -> str:
    return night.started.date().isoformat()


def title(series: Series) -> str:
    over = f" over {series.baseline}" if series.baseline else ""
    return f"{series.scenario}: {WORDS[series.metric].topic} of {series.client}{over}"


def level(series: Series, value: float) -> str:
    return number(value, "x" if series.baseline else METRICS[series.metric].unit)


def what_changed(moves: list[Move]) -> list[str]:
    changes = dict.fromkeys(each for move in moves for each in move.step.changes)
    lines = [f"Changed in {each.topic}: {each.what}, {phrases.step(each.old, each.new)}" for each in changes]
    return lines or ["No version, setting or fact of the host changed."]


def _night_as_json(night: Night) -> dict[str, object]:
    return {"run": night.name, "created_at": night.started.isoformat().replace("+00:00", "Z")}


def _point_as_json(point: Point) -> dict[str, object]:
    low, high = point.estimate.interval or (None, None)
    return _night_as_json(point.night) | {
        "value": point.estimate.value,
        "low": low,
        "high": high,
        "flags": point.flags,
    }


def _series_as_json(series: Series) -> dict[str, object]:
    steps = [
        _night_as_json(move.night)
        | {
            "before": move.step.before,
            "after": move.step.after,
            "ratio": move.step.after / move.step.before,
            "verdict": "better" if move.step.is_better else "worse",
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
