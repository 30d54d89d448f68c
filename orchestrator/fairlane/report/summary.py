"""One view of a run's answers, which the page, the Markdown and the terminal all show."""

from collections import Counter
from functools import cached_property
from statistics import median

from fairlane.analysis.verdicts.gate import gate_of
from fairlane.common.text import counted
from fairlane.report import claims, phrases
from fairlane.report.answers import ScenarioAnswer, answers_of
from fairlane.report.conclusion import Conclusion, Statement
from fairlane.report.findings import ClientFigures, Findings
from fairlane.report.scoreboard import Scoreboard
from fairlane.report.settings import Settings
from fairlane.report.validity import Validity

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
        self._analysis, self._sections = findings.analysis, findings.sections.values()
        self.answers = {section.anchor: answers_of(findings.analysis, section) for section in self._sections}
        self.gate = gate_of(findings.analysis)
        self.validity = Validity(findings)
        self.settings = Settings(findings)
        self.claims = claims.failures_first(findings.analysis.judged_claims)
        self.scoreboard = Scoreboard(findings.analysis, self.answered)

    @cached_property
    def answered(self) -> list[list[ScenarioAnswer]]:
        """Each scenario's answers. Empty until a trial has given figures."""
        has_figures = any(cell.spreads for section in self._sections for cell in section.cells)
        return list(filter(None, self.answers.values())) if has_figures else []

    @cached_property
    def statements(self) -> list[Statement]:
        return Conclusion(self._analysis, self.answered, self.gate).statements()

    def conclusion(self) -> str:
        return " ".join(f"{each.text}." for each in self.statements)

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
