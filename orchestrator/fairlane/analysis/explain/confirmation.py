"""Judges a change on fresh rounds of three: the client as it was, with the change, and the one ahead."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fairlane.analysis.cells import Cell, cell_of, judged_metrics
from fairlane.analysis.explain.gaps import Gap
from fairlane.analysis.explain.mechanisms import LEAST_SHARE
from fairlane.analysis.numbers import number, ratio_text
from fairlane.analysis.verdicts.comparisons import Comparison, compare_cells
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.analysis.verdicts.statistics import Estimate, share_of, t_quantile
from fairlane.model.explanation import Standing
from fairlane.model.metrics import METRICS
from fairlane.model.trial import Trial

_LEAST_ROUNDS, _MOST_ROUNDS = 4, 10


@dataclass(frozen=True)
class Confirmation:
    status: Standing
    text: str  # follows the change's name
    closed: Estimate | None
    changed: Cell


def rounds_needed(gap: Gap, expected_share: float) -> int:
    """Fixed before the first of them: stopping at a pleasing interval would confirm chance."""
    effect = gap.size * min(1.0, expected_share) - math.log1p(METRICS[gap.metric].margin)
    fitting = (
        rounds
        for rounds in range(_LEAST_ROUNDS, _MOST_ROUNDS)
        if t_quantile(rounds - 1) * gap.noise / math.sqrt(rounds) <= effect / 2
    )
    return next(fitting, _MOST_ROUNDS)


def cells_of_arms(rounds: Sequence[Sequence[Trial]]) -> list[Cell]:
    return [cell_of(trials) for trials in zip(*rounds, strict=True)]


def judge(gap: Gap, rounds: Sequence[Sequence[Trial]]) -> Confirmation:
    before, changed, ahead = cells = cells_of_arms(rounds)
    metrics = judged_metrics(cells, gap.scenario.workload)
    rows = {metric: compare_cells(changed, before, metric) for metric in (*metrics, gap.metric)}
    effect = rows.pop(gap.metric)
    if why := _obstacle(Evidence(gap.metric, changed, before)) or _obstacle(
        Evidence(gap.metric, ahead, before)
    ):
        fault = next((f" ({cell.fault.reason})" for cell in cells if cell.fault), "")
        return Confirmation("suspected", f"could not be judged: {why}{fault}.", None, changed)
    scores = [
        {each: gap.score(figure) for each, figure in cell.judged[gap.metric].items() if figure > 0}
        for cell in cells
    ]
    whole = [each for each in scores[0] if each in scores[1] and each in scores[2]]
    gains, gaps = ([arm[each] - scores[0][each] for each in whole] for arm in scores[1:])
    closed = share_of(gains, gaps) if whole and sum(gaps) > 0 else None
    seen = f"in {len(whole)} fresh rounds {_moved(effect)}"
    if len(whole) < len(rounds):
        text = f"is undecided, since only {len(whole)} of its {len(rounds)} fresh rounds gave figures."
        return Confirmation("suspected", text, None, changed)
    if closed is None or closed.interval is None:
        text = f"is undecided, since the gap itself was not clear again: {seen}."
        return Confirmation("suspected", text, None, changed)
    low, high = closed.interval
    span = f" ({low:.0%} to {high:.0%})" if low >= 0 else f" (at most {high:.0%})" if high > 0 else ""
    text = f"closes {f'{closed.value:.0%}' if closed.value > 0 else 'none'} of the gap{span}: {seen}."
    # Too little is a finding that the changed client is still behind; enough, that it gained.
    deciding = compare_cells(changed, ahead, gap.metric) if high < LEAST_SHARE else effect
    if deciding.withheld:
        return Confirmation("suspected", f"{text} That decides nothing: {deciding.reason}.", closed, changed)
    if high < LEAST_SHARE:
        return Confirmation("refuted", text, closed, changed)
    if effect.verdict != "better" or closed.value < LEAST_SHARE:
        return Confirmation("suspected", f"{text} That decides nothing.", closed, changed)
    return Confirmation("confirmed", f"{text} {_costs(list(rows.values()))}".strip(), closed, changed)


def _obstacle(evidence: Evidence) -> str | None:
    return evidence.barrier.text if evidence.barrier else evidence.lack


def _moved(row: Comparison) -> str:
    metric = METRICS[row.metric]
    return (
        f"{metric.label} went from {number(row.baseline_value, metric.unit)} to "
        f"{number(row.value, metric.unit)}, {ratio_text(row.ratio, row.low, row.high, row.metric)}"
    )


def _costs(others: Sequence[Comparison]) -> str:
    if worse := [_moved(row) for row in others if row.verdict == "worse"]:
        return f"The cost: {'; '.join(worse)}."
    return "No other figure got clearly worse." if others else ""
