"""How long a run takes: a guess from the plan, corrected by the blocks that have ended."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from fairlane.clients import library_here
from fairlane.model.cpus import CpuLayout
from fairlane.model.kinds import USUAL_MESSAGES_PER_S, kind_of
from fairlane.model.study import Broker, Scenario, Study, broker_setups
from fairlane.model.workload import Workload
from fairlane.results.journal import Event
from fairlane.runner.planning.capacity import RateGroup, rate_groups
from fairlane.runner.planning.plan import PREFLIGHT_FROM_S, broker_starts
from fairlane.trials.block import Block
from fairlane.trials.broker_warmup import LONGEST_BROKER_WARMUP_S

# Typical times on a cloud VM. A JIT that has no core to itself takes longer.
_BROKER_START_S = 10.0
_BROKER_WARMUP_S = 25.0
_CROWDED_BROKER_WARMUP_S = 55.0
_JIT_WARMUP_S = 6.0
_CROWDED_JVM_WARMUP_S = 14.0
_GROUP_WARMUP_S = 12.0  # heartbeats and commits are more code to compile, in the broker too
_PLAIN_WARMUP_S = 2.5
_JVM_START_S = 4.5
_TRIAL_START_S = 1.2
_PREFILL_RECORDS_PER_S = 550_000
_PREFILL_BYTES_PER_S = 130e6
_FIRST_PROBE_S, _LATER_PROBE_S = 25.0, 10.0  # without the warm-up
_JOIN_S = 4.0
_CHECK_S = 0.8  # a preflight trial's work, or a ceiling's
REPORT_S = 4.0


def whole_run_s(study: Study, cpus: CpuLayout, seed: int) -> float:
    """From the first broker's start to the last report."""
    estimator = Estimator(study, cpus)
    total_s = study.rounds * (sum(estimator.guesses_s.values()) + REPORT_S)
    total_s += sum(map(estimator.broker_start_s, broker_starts(study, seed)))
    total_s += estimator.probes_s(rate_groups(study)) + estimator.ceilings_s(study)
    return total_s + (estimator.preflight_s(study) if total_s > PREFLIGHT_FROM_S else 0)


class Estimator:
    def __init__(self, study: Study, cpus: CpuLayout, events: Iterable[Event] = ()) -> None:
        self._cpus = cpus
        self._scenarios = {scenario.id: scenario for scenario in study.scenarios}
        libraries = {client.name: library_here(client.library) for client in study.clients}
        self._has_jit = {name: bool(each and each.jit) for name, each in libraries.items()}
        self._is_on_jvm = {name: bool(each and each.is_on_jvm) for name, each in libraries.items()}
        self.guesses_s = {scenario.id: self._block_s(scenario) for scenario in study.scenarios}
        self._seen: defaultdict[str, list[float]] = defaultdict(list)
        self._broker_starts: list[float] = []
        for event in events:
            if event.event == "block-ended" and event.name in self._scenarios and event.elapsed_s is not None:
                self.saw_block(event.name, event.elapsed_s)
            elif event.event == "broker-warm" and event.elapsed_s is not None:
                self.saw_broker_start(event.elapsed_s)

    def saw_block(self, scenario_id: str, elapsed_s: float) -> None:
        self._seen[scenario_id].append(elapsed_s)

    def saw_broker_start(self, elapsed_s: float) -> None:
        self._broker_starts.append(elapsed_s)

    def seconds(self, blocks: Sequence[Block], running: Broker | None = None) -> float:
        # A scenario's first block also measures its harnesses' ceilings, so later ones tell more.
        seen = {scenario: fmean(times[1:] or times) for scenario, times in self._seen.items()}
        # A count of messages takes as long as the client needs, which says nothing about other scenarios.
        timed = [name for name in seen if not _is_counted(self._scenarios[name].workload)]
        guessed = sum(self.guesses_s[name] for name in timed)
        correction = sum(seen[name] for name in timed) / guessed if guessed else 1.0
        total = 0.0
        for block in blocks:
            scenario = block.scenario
            if scenario.broker != running:
                running = scenario.broker
                total += self.broker_start_s(running)
            total += seen.get(scenario.id, self.guesses_s[scenario.id] * correction)
        return total

    def _block_s(self, scenario: Scenario) -> float:
        workload = scenario.workload
        trials_s = [self.trial_s(workload, entry.client) for entry in scenario.running]
        return sum(trials_s) + prefill_s(workload) * bool(trials_s)

    def trial_s(self, workload: Workload, client: str) -> float:
        return self._ready_s(workload, client) + kind_of(workload).usual_window_s

    def broker_start_s(self, broker: Broker) -> float:
        if broker.external:
            return 0.0
        if self._broker_starts:
            return fmean(self._broker_starts)
        crowding = max(1, broker.nodes / self._cpus.broker_cores)
        usual_s = _BROKER_WARMUP_S if self._cpus.broker_cores > broker.nodes else _CROWDED_BROKER_WARMUP_S
        warmup_s = min(crowding * usual_s, LONGEST_BROKER_WARMUP_S)
        return crowding * _BROKER_START_S + (warmup_s if broker.warmup_s is None else broker.warmup_s)

    def probes_s(self, groups: Iterable[RateGroup]) -> float:
        total = 0.0
        for group in groups:
            total += _FIRST_PROBE_S - _LATER_PROBE_S
            for scenario, entry in group.probes:
                total += self._ready_s(scenario.workload, entry.client) + _LATER_PROBE_S
            total += self.restarts_s(scenario for scenario, _ in group.probes)
        return total

    def preflight_s(self, study: Study) -> float:
        checks = [(each.workload, entry.client) for each in study.scenarios for entry in each.running]
        return sum(self._start_s(*check) + _CHECK_S for check in checks) + self.restarts_s(study.scenarios)

    def ceilings_s(self, study: Study) -> float:
        shapes = {
            (entry.client, each.workload.kind, each.workload.payload.size, each.workload.instances)
            for each in study.scenarios
            for entry in each.running
        }
        return sum(_CHECK_S + _JVM_START_S * self._is_on_jvm[client] for client, *_ in shapes)

    def restarts_s(self, scenarios: Iterable[Scenario]) -> float:
        """Of going through their broker set-ups once more, when one is running already."""
        return sum(map(self.broker_start_s, broker_setups(scenarios)[1:]))

    def _jvms(self, workload: Workload, client: str) -> int:
        return len(kind_of(workload).roles) * self._is_on_jvm[client]

    def _start_s(self, workload: Workload, client: str) -> float:
        return _TRIAL_START_S + self._jvms(workload, client) * _JVM_START_S + _JOIN_S * bool(workload.groups)

    def _ready_s(self, workload: Workload, client: str) -> float:
        """Until the client is warm."""
        warmup, jvms = workload.warmup, self._jvms(workload, client)
        if warmup.seconds is not None:
            warmup_s = warmup.seconds
        elif warmup.messages is not None:
            warmup_s = warmup.messages / (workload.rate or USUAL_MESSAGES_PER_S)
        elif jvms:
            warmup_s = _JIT_WARMUP_S + _CROWDED_JVM_WARMUP_S * (
                jvms if self._cpus.client_cores <= jvms else 0.5
            )
            warmup_s += _GROUP_WARMUP_S * bool(workload.groups)
        else:
            warmup_s = _JIT_WARMUP_S if self._has_jit[client] else _PLAIN_WARMUP_S
        return self._start_s(workload, client) + warmup_s


def _is_counted(workload: Workload) -> bool:
    return bool(workload.messages or workload.warmup.messages or workload.backlog)


def prefill_s(workload: Workload) -> float:
    if not kind_of(workload).is_prefilled:
        return 0.0
    size = workload.prefill.size
    return max(
        size / max(1, workload.payload.mean_size) / _PREFILL_RECORDS_PER_S, size / _PREFILL_BYTES_PER_S
    )
