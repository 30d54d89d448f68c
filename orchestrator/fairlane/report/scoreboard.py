"""Workloads down the side and clients across, each cell with its figure and its gap."""

from dataclasses import dataclass, field, replace

from fairlane.analysis import Analysis, Comparison
from fairlane.analysis.answers import answer_of, wording
from fairlane.analysis.answers.workloads import workloads_of
from fairlane.analysis.cells import Cell
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import JUDGED, METRICS
from fairlane.report import phrases
from fairlane.report.answers import ScenarioAnswer
from fairlane.report.audits import ClientAudit
from fairlane.report.findings import ClientFigures, Section

_MOST_ROWS = 6  # on the first screen
_MOST_ROOMY_CLIENTS = 5
# Each condition that can withhold a verdict, in a few words.
_WITHHELD = {
    "cold": "still warming up",
    "broker-bound": "full broker",
    "harness-bound": "harness too slow",
    "noisy-host": "busy host",
    "throttled": "CPU quota",
    "not-converged": "search ended early",
    "rate-not-reached": "rate not reached",
    "relay-bound": "relay too slow",
    "small-sample": "sample too small",
    "socket-buffers": "relay hides buffers",
    "nagle": "relay hides Nagle",
    "fixed-heap": "fixed heap",
    "payload-pool": "mostly payloads",
    "records-missing": "records never arrived",
}


@dataclass(frozen=True)
class Score:
    figure: str
    gap: str = ""
    than: str = ""  # whom the gap is against
    tone: str = "none"  # its class in the style sheet
    details: tuple[str, ...] = ()
    tip: str = ""  # the whole sentence
    conditions: dict[str, str] = field(default_factory=dict)
    share: float = 0  # of the row's largest figure, in percent


@dataclass(frozen=True)
class Row:
    section: Section
    figure: str  # its name
    scores: dict[str, Score]  # by client
    unit: str = ""
    is_side: bool = False  # a further clear gap, under the scenario's own figure


@dataclass(frozen=True)
class Group:
    title: str
    is_ambiguous: bool  # another workload has the same title
    rows: list[Row]

    @property
    def section(self) -> Section:
        return self.rows[0].section


@dataclass(frozen=True)
class Board:
    clients: list[str]
    groups: list[Group]

    @property
    def is_crowded(self) -> bool:
        return len(self.clients) > _MOST_ROOMY_CLIENTS

    @property
    def marks(self) -> dict[str, str]:
        """By condition, for cells with no room for its words."""
        scores = (score for group in self.groups for row in group.rows for score in row.scores.values())
        return dict(
            zip(dict.fromkeys(name for score in scores for name in score.conditions), "†‡§", strict=False)
        )


class Scoreboard:
    def __init__(self, analysis: Analysis, answered: list[list[ScenarioAnswer]]) -> None:
        self._analysis, self._answered = analysis, answered
        self._has_rivals = any(answers[0].section.headline_rows for answers in answered)

    def whole(self, sections: list[Section]) -> Board:
        """Every scenario's own figure, in the study's order."""
        return self._board([self._group(each, [self._row(each, each.headline)]) for each in sections])

    def leading(self) -> Board:
        """What fits a screen: faults, then limits and goals, then the largest clear gaps."""
        shown = [
            each
            for each in self._answered
            if not self._has_rivals or _is_asked(each[0].section) or each[0].section.headline_rows
        ]
        is_sweep = not self._has_rivals and not any(_is_asked(each[0].section) for each in shown)
        shown = (
            shown if is_sweep and len(shown) <= _MOST_ROWS else sorted(shown, key=self._weight, reverse=True)
        )
        groups = [self._group(answers[0].section, self._rows(answers)) for answers in shown[:_MOST_ROWS]]
        rows = sorted((row for group in groups for row in group.rows), key=lambda row: row.is_side)
        kept = set(map(id, rows[:_MOST_ROWS]))
        groups = [replace(each, rows=[row for row in each.rows if id(row) in kept]) for each in groups]
        return self._board([each for each in groups if each.rows])

    def _board(self, groups: list[Group]) -> Board:
        present = {client for group in groups for row in group.rows for client in row.scores}
        return Board(
            [each.name for each in self._analysis.run.manifest.study.clients if each.name in present], groups
        )

    def _group(self, section: Section, rows: list[Row]) -> Group:
        workloads = workloads_of(self._analysis)
        return Group(workloads.title(section.scenario.id), workloads.is_ambiguous(section.scenario.id), rows)

    def _weight(self, answers: list[ScenarioAnswer]) -> tuple[object, ...]:
        section = answers[0].section
        rows = section.headline_rows or section.between_settings()
        cells = self._analysis.cells_in(section.scenario) if section.scenario.workload.faults else []
        return (
            max((ClientAudit(cell).harm for cell in cells if cell.measured), default=[]),
            _is_asked(section),
            max((row.size for row in rows if row.has_winner), default=0),
            max(answer.gap for answer in answers),
            max((row.size for row in rows if row.is_probable), default=0),
        )

    def _rows(self, answers: list[ScenarioAnswer]) -> list[Row]:
        section = answers[0].section
        workload = section.scenario.workload
        first = self._analysis.cells_in(section.scenario)[0]
        limited = (first.limited_figure(name) for name in kind_of(workload).judged_limit if name in JUDGED)
        own = [section.headline, *limited]
        sides = [answer.metric for answer in answers if answer.metric not in own and not workload.faults]
        return [
            *([self._records(section)] if workload.faults else []),
            *(self._row(section, metric) for metric in dict.fromkeys(own)),
            *(self._row(section, metric, is_side=True) for metric in sides),
        ]

    def _row(self, section: Section, metric: str, *, is_side: bool = False) -> Row:
        cells = self._analysis.cells_in(section.scenario)
        largest = max(cell.typical(metric) or 0 for cell in cells) or 1
        scores = {
            cell.client: replace(
                self._score(section, shown, cell, metric),
                share=round(100 * (cell.typical(metric) or 0) / largest, 1),
            )
            for shown, cell in zip(section.cells, cells, strict=True)
        }
        return Row(
            section,
            phrases.figure_name(metric, section.scenario.workload),
            scores,
            METRICS[metric].unit,
            is_side,
        )

    def _score(self, section: Section, shown: ClientFigures, cell: Cell, metric: str) -> Score:
        if (value := cell.typical(metric)) is None:
            return Score("", shown.absence, tone=shown.absence, tip=cell.why_missing(metric) or "")
        figure = wording.figure_at(value, metric, cell.workload.rate)
        details = [cell.memory_kills] if cell.killed else []
        if _is_asked(section) and (parts := phrases.by_process(cell, metric)):
            details.append(", ".join(f"{name} {part}" for name, part in parts.items()))
        if metric == section.headline and (standing := section.standings.get(cell.client)):
            details.append(phrases.standing(standing.outcome))
        if not (row := self._comparison(section, cell.client, metric)):
            is_baseline = bool(section.between_clients(metric)) and cell.client == section.cells[0].client
            return Score(figure, "baseline" * is_baseline, details=tuple(details))
        answer = answer_of(self._analysis, row)
        details += [_WITHHELD[row.withheld]] if row.withheld in _WITHHELD else []
        details += [f"session timeout {answer.session_timeouts[0]:g} s"] if answer.session_timeouts else []
        against = answer.theirs.where or answer.theirs.name
        than = f"than {against}" if row.has_winner or row.is_probable else ""
        gap = wording.outcome(row, interval=False)
        return Score(
            figure, gap, than, row.verdict, tuple(details), wording.paragraph(answer), answer.conditions
        )

    def _comparison(self, section: Section, client: str, metric: str) -> Comparison | None:
        if self._has_rivals:
            return section.against_baseline(client, metric)
        return next(
            (row for row in section.between_settings() if (row.client, row.metric) == (client, metric)), None
        )

    def _records(self, section: Section) -> Row:
        scores = {}
        for cell in self._analysis.cells_in(section.scenario):
            audit = ClientAudit(cell)
            tone = "worse" if audit.breaks_promise else "doubt" if audit.is_missing_records else "plain"
            findings = audit.findings if audit.is_missing_records else ["none lost", *audit.findings]
            scores[cell.client] = (
                Score("", findings[0], tone=tone, details=tuple(findings[1:]), tip=audit.promise)
                if cell.measured
                else Score("", "not audited")
            )
        return Row(section, "records, over all rounds", scores)


def _is_asked(section: Section) -> bool:
    return section.has_goal or bool(section.scenario.workload.faults)
