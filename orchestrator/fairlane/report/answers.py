"""What each scenario answers: who is ahead, by how much, and how sure that is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairlane.analysis import Analysis, Comparison
from fairlane.analysis.answers import Answer, answer_of, wording
from fairlane.analysis.cells import Cell
from fairlane.analysis.verdicts.choice import clear_gaps, lead_of, ranked
from fairlane.common.text import listed
from fairlane.model.metrics import METRICS
from fairlane.report import phrases
from fairlane.report.findings import Section


@dataclass(frozen=True)
class ScenarioAnswer:
    """In one figure, over all of a scenario's clients."""

    section: Section
    metric: str
    quoted: Answer | None = None
    ranking: str = ""  # of all its clients; goes before the quoted answer, or stands alone
    notes: tuple[str, ...] = ()  # further sentences

    @property
    def is_headline(self) -> bool:
        return self.metric == self.section.headline

    @property
    def gap(self) -> float:
        return self.quoted.gap if self.quoted else 0.0

    @property
    def sentence(self) -> str:
        """Without its full stop."""
        if not (quoted := self.quoted):
            return self.ranking
        if self.ranking.startswith(f"{quoted.ours.name} "):
            quoted = replace(quoted, ours=replace(quoted.ours, name="it"))
        return "; ".join(filter(None, [self.ranking, wording.sentence(quoted)]))

    @property
    def doubt(self) -> list[str]:
        return wording.doubt(self.quoted) if self.quoted else []

    @property
    def text(self) -> str:
        return " ".join([f"{self.sentence}.", *self.doubt, *self.notes])


def answers_of(analysis: Analysis, section: Section) -> list[ScenarioAnswer]:
    """The headline figure's, and one for each other clear gap. The first that decides anything leads."""
    if not any(cell.trials for cell in section.cells):
        return []
    gaps = (row for cell in section.cells[1:] for row in clear_gaps(analysis, section.scenario, cell.client))
    others = sorted({row.metric for row in gaps} - {section.headline}, key=list(METRICS).index)
    answers = [
        _on_headline(analysis, section),
        *(_between_clients(analysis, section, name) for name in others),
    ]
    if not section.standings and not section.scenario.workload.faults:
        answers.sort(key=lambda answer: not answer.gap)
    return list(_with_notes(answers))


def _with_notes(answers: list[ScenarioAnswer]) -> Iterator[ScenarioAnswer]:
    """Each is said once, after the first answer that it bears on."""
    said: list[str] = []
    for answer in answers:
        new = [each for each in (wording.notes(answer.quoted) if answer.quoted else ()) if each not in said]
        said += new
        yield replace(answer, notes=(*answer.notes, *new))


def _on_headline(analysis: Analysis, section: Section) -> ScenarioAnswer:
    if section.standings:
        return _under_limit(analysis, section)
    if section.headline_rows:
        return _between_clients(analysis, section, section.headline)
    if rows := section.between_settings():
        return ScenarioAnswer(section, section.headline, answer_of(analysis, rows[0]))
    return _stated(analysis, section)


def _between_clients(analysis: Analysis, section: Section, metric: str) -> ScenarioAnswer:
    """It ranks only the clients that have the figure."""

    def quoting(row: Comparison, ranking: str = "", *notes: str) -> ScenarioAnswer:
        return ScenarioAnswer(section, metric, answer_of(analysis, row), ranking, notes)

    planned = section.between_clients(metric)
    rows = {row.client: row for row in planned if row.value is not None}
    widest = max(rows.values() or planned, key=lambda row: (row.has_winner, row.is_probable, row.size))
    if len(rows) < 2 or all(row.verdict == "none" for row in rows.values()):
        return quoting(widest)
    cells, baseline, words = (
        analysis.cells_in(section.scenario),
        widest.baseline_client,
        METRICS[metric].words,
    )
    ahead, behind = (
        ranked(
            [cell for cell in cells if cell.client in rows and rows[cell.client].verdict == verdict], metric
        )
        for verdict in ("better", "worse")
    )
    best = f"the {words.best} of {len(rows) + 1}"
    if ahead:
        first, close = ahead[0].client, lead_of(analysis, ahead[0], cells, metric).close
        return quoting(rows[first], f"{first} {'may be' if close else 'is'} {best}", *_rivals(first, close))
    if len(behind) == len(rows):
        return quoting(rows[behind[0].client], f"{baseline} is {best}, followed by {behind[0].client}")
    if all(row.verdict == "same" for row in rows.values()):
        return quoting(widest, f"Every measured client matches {baseline}")
    return quoting(widest, f"No measured client is clearly ahead of {baseline}")


def _rivals(best: str, close: list[Cell]) -> list[str]:
    return [f"{best} is not clearly ahead of {listed(cell.client for cell in close)}."] if close else []


def _stated(analysis: Analysis, section: Section) -> ScenarioAnswer:
    """With nothing to compare, the figures themselves."""
    metric, said, missing = section.headline, [], []
    for cell, figures in zip(section.cells, analysis.cells_in(section.scenario), strict=True):
        if spread := cell.spreads.get(metric):
            rounds = f"median of {spread.n} rounds, {phrases.span(spread, metric)}"
            said.append(
                f"{cell.client} {in_use(figures, metric)} ({rounds if spread.n > 1 else 'one round'})"
            )
        else:
            missing.append(f"No figure: {figures.why_missing(metric)}.")
    absent = f"No client has a figure for {METRICS[metric].words.topic}"
    return ScenarioAnswer(section, metric, ranking="; ".join(said) or absent, notes=tuple(missing))


def _under_limit(analysis: Analysis, section: Section) -> ScenarioAnswer:
    metric, limits = section.headline, phrases.limits(section.scenario.workload)
    missed, undecided, held = (
        [name for name, each in section.standings.items() if each.outcome == outcome]
        for outcome in ("regression", "undecided", "pass")
    )
    openings = {"Outside the limit:": missed, "Not decided for": undecided}
    notes = tuple(f"{opening} {listed(names)}." for opening, names in openings.items() if names)
    holds = f"{'is shown to hold' if undecided else 'holds'} {limits}"
    holders = ranked([analysis.cells[section.scenario.id, name] for name in held], metric)
    if not holders:
        return ScenarioAnswer(section, metric, ranking=f"No client {holds}", notes=notes)
    best, lead = holders[0], lead_of(analysis, holders[0], holders, metric)
    which = f"the {METRICS[metric].words.best if len(holders) > 1 else 'only'} client that {holds}"
    ranking = f"{best.client} {'may be' if lead.close else 'is'} {which}"
    if len(section.standings) == 1:
        ranking = f"{best.client} {holds}"
    if lead.over_next and not lead.close:
        return ScenarioAnswer(section, metric, answer_of(analysis, lead.over_next), ranking, notes)
    notes = (*_rivals(best.client, lead.close), *notes)
    return ScenarioAnswer(section, metric, ranking=f"{ranking}; it {in_use(best, metric)}", notes=notes)


def in_use(cell: Cell, metric: str) -> str:
    """Follows the client's name."""
    value = cell.typical(metric)
    if value is None:
        return f"has no figure for {METRICS[metric].words.topic}"
    return wording.states(value, metric, cell.workload, cell.workload.rate)
