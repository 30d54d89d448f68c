"""Who goes on after a round of a sequential run. Pure: the look and the clock are passed in."""

from collections.abc import Callable, Collection

from fairlane.model.manifest import Manifest
from fairlane.model.sequential import Sequential, Stop, Stops
from fairlane.model.study import LEAST_ROUNDS, Study
from fairlane.runner.planning.plan import blocks_of
from fairlane.trials.block import Block

Fits = Callable[[list[Block]], bool]  # into the time that is left


def after_round(manifest: Manifest, ended: int, look: Callable[[], Stops], fits: Fits) -> Manifest:
    plan = manifest.sequential
    assert plan
    everything = {each.id for each in manifest.own_study.scenarios}
    if ended >= plan.most_rounds:
        return _planned(manifest, _ending(manifest, plan, everything, ended), ended)
    looked = plan.with_stops(look()) if ended in (*plan.looks, plan.usual_rounds) else plan
    if plan.budget_s is None or ended < LEAST_ROUNDS:
        return _planned(manifest, looked, ended)
    following = [each for each in blocks_of(_planned(manifest, looked, ended)) if each.round == ended + 1]
    kept: set[str] = set()
    for tied in _tied(manifest.own_study):
        if fits([each for each in following if each.scenario.id in kept | tied]):
            kept |= tied
    # Where no round follows, this one is the last and no look, so its intervals get what is left of the 5%.
    last = _ending(manifest, plan, everything - kept, ended)
    return _planned(manifest, last.with_stops(looked.stops), ended)


def _tied(study: Study) -> list[set[str]]:
    """Sets of scenarios that need equal rounds. Those of claims come first, in the study's order."""
    groups = {each.id: frozenset([each.id]) for each in study.scenarios}
    for ours, theirs in study.compared_scenarios:
        if ours in groups and theirs in groups:
            groups |= dict.fromkeys(joined := groups[ours] | groups[theirs], joined)
    claimed = [claim.of.scenario for claim in study.claims if claim.of.scenario in groups]
    return [set(each) for each in dict.fromkeys(groups[id_] for id_ in (*claimed, *groups))]


def _ending(manifest: Manifest, plan: Sequential, ids: Collection[str], ended: int) -> Sequential:
    scenarios = (each for each in manifest.study.scenarios if each.id in ids)
    return plan.with_stops(
        {each.id: {one.client: Stop(rounds=ended) for one in each.entries} for each in scenarios}
    )


def _planned(manifest: Manifest, plan: Sequential, ended: int) -> Manifest:
    """With at least one more round while any client goes on."""
    judged = manifest.model_copy(update={"sequential": plan.model_copy(update={"judged_rounds": ended})})
    rounds = max(plan.usual_rounds, ended + 1) if judged.unstopped else ended
    return judged.model_copy(update={"study": manifest.study.model_copy(update={"rounds": rounds})})
