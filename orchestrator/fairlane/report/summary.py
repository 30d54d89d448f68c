"""One view of a run's answers, which the page, the Markdown and the terminal all show."""

from collections import Counter, defaultdict
from statistics import median

from fairlane.analysis.numbers import number, ratio_text
from fairlane.analysis.verdicts.claims import ClaimResult
from fairlane.analysis.verdicts.gate import gate_of
from fairlane.common.text import counted
from fairlane.model.metrics import METRICS
from fairlane.report import phrases
from fairlane.report.answers import Answer, answers_of
from fairlane.report.audits import audits_of, gravest_finding
from fairlane.report.findings import ClientFigures, Findings
from fairlane.report.settings import Settings
from fairlane.report.validity import Validity

_MOST_WINNERS, _MOST_CLAUSES, _MOST_PLACES = 3, 4, 2  # in the conclusion; the chart has the rest
_OUTCOMES = ("not-reproduced", "inconclusive", "untestable", "reproduced")
_NO_LIMIT = "no single cause"
_LIMITS = {
    "rate": "the asked rate",
    "queueing": "queueing",
    "stalls": "idle stalls",
    "one-request-at-a-time": "one request at a time",
    "round-trips": "waiting for round trips",
    "bandwidth": "the network's bandwidth",
    "relay": "the network's relay",
    "application": "the application",
    "linger": "linger",
    "harness": "the harness",
    "gc": "garbage collection",
    "client-thread": "one client thread",
    "client-cpu": "the client's CPUs",
    "broker-thread": "a broker thread",
    "broker-cpu": "the broker's CPUs",
    "producer": "the producer",
    "consumer": "the consumer",
    "broker": "the broker",
    "host": "other work on the host",
}


class Summary:
    def __init__(self, findings: Findings) -> None:
        self._sections = findings.sections.values()
        self.answers = {section.anchor: answers_of(findings.analysis, section) for section in self._sections}
        self._audits = [audits_of(findings.analysis.cells_in(each.scenario)) for each in self._sections]
        self.gate = gate_of(findings.analysis)
        self.validity = Validity(findings)
        self.settings = Settings(findings)
        self.judged_claims = sorted(
            findings.analysis.judged_claims, key=lambda claim: _OUTCOMES.index(claim.row.outcome)
        )
        self.claims = [claim.row for claim in self.judged_claims]

    @property
    def answered(self) -> list[list[Answer]]:
        """Each scenario's answers. Empty until a trial has given figures."""
        has_figures = any(cell.spreads for section in self._sections for cell in section.cells)
        return list(filter(None, self.answers.values())) if has_figures else []

    def conclusion(self) -> str:
        if not (scenarios := self.answered):
            return "There are no answers: no trial has given figures."
        if len(scenarios) == 1:
            return " ".join(answer.text for answer in scenarios[0] if answer.gap or answer.is_headline)
        leading = [answers[0] for answers in scenarios]
        is_compared = any(answer.section.between_clients(answer.metric) for answer in leading)
        wins = _wins([answer for answers in scenarios for answer in answers])
        if harm := gravest_finding(self._audits):  # what became of the records comes before any speed
            return f"{harm} {wins}".strip()
        opening = wins or ("No scenario has a single clear winner." if is_compared else "")
        return f"{opening} {_example(leading, is_needed=not opening)}".strip()

    def claim_tally(self) -> str:
        counts = (
            f"{len(claims)} {outcome.replace('-', ' ')}"
            for outcome, claims in self.claims_by_outcome().items()
        )
        return f"Claims: {', '.join(counts)}."

    def claims_by_outcome(self) -> dict[str, list[ClaimResult]]:
        grouped: dict[str, list[ClaimResult]] = {}
        for claim in self.claims:
            grouped.setdefault(claim.outcome, []).append(claim)
        return grouped

    def limits(self) -> str:
        cells = [cell for section in self._sections for cell in section.cells if cell.limit]
        tally = Counter(map(_limit_name, cells)).most_common()
        causes = "; ".join(f"{name} in {amount:,}" for name, amount in tally)
        return f"What limited the {counted(len(cells), 'headline figure')}: {causes}." if cells else ""

    def resolution(self) -> str:
        shares = sorted(section.detectable for section in self._sections if section.detectable is not None)
        if not shares:
            return "No difference could be detected: that takes a comparison over three rounds or more."
        typical = (
            f"The smallest difference that these rounds could detect is {phrases.percent(median(shares))}"
        )
        if len(shares) == 1:
            return f"{typical}."
        least, most = phrases.percent(shares[0]), phrases.percent(shares[-1])
        return f"{typical} in the median scenario ({least} to {most})."


def _limit_name(cell: ClientFigures) -> str:
    return _LIMITS.get(cell.limit.kind if cell.limit else "", _NO_LIMIT)


def _wins(answers: list[Answer]) -> str:
    """Says where, and names no overall winner: a count of wins would mirror the choice of scenarios."""
    places: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for answer in sorted(answers, key=lambda answer: not answer.is_headline):
        if answer.winner:
            places[answer.winner][METRICS[answer.metric].words.topic].append(answer.section.scenario.id)
    parts, most = [], max(1, _MOST_CLAUSES // max(1, len(places)))
    for winner in sorted(places, key=lambda name: -sum(map(len, places[name].values())))[:_MOST_WINNERS]:
        topics = defaultdict(list)
        for topic, ids in places[winner].items():
            topics[tuple(ids)].append(topic)
        clauses = (
            f"on {phrases.listed(names)} in {_places(ids)}" for ids, names in list(topics.items())[:most]
        )
        more = ", among other things" if len(topics) > most else ""
        parts.append(f"{winner} wins {', and '.join(clauses)}{more}")
    parts += ["others win elsewhere"] if len(places) > _MOST_WINNERS else []
    return f"{'; '.join(parts)}." if parts else ""


def _places(ids: tuple[str, ...]) -> str:
    return phrases.listed(ids) if len(ids) <= _MOST_PLACES else counted(len(ids), "scenario")


def _example(leading: list[Answer], *, is_needed: bool) -> str:
    """The study's own question if it asked one, and else the middle one of the clear gaps."""
    asked = [answer for answer in leading if answer.section.standings]
    gaps = sorted((answer for answer in leading if answer.gap), key=lambda answer: answer.gap)
    gaps = [answer for answer in gaps if answer.is_headline] or gaps
    if gaps and not asked:
        typical = gaps[(len(gaps) - 1) // 2]
        opening = "A typical gap, in scenario" if len(gaps) > 2 else "In"
        return f"{opening} {typical.section.scenario.id}: {typical.text}"
    shown = asked or (leading if is_needed else [])
    return f"In {shown[0].section.scenario.id}: {shown[0].text}" if shown else ""


def published(claim: ClaimResult) -> str:
    if claim.published is None or isinstance(claim.published, str):
        return claim.published or phrases.MISSING
    return f"{number(claim.published)}x" if claim.is_ratio else phrases.figure(claim.published, claim.metric)


def measured(claim: ClaimResult) -> str:
    if claim.measured is None:
        return phrases.MISSING
    if claim.is_ratio:
        bounds = [bound for bound in (claim.above, claim.below) if bound is not None]
        return ratio_text(claim.measured, claim.low, claim.high, claim.metric, edges=bounds)
    low, high = (phrases.figure(end, claim.metric, unit=False) for end in (claim.low, claim.high))
    return phrases.figure(claim.measured, claim.metric) + ("" if claim.low is None else f" ({low} to {high})")
