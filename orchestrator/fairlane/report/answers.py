"""What each scenario answers: who is ahead, by how much, and how sure that is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairlane.analysis import Analysis, Comparison, wording
from fairlane.analysis.cells import Cell
from fairlane.analysis.verdicts.choice import clear_gaps, lead_of, ranked
from fairlane.model.metrics import CPU, METRICS
from fairlane.report import phrases
from fairlane.report.audits import audit_text, audits_of
from fairlane.report.findings import Section, across_clients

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
class Answer:
    section: Section
    metric: str
    text: str  # whole sentences
    brief: str  # beside the chart
    aside: str = ""  # the same, under another answer; by default `brief`
    winner: str | None = None  # clearly ahead of every other client
    quoted: Comparison | None = None

    @property
    def is_headline(self) -> bool:
        return self.metric == self.section.headline

    @property
    def gap(self) -> float:
        """0 unless a verdict backs it."""
        row = self.quoted
        return abs(math.log(row.ratio)) if row and row.ratio and row.has_winner else 0.0


def answers_of(analysis: Analysis, section: Section) -> list[Answer]:
    """The headline figure's, and one for each other clear gap. The first that decides anything leads."""
    if not any(cell.trials for cell in section.cells):
        return []
    gaps = (row for cell in section.cells[1:] for row in clear_gaps(analysis, section.scenario, cell.client))
    others = sorted({row.metric for row in gaps} - {section.headline}, key=list(METRICS).index)
    first = _on_headline(analysis, section)
    rest = [_between_clients(analysis, section, name) for name in others]
    is_decided = section.standings or first.gap
    ordered = [first, *rest] if is_decided else sorted([first, *rest], key=lambda answer: not answer.gap)
    if audits := audits_of(analysis.cells_in(section.scenario)):
        # What became of the records comes before any speed.
        text, brief = audit_text(audits)
        ordered = [replace(first, text=f"{text} {first.text}", brief=f"{brief}; {first.brief}"), *rest]
    return list(_with_caveats(analysis, ordered))


def _with_caveats(analysis: Analysis, answers: list[Answer]) -> Iterator[Answer]:
    """Each is said once, after the first answer that it bears on."""
    said: list[str] = []
    for answer in answers:
        caveats = wording.caveats(analysis, answer.quoted) if answer.quoted else []
        new = [each for each in caveats if each not in said]
        said += new
        yield replace(answer, text=" ".join([answer.text, *new]))


def _on_headline(analysis: Analysis, section: Section) -> Answer:
    if section.standings:
        return _under_limit(analysis, section)
    if section.between_clients(section.headline):
        return _between_clients(analysis, section, section.headline)
    if rows := section.between_settings():
        return _of_row(analysis, section, rows[0])
    return _stated(analysis, section)


def _between_clients(analysis: Analysis, section: Section, metric: str) -> Answer:
    rows = {row.client: row for row in section.between_clients(metric)}
    first = next(iter(rows.values()))
    if len(rows) == 1 or all(row.verdict == "none" for row in rows.values()):
        return _of_row(analysis, section, first)
    cells = analysis.cells_in(section.scenario)
    baseline = first.baseline_client
    topic = METRICS[metric].words.topic
    ahead, behind = (
        ranked(
            [cell for cell in cells if cell.client in rows and rows[cell.client].verdict == verdict], metric
        )
        for verdict in ("better", "worse")
    )
    if ahead:
        answer = _of_row(analysis, section, rows[ahead[0].client])
        close = lead_of(analysis, ahead[0], cells, metric).close
        return _with_rivals(answer, close) if close else answer
    if len(behind) == len(rows):
        answer, lead = _of_row(analysis, section, rows[behind[0].client]), f"{baseline} leads"
        text, brief = f"{lead} in {topic}. Next, {answer.text}", f"{lead}; next, {answer.brief}"
        return replace(answer, text=text, brief=brief, aside=f"{lead} in {topic}")
    if behind:
        names = phrases.listed(cell.client for cell in behind)
        text = f"No client is clearly ahead of {baseline} in {topic}, and it is ahead of {names}."
        return Answer(
            section,
            metric,
            text,
            f"none beats {baseline} in {topic}; it beats {len(behind)} of {len(rows)}",
            f"{topic}: no single winner",
        )
    if probable := [row for row in rows.values() if row.is_probable]:
        return _of_row(analysis, section, max(probable, key=lambda row: abs(math.log(row.ratio or 1))))
    if all(row.verdict == "same" for row in rows.values()):
        text = f"All clients match {baseline} in {topic}, within {METRICS[metric].margin:.0%}."
        return Answer(section, metric, text, f"level in {topic}")
    return Answer(
        section, metric, f"No client clearly differs from {baseline} in {topic}.", f"no clear gap in {topic}"
    )


def _with_rivals(answer: Answer, close: list[Cell]) -> Answer:
    """The best client is no winner while others may match it."""
    names = [cell.client for cell in close]
    few = names[0] if len(names) == 1 else f"{len(names)} others"
    text = f"{answer.text} It is not clearly ahead of {phrases.listed(names)}."
    return replace(answer, text=text, brief=f"{answer.brief}; {few} may match it", winner=None)


def _of_row(analysis: Analysis, section: Section, row: Comparison) -> Answer:
    ours, theirs = wording.sides(analysis, row)
    words, text = METRICS[row.metric].words, wording.sentence(row, ours, theirs)
    than = "" if theirs == analysis.run.manifest.study.clients[0].name else theirs  # the chart names that one
    if row.is_probable:
        return Answer(section, row.metric, text, wording.probably(row, ours, than), quoted=row)
    if not row.has_winner:
        short = f"{wording.verdict(row)} {'on' if row.verdict == 'none' else 'in'} {words.topic}"
        cause = f": {_WITHHELD.get(row.withheld or '', row.reason)}" if row.verdict == "none" else ""
        return Answer(section, row.metric, text, short + cause, quoted=row)
    if not across_clients(row):
        brief = f"{row.client} {words.verb} {wording.margin(row, than=f'in {row.baseline_scenario}')}"
        return Answer(section, row.metric, text, brief, quoted=row)
    brief, aside = (
        f"{row.client} {words.verb} {wording.margin(row, than=than, interval=interval)}"
        for interval in (True, False)
    )
    winner = row.client if row.verdict == "better" else row.baseline_client
    return Answer(section, row.metric, text, brief, aside, winner, row)


def _stated(analysis: Analysis, section: Section) -> Answer:
    """With nothing to compare, the figures themselves."""
    metric, topic = section.headline, METRICS[section.headline].words.topic
    texts, briefs = [], []
    for cell, figures in zip(section.cells, analysis.cells_in(section.scenario), strict=True):
        if spread := cell.spreads.get(metric):
            value = wording.amount(spread.median, metric)
            rounds = (
                f"median of {spread.n} rounds, {phrases.span(spread, metric)}"
                if spread.n > 1
                else "one round"
            )
            texts.append(f"For {cell.client}, {topic} is {value} ({rounds}).")
            briefs.append(f"{cell.client}: {topic} {value}")
        else:
            texts.append(f"No figure: {figures.why_missing(metric)}.")
            briefs.append(f"{cell.client}: {cell.absence}")
    return Answer(section, metric, " ".join(texts), "; ".join(briefs))


def _under_limit(analysis: Analysis, section: Section) -> Answer:
    metric = section.headline
    words = METRICS[section.headline].words
    limits = phrases.limits(section.scenario.workload)
    by_outcome = {
        outcome: [name for name, each in section.standings.items() if each.outcome == outcome]
        for outcome in ("pass", "regression", "undecided")
    }
    openings = {"regression": "Outside the limit", "undecided": "Not decided for"}
    others = "".join(
        f" {opening}{':' if outcome == 'regression' else ''} {phrases.listed(by_outcome[outcome])}."
        for outcome, opening in openings.items()
        if by_outcome[outcome]
    )
    holds = "is shown to hold" if by_outcome["undecided"] else "holds"
    holders = ranked([analysis.cells[section.scenario.id, name] for name in by_outcome["pass"]], metric)
    if not holders:
        return Answer(section, metric, f"No client {holds} {limits}.{others}", f"no client {holds} {limits}")
    lead = lead_of(analysis, holders[0], holders, metric)
    best, figure = holders[0].client, in_use(holders[0], metric)
    if len(section.standings) == 1:
        brief = f"{best} holds {limits}, with {figure}"
        return Answer(section, metric, f"{brief}.", brief)
    which = f"the {words.best if len(holders) > 1 else 'only'} client that {holds} {limits}"
    if lead.close:
        opening = f"{best} may be {which}: {figure}"
        answer = _with_rivals(Answer(section, metric, f"{opening}.", opening), lead.close)
        return replace(answer, text=answer.text + others)
    row = lead.over_next
    margin = f", and {wording.margin(row, than=row.baseline_client)}" if row else ""
    brief = f"{best} is {which}: {figure}{margin}"
    return Answer(section, metric, f"{brief}.{others}", brief, winner=best, quoted=row)


def in_use(cell: Cell, metric: str) -> str:
    """A client's figure, with CPU as cores where there is a rate."""
    value, rate = cell.typical(metric), cell.workload.rate
    if metric == CPU and rate and value:
        return f"{phrases.cores(value, rate)} at {phrases.figure(rate, 'msgs_per_s')}"
    return wording.amount(value, metric)
