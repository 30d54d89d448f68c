"""The library's hypotheses that fit a gap, by measurements and effective settings alone."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

from fairlane.analysis.candidates import Edit, with_its_unit
from fairlane.analysis.explain.changes import Change, named, settings_of, touches_promise
from fairlane.analysis.explain.gaps import Gap, Side
from fairlane.analysis.explain.mechanisms import (
    LINGER,
    can_account,
    linger_can_account,
    shortens_linger,
    unreached,
)
from fairlane.clients import Library
from fairlane.clients.hypotheses import Hypothesis
from fairlane.clients.translation import in_own_terms
from fairlane.model.explanation import Finding, LimitKind
from fairlane.model.kinds import kind_of


@dataclass(frozen=True)
class Suspect:
    place: int  # among the gap's suspects
    because: str
    attempts: tuple[Change, ...]

    def finding(self, gap: Gap) -> Finding:
        first = self.attempts[:1]
        text = f"{self.because} Try {named(gap.behind, first)}."
        return gap.finding(
            "hypothesis", "suspected", text, settings=settings_of(first), hypothesis=self.place
        )


def suspects(gap: Gap) -> list[Suspect]:
    """A hypothesis is about speed. A gap in CPU or memory is left to the search among settings."""
    if not gap.is_about_speed:
        return []
    found = list(_of_library(gap))
    is_linger_tried = any(shortens_linger(gap.behind, each) for _, attempts in found for each in attempts)
    if not is_linger_tried and linger_can_account(gap):
        found += _of_linger(gap)
    return [Suspect(place, *each) for place, each in enumerate(found)]


def _of_library(gap: Gap) -> Iterator[tuple[str, tuple[Change, ...]]]:
    symptoms = {kind for kind in gap.behind.symptoms if can_account(gap, kind)}
    for role in kind_of(gap.scenario.workload).roles:
        if not (library := gap.behind.library(role)):
            continue
        for hypothesis in (each for each in library.hypotheses if each.role == role):
            # What holds for both clients explains no gap between them.
            is_shared = _fits(hypothesis, gap.ahead, gap.ahead.symptoms)
            fits = _fits(hypothesis, gap.behind, symptoms) and not is_shared
            if fits and (attempts := tuple(_attempts(hypothesis, library, gap))):
                yield hypothesis.because, attempts


def _of_linger(gap: Gap) -> Iterator[tuple[str, tuple[Change, ...]]]:
    """Linger means the same in every library, so it needs no hypothesis: the other's value is tried."""
    side, theirs = gap.behind, gap.ahead.cell.common.get(("produce", LINGER), "0")
    if not (library := side.library("produce")):
        return
    own = in_own_terms(library, side.client("produce").version, "produce", LINGER, theirs).settings
    name = next(iter(own), "")
    if value := side.effective("produce").get(name):
        because = (
            f"A batch that is not full waits for {name}, which is {with_its_unit(name, value, side.units)}."
        )
        yield because, (Change("", tuple(Edit("produce", *each) for each in own.items())),)


def _fits(hypothesis: Hypothesis, side: Side, symptoms: Set[LimitKind]) -> bool:
    return hypothesis.fits(symptoms, side.cell.readings(hypothesis.role, side.effective(hypothesis.role)))


def _attempts(hypothesis: Hypothesis, library: Library, gap: Gap) -> Iterator[Change]:
    side = gap.behind
    for settings in hypothesis.attempts:
        values = {library.settings.main_name(name): value for name, value in settings.items()}
        is_new = not values.items() <= side.effective(hypothesis.role).items()
        edits = tuple(Edit(hypothesis.role, name, value) for name, value in values.items())
        change = Change("", edits, symptoms=frozenset(side.symptoms.intersection(hypothesis.symptom)))
        can_help = not unreached(side, change) and (
            linger_can_account(gap) or not shortens_linger(side, change)
        )
        if is_new and can_help and not touches_promise(side, hypothesis.role, values):
            yield change
