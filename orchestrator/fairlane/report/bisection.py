"""What the page, the Markdown and the terminal say of a bisection."""

from fairlane.analysis import Analysis
from fairlane.analysis.answers import answer_of, wording
from fairlane.analysis.bisecting import Bisected
from fairlane.analysis.settings import changed_defaults
from fairlane.common.text import counted
from fairlane.model.bisection import Bisection, Revision
from fairlane.model.metrics import METRICS
from fairlane.report import gates


class BisectionView(Bisected):
    def __init__(self, analysis: Analysis, bisection: Bisection) -> None:
        super().__init__(analysis, bisection)
        self._analysis = analysis
        self._noun = "commit" if bisection.client.source else "release"

    def conclusion(self) -> str:
        if not self.proof:
            return f"The {'proof' if self.bisection.is_searched else 'search'} has not finished."
        proof = wording.paragraph(answer_of(self._analysis, self.proof))
        return f"{self._finding()} In fresh rounds: {proof}"

    def notes(self) -> list[str]:
        names = [each.name for each in self.bisection.revisions]
        others = [
            step
            for step in self.levels.steps()
            if not step.before <= self.places[0] < step.after or not self.first_bad
        ]
        return [
            *(
                f"A default changed there, {gates.changed_default(each)}."
                for each in changed_defaults(self._analysis)
                if self.first_bad
            ),
            *(
                f"The search saw a step from {names[step.before]} to {names[step.after]}, which no fresh "
                f"rounds have proved: {wording.change(step.ratio, self.metric)}."
                for step in others
            ),
            *(
                f"{name} was passed over, since {why.rstrip('.')}."
                for name, why in self.bisection.passed_over.items()
            ),
        ]

    def measured(self) -> list[tuple[Revision, float, float, float]]:
        """Each over the good end, with its interval."""
        return [(self.bisection.revisions[place], *ratio) for place, ratio in self.levels.ratios().items()]

    def method(self) -> str:
        return (
            f"{METRICS[self.metric].label[0].upper()}{METRICS[self.metric].label[1:]} over that of "
            f"{self.bisection.revisions[0].name}, for {len(self.measured())} of "
            f"{counted(len(self.bisection.revisions), self._noun)}, each measured beside both ends. "
            "The intervals are of 95%, and take no account of the search's choices."
        )

    def as_json(self) -> dict[str, object]:
        proof, revisions = self.proof, self.bisection.revisions
        return {
            "first_bad": _id(self.after) if self.first_bad else None,
            "last_good": _id(self.before) if self.first_bad else None,
            **{name: getattr(proof, name, None) for name in ("ratio", "low", "high", "verdict")},
            "metric": self.metric,
            "compared": [_id(self.before), _id(self.after)],
            "between": list(map(_id, self.between)),
            "steps": [
                {"from": _id(revisions[step.before]), "to": _id(revisions[step.after]), "ratio": step.ratio}
                for step in self.levels.steps()
            ],
            "passed_over": {
                _id(each): why for each in revisions if (why := self.bisection.passed_over.get(each.name))
            },
            "changed_defaults": [each.change._asdict() for each in changed_defaults(self._analysis)],
            "text": self.conclusion(),
        }

    def _finding(self) -> str:
        topic = METRICS[self.metric].words.topic
        if self.first_bad:
            subject = f" ({self.after.subject})" if self.after.subject else ""
            unmeasured = " or ".join(each.name for each in self.between)
            doubt = f", or at {unmeasured}, which could not be measured" if self.between else ""
            return f"The step in {topic} is at {self._noun} {self.after.name}{subject}{doubt}."
        if self.proof and self.proof.has_winner:
            return (
                f"The step in {topic} lies after {self.before.name} and no later than {self.after.name}. "
                f"The search could not tell at which of these {len(self.between) + 1} {self._noun}s."
            )
        return f"It cannot tell of any {self._noun} that it changed {topic}."


def _id(revision: Revision) -> str:
    return revision.commit or revision.name
