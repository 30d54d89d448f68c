"""Decides when a trial's warm-up is over."""

import time

from fairlane.engine.crew import Crew
from fairlane.engine.ledger import BROKER_JIT_AT_REST, CLIENT_JIT_AT_REST, jit_at_rest
from fairlane.model.clock import seconds_since

LONGEST_AUTO_S = 60.0
_LEAST_DUTY = 0.25


class WarmupGauge:
    """Watches from the moment that it is made."""

    def __init__(self, crew: Crew, longest_s: float = LONGEST_AUTO_S) -> None:
        self._crew = crew
        self._warmup = crew.setting.workload.warmup
        self._longest_s = longest_s
        self._since_ns = time.monotonic_ns()
        self.gave_up = False

    def is_over(self, messages: int, active_s: float | None = None) -> bool:
        """`active_s` is the time spent at work, where that is less than the time gone by."""
        elapsed_s = seconds_since(self._since_ns)
        active_s = elapsed_s if active_s is None else active_s
        if self._warmup.messages is not None:
            return messages >= self._warmup.messages
        if self._warmup.seconds is not None:
            return active_s >= self._warmup.seconds
        # An idle JIT says nothing before the first message has gone through.
        if messages and self._jit_at_rest(max(_LEAST_DUTY, active_s / elapsed_s)):
            return True
        self.gave_up = elapsed_s >= self._longest_s
        return self.gave_up

    def _jit_at_rest(self, duty: float) -> bool:
        ledgers = self._crew.ledgers
        workers = [ledgers[worker.name] for worker in self._crew.workers]
        nodes = [ledgers[node.name] for node in self._crew.setting.cluster.nodes]
        return jit_at_rest(workers, CLIENT_JIT_AT_REST, self._since_ns, duty) and jit_at_rest(
            nodes, BROKER_JIT_AT_REST, self._since_ns, duty
        )
