"""The answer to the question that a study asked, in at most three sentences that name no scenario."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from fairlane.analysis import Analysis, Comparison
from fairlane.analysis.answers import Answer, answer_of, wording
from fairlane.analysis.answers.workloads import workloads_of
from fairlane.analysis.verdicts.choice import ranked
from fairlane.analysis.verdicts.gate import Gate
from fairlane.common.errors import Exit
from fairlane.common.text import counted, listed
from fairlane.model.kinds import kind_of
from fairlane.report import audits, claims, gates, phrases
from fairlane.report.answers import ScenarioAnswer

_MOST_SENTENCES = 3


@dataclass(frozen=True)
class Statement:
    text: str  # without its full stop
    row: Comparison | None = None  # the comparison that it quotes
    answer: ScenarioAnswer | None = None  # that it gives whole


class Conclusion:
    def __init__(self, analysis: Analysis, answered: list[list[ScenarioAnswer]], gate: Gate | None) -> None:
        self._analysis, self._gate = analysis, gate
        self._workloads = workloads_of(analysis)
        compared = [answers for answers in answered if answers[0].section.headline_rows]
        swept = [answers for answers in answered if answers[0].quoted]
        # A client is held against itself only in a study that has no other.
        self._scenarios = compared or swept or answered
        self._is_between_clients = bool(compared)
        self._answered = answered

    def statements(self) -> list[Statement]:
        if self._gate and self._gate.exit_code != Exit.OK:
            return list(self._of_gate())
        if not self._answered:
            return [Statement("There are no answers: no trial has given figures")]
        said: dict[object, Statement] = {}
        for each in chain(
            self._of_gate(),
            self._of_memory(),
            self._of_faults(),
            self._of_claims(),
            self._of_goals(),
            self._of_gaps(),
        ):
            said.setdefault(_subject(each), each)
            if len(said) == _MOST_SENTENCES:
                break
        return list(said.values())

    def _of_gate(self) -> Iterator[Statement]:
        if self._gate:
            yield Statement(gates.outcome(self._gate))
            if (worst := next(iter(gates.worst_first(self._gate)), None)) and worst.outcome != "pass":
                opening = self._workloads.opening(worst.scenario)
                finding = wording.without_scenario(worst.finding, worst.scenario)
                yield Statement(f"The worst is {worst.client}, {opening[0].lower()}{opening[1:]}: {finding}")

    def _of_memory(self) -> Iterator[Statement]:
        killed = [cell for cell in self._analysis.cells.values() if cell.killed]
        if here := [cell for cell in killed if cell.scenario == killed[0].scenario]:
            names, elsewhere = [cell.client for cell in here], len({cell.scenario for cell in killed}) - 1
            what = here[0].memory_kills if len(here) == 1 else "ran out of memory"
            more = f"; so did a client in {counted(elsewhere, 'other workload')}" if elsewhere else ""
            opening = self._workloads.opening(here[0].scenario)
            yield Statement(wording.after(opening, f"{phrases.some(names, 4)} {what}{more}"))

    def _of_faults(self) -> Iterator[Statement]:
        """What became of the records comes before any speed."""
        audited = [
            (found, answers[0])
            for answers in self._answered
            if (found := audits.audits_of(self._analysis.cells_in(answers[0].section.scenario)))
        ]
        audited.sort(key=lambda pair: max(each.harm for each in pair[0]), reverse=True)
        if audited and any(each.findings for each in audited[0][0]):
            scenario, harmed = audited[0][1].section.scenario.id, audited[0][0]
            faults = [self._workloads.features[each.section.scenario.id]["faults"] for _, each in audited]
            # A count is one workload's, so that is named where several have these faults.
            opening = self._workloads.opening(scenario) if faults[0] in faults[1:] else f"With {faults[0]}"
            others = sum(any(each.findings for each in found) for found, _ in audited) - 1
            more = f"; {counted(others, 'other workload')} had findings too" if others else ""
            yield Statement(f"{opening}, {audits.in_brief(harmed)}{more}")
        elif audited:
            yield Statement(
                f"Under faults, {audits.all_arrived([each for found, _ in audited for each in found])}"
            )
        yield from (self._stating(answer) for _, answer in audited)

    def _of_claims(self) -> Iterator[Statement]:
        if not self._analysis.judged_claims:
            return
        yield Statement(claims.tally(self._analysis.claim_rows))
        for place, (answer, remark) in enumerate(claims.answers(self._analysis)):
            yield Statement(wording.in_its_workload(self._analysis, answer) + remark, answer.row)
            if place == 0 and self._is_between_clients:
                yield from self._widest()

    def _of_goals(self) -> Iterator[Statement]:
        asked = [answers[0] for answers in self._answered if answers[0].section.has_goal]
        yield from map(self._stating, asked)
        if len(asked) != 1:
            return
        (answer,) = asked
        standings, cells = answer.section.standings, self._analysis.cells_in(answer.section.scenario)
        out = {client for client, each in standings.items() if each.outcome != "pass"}
        for best in ranked([cell for cell in cells if cell.client not in out], answer.metric)[:1]:
            if parts := phrases.by_process(best, answer.metric):
                each = listed(f"{figure} in the {process}" for process, figure in parts.items())
                yield Statement(f"{best.client} uses {each}")
        if standings and answer.notes:
            yield Statement(answer.notes[0].removesuffix("."))

    def _of_gaps(self) -> Iterator[Statement]:
        leading = [answers[0] for answers in self._scenarios]
        if len(leading) > _MOST_SENTENCES:
            if self._is_between_clients and not any(answer.gap for answer in leading):
                yield Statement("No comparison of clients has a clear winner")
            yield from self._widest()
            leading = _varied(leading, next(self._widest_answer(), None))
        yield from map(self._stating, leading)
        yield from self._widest()
        others = (answer for answers in self._scenarios for answer in answers[1:])
        yield from map(self._stating, sorted(others, key=lambda each: (not each.is_headline, -each.gap)))
        if len(leading) == 1:
            yield from (Statement(each.removesuffix(".")) for each in leading[0].doubt)

    def _widest(self) -> Iterator[Statement]:
        for answer in self._widest_answer():
            yield Statement(self._placed(answer), answer.row)

    def _widest_answer(self) -> Iterator[Answer]:
        """In a headline figure, if any has a winner."""
        sections = [answers[0].section for answers in self._scenarios if not answers[0].section.standings]
        rows = [row for each in sections for row in each.headline_rows or each.between_settings()]
        if clear := [row for row in rows if row.has_winner]:
            yield answer_of(self._analysis, max(clear, key=lambda row: row.size))

    def _stating(self, answer: ScenarioAnswer) -> Statement:
        if answer.quoted:
            return Statement(self._placed(answer.quoted, answer.sentence), answer.quoted.row, answer)
        opening = self._workloads.opening(answer.section.scenario.id)
        return Statement(wording.after(opening, answer.sentence), answer=answer)

    def _placed(self, answer: Answer, text: str = "") -> str:
        return wording.in_its_workload(self._analysis, answer, text)


def _subject(statement: Statement) -> object:
    """A comparison is the same from either side."""
    if not (row := statement.row):
        return statement.text
    return row.metric, frozenset([(row.scenario, row.client), (row.baseline_scenario, row.baseline_client)])


def _varied(answers: list[ScenarioAnswer], first: Answer | None) -> list[ScenarioAnswer]:
    """The clearest, but another winner or another kind before more of the same."""
    chosen: list[ScenarioAnswer] = []
    said = [first] if first else []

    def news(answer: ScenarioAnswer) -> tuple[object, ...]:
        if not (quoted := answer.quoted):
            return (False,)
        is_new_winner = all(quoted.winner != each.winner for each in said)
        is_new_kind = all(
            kind_of(quoted.ours.workload).activity != kind_of(each.ours.workload).activity for each in said
        )
        return (
            quoted.row.has_winner,
            is_new_winner,
            is_new_kind,
            answer.is_headline,
            quoted.row.is_probable,
            quoted.row.size,
        )

    left = [
        each
        for each in answers
        if not (first and each.quoted and each.quoted.row.scenario == first.row.scenario)
    ]
    for _ in range(min(_MOST_SENTENCES, len(left))):
        chosen.append(left.pop(max(range(len(left)), key=lambda place: news(left[place]))))
        said += [chosen[-1].quoted] if chosen[-1].quoted else []
    return chosen
