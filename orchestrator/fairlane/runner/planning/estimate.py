"""How long a run takes: a guess from the plan, corrected by the blocks that have ended."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean

from fairlane.clients import library_here
from fairlane.model.cpus import CpuLayout
from fairlane.model.kinds import USUAL_MESSAGES_PER_S, kind_of
from fairlane.model.study import Broker, Scenario, Study, broker_setups
from fairlane.model.trial import Trial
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
_SAVED_BY_REUSE = 0.5  # of the time until a JVM is warm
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


def spent_s(trials: Iterable[Trial], events: Iterable[Event]) -> float:
    """Of the budget, by what is on record. The time between a stop and a resume does not count."""
    starts_s = sum(event.elapsed_s or 0 for event in events if event.event == "broker-warm")
    return starts_s + sum(trial.elapsed_s for trial in trials if trial.purpose != "ceiling")


class Estimator:
    def __init__(self, study: Study, cpus: CpuLayout, events: Iterable[Event] = ()) -> None:
        self._cpus = cpus
        self._scenarios = {scenario.id: scenario for scenario in study.scenarios}
        libraries = {client.name: library_here(client.library) for client in study.clients}
        self._has_jit = {name: bool(each and each.jit) for name, each in libraries.items()}
        self._is_on_jvm = {name: bool(each and each.is_on_jvm) for name, each in libraries.items()}
        self._used = _chances_of_reuse(
            study,
            {
                name
                for name, each in libraries.items()
                if each and each.is_on_jvm and "reuse" in each.features
            },
        )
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
            total += seen.get(scenario.id, self.guesses_s[scenario.id] * correction) * self._share_of(block)
        return total

    def of_whole_blocks(self, blocks: Sequence[Block], elapsed_s: float) -> list[float]:
        """What each would take with all of its clients, if these took so long together."""
        guessed_s = sum(self.guesses_s[each.scenario.id] * self._share_of(each) for each in blocks)
        return [
            elapsed_s * (self.guesses_s[each.scenario.id] / guessed_s if guessed_s else 1) for each in blocks
        ]

    def _share_of(self, block: Block) -> float:
        """Of its scenario's time, once some clients have stopped."""
        scenario, due = block.scenario, {slot.entry.client for slot in block.slots}
        if len(due) == len(scenario.entries):
            return 1.0
        each_s = {entry.client: self.trial_s(scenario.workload, entry.client) for entry in scenario.running}
        return sum(each_s.get(client, 0) for client in due) / (sum(each_s.values()) or 1)

    def _block_s(self, scenario: Scenario) -> float:
        workload = scenario.workload
        trials_s = [
            self.trial_s(workload, entry.client)
            - _SAVED_BY_REUSE
            * self._ready_s(workload, entry.client)
            * self._used.get((scenario.id, entry.client), 0)
            for entry in scenario.running
        ]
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


def _chances_of_reuse(study: Study, clients: Collection[str]) -> dict[tuple[str, str], float]:
    """By scenario id and client, how likely it is to find idle workers in a shuffled round."""
    together = defaultdict(list)
    for scenario in study.scenarios:
        together[scenario.turns_with or scenario.id].append(scenario)
    would_take, idle = {}, Counter[object]()
    for scenarios in together.values():
        busy = Counter[object]()
        for scenario, entry in ((each, entry) for each in scenarios for entry in each.running):
            workload, client = scenario.workload, study.client(entry.client)
            if entry.client not in clients or workload.reuse == "false" or kind_of(workload).is_audited:
                continue
            wanted = Counter[object](
                (client.library, client.version, role) for role in kind_of(workload).roles
            )
            busy = busy + wanted if workload.interleave else wanted
            if kind_of(workload).takes_used_workers and not study.needs_fresh_process(scenario, entry.client):
                would_take[scenario.id, entry.client] = busy <= idle
            idle |= busy
    return dict.fromkeys(would_take, fmean(would_take.values() or [0]))


def _is_counted(workload: Workload) -> bool:
    return bool(workload.messages or workload.warmup.messages or workload.backlog)


def prefill_s(workload: Workload) -> float:
    if not kind_of(workload).is_prefilled:
        return 0.0
    size = workload.prefill.size
    return max(
        size / max(1, workload.payload.mean_size) / _PREFILL_RECORDS_PER_S, size / _PREFILL_BYTES_PER_S
    )
