"""How `tune` divides its budget. Pure: it goes by the times of the trials so far, never by their figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf
from statistics import median

from fairlane.common.clock import format_duration
from fairlane.common.errors import InputError
from fairlane.model.cpus import CpuLayout
from fairlane.model.explanation import FollowUpTrial
from fairlane.model.kinds import kind_of
from fairlane.model.manifest import LEAST_PROOF_ROUNDS
from fairlane.model.study import Entry, Scenario, SearchPlan, Study, broker_setups
from fairlane.runner.planning.capacity import rate_groups
from fairlane.runner.planning.estimate import REPORT_S, Estimator, prefill_s

_SEARCH_WINDOW_S = 4.0  # two turns of an unpaced producer
_SEARCH_RECORDS = 5000  # in a paced window, for a p99
_PROOF_SHARE = 0.3
_AMPLE_ROUNDS, _MOST_ROUNDS = 15, 60

# By scenario id and client, the entry that would be proved if the search ended now.
Leaders = Mapping[tuple[str, str], Entry]


def for_tuning(study: Study, budget: str, budget_s: float, cpus: CpuLayout) -> Study:
    """Raises InputError if there is nothing to tune, or too little time."""
    if not any(map(tunable, study.scenarios)):
        raise InputError(
            "No client of this study has a setting to tune. Name some under `tune`, or choose other clients."
        )
    if (least_s := TuningSchedule(study, Estimator(study, cpus), budget_s).least_s()) > budget_s:
        raise InputError(
            f"--budget {budget} is too short: the shortest search and {LEAST_PROOF_ROUNDS} rounds of "
            f"proof need about {format_duration(least_s)} here. Give --budget {ceil(least_s / 60)}m or more, "
            "or tune less with --only and --clients."
        )
    # Under its own name the run stays out of the study's trend. Claims and gates are about `run`.
    changes = {"name": f"{study.name}, tuning", "claims": (), "gate": {}, "absolute_gate": {}}
    return study.model_copy(update=changes | {"rounds": LEAST_PROOF_ROUNDS})


def plan_of(scenario: Scenario) -> SearchPlan:
    assert scenario.search
    return scenario.search


def tunable(scenario: Scenario) -> list[Entry]:
    return [entry for entry in scenario.running if plan_of(scenario).spaces.get(entry.client)]


def as_searched(scenario: Scenario) -> Scenario:
    """A candidate only has to be ranked, so its window is short. The proof has the study's own."""
    workload = scenario.workload
    seconds = max(_SEARCH_WINDOW_S, _SEARCH_RECORDS / (workload.rate or inf))
    is_timed = kind_of(workload).is_timed and not kind_of(workload).searches_rate
    seconds = min(seconds, workload.duration_s) if is_timed else workload.duration_s
    return scenario.with_workload(duration_s=seconds, interleave=plan_of(scenario).in_turns)


@dataclass(frozen=True)
class TuningSchedule:
    study: Study
    estimator: Estimator
    budget_s: float
    trials: Sequence[FollowUpTrial] = ()  # it grows as the search goes on

    def least_s(self) -> float:
        """With one step, and as much again to put back what does not matter."""
        scenarios = self.study.scenarios
        searches_s = sum(self._opening_s(each) + 2 * self.step_s(each) for each in scenarios)
        before_s = sum(map(self.estimator.broker_start_s, broker_setups(scenarios)))
        before_s += self.estimator.probes_s(rate_groups(self.study))
        return before_s + searches_s + LEAST_PROOF_ROUNDS * self.round_s({})

    def trial_s(self, scenario: Scenario, entry: Entry) -> float:
        """In the search."""
        seen = [each for each in self._of(scenario) if each.client == entry.client and each.stage != "start"]
        alike = [each for each in seen if each.entry == entry] or seen
        guess_s = self.estimator.trial_s(as_searched(scenario).workload, entry.client)
        return median([each.elapsed_s for each in alike] or [guess_s])

    def step_s(self, scenario: Scenario) -> float:
        """Of one block for every client, whose candidates take as long as those before them."""
        seen = [each for each in self._of(scenario) if each.stage == "search"]
        if steps := len({each.round for each in seen}):
            return sum(each.elapsed_s for each in seen) / steps
        return plan_of(scenario).width * sum(self.trial_s(scenario, entry) for entry in tunable(scenario))

    def round_s(self, leaders: Leaders) -> float:
        """Of the proof, with its report."""
        total_s = REPORT_S
        for scenario in self.study.scenarios:
            finalists = [leaders.get((scenario.id, each.client), each) for each in tunable(scenario)]
            total_s += self._prefill_s(scenario) * bool(scenario.running)
            for entry in (*scenario.running, *finalists):
                workloads = scenario.workload, as_searched(scenario).workload
                own_s, searched_s = (self.estimator.trial_s(each, entry.client) for each in workloads)
                total_s += self.trial_s(scenario, entry) + own_s - searched_s
        return total_s + self.estimator.restarts_s(self.study.scenarios)

    def search_left_s(self, pending: Sequence[Scenario], left_s: float, leaders: Leaders) -> float:
        """For the first of the pending scenarios, once the others and the proof have their part."""
        current, *later = pending
        round_s = self.round_s(leaders)
        rounds = min(max(LEAST_PROOF_ROUNDS, int(_PROOF_SHARE * self.budget_s / round_s)), _AMPLE_ROUNDS)
        fixed_s = sum(map(self._opening_s, later)) + self.estimator.restarts_s(pending)
        spent_s = sum(each.elapsed_s for each in self._of(current) if each.stage != "start")
        share = self.step_s(current) / sum(map(self.step_s, pending))
        return share * (left_s + spent_s - fixed_s - rounds * round_s) - spent_s

    def trials_left(self, scenario: Scenario, client: str) -> float:
        """Within an existing cluster's caps, for the search and both sides of the proof."""
        used = sum(
            (each.scenario, each.client, each.purpose) == (scenario.id, client, "measure")
            for each in self.trials
        )
        return (plan_of(scenario).most_trials or inf) - used

    def proof_rounds(self, left_s: float, leaders: Leaders) -> int:
        """As many as fill the budget. They are fixed beforehand, so no pleasing interval can end them."""
        allowed = (
            self.trials_left(each, entry.client) / 2
            for each in self.study.scenarios
            for entry in each.running
        )
        return max(
            LEAST_PROOF_ROUNDS, int(min(round(left_s / self.round_s(leaders)), _MOST_ROUNDS, *allowed))
        )

    def _of(self, scenario: Scenario) -> list[FollowUpTrial]:
        return [each for each in self.trials if each.scenario == scenario.id and each.purpose == "measure"]

    def _opening_s(self, scenario: Scenario) -> float:
        entries = tunable(scenario)
        return self._prefill_s(scenario) * bool(entries) + sum(
            self.trial_s(scenario, each) for each in entries
        )

    def _prefill_s(self, scenario: Scenario) -> float:
        """The first trial of a search waited for it, and the later ones read the same topics."""
        overheads = [each.phases_s.get("overhead", 0) for each in self._of(scenario)]
        if not kind_of(scenario.workload).is_prefilled or len(overheads) < 3:
            return prefill_s(scenario.workload)
        return max(0.0, overheads[0] - median(overheads[1:]))
