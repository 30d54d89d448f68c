"""The library's hypotheses that fit a gap, by measurements and effective settings alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from fairlane.analysis.candidates import Edit
from fairlane.analysis.explain.changes import Change, named, settings_of, touches_promise
from fairlane.analysis.explain.gaps import Gap, Side
from fairlane.analysis.explain.mechanisms import unreached
from fairlane.clients import Library
from fairlane.clients.hypotheses import Hypothesis
from fairlane.model.explanation import Finding
from fairlane.model.metrics import COSTS
from fairlane.model.study import ROLES_OF_KIND


@dataclass(frozen=True)
class Suspect:
    place: int  # among the gap's suspects
    because: str
    attempts: tuple[Change, ...]

    def finding(self, gap: Gap) -> Finding:
        first = self.attempts[:1]
        text = f"{self.because} Try {named(first)}."
        return gap.finding(
            "hypothesis", "suspected", text, settings=settings_of(first), hypothesis=self.place
        )


def suspects(gap: Gap) -> list[Suspect]:
    """A hypothesis is about speed. A gap in CPU or memory is left to the search among settings."""
    found: list[Suspect] = []
    for role in () if gap.metric in COSTS else ROLES_OF_KIND[gap.scenario.workload.kind]:
        if not (library := gap.behind.library(role)):
            continue
        for hypothesis in library.hypotheses:
            # What holds for both clients explains no gap between them.
            fits = (
                hypothesis.role == role and _fits(hypothesis, gap.behind) and not _fits(hypothesis, gap.ahead)
            )
            if fits and (attempts := tuple(_attempts(hypothesis, library, gap.behind))):
                found.append(Suspect(len(found), hypothesis.because, attempts))
    return found


def _fits(hypothesis: Hypothesis, side: Side) -> bool:
    return hypothesis.fits(
        side.symptoms, side.cell.readings(hypothesis.role, side.effective(hypothesis.role))
    )


def _attempts(hypothesis: Hypothesis, library: Library, side: Side) -> Iterator[Change]:
    for settings in hypothesis.attempts:
        values = {library.settings.main_name(name): value for name, value in settings.items()}
        is_new = not values.items() <= side.effective(hypothesis.role).items()
        edits = tuple(Edit(hypothesis.role, name, value) for name, value in values.items())
        change = Change("", edits, symptoms=frozenset(side.symptoms.intersection(hypothesis.symptom)))
        if is_new and not touches_promise(side, hypothesis.role, values) and not unreached(side, change):
            yield change
