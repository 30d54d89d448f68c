"""Rates that are a share of the host's capacity: which probes measure it, and the rates that follow. Pure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import floor, log10

from fairlane.model.manifest import Manifest
from fairlane.model.study import Entry, Scenario, Study
from fairlane.trials.block import Block, Slot

_DIGITS = 2  # of a fitted rate


@dataclass(frozen=True)
class RateGroup:
    """Scenarios that are compared with one another, and so share one capacity: the lowest of any client."""

    scenarios: Sequence[Scenario]

    @property
    def enough(self) -> float:
        """The capacity at which no rate is lowered."""
        return max((each.workload.rate or 0) / (each.workload.capacity_share or 1) for each in self.scenarios)

    @property
    def probes(self) -> list[tuple[Scenario, Entry]]:
        distinct = {_load(each, entry): (each, entry) for each in self.scenarios for entry in each.running}
        return sorted(distinct.values(), key=lambda probe: repr(probe[0].broker))


def rate_groups(study: Study, measured: Collection[str] = ()) -> list[RateGroup]:
    """Scenarios belong together if they have one name, one claim or the same load."""
    groups: list[tuple[set[object], list[Scenario]]] = []
    for scenario in study.scenarios:
        if scenario.workload.capacity_share and scenario.id not in measured and scenario.running:
            ties: set[object] = {
                ("name", scenario.name),
                *(_load(scenario, entry) for entry in scenario.running),
            }
            ties |= {
                ("claim", number)
                for number, claim in enumerate(study.claims)
                if any(subject.scenario == scenario.id for subject in claim.subjects)
            }
            members = [scenario]
            for tied in [group for group in groups if group[0] & ties]:
                groups.remove(tied)
                ties, members = ties | tied[0], tied[1] + members
            groups.append((ties, members))
    return [RateGroup(members) for _, members in groups]


def probe_block(scenario: Scenario, entry: Entry, highest_rate: float) -> Block:
    alone = scenario.with_workload(rate=highest_rate, interleave=False, faults=())
    return Block(alone, (Slot(entry, 0),), purpose="capacity")


def with_capacity(manifest: Manifest, group: RateGroup, capacity: float | None) -> Manifest:
    """Without a capacity the rates stay as asked, and the verdicts' own rule guards against overload."""
    study, notes = manifest.study, []
    fitted = {scenario.id: scenario for scenario in study.scenarios}
    for scenario in group.scenarios:
        rate, share = scenario.workload.rate or 0, scenario.workload.capacity_share or 1
        if capacity is None:
            notes.append(f"{scenario.id} keeps {rate:,.10g} msg/s, since its capacity could not be measured.")
        elif capacity < rate / share:
            lowered = min(rate, max(_rounded_down(share * capacity), 1 / scenario.workload.duration_s))
            fitted[scenario.id] = scenario.with_workload(rate=lowered)
            notes.append(
                f"{scenario.id} runs at {lowered:,.10g} msg/s, not {rate:,.10g}: the study allows "
                f"{100 * share:g}% of this host's capacity, which is {capacity:,.0f} msg/s."
            )
    capacities = manifest.capacities | {scenario.id: capacity for scenario in group.scenarios}
    study = study.with_scenarios(fitted.values()).with_notes(*notes)
    return manifest.model_copy(update={"study": study, "capacities": capacities})


def _load(scenario: Scenario, entry: Entry) -> str:
    """Equal for trials that differ at most in their rate and length."""
    pace = {
        "rate",
        "wanted_rate",
        "capacity_share",
        "duration_s",
        "interleave",
        "reuse",
        "goal",
        "limit",
        "faults",
    }
    return repr((scenario.workload.model_dump(exclude=pace), scenario.broker, entry))


def _rounded_down(rate: float) -> float:
    step = 10.0 ** (floor(log10(rate)) + 1 - _DIGITS)
    return round(floor(rate / step) * step, 6)
