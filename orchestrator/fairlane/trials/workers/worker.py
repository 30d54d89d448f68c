"""One harness process, and what it has said so far."""

import time
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from fairlane.common.clock import SECOND, wait_until
from fairlane.common.sizes import MIB
from fairlane.host.procfs import ProcessSample
from fairlane.model.trial import ProcessName
from fairlane.model.workload import Pod, Role
from fairlane.protocol.histograms import percentiles_ms
from fairlane.protocol.messages import (
    Counts,
    Done,
    Error,
    Hello,
    Histogram,
    Idle,
    Measure,
    Message,
    Passed,
    Reply,
    Rested,
    Stop,
    Tallied,
    Tick,
    decode,
    encode,
)
from fairlane.results.reading import first_problem
from fairlane.runtimes.base import WorkerHandle
from fairlane.runtimes.exit_reasons import tells_of_memory
from fairlane.runtimes.progress import last_lines
from fairlane.trials.outcome import DisturbedError, OutOfMemoryError, TrialError

_SILENCE_S = 5
_LONGEST_LINE = 16 * MIB
_QUOTED = 200


Timed = TypeVar("Timed", bound=tuple[Any, ...])  # a time in nanoseconds, then a value

MOST_POINTS = 10_000
_RECENT = 2_000
_STRETCHES = 4_000


def add_sample(points: list[Timed], point: Timed, exact_at_ns: Sequence[int] = ()) -> None:
    """Of older points, each stretch keeps its highest: a spike stays, and so does a count's last reading."""
    points.append(point)
    if len(points) <= MOST_POINTS:
        return
    old = points[:-_RECENT]
    step_ns = (old[-1][0] - old[0][0]) // _STRETCHES + 1

    def stretch(each: Timed) -> int:
        at_ns: int = each[0]
        return -at_ns if any(abs(at_ns - edge) < SECOND for edge in exact_at_ns) else at_ns // step_ns

    points[:-_RECENT] = [max(group, key=lambda each: each[1]) for _, group in groupby(old, stretch)]


class Point(NamedTuple):
    """What is kept of a tick: little, since a window can last for hours."""

    at_ns: int
    messages: int  # acknowledged or received
    bytes: int
    gc_ns: int | None
    backlog: int  # of a producer
    polls: int  # of a consumer
    compiled_bytes: int = 0


@dataclass(frozen=True)
class Placement:
    role: Role
    cpus: frozenset[int]
    log: Path
    number: int = 1  # among the workers of its role
    pod: Pod | None = None
    label: str = ""  # in place of its name and number


class Worker:
    def __init__(self, handle: WorkerHandle, placement: Placement, started_ns: int) -> None:
        self.handle = handle
        self.role = placement.role
        self.cpus = placement.cpus
        self.pod = placement.pod
        self.number = placement.number
        self.name: ProcessName = "producer" if self.role == "produce" else "consumer"
        self.label = placement.label or self.name + (f" {placement.number}" if placement.number > 1 else "")
        # By outcome, four numbers a range: its tick's time, the instance, the first sequence, the count.
        self.audit: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self.started_ns = started_ns
        self.is_frozen = False  # on purpose
        self.hello: Hello | None = None
        self.done: Done | None = None
        self.counts = Counts(at_ns=started_ns)
        self.next_due_ns: int | None = None
        self.points: list[Point] = []
        self.p99_ms: list[tuple[int, float]] = []
        self.answers: deque[Passed | Rested | Tallied] = deque()
        self._log = placement.log
        self._heard_ns = started_ns
        self._unread = b""
        self._lines = 0
        self._told_to_stop = False
        self._edges_ns: tuple[int, ...] = ()
        self._gathering_from_ns: int | None = None
        self._gathered: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.histograms_at_ns = started_ns

    @property
    def messages(self) -> int:
        return self.counts.acknowledged if self.role == "produce" else self.counts.received

    @property
    def backlog(self) -> int:
        """The records that a producer's library has taken, and not yet reported."""
        return self.counts.attempted - self.counts.acknowledged - self.counts.failed

    @property
    def evictions(self) -> int:
        return self.counts.evictions or 0

    @property
    def is_heard(self) -> bool:
        """It owes ticks."""
        return not (self.done or self.is_frozen)

    def freeze(self, frozen: bool) -> None:
        self.handle.freeze(frozen)
        self.is_frozen, self._heard_ns = frozen, time.monotonic_ns()

    def points_since(self, at_ns: int) -> list[Point]:
        return self.points[bisect_left(self.points, at_ns, key=lambda point: point.at_ns) :]

    def compiled_since(self, at_ns: int) -> int:
        earlier = bisect_left(self.points, at_ns, key=lambda point: point.at_ns) - 1
        return self.counts.compiled_bytes - (self.points[earlier].compiled_bytes if earlier >= 0 else 0)

    def send(self, message: Message) -> None:
        self._told_to_stop |= isinstance(message, Stop)
        if isinstance(message, Measure):
            self._edges_ns = message.start_ns, message.end_ns
        try:
            self.handle.write(encode(message))
        except OSError as error:
            raise self._gone() from error

    def gather_from(self, at_ns: int) -> None:
        """Starts anew to add up the ticks' histograms, with the first whole second after this time."""
        self._gathering_from_ns = at_ns
        self._gathered.clear()

    def gathered(self) -> dict[str, Histogram]:
        return {name: list(buckets.items()) for name, buckets in self._gathered.items()}

    def receive(self) -> None:
        data = self.handle.read()
        if data is None:
            raise self._gone()
        self._take(data)

    def buffer_output(self) -> None:
        """For `receive` to take later, when a fault in it can end this trial and not another."""
        if len(self._unread) < _LONGEST_LINE:
            self._unread += self.handle.read() or b""

    def check_not_silent(self) -> None:
        if self.is_heard and self.hello and time.monotonic_ns() - self._heard_ns > _SILENCE_S * SECOND:
            raise self.fault(f"was silent for {_SILENCE_S} s")

    def sample(self, *, quick: bool) -> ProcessSample:
        sample = self.handle.sample(quick=quick)
        if sample is None:
            raise self._gone()
        return sample

    def fault(self, what: str) -> TrialError:
        """The client's, unless a signal from outside has frozen it."""
        if (sample := self.handle.sample(quick=True)) and sample.stopped:
            return DisturbedError(f"the {self.name} was stopped by a signal")
        if self.pod and self.pod.memory and tells_of_memory(what, self._log):
            return OutOfMemoryError(self.label)
        return TrialError(f"the {self.label} {what}. Its log is logs/{self._log.name}")

    def _take(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            self._lines += 1
            if line.strip() and not self.done:
                self._note(self._decode(line))
                self._heard_ns = time.monotonic_ns()
        if len(self._unread) > _LONGEST_LINE:
            raise self.fault(f"printed a line of over {_LONGEST_LINE // MIB} MiB")

    def _decode(self, line: bytes) -> Reply:
        try:
            return decode(line)
        except ValidationError as error:
            quoted = repr(line[:_QUOTED].decode(errors="replace"))
            if error.errors()[0]["type"] == "json_invalid":
                cause = f"is not JSON: {quoted}. If that is a log message, send it to standard error"
            else:
                cause = f"is no message of the protocol ({first_problem(error)}): {quoted}"
            raise self.fault(f"broke the protocol: line {self._lines} of its output {cause}") from error

    def _note(self, reply: Reply) -> None:
        if isinstance(reply, Error):
            raise self.fault(f"reported: {' '.join(reply.message.split())[:600].rstrip('.')}")
        is_early = isinstance(reply, Done) and not self._told_to_stop
        if isinstance(reply, Hello) == bool(self.hello) or is_early or isinstance(reply, Idle):
            raise self.fault(f"broke the protocol: it sent `{reply.type}` out of turn")
        if isinstance(reply, Hello):
            self.hello = reply
        elif isinstance(reply, Tick | Done):
            self._count(reply)
        else:
            self.answers.append(reply)

    def _count(self, counts: Tick | Done) -> None:
        earlier_at_ns, earlier_messages = self.counts.at_ns, self.messages
        self.counts = counts
        if self.messages < earlier_messages or not earlier_at_ns <= counts.at_ns <= time.monotonic_ns():
            raise self.fault("broke the protocol: its counts or its clock ran backwards or ahead")
        self.next_due_ns = counts.next_due_ns or self.next_due_ns
        add_sample(
            self.points,
            Point(
                counts.at_ns,
                self.messages,
                counts.bytes,
                counts.gc_ns,
                self.backlog,
                counts.polls,
                counts.compiled_bytes,
            ),
            self._edges_ns,
        )
        for outcome, ranges in counts.audit.items():
            self.audit[outcome].extend(number for each in ranges for number in (counts.at_ns, *each))
        if isinstance(counts, Done):
            self.done = counts
        elif counts.histograms:
            self._note_histograms(counts)

    def _note_histograms(self, tick: Tick) -> None:
        self.histograms_at_ns = tick.at_ns
        if p99 := percentiles_ms(tick.histograms.get("ack") or tick.histograms.get("e2e") or [], [99]):
            add_sample(self.p99_ms, (tick.at_ns, p99[0]))
        if self._gathering_from_ns is not None and tick.at_ns - SECOND >= self._gathering_from_ns:
            for name, histogram in tick.histograms.items():
                self._gathered[name].update(dict(histogram))

    def _gone(self) -> TrialError:
        """Raises the worker's own `error` if its last output holds one, since that tells the most."""

        def has_ended() -> object:
            data = self.handle.read()
            self._take(data or b"")
            return data is None and self.handle.ending()

        wait_until(has_ended, 2, 0.02)
        ending = self.handle.ending() or "closed its input or output"
        last_words = "".join(f", after printing {line[:_QUOTED]!r}" for line in last_lines(self._log)[-1:])
        return self.fault(f"{ending} before it was done{last_words}")
