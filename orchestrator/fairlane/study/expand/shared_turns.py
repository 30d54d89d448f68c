"""Lets scenarios that are compared with each other take turns together, as far as they fit."""

from fairlane.clients import library_here
from fairlane.model.kinds import kind_of
from fairlane.model.study import Scenario, Study
from fairlane.study.expand.turns import Load, is_too_long, why_not_together
from fairlane.study.syntax.fitting import HostSize

_MOST_TRIALS = 12  # with more, a client's turns lie too far apart to meet the same noise


def with_shared_turns(study: Study, host: HostSize) -> Study:
    groups: dict[str, tuple[Scenario, ...]] = {
        each.id: (each,)
        for each in study.scenarios
        if each.may_take_turns and each.running and (each.workload.interleave or not is_too_long(each))
    }
    loads = {each.id: _load_of(study, each) for each in study.scenarios}
    for ours, theirs in study.compared_scenarios:
        if ours in groups and theirs in groups and groups[ours] is not groups[theirs]:
            joined = groups[theirs] + groups[ours]
            is_possible = (
                _are_alike(joined[0], joined[-1])
                and sum(len(each.running) for each in joined) <= _MOST_TRIALS
            )
            if is_possible and not why_not_together([loads[each.id] for each in joined], host):
                groups |= dict.fromkeys((each.id for each in joined), joined)
    return study.with_scenarios(_in_turns(each, groups.get(each.id, ())) for each in study.scenarios)


def _in_turns(scenario: Scenario, group: tuple[Scenario, ...]) -> Scenario:
    """Also a scenario by itself, whose window a budget has made short enough."""
    if sum(len(each.running) for each in group) < 2:
        return scenario
    turns_with = tuple(each.id for each in group) if len(group) > 1 else ()
    return scenario.with_workload(interleave=True).model_copy(
        update={"turns_with": turns_with, "why_no_turns": None}
    )


def _are_alike(ours: Scenario, theirs: Scenario) -> bool:
    """One relay shapes the link for all."""
    kinds = {type(kind_of(each.workload)) for each in (ours, theirs)}
    return len(kinds) == 1 and (ours.broker, ours.workload.network) == (
        theirs.broker,
        theirs.workload.network,
    )


def _load_of(study: Study, scenario: Scenario) -> Load:
    sides = [entry.of(role) for entry in scenario.running for role in kind_of(scenario.workload).roles]
    workers = [
        (side, library) for side in sides if (library := library_here(study.client(side.client).library))
    ]
    return Load(scenario, len(scenario.running), workers)
