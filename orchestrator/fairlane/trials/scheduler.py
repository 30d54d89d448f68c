"""Owns order and time: which client works when, for how long, and which of its turns count."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from math import inf
from typing import NamedTuple, Protocol

from fairlane.common.clock import ns
from fairlane.model.kinds import MOST_TURNS, TURN_S

QUIET_CORES = 0.02  # the most that a waiting client may use, for each of its workers
_LEAST_TURN_S = 0.2
_FIRST_LOOK_S = 0.5
_LOOK_S = 0.05
_LONGEST_SETTLING_S = 3.0
_MOST_SPOILT_S = 3.0  # of the others' turns by one waiting client, each counted as a second at least

_LONGEST_FREEZE_S = 10.0  # well within any library's session and request timeouts


class Clock(Protocol):
    def monotonic_ns(self) -> int: ...

    def sleep(self, seconds: float, /) -> None: ...


class Schedulable(Protocol):
    """One client's trial, as the scheduler sees it."""

    @property
    def is_over(self) -> bool: ...

    @property
    def voids_block(self) -> bool: ...

    @property
    def measured_s(self) -> float: ...

    @property
    def left_s(self) -> float: ...

    @property
    def shortest_turn_s(self) -> float:
        """A shorter turn would not show its steady state."""

    def work(self, step: Callable[[], None], while_listening: Callable[[], None]) -> None:
        """Runs a step, which makes the calls from `start` to `finish`. A fault ends this trial alone."""

    def start(self) -> None: ...

    def warm(self) -> None: ...

    def measure(self, seconds: float) -> None: ...

    def pause(self) -> bool:
        """False if it is too far behind to come to rest."""

    def discard_if_cold(self) -> bool:
        """Drops the last turn if the JIT was busy."""

    def discard(self) -> bool:
        """Drops the last turn. False if it cannot be dropped."""

    def keep(self, waiting_cores: float) -> None: ...

    def finish(self) -> None: ...

    def note_busy_when_idle(self, cores: float) -> None:
        """It used so much while idle, and takes no more turns."""

    def freeze(self, frozen: bool) -> None:
        """Stops its workers, or lets them go on."""

    def cpu_ns(self) -> int | None:
        """The mean of its workers. None if one has ended."""

    def leaves_enough_memory(self) -> bool:
        """Whether another client like it would fit in memory."""

    def buffer_output(self) -> None:
        """Reads the workers' output while they wait, so that none blocks."""


class _Waiting(NamedTuple):
    """What the waiting clients did during a turn."""

    cores: float  # of the busiest
    has_spoilt: bool


class Scheduler:
    def __init__(self, clients: Sequence[Schedulable], clock: Clock = time) -> None:
        self._clients = clients
        self._clock = clock
        self._waiting: list[Schedulable] = []
        self._spoilt_s: defaultdict[Schedulable, float] = defaultdict(float)  # by the client that waited
        self._restless: set[Schedulable] = set()  # frozen in the others' turns, since they never fall quiet

    def run(self) -> None:
        """Returns when every trial is over, or when one has voided the block."""
        for client in self._clients:
            self._work(client, self._admit)
        while behind := [client for client in self._waiting if client.left_s]:
            if busy := next(filter(self._is_busy_when_idle, self._waiting), None):
                self._work(busy, self._complete)
                continue
            client, seconds = self._next_turn(behind)
            self._work(client, partial(self._take_turn, seconds=seconds))
        for client in list(self._waiting):
            self._work(client, lambda each: each.finish())

    def _work(self, client: Schedulable, step: Callable[[Schedulable], None]) -> None:
        if any(each.voids_block for each in self._clients):
            self._waiting.clear()
        elif not client.is_over:
            client.work(partial(step, client), partial(self._buffer_others, client))
        self._waiting = [each for each in self._waiting if not each.is_over]

    def _buffer_others(self, client: Schedulable) -> None:
        for other in self._others(client):
            other.buffer_output()

    def _others(self, client: Schedulable) -> list[Schedulable]:
        return [other for other in self._waiting if other is not client]

    def _admit(self, client: Schedulable) -> None:
        """A client that cannot wait for the others is measured at once, in one window."""
        client.start()
        client.warm()
        is_last = client is self._clients[-1]
        could_wait = (self._waiting or not is_last) and (is_last or client.leaves_enough_memory())
        if could_wait and client.pause():
            if self._idle_cores(client, _FIRST_LOOK_S) > QUIET_CORES:
                self._restless.add(client)
            self._waiting.append(client)
        else:
            self._complete(client)

    def _complete(self, client: Schedulable) -> None:
        while client.left_s:
            waiting = self._measure(client, client.left_s)
            if not self._judge(client, waiting):
                client.warm()
        client.finish()

    def _is_busy_when_idle(self, client: Schedulable) -> bool:
        return self._spoilt_s[client] >= _MOST_SPOILT_S

    def _next_turn(self, behind: Sequence[Schedulable]) -> tuple[Schedulable, float]:
        """Next is the turn whose middle comes first, so that no client is earlier than another on average."""

        def middle_s(client: Schedulable) -> float:
            return client.measured_s + self._usual_turn_s(client) / 2

        client, *later = sorted(behind, key=middle_s)
        usual_s = self._usual_turn_s(client)
        seconds = max(usual_s, (middle_s(later[0]) if later else inf) - client.measured_s)
        return client, client.left_s if client.left_s - seconds < usual_s / 3 else seconds

    def _usual_turn_s(self, client: Schedulable) -> float:
        whole_s = client.measured_s + client.left_s
        seconds = min(whole_s, max(TURN_S, whole_s / MOST_TURNS))
        if not client.measured_s:  # staggered, so that two clients go A, BB, AA, ... BB, A
            seconds *= (self._waiting.index(client) + 1) / len(self._waiting)
        return min(client.left_s, max(seconds, client.shortest_turn_s, _LEAST_TURN_S))

    def _take_turn(self, client: Schedulable, seconds: float) -> None:
        waiting = self._measure(client, seconds)
        if client.pause():
            if client not in self._restless:
                self._idle_cores(client, _LOOK_S)  # or else the next turn shows it
            self._judge(client, waiting)
        else:  # it would go on working through the others' turns
            client.keep(waiting.cores)
            client.finish()

    def _measure(self, client: Schedulable, seconds: float) -> _Waiting:
        """A waiting client that goes on spoiling turns is frozen. If that is not enough, it loses its own."""
        others = self._others(client)
        frozen = [other for other in others if other in self._restless and seconds <= _LONGEST_FREEZE_S]
        with ExitStack() as thaw:
            for other in frozen:
                other.freeze(True)
                thaw.callback(other.freeze, False)
            used = self._cores_during(others, partial(client.measure, seconds))
        has_spoilt = False
        for other, cores in zip(others, used, strict=True):
            if cores == inf:
                self._work(other, lambda _: None)  # it finds out why its worker ended
                has_spoilt = True
            elif cores > QUIET_CORES and not self._is_busy_when_idle(other):
                self._spoilt_s[other] += max(1.0, seconds)
                has_spoilt = True
                if self._is_busy_when_idle(other) and other not in self._restless:
                    self._restless.add(other)
                    self._spoilt_s[other] = 0
                elif self._is_busy_when_idle(other):
                    other.note_busy_when_idle(cores)
        # Of two such clients, one has to be measured while the other waits.
        can_repeat = inf in used or not self._is_busy_when_idle(client)
        return _Waiting(max((cores for cores in used if cores < inf), default=0.0), has_spoilt and can_repeat)

    def _judge(self, client: Schedulable, waiting: _Waiting) -> bool:
        """False if the turn is discarded. Its own figures never decide that."""
        if client.discard() if waiting.has_spoilt else client.discard_if_cold():
            return False
        client.keep(waiting.cores)
        return True

    def _idle_cores(self, client: Schedulable, look_s: float) -> float:
        """Waits for it to fall quiet, and gives what it used last."""
        deadline_ns = self._clock.monotonic_ns() + ns(_LONGEST_SETTLING_S)
        while True:
            (cores,) = self._cores_during([client], partial(self._clock.sleep, look_s))
            if cores <= QUIET_CORES or self._clock.monotonic_ns() >= deadline_ns:
                return cores

    def _cores_during(self, clients: Sequence[Schedulable], action: Callable[[], None]) -> list[float]:
        """Infinite for a client whose worker has ended: that takes CPU time which nobody can see."""
        began_ns, before = self._clock.monotonic_ns(), [client.cpu_ns() for client in clients]
        action()
        after, span_ns = [client.cpu_ns() for client in clients], self._clock.monotonic_ns() - began_ns
        return [
            inf if first is None or last is None else (last - first) / span_ns
            for first, last in zip(before, after, strict=True)
        ]
