"""Decides when a trial's warm-up is over, and whether a window came too early."""

import time
from functools import partial
from typing import Self

from fairlane.common.clock import SECOND, ns, seconds_since
from fairlane.trials.measure.usage import Usage, is_broker
from fairlane.trials.workers.group import WorkerGroup
from fairlane.trials.workers.thread_history import (
    BROKER_JIT_AT_REST,
    CLIENT_JIT_AT_REST,
    LOOK_BACK_S,
    is_jit_busy,
    jit_at_rest,
)
from fairlane.trials.workers.worker import Worker

# A JIT that never quite rests may still leave a window warm, so no stretch of warm-up waits for ever.
FIRST_STRETCH_S = 60.0
LATER_STRETCH_S = 15.0
_LEAST_DUTY = 0.25
_LULL_S = 0.4
_LULL_CORES = 0.15
_COLD_WORKER_JIT_CORES = 0.05
_COLD_BROKER_JIT_CORES = 0.2
# V8 compiles on its collector's threads, so its work shows only in the code that it makes.
_CODE_BYTES_A_CORE_SECOND = 400_000


def why_cold(usage: Usage) -> str | None:
    for name, use in usage.jit_use().items():
        limit = _COLD_BROKER_JIT_CORES if is_broker(name) else _COLD_WORKER_JIT_CORES
        if is_jit_busy(use, limit):
            waited = f", and waited for one {use.waiting:.0%} of the time" if use.running < limit else ""
            return f"the {name}'s JIT used {use.running:.0%} of a core in the window{waited}"
    for name, process in usage.processes.items():
        if (
            process.compiled_bytes
            > _COLD_WORKER_JIT_CORES * _CODE_BYTES_A_CORE_SECOND * process.wall_ns / SECOND
        ):
            return f"the {name}'s JIT made {process.compiled_bytes:,} bytes of code in the window"
    return None


class WarmupGauge:
    """Watches from the moment that it is entered.

    A JIT without a core of its own gets one until its first lull: the other threads join the broker.
    """

    def __init__(self, group: WorkerGroup, longest_s: float = FIRST_STRETCH_S) -> None:
        self._group = group
        self._warmup = group.context.workload.warmup
        self._limit = group.context.warmup_limit
        self._longest_s = min(longest_s, max(self._limit.left_s, LOOK_BACK_S))
        self._since_ns = time.monotonic_ns()
        self._moved: list[Worker] = []

    def __enter__(self) -> Self:
        context, layout = self._group.context, self._group.context.run_context.cpus
        compiling = [
            each
            for each in self._group.workers
            if "jit" in dict(context.harness_of(each.role).library.threads).values()
        ]
        if self._warmup.is_auto and layout.client_cores <= len(compiling):
            self._moved = compiling
        for worker in self._moved:
            worker.handle.pin_threads(partial(self._cpus_while_compiling, worker))
        self._group.sample_closely(self._warmup.is_auto)
        return self

    def __exit__(self, *_error: object) -> None:
        self._move_back()
        self._group.sample_closely(False)

    def is_over(self, messages: int, active_s: float | None = None) -> bool:
        """`active_s` is the time spent at work, where that is less than the time gone by."""
        elapsed_s = seconds_since(self._since_ns)
        active_s = elapsed_s if active_s is None else active_s
        if self._warmup.messages is not None:
            return messages >= self._warmup.messages
        if self._warmup.seconds is not None:
            return active_s >= self._warmup.seconds
        if elapsed_s >= self._longest_s:
            return True
        duty = max(_LEAST_DUTY, active_s / elapsed_s)
        if self._moved and messages and self._jit_cores(_LULL_S / duty) < _LULL_CORES * duty:
            self._move_back()
        # An idle JIT says nothing before the first message has gone through.
        return messages > 0 and not self._limit.is_too_early and self._jit_at_rest(duty)

    def why_still_cold(self) -> str | None:
        """For a window whose faults give the JIT new work, so that only the time before them tells."""
        for worker in self._group.workers:
            use = self._group.histories[worker.label].jit_use(LOOK_BACK_S)
            if use and is_jit_busy(use, _COLD_WORKER_JIT_CORES):
                return f"the {worker.label}'s JIT was still at work when the warm-up ended"
        return None

    def _cpus_while_compiling(self, worker: Worker, thread: str) -> frozenset[int]:
        is_jit = self._group.histories[worker.label].role_of(thread) == "jit"
        return worker.cpus if is_jit else self._group.context.run_context.cpus.broker

    def _move_back(self) -> None:
        while self._moved:
            worker = self._moved.pop()
            worker.handle.pin_threads(partial(lambda cpus, _thread: cpus, worker.cpus))

    def _jit_cores(self, look_back_s: float) -> float:
        uses = [
            self._group.histories[each.label].jit_use(look_back_s, self._since_ns) for each in self._moved
        ]
        return sum(use.running if use else 1 for use in uses)

    def _jit_at_rest(self, duty: float) -> bool:
        histories = self._group.histories
        workers = [histories[worker.label] for worker in self._group.workers]
        nodes = [histories[node.name] for node in self._group.context.cluster.nodes]
        then_ns = time.monotonic_ns() - ns(LOOK_BACK_S / duty)
        most_bytes = CLIENT_JIT_AT_REST * _CODE_BYTES_A_CORE_SECOND * LOOK_BACK_S
        return (
            jit_at_rest(workers, CLIENT_JIT_AT_REST, self._since_ns, duty)
            and jit_at_rest(nodes, BROKER_JIT_AT_REST, self._since_ns, duty)
            and all(worker.compiled_since(then_ns) < most_bytes for worker in self._group.workers)
        )
