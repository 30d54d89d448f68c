"""Chooses the experiments for one gap, and says what they showed. Equal results give equal choices."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairlane.analysis.candidates import Lab, OutOfTimeError
from fairlane.analysis.explain.changes import Change, changed_entry, named, paste_lines, settings_of
from fairlane.analysis.explain.confirmation import cells_of_arms, judge, rounds_needed
from fairlane.analysis.explain.differences import are_kin, are_one_program, differing_settings
from fairlane.analysis.explain.gaps import Gap
from fairlane.analysis.explain.halving import WORTH_PURSUING, smallest_set
from fairlane.analysis.explain.mechanisms import unmoved
from fairlane.analysis.explain.screening import ScreeningResult, screen
from fairlane.analysis.explain.suspects import Suspect, suspects
from fairlane.analysis.verdicts.comparisons import compare_cells
from fairlane.analysis.verdicts.fairness import unequal_guarantees
from fairlane.common.text import counted
from fairlane.model.explanation import Finding, Stage, Standing, Topic
from fairlane.model.trial import Trial

_ENOUGH = 0.5  # of the gap; with less, other causes are looked for too
_ALL_BUT_CLOSED = 0.75
_ROUNDS_ELSEWHERE = 6


def is_testable(gap: Gap) -> bool:
    """True if there is a setting or a hypothesis to test."""
    changes = differing_settings(gap)
    return any(change.can_be_made for change in changes) or (not are_one_program(gap) and bool(suspects(gap)))


def investigate(gap: Gap, lab: Lab, *, is_elsewhere: bool) -> Iterator[Finding]:
    if is_elsewhere:
        pair = gap.behind.entry, gap.ahead.entry
        cells = cells_of_arms([lab.run("gap", each + 1, pair) for each in range(_ROUNDS_ELSEWHERE)])
        row = compare_cells(cells[0], cells[1], gap.metric)
        gap = replace(gap, row=row)
        seen = f"{row.reason}." if row.verdict == "none" else gap.sentence()
        text = f"Measured again, since the host or a build is not the run's: {seen}"
        if row.verdict != "worse":
            status: Standing = "refuted" if row.verdict in ("same", "better") else "observed"
            yield gap.finding("gap", status, f"{text} Here there is no such gap to explain.")
            return
        yield gap.finding("gap", "observed", text)
    yield from _Investigation(gap, lab).findings()


class _Investigation:
    def __init__(self, gap: Gap, lab: Lab) -> None:
        self._gap = gap
        self._lab = lab
        self._changes = tuple(change for change in differing_settings(gap) if change.can_be_made)
        self._closed = 0.0
        self._tested: list[dict[str, str | None]] = []

    def findings(self) -> Iterator[Finding]:
        steps = [self._hypotheses, self._search]
        # A rule might only make up for a harmful setting, so what the study chose is looked at first.
        if are_kin(self._gap) or any(change.is_reset for change in self._changes):
            steps.reverse()
        for step in (*steps, self._guarantees):
            if self._closed < _ENOUGH:
                yield from step()

    def _hypotheses(self) -> Iterator[Finding]:
        for suspect in suspects(self._gap):
            if self._closed < _ENOUGH:
                yield from self._test(suspect)

    def _test(self, suspect: Suspect) -> Iterator[Finding]:
        looks: dict[Change, ScreeningResult] = {}
        for attempt in suspect.attempts:
            looks[attempt] = self._look("screen", (attempt,))
            if _promise(looks[attempt]) >= _ALL_BUT_CLOSED:
                break
        best = max(looks, key=lambda attempt: (looks[attempt].share is not None, _promise(looks[attempt])))
        look, more = looks[best], {"hypothesis": suspect.place}
        if _promise(look) >= WORTH_PURSUING:
            yield from self._confirm("hypothesis", (best,), look, f"{suspect.because} ", **more)
            return
        if look.unmoved:
            text = f"{suspect.because} But with {named(self._gap.behind, (best,))}, {look.unmoved}."
            yield self._gap.finding("hypothesis", "refuted", text, **more)
            return
        yield self._gap.finding(
            "hypothesis",
            "refuted" if look.is_refuted else "suspected",
            f"{suspect.because} But {named(self._gap.behind, (best,))} {_seen(look)}.",
            settings=settings_of((best,)),
            gap_closed=look.share,
            **more,
        )

    def _search(self) -> Iterator[Finding]:
        changes = tuple(change for change in self._changes if not change.is_promise)
        among = counted(len(changes), "differing setting")
        if found := smallest_set(changes, lambda some: self._look("search", some).share):
            look = self._look("search", found)
            opening = f"Of {among}, a search by halves left {'; '.join(each.label for each in found)}. "
            if look.unmoved:
                yield self._gap.finding("search", "observed", f"{opening}That is no cause: {look.unmoved}.")
            else:
                yield from self._confirm("search", found, look, opening)
        elif changes:
            look = self._look("search", changes)
            text = f"A search among {among} found no cause: taking them all over {_seen(look)}."
            status: Standing = "refuted" if look.is_refuted else "observed"
            yield self._gap.finding("search", status, text, gap_closed=look.share)

    def _guarantees(self) -> Iterator[Finding]:
        gap, promises = self._gap, tuple(change for change in self._changes if change.is_promise)
        if not promises or not (unequal_guarantees(gap.behind.cell, gap.ahead.cell) or are_kin(gap)):
            return
        look = self._look("screen", promises)
        if look.share is not None and look.share >= WORTH_PURSUING:
            yield from self._confirm("guarantees", promises, look, "")
        elif look.is_refuted:
            text = f"Their guarantees are not the cause: making them equal {_seen(look)}."
            yield gap.finding("guarantees", "refuted", text, gap_closed=look.share)

    def _look(self, stage: Stage, changes: Sequence[Change]) -> ScreeningResult:
        return screen(self._gap, self._lab, stage, changes)

    def _confirm(
        self, topic: Topic, changes: Sequence[Change], look: ScreeningResult, opening: str, **more: int
    ) -> Iterator[Finding]:
        gap, settings, share = self._gap, settings_of(changes), look.share or WORTH_PURSUING
        if settings in self._tested:
            return
        self._tested.append(settings)
        arms = gap.behind.entry, changed_entry(gap.behind, changes), gap.ahead.entry
        planned, rounds = rounds_needed(gap, share), list[Sequence[Trial]]()
        try:
            for each in range(planned):
                rounds.append(self._lab.run("confirm", each + 1, arms))
        except OutOfTimeError:
            # The rounds so far are not looked at: a budget could otherwise stop them at a lucky interval.
            if topic != "guarantees" and not look.doubt:
                share = min(share, 1.0)  # more, in so few trials, is noise
                text = (
                    f"{opening}{named(gap.behind, changes)} closed about {share:.0%} of the gap in a first "
                    f"look. {len(rounds)} of the {planned} fresh rounds that will decide have run."
                )
                yield gap.finding(topic, "suspected", text, settings=settings, gap_closed=share, **more)
            raise
        yield self._conclude(topic, changes, rounds, opening, more)

    def _conclude(
        self,
        topic: Topic,
        changes: Sequence[Change],
        rounds: Sequence[Sequence[Trial]],
        opening: str,
        more: dict[str, int],
    ) -> Finding:
        gap, result = self._gap, judge(self._gap, rounds)
        before, after = ([trials[arm] for trials in rounds] for arm in (0, 1))
        if result.status != "refuted" and (why := unmoved(gap.behind, changes, before, after)):
            text = (
                f"{opening}{named(gap.behind, changes)} is not shown to be the cause: in fresh rounds {why}."
            )
            return gap.finding(topic, "observed", text, **more)
        fields: dict[str, object] = dict(more)
        if result.closed and result.closed.interval:
            share, (low, high) = result.closed.value, result.closed.interval
            fields |= {"gap_closed": share, "gap_closed_low": low, "gap_closed_high": high}
            self._closed = max(self._closed, share if result.status == "confirmed" else 0)
        # A library may give up a guarantee by itself, when it is given some other setting.
        unequal = unequal_guarantees(gap.behind.cell, result.changed)
        if unequal or topic == "guarantees":
            which = ", ".join(unequal or [change.label for change in changes])
            text = (
                f"The two clients promise different things: {which}. Making the promises equal {result.text}"
            )
            return gap.finding("guarantees", result.status, f"{text} That is no fix.", **fields)
        fields["settings"] = settings_of(changes)
        fields["paste"] = tuple(paste_lines(gap.behind, changes)) if result.status == "confirmed" else ()
        return gap.finding(
            topic, result.status, f"{opening}{named(gap.behind, changes)} {result.text}", **fields
        )


def _promise(look: ScreeningResult) -> float:
    return 0.0 if look.unmoved else look.share or 0.0


def _seen(look: ScreeningResult) -> str:
    if look.share is None:
        return "could not be measured"
    share = f"{look.share:.0%}" if look.share > 0 else "none"
    seen = f"closed {share} of the gap in {counted(look.trials, 'trial')}"
    return f"{seen}, though {look.doubt}" if look.doubt else seen
