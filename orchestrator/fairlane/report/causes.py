"""Each clear gap with its cause and its fix first, and the evidence after them."""

from dataclasses import dataclass

from fairlane.analysis import Analysis
from fairlane.analysis.candidates import setting_lines
from fairlane.analysis.explain import Explanation
from fairlane.analysis.explain.gaps import Gap, gaps_in
from fairlane.analysis.explain.mechanisms import can_account
from fairlane.analysis.explain.memory import MemoryKill, memory_kills_in
from fairlane.model.explanation import Finding
from fairlane.model.metrics import CPU, METRICS
from fairlane.model.study import Scenario


@dataclass(frozen=True)
class Cause:
    label: str
    text: str
    is_confirmed: bool = False
    paste: tuple[str, ...] = ()

    @property
    def paste_label(self) -> str:
        return "The fix" if self.is_confirmed else "To try"


@dataclass(frozen=True)
class Why:
    title: str
    headline: str
    causes: list[Cause]
    evidence: list[Finding]

    @property
    def is_confirmed(self) -> bool:
        return any(cause.is_confirmed for cause in self.causes)


def causes_in(analysis: Analysis, explanation: Explanation, scenario: Scenario) -> list[Why]:
    kills = [_why_killed(each, explanation.of_kill(each)) for each in memory_kills_in(analysis, scenario)]
    return [*kills, *(_why(analysis, gap, explanation.of_gap(gap)) for gap in gaps_in(analysis, scenario))]


def _why_killed(kill: MemoryKill, findings: list[Finding]) -> Why:
    leading = [each for each in findings if each.status != "refuted"][-1:]
    causes = [
        Cause("Cause", each.text) if each.status == "observed" else _cause(kill, each) for each in leading
    ]
    return Why(
        f"Why {kill.behind.name} ran out of memory",
        kill.headline(),
        causes or [Cause("Cause", "Not known.")],
        [each for each in findings if each not in leading],
    )


def _why(analysis: Analysis, gap: Gap, findings: list[Finding]) -> Why:
    leading = (
        [each for each in findings if each.status == "confirmed"]
        or [each for each in findings if each.status == "suspected"]
        or [each for each in findings if each.topic == "figures" and gap.metric == CPU]
    )
    return Why(
        f"Why {gap.behind.name} is behind {gap.ahead.name} in {METRICS[gap.metric].words.topic}",
        gap.headline(),
        [_cause(gap, each) for each in leading] or [_without_a_cause(analysis, gap)],
        [_without(each, gap.headline()) for each in findings if each not in leading],
    )


def _without(finding: Finding, headline: str) -> Finding:
    return finding.model_copy(update={"text": finding.text.removeprefix(headline).lstrip()})


def _cause(gap: Gap | MemoryKill, finding: Finding) -> Cause:
    if finding.status == "confirmed":
        return Cause("Cause, confirmed", finding.text, is_confirmed=True, paste=finding.paste)
    if finding.status == "observed":
        return Cause("Where it goes", finding.text)
    untried = finding.settings if finding.gap_closed is None else {}
    values = {name: value for name, value in untried.items() if value is not None}
    lines = (line for name in values for line in setting_lines(name, values[name], gap.behind.units))
    return Cause("Likely cause", finding.text, paste=tuple(lines))


def _without_a_cause(analysis: Analysis, gap: Gap) -> Cause:
    limit = analysis.limit(gap.scenario.id, gap.behind.name)
    if limit.kind in ("unknown", "rate") or not can_account(gap, limit.kind):
        return Cause("Cause", "Not known.")
    return Cause(f"What limited {gap.behind.name}", limit.text)
