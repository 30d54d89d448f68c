"""The data of each chart, in the shape that its specification in charts.py reads."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, get_args

from fairlane.analysis import Comparison
from fairlane.analysis.answers import wording
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import METRICS
from fairlane.model.study import CASE, Scenario
from fairlane.model.trial import PERCENTILES, ThreadRole, Trial
from fairlane.report import phrases
from fairlane.report.findings import ClientFigures, Findings, Section, across_clients, is_number
from fairlane.report.html.threads import usage_of

Row = dict[str, Any]
# Beyond this spread a linear axis presses all but the largest figure against zero.
_LOG_AXIS_FROM = 20


@dataclass(frozen=True)
class Chart:
    kind: str
    payload: dict[str, Any]  # data (named lists of rows), x and y (axis titles), labels


@dataclass(frozen=True)
class Sweep:
    """Scenarios that differ in one swept key, or in their case."""

    title: str
    key: str
    labels: list[str]
    sections: list[Section]
    chart: Chart

    @property
    def comparisons(self) -> list[Comparison]:
        return [
            row for section in self.sections for row in section.between_settings() if row.varies == self.key
        ]

    @property
    def clients(self) -> list[str]:
        return list(dict.fromkeys(cell.client for section in self.sections for cell in section.cells))


def short(value: float) -> float:
    """Five digits place a point closer than a screen can show."""
    return float(f"{value:.5g}")


def trial_tip(trial: Trial) -> str:
    return f"{trial.client}, round {trial.round} (trial {trial.order})"


def ratios(findings: Findings) -> Chart | None:
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for section in findings.sections.values():
        for row in section.comparisons:
            if row.ratio:
                drawn = _ratio_row(findings, section, row)
                groups[drawn["heading"], row.metric].append(drawn | {"ratio": short(row.ratio)})
    rows = [row for group in groups.values() for row in group]
    return Chart("ratios", {"data": {"rows": rows}, "x": "ratio to the baseline"}) if rows else None


def _ratio_row(findings: Findings, section: Section, row: Comparison) -> Row:
    label = METRICS[row.metric].label
    of_clients = across_clients(row)
    if of_clients:
        heading = f"{row.scenario}: {label} against {row.baseline_client}"
    else:
        heading = f"{row.client}: {label} against {row.baseline_scenario}"
    return {
        "across": "clients" if of_clients else "settings",
        "kind": section.scenario.workload.kind,
        "metric": row.metric,
        "headline": row.metric == section.headline,
        "heading": heading,
        "label": row.client if of_clients else row.scenario,
        "c": findings.colours[row.client],
        "baseline": findings.colours[row.baseline_client],
        "low": row.low and short(row.low),
        "high": row.high and short(row.high),
        "text": phrases.ratio(row),
        "verdict": wording.verdict(row),
        "flags": row.flags,
    }


def rounds(section: Section, metric: str) -> Chart | None:
    cells = [cell for cell in section.cells if metric in cell.spreads and cell.measured]
    medians = [_median_row(cell, metric, cell.client) for cell in cells]
    rows: list[Row] = [
        {
            "c": cell.colour,
            "v": short(trial.figures[metric]),
            "tip": f"{trial_tip(trial)}: {phrases.figure(trial.figures[metric], metric)}",
        }
        for cell in cells
        for trial in cell.measured
        if is_number(trial.figures.get(metric))
    ]
    if not rows:
        return None
    scale = _scale([row["v"] for row in rows])
    return Chart(f"rounds-{scale}", {"data": {"rows": rows, "medians": medians}, "x": _axis(metric, scale)})


def _median_row(cell: ClientFigures, metric: str, name: str) -> Row:
    spread = cell.spreads[metric]
    return {
        "c": cell.colour,
        "v": short(spread.median),
        "low": short(spread.min),
        "high": short(spread.max),
        "tip": f"{name}: median {phrases.figure(spread.median, metric)}, {phrases.span(spread, metric)}",
    }


def _scale(values: list[float]) -> str:
    return "log" if min(values) > 0 and max(values) / min(values) > _LOG_AXIS_FROM else "linear"


def _axis(metric: str, scale: str) -> str:
    return phrases.metric_title(metric) + (", log scale" if scale == "log" else "")


def cost(section: Section) -> Chart | None:
    x, y = "cpu_s_per_million", "msgs_per_s"
    rows = [
        {
            "c": cell.colour,
            "x": short(trial.figures[x]),
            "y": short(trial.figures[y]),
            "tip": f"{trial_tip(trial)}: {phrases.figure(trial.figures[y], y)} at "
            f"{phrases.figure(trial.figures[x], x)} of CPU a million",
        }
        for cell in section.cells
        for trial in cell.measured
        if is_number(trial.figures.get(x)) and is_number(trial.figures.get(y))
    ]
    payload = {"data": {"rows": rows}, "x": phrases.metric_title(x), "y": phrases.metric_title(y)}
    return Chart("cost", payload) if rows else None


def percentiles(section: Section) -> Chart | None:
    """Only at a fixed rate: unpaced latency measures the size of a queue."""
    workload = section.scenario.workload
    name, label = ("e2e", "end to end") if kind_of(workload).is_followed else ("ack", "to acknowledgement")
    rows = []
    for cell in section.cells if workload.rate else ():
        for trial in cell.measured:
            points = _supported_points(trial, name)
            if points:
                x, y = zip(*points, strict=True)
                rows.append(trial_row(cell, trial) | {"x": x, "y": y})
    payload = {"data": {"rows": rows}, "x": "percentile", "y": f"{label} (ms), log scale"}
    return Chart("percentiles", payload) if rows else None


def search(section: Section) -> Chart | None:
    """Every step of each round, in the order of their rates."""
    metric, bound = next(iter(kind_of(section.scenario.workload).search_limit.items()), ("e2e_p99_ms", None))
    rows = [
        trial_row(cell, trial)
        | {
            "x": short(step.rate),
            "y": short(step.figures[metric]),
            "passed": step.passed,
            "tip": f"{trial_tip(trial)}, {phrases.figure(step.rate, 'max_rate')}: "
            f"{step.failure or phrases.figure(step.figures[metric], metric)}",
        }
        for cell in section.cells
        for trial in cell.searched
        for step in trial.steps
        if step.figures.get(metric, 0) > 0
    ]
    data = {"rows": rows, "limit": [{"y": bound}] if bound else []}
    return (
        Chart("search", {"data": data, "x": "asked rate (msg/s)", "y": _axis(metric, "log")})
        if rows
        else None
    )


def _supported_points(trial: Trial, name: str) -> list[tuple[int, float]]:
    """Each as one in how many, and its latency. 1,000 messages have no p99.99."""
    stored = zip(PERCENTILES, trial.percentiles_ms.get(name, ()), strict=False)
    points = [(round(100 / (100 - percentile)), ms) for percentile, ms in stored if 50 <= percentile < 100]
    messages = trial.figures.get("messages", 0)
    return [(one_in, short(ms)) for one_in, ms in points if one_in <= messages and is_number(ms) and ms > 0]


def trial_row(cell: ClientFigures, trial: Trial) -> Row:
    return {"c": cell.colour, "round": trial.round, "middle": trial is cell.middle, "tip": trial_tip(trial)}


def roles(section: Section) -> Chart | None:
    usages = [(cell, usage) for cell in section.cells if cell.middle for usage in usage_of(cell.middle)]
    usages.sort(key=lambda pair: pair[1].name.startswith("broker"))
    labels = [f"{usage.name} ({cell.client})" for cell, usage in usages]
    rows = [
        {
            "i": place,
            "role": role,
            "rank": get_args(ThreadRole).index(role),
            "v": short(cores),
            "tip": f"{labels[place]}, {role}: {phrases.figure(cores, 'broker_cores')}",
        }
        for place, (_, usage) in enumerate(usages)
        for role, cores in usage.cores_by_role.items()
        if is_number(cores)
    ]
    return Chart("roles", {"data": {"rows": rows}, "x": "cores", "labels": labels}) if rows else None


def sweeps(findings: Findings) -> list[Sweep]:
    families = defaultdict(list)
    for section in findings.sections.values():
        families[section.scenario.name].append(section)
    found = []
    for name, family in families.items():
        key = _widest_key([section.scenario for section in family])
        curves = defaultdict(list)
        for section in family:
            held = {k: value for k, value in _coordinates(section.scenario).items() if k != key}
            curves[phrases.pairs(held), section.headline].append(section)
        for (held_text, _), sections in curves.items():
            title = f"{name} by {key}" + (f", at {held_text}" if held_text else "")
            if len(sections) > 1 and (sweep := _sweep(title, key, sections)):
                found.append(sweep)
    return found


def _coordinates(scenario: Scenario) -> dict[str, str]:
    return scenario.swept if scenario.case is None else {CASE: scenario.case, **scenario.swept}


def _widest_key(scenarios: list[Scenario]) -> str:
    """The key with the most values makes the x axis; each mix of the others gets a chart."""
    values = defaultdict(set)
    for scenario in scenarios:
        for key, value in _coordinates(scenario).items():
            values[key].add(value)
    return max(reversed(values), key=lambda key: len(values[key]), default="")


def _sweep(title: str, key: str, sections: list[Section]) -> Sweep | None:
    labels = [_coordinates(section.scenario).get(key, "") for section in sections]
    rows = []
    drawn: dict[str, int] = defaultdict(int)
    for place, section in enumerate(sections):
        for cell in section.cells:
            if section.headline in cell.spreads:
                # The count of values that this client has missed so far tells its pieces of line apart.
                piece = place if key == CASE else place - drawn[cell.client]
                drawn[cell.client] += 1
                rows.append(
                    _median_row(cell, section.headline, f"{cell.client}, {labels[place]}")
                    | {"i": place, "piece": piece}
                )
    if not rows:
        return None
    scale = _scale([row[end] for row in rows for end in ("low", "high")])
    payload = {"data": {"medians": rows}, "x": key, "y": _axis(sections[0].headline, scale), "labels": labels}
    return Sweep(title, key, labels, sections, Chart(f"sweep-{scale}", payload))
