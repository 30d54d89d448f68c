"""The run's answers in sentences, and the few of them that lead."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from fairlane.analysis import Comparison, wording
from fairlane.model.metrics import METRICS
from fairlane.report import phrases
from fairlane.report.findings import Cell, Findings, Section, across_clients

_CAVEATS = re.compile(r"(?<=\. )(Guarantees differ: |Not matched: |Flagged ).*", re.DOTALL)
LEADING = 5
RULE = (
    "Shown: the typical answer in each kind of scenario, then the widest proven gap in each direction, "
    "and between settings."
)


@dataclass(frozen=True, eq=False)
class Answer:
    section: Section
    text: str
    cells: list[Cell]  # whose figures it quotes
    comparison: Comparison | None = None

    @property
    def finding(self) -> str:
        return self.text.removesuffix(self.caveats).rstrip()

    @property
    def caveats(self) -> str:
        """The sentences that follow the finding, which the page sets apart."""
        match = _CAVEATS.search(self.text)
        return match[0] if match else ""

    @property
    def verdict(self) -> str | None:
        return self.comparison.verdict if self.comparison else None

    @property
    def kind(self) -> str:
        return self.section.scenario.workload.kind

    @property
    def is_of_clients(self) -> bool:
        return self.comparison is not None and across_clients(self.comparison)

    @property
    def proven_gap(self) -> float:
        """By the interval's nearer end, so that a noisy ratio does not lead. 0 unless better or worse."""
        if self.comparison and self.comparison.interval and self.comparison.has_winner:
            return min(abs(math.log(end)) for end in self.comparison.interval)
        return 0.0

    @property
    def gap(self) -> float:
        """How far apart the two sides were measured, proven or not."""
        return abs(math.log(self.comparison.ratio or 1)) if self.comparison else 0.0


def answers_of(findings: Findings, section: Section) -> list[Answer]:
    """On the scenario's headline figure. A client with nothing to be compared with has its figure stated."""
    rows = [row for row in section.headline_comparisons if row.n or row.withheld]
    answers = [_compared(findings, section, row) for row in rows]
    quoted = {answer.cells[0].client for answer in answers}
    quoted |= {answer.cells[1].client for answer in answers if answer.is_of_clients}
    alone = [cell for cell in section.cells if cell.client not in quoted and cell.headline in cell.spreads]
    return [_stated(section, cell) for cell in alone] + answers


def _compared(findings: Findings, section: Section, row: Comparison) -> Answer:
    cells = [
        findings.cell(row.scenario, row.client),
        findings.cell(row.baseline_scenario, row.baseline_client),
    ]
    return Answer(section, wording.answer(findings.analysis, row), cells, row)


def _stated(section: Section, cell: Cell) -> Answer:
    metric, spread = section.headline, cell.spreads[section.headline]
    rounds = f"median of {spread.n} rounds, {phrases.span(spread, metric)}" if spread.n > 1 else "one round"
    flags = f" Flagged {', '.join(cell.flags)}." if cell.flags else ""
    conditions = wording.conditions(section.scenario, bool(section.unequal or section.scenario.unmatched))
    text = (
        f"In {section.scenario.id} ({conditions}), "
        f"{METRICS[metric].label} was {phrases.figure(spread.median, metric)} "
        f"for {cell.client} ({rounds}).{flags}"
    )
    return Answer(section, text, [cell])


def leading(answers: list[Answer]) -> list[Answer]:
    """By RULE; free places go to the first answer of each further scenario. All stay in the study's order."""
    compared = [answer for answer in answers if answer.is_of_clients] or [
        answer for answer in answers if answer.comparison
    ]
    kinds = dict.fromkeys(answer.kind for answer in compared)
    typical = [_middle([answer for answer in compared if answer.kind == kind]) for kind in kinds]
    gaps = sorted((answer for answer in compared if answer.proven_gap), key=lambda answer: -answer.proven_gap)
    # First the direction that the typical answers show least.
    shown = Counter(answer.verdict for answer in typical)
    widest = sorted(
        _first_of_each(gaps, lambda answer: answer.verdict), key=lambda answer: shown[answer.verdict]
    )
    of_settings = [answer for answer in answers if answer.proven_gap and not answer.is_of_clients]
    ranked = [*typical, *widest, *sorted(of_settings, key=lambda answer: -answer.proven_gap)[:1]]
    covered = {answer.section.scenario.name for answer in ranked}
    rest = sorted(answers, key=lambda answer: answer.comparison is None)
    firsts = _first_of_each(rest, lambda answer: answer.section.scenario.name)
    ranked += [answer for answer in firsts if answer.section.scenario.name not in covered] + rest
    chosen = set(list(dict.fromkeys(ranked))[:LEADING])
    return [answer for answer in answers if answer in chosen]


def _middle(answers: list[Answer]) -> Answer:
    """By the size of the gap, among those with a verdict if any has one; of two, the smaller."""
    judged = [answer for answer in answers if answer.verdict != "none"] or answers
    return sorted(judged, key=lambda answer: answer.gap)[(len(judged) - 1) // 2]


def _first_of_each(answers: list[Answer], key: Callable[[Answer], Hashable]) -> list[Answer]:
    firsts: dict[Hashable, Answer] = {}
    for answer in answers:
        firsts.setdefault(key(answer), answer)
    return list(firsts.values())


def verdict_tally(answers: list[Answer]) -> str:
    """Leaves out who was ahead: a count of wins would only mirror the choice of scenarios."""
    verdicts = Counter(answer.verdict for answer in answers)
    parts = {
        "differ": verdicts["better"] + verdicts["worse"],
        "the same": verdicts["same"],
        "inconclusive": verdicts["inconclusive"],
        "without a verdict": verdicts["none"],
    }
    return ", ".join(f"{amount:,} {name}" for name, amount in parts.items() if amount)
