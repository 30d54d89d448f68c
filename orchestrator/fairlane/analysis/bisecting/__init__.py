"""What a run of `bisect` found."""

from collections import defaultdict
from collections.abc import Iterable

from fairlane.analysis import Analysis, Comparison, headline_metric
from fairlane.analysis.bisecting.levels import Block, Levels
from fairlane.analysis.cells import figures_of
from fairlane.model.bisection import Bisection, Revision
from fairlane.model.trial import Trial
from fairlane.results.follow_ups import FollowUps


def block_of(trials: Iterable[Trial], bisection: Bisection, metric: str) -> Block:
    places = {each.name: place for place, each in enumerate(bisection.revisions)}
    figures = {
        places[trial.client]: figures_of(trial).get(metric, 0) for trial in trials if trial.is_measured
    }
    return {place: figure for place, figure in figures.items() if figure > 0}


class Bisected:
    def __init__(self, analysis: Analysis, bisection: Bisection) -> None:
        (scenario,) = analysis.scenarios.values()
        self.bisection, self.metric = bisection, headline_metric(scenario.workload)
        blocks = defaultdict(list)
        for trial in FollowUps(analysis.run.folder, "bisect").trials():
            if trial.purpose == "measure":
                blocks[trial.experiment].append(trial)
        names = [each.name for each in bisection.revisions]
        self.levels = Levels(
            [block_of(each, bisection, self.metric) for each in blocks.values()], len(names) - 1
        )
        self.places = first, last = [names.index(entry.client) for entry in scenario.entries]
        self.before, *self.between, self.after = bisection.revisions[first : last + 1]
        is_over = bisection.is_searched and not analysis.run.is_partial
        self.proof: Comparison | None = (
            analysis.comparisons_in(scenario.id, self.metric)[0] if is_over else None
        )

    @property
    def first_bad(self) -> Revision | None:
        """None unless the proof has a winner, and nothing that can be measured lies between its two sides."""
        is_narrow = all(each.name in self.bisection.passed_over for each in self.between)
        return self.after if self.proof and self.proof.has_winner and is_narrow else None
