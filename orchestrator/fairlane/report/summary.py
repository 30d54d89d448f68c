"""The first screen, which the page and the Markdown summary share."""

from collections import Counter
from statistics import median

from fairlane.analysis.claims import ClaimResult
from fairlane.analysis.wording import counted, number, ratio_text
from fairlane.report import answers, phrases
from fairlane.report.findings import Cell, Findings
from fairlane.report.settings import Settings
from fairlane.report.validity import Validity

_OUTCOMES = ("not-reproduced", "inconclusive", "untestable", "reproduced")
_NO_LIMIT = "no single cause"
_LIMITS = {
    "rate": "the asked rate",
    "queueing": "queueing",
    "stalls": "idle stalls",
    "one-request-at-a-time": "one request at a time",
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


class Front:
    def __init__(self, findings: Findings) -> None:
        self._sections = findings.sections.values()
        self.answers_in = {
            section.anchor: answers.answers_of(findings, section) for section in self._sections
        }
        self.answers = [answer for group in self.answers_in.values() for answer in group]
        self.leading = answers.leading(self.answers)
        self.validity = Validity(findings)
        self.settings = Settings(findings)
        self.claims = sorted(findings.analysis.claim_rows, key=lambda claim: _OUTCOMES.index(claim.outcome))

    def selection(self) -> str:
        """How the leading answers were chosen; empty when all are shown."""
        if len(self.leading) == len(self.answers):
            return ""
        is_compared = any(answer.comparison for answer in self.leading)
        rule = answers.RULE if is_compared else "Nothing was compared, so the study's first scenarios lead."
        tally = answers.verdict_tally(self.answers)
        return f"{len(self.leading)} of {len(self.answers):,} answers{f' ({tally})' if tally else ''}. {rule}"

    def footnote(self) -> str:
        has_interval = any(answer.comparison and answer.comparison.interval for answer in self.leading)
        return f"{'Brackets hold 95% intervals.' if has_interval else ''} {self.selection()}".strip()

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


def _limit_name(cell: Cell) -> str:
    return _LIMITS.get(cell.limit.kind if cell.limit else "", _NO_LIMIT)


def limits_of(answer: answers.Answer) -> str:
    names = [_limit_name(cell) for cell in answer.cells]
    if set(names) == {_LIMITS["rate"]}:
        is_always = not any("rate-not-reached" in cell.flags for cell in answer.cells)
        return f"The asked rate was reached{'' if is_always else ' in most rounds'}."
    if set(names) == {_NO_LIMIT}:
        return "No single limit was found."
    if len(set(names)) == 1:
        return f"Limit: {names[0]}{' on both sides' if len(names) > 1 else ''}."
    return f"Limits: {names[0]}, against {names[1]}."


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
