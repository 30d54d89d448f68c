"""A group's members, each in a pod of its own, which a trial drives as one worker."""

import select
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack

from pydantic import ValidationError

from fairlane.host.procfs import Holdings, ProcessSample
from fairlane.protocol.merging import merged, merged_counts
from fairlane.protocol.messages import Done, Error, Histogram, Job, Reply, Tick, decode, encode
from fairlane.runtimes.base import WorkerHandle


class _Member:
    def __init__(self, handle: WorkerHandle) -> None:
        self.handle = handle
        self.unread = b""
        self.answers: deque[Reply] = deque()
        self.tick: Tick | None = None  # since the last that was passed on
        self.is_done = False


class Members:
    """Gives each pod one of the job's instances and every other order, and adds their replies up."""

    def __init__(self, start: Callable[[], WorkerHandle], count: int) -> None:
        self._members: list[_Member] = []
        with ExitStack() as started:
            self._ready = started.enter_context(select.epoll())
            for _ in range(count):
                self._members.append(_Member(handle := start()))
                started.callback(handle.kill)
                self._ready.register(handle.fileno(), select.EPOLLIN)
            self._end_all = started.pop_all()
        self._has_job = False
        self._histograms: dict[str, Histogram] = {}

    def fileno(self) -> int:
        return self._ready.fileno()

    def write(self, data: bytes) -> None:
        job = None if self._has_job else Job.model_validate_json(data)
        self._has_job = True
        for index, member in enumerate(self._members):
            share = job and job.model_copy(update={"instances": [job.instances[index]]})
            member.handle.write(encode(share) if share else data)

    def read(self) -> bytes | None:
        output, has_ended = [], False
        for member in (each for each in self._members if not each.is_done):
            data = member.handle.read()
            has_ended |= data is None
            *lines, member.unread = (member.unread + (data or b"")).split(b"\n")
            output += [line + b"\n" for line in lines if line.strip() and not self._keep(member, line)]
        output += map(encode, self._complete())
        return b"".join(output) or (None if has_ended else b"")

    def _keep(self, member: _Member, line: bytes) -> bool:
        """False for an error or a line that is no message, of which the worker must hear at once."""
        try:
            reply = decode(line)
        except ValidationError:
            return False
        if isinstance(reply, Tick):
            member.tick = reply
            for name, histogram in reply.histograms.items():
                self._histograms[name] = self._histograms.get(name, []) + histogram
        elif not isinstance(reply, Error):
            member.answers.append(reply)
        if isinstance(reply, Done):
            member.is_done = True
            self._ready.unregister(member.handle.fileno())
        return not isinstance(reply, Error)

    def _complete(self) -> list[Reply]:
        """What all members have said by now."""
        members, replies = self._members, list[Reply]()
        while all(member.answers for member in members):
            replies.append(merged([member.answers.popleft() for member in members]))
        # One that has left stands with its last counts while the others finish.
        latest = [each.answers[-1] if each.is_done and each.answers else each.tick for each in members]
        if all(latest) and any(each.tick and not each.is_done for each in members):
            at_ns = min(each.tick.at_ns for each in members if each.tick and not each.is_done)
            counts = merged_counts(latest) | {"at_ns": at_ns}
            replies.append(Tick(type="tick", histograms=self._histograms, **counts))
            self._histograms = {}
            for member in members:
                member.tick = None
        return replies

    def sample(self, *, quick: bool = False) -> ProcessSample | None:
        parts = tuple(filter(None, (member.handle.sample(quick=quick) for member in self._members)))
        if len(parts) < len(self._members):
            return None
        throttled = [part.throttled_ns for part in parts if part.throttled_ns is not None]
        return ProcessSample(
            at_ns=sum(part.at_ns for part in parts) // len(parts),
            cpu_ns=sum(part.cpu_ns for part in parts),
            rss_bytes=sum(part.rss_bytes for part in parts),
            stopped=any(part.stopped for part in parts),
            threads={id_: thread for part in parts for id_, thread in part.threads.items()},
            throttled_ns=max(throttled, default=None),  # of the cgroups above them, which they share
            parts=parts,
        )

    def ending(self) -> str | None:
        return next(filter(None, (each.handle.ending() for each in self._members if not each.is_done)), None)

    def freeze(self, frozen: bool) -> None:
        for member in self._members:
            member.handle.freeze(frozen)

    def kill(self) -> None:
        self._end_all.close()

    def close_input(self) -> None:
        for member in self._members:
            member.handle.close_input()

    def holdings(self) -> Holdings | None:
        return None

    def pin_threads(self, cpus_of: Callable[[str], frozenset[int]]) -> None:
        """A container keeps the CPUs that it started with."""
