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

_CAVEATS = re.compile(r"(?<=\. )(Guarantees differ: |Flagged ).*", re.DOTALL)
LEADING = 5
RULE = (
    "These are extremes, not typical: the widest proven gap between clients in each kind of scenario, "
    "the widest the other way, and the widest between settings."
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
        if self.comparison and self.comparison.interval and self.verdict in ("better", "worse"):
            return min(abs(math.log(end)) for end in self.comparison.interval)
        return 0.0


def answers_of(findings: Findings, section: Section) -> list[Answer]:
    """On the scenario's headline figure. A client with nothing to be compared with has its figure stated."""
    answers = [_compared(findings, section, row) for row in section.headline_comparisons if row.n]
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
    text = (
        f"In {section.scenario.id} ({wording.conditions(section.scenario.workload)}), "
        f"{METRICS[metric].label} was {phrases.figure(spread.median, metric)} "
        f"for {cell.client} ({rounds}).{flags}"
    )
    return Answer(section, text, [cell])


def leading(answers: list[Answer]) -> list[Answer]:
    """By RULE; free places go to the first answer of each further scenario. All stay in the study's order."""
    gaps = sorted((answer for answer in answers if answer.proven_gap), key=lambda answer: -answer.proven_gap)
    of_clients = [answer for answer in gaps if answer.is_of_clients]
    widest = _first_of_each(of_clients, lambda answer: answer.kind)
    # Of the directions, the one that the widest gaps show least.
    shown = Counter(answer.verdict for answer in widest)
    directions = {(answer.kind, answer.verdict) for answer in widest}
    other_way = [answer for answer in of_clients if (answer.kind, answer.verdict) not in directions]
    ranked = [
        *widest,
        *sorted(other_way, key=lambda answer: shown[answer.verdict])[:1],
        *[answer for answer in gaps if not answer.is_of_clients][:1],
    ]
    covered = {answer.section.scenario.name for answer in ranked}
    rest = sorted(answers, key=lambda answer: answer.comparison is None)
    firsts = _first_of_each(rest, lambda answer: answer.section.scenario.name)
    ranked += [answer for answer in firsts if answer.section.scenario.name not in covered] + rest
    chosen = set(list(dict.fromkeys(ranked))[:LEADING])
    return [answer for answer in answers if answer in chosen]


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
