"""Quick trials of a change, which choose what is worth fresh rounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from fairlane.analysis.candidates import Lab
from fairlane.analysis.cells import cell_of
from fairlane.analysis.explain.changes import Change, changed_entry
from fairlane.analysis.explain.gaps import Gap
from fairlane.analysis.explain.mechanisms import unmoved
from fairlane.analysis.verdicts.conditions import BROKER_BOUND
from fairlane.analysis.verdicts.rule import Evidence
from fairlane.model.explanation import Stage
from fairlane.model.metrics import METRICS
from fairlane.model.trial import Trial

_ANCHOR_TRIALS = 2
_MOST_TRIALS = 3
# Both in standard errors from half of the gap.
_TO_MOVE_ON, _TO_REFUTE = 1.25, 2.0


@dataclass(frozen=True)
class ScreeningResult:
    share: float | None  # of the gap; None if it could not be measured
    trials: int = 0
    is_refuted: bool = False
    unmoved: str | None = None  # why the change cannot have worked, whatever the share
    doubt: str | None = None  # a condition that could explain the share


def screen(gap: Gap, lab: Lab, stage: Stage, changes: Sequence[Change]) -> ScreeningResult:
    """Repeats its trial only while the result could be on either side of half the gap."""
    # The host's speed drifts, so the client as it was is measured anew. The gap's size carries over.
    anchors = [lab.run("screen", each + 1, [gap.behind.entry])[0] for each in range(_ANCHOR_TRIALS)]
    if not (before := _scores(gap, anchors)):
        return ScreeningResult(None)
    look, trials = ScreeningResult(None), list[Trial]()
    while len(trials) < _MOST_TRIALS:
        trials += lab.run(stage, len(trials) + 1, [changed_entry(gap.behind, changes)])
        if trials[-1].blame == "client":
            return ScreeningResult(None)
        if after := _scores(gap, trials):
            share = (fmean(after) - fmean(before)) / gap.size
            errors = (share - 0.5) / (gap.noise / math.sqrt(2 * len(after)) / gap.size)
            look = ScreeningResult(share, len(after), is_refuted=errors <= -_TO_REFUTE)
            if abs(errors) >= _TO_MOVE_ON:
                break
    if look.share is None:
        return look
    doubt = _doubt(gap, look.share, anchors, trials)
    still = unmoved(gap.behind, changes, anchors, trials)
    return replace(look, is_refuted=look.is_refuted and not doubt, unmoved=still, doubt=doubt)


def _doubt(gap: Gap, share: float, before: Sequence[Trial], after: Sequence[Trial]) -> str | None:
    # The gap itself stood with the broker as it is, so a full one explains no failure to close it.
    evidence = Evidence(gap.metric, cell_of(after), cell_of(before), paired=False, ignoring=[BROKER_BOUND])
    is_high_good = METRICS[gap.metric].good == "high"
    half = math.exp(gap.size / 2 if is_high_good else -gap.size / 2)
    is_above = (share > 0.5) == is_high_good
    objection = evidence.objection(above=half) if is_above else evidence.objection(below=half)
    return objection.cause if objection else None


def _scores(gap: Gap, trials: Sequence[Trial]) -> list[float]:
    return [gap.score(figure) for trial in trials if (figure := trial.figures.get(gap.metric, 0)) > 0]
