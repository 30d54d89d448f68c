"""How long a run takes: a guess from the plan, corrected by the blocks that have ended."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from fairlane.clients import load_library
from fairlane.model.cpus import CpuLayout
from fairlane.model.errors import FairlaneError
from fairlane.model.study import MOST_TURNS, ROLES_OF_KIND, TURN_S, Broker, Study, Workload
from fairlane.results.journal import Event
from fairlane.trials.block import Block

# Typical times on a cloud VM. A JIT that has no core to itself takes about twice as long.
_BROKER_START_S = 10.0
_BROKER_WARMUP_S = 25.0
_JIT_WARMUP_S = 10.0
_PLAIN_WARMUP_S = 3.0
_JVM_START_S = 1.5
_TRIAL_OVERHEAD_S = 1.5
_RESTS_FACTOR = 1.7  # between a consumer's passes
_PREFILL_RECORDS_PER_S = 300_000
_PREFILL_BYTES_PER_S = 200e6
_MESSAGES_PER_S = 100_000
_SEARCH_STEPS = 12
_BETWEEN_STEPS_S = 2.5
_JOIN_S = 4.0
_BETWEEN_TURNS_S = 0.6


class Estimator:
    def __init__(self, study: Study, cpus: CpuLayout, events: Iterable[Event] = ()) -> None:
        self._cpus = cpus
        self._has_jit = {client.name: _has_jit(client.library) for client in study.clients}
        self._guesses = {
            scenario.id: self._prefill_s(scenario.workload)
            + sum(
                self._trial_s(scenario.workload, entry.client) for entry in scenario.entries if not entry.skip
            )
            for scenario in study.scenarios
        }
        self._seen: defaultdict[str, list[float]] = defaultdict(list)
        self._broker_starts: list[float] = []
        for event in events:
            if event.event == "block-ended" and event.name in self._guesses and event.elapsed_s is not None:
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
        guessed = sum(self._guesses[scenario] for scenario in seen)
        correction = sum(seen.values()) / guessed if guessed else 1.0
        total = 0.0
        for block in blocks:
            scenario = block.scenario
            if scenario.broker != running:
                running = scenario.broker
                total += self.broker_start_s(running)
            total += seen.get(scenario.id, self._guesses[scenario.id] * correction)
        return total

    def broker_start_s(self, broker: Broker) -> float:
        if broker.external:
            return 0.0
        if self._broker_starts:
            return fmean(self._broker_starts)
        turns = max(1, broker.nodes / self._cpus.broker_cores)
        return turns * _BROKER_START_S + (
            turns * _BROKER_WARMUP_S if broker.warmup_s is None else broker.warmup_s
        )

    def _trial_s(self, workload: Workload, client: str) -> float:
        jvms = len(ROLES_OF_KIND[workload.kind]) if self._has_jit[client] else 0
        warmup = workload.warmup
        if warmup.seconds is not None:
            warmup_s = warmup.seconds
        elif warmup.messages is not None:
            warmup_s = warmup.messages / (workload.rate or _MESSAGES_PER_S)
        else:
            warmup_s = (
                _JIT_WARMUP_S * (2 * jvms if self._cpus.client_cores < 2 else 1) if jvms else _PLAIN_WARMUP_S
            )
        join_s = _JOIN_S if workload.groups else 0.0
        return _TRIAL_OVERHEAD_S + jvms * _JVM_START_S + join_s + warmup_s + self._window_s(workload)

    @staticmethod
    def _window_s(workload: Workload) -> float:
        if workload.kind == "capacity":
            return _SEARCH_STEPS * (workload.duration_s + _BETWEEN_STEPS_S) + workload.hold_s
        window_s = workload.messages / _MESSAGES_PER_S if workload.messages else workload.duration_s
        if workload.kind == "consume":
            return window_s * _RESTS_FACTOR + 2
        return window_s + _BETWEEN_TURNS_S * min(window_s / TURN_S + 1, MOST_TURNS) * workload.interleave

    @staticmethod
    def _prefill_s(workload: Workload) -> float:
        if workload.kind != "consume":
            return 0.0
        size = workload.prefill.size
        return max(size / max(1, workload.payload.size) / _PREFILL_RECORDS_PER_S, size / _PREFILL_BYTES_PER_S)


def _has_jit(library: str) -> bool:
    try:
        return load_library(library).jit
    except FairlaneError:
        return False  # `status` of a copied run, whose library folder stayed behind
