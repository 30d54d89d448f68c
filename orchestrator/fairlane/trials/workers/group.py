"""A trial's workers, and the loop that listens to them. Every wait here has an end."""

import selectors
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil

from fairlane.clients import in_java_terms, thread_role
from fairlane.clients.java_terms import as_number, in_effect
from fairlane.clients.library import POLL_TIMEOUT
from fairlane.clients.polls import why_overlong
from fairlane.common.clock import SECOND, format_duration, ns, seconds_since, wait_until
from fairlane.common.text import format_times
from fairlane.host.proc import sample_host
from fairlane.host.procfs import ProcessSample
from fairlane.kafka.cluster import broker_thread_role
from fairlane.model.kinds import LONGEST_CATCH_UP_S
from fairlane.model.trial import Step
from fairlane.model.workload import Role
from fairlane.protocol.messages import Done, Job, Message, Passed, Rested, Stop, Tallied
from fairlane.results.writing import writing_to
from fairlane.runtimes.base import Program
from fairlane.trials.bounds import LONGEST_FLUSH_S, longest_hello_s, longest_trial_s
from fairlane.trials.context import TrialContext
from fairlane.trials.measure.usage import Snapshot, Usage
from fairlane.trials.outcome import DisturbedError, TrialError
from fairlane.trials.verify import checks
from fairlane.trials.workers.members import Members
from fairlane.trials.workers.profiling import profiling_environment
from fairlane.trials.workers.reuse import Terms, WorkerProcess
from fairlane.trials.workers.thread_history import ThreadHistory
from fairlane.trials.workers.watches import BacklogWatch, Ending, PauseWatch
from fairlane.trials.workers.worker import Placement, Worker, add_sample

Answer = TypeVar("Answer", Passed, Rested, Tallied)

_COUNTED = {"produce": "sent", "consume": "received"}
_SAMPLE_PERIOD_S = 0.5
_ASK_EVERY_S = 0.25
_CLOSER = 3
_BROKER_SAMPLED_EVERY = 2  # periods: its hundred threads are most of what sampling costs
# With very many threads, samples are taken less often, so that they take only this much of a core.
_MOST_SAMPLING_SHARE = 0.02
# A deep queue takes long to drain, so a wait goes on while the counts move, up to the limit.
_PATIENCE_S = 20
_LONGEST_ANSWER_PATIENCE_S = 300


class WorkerGroup:
    def __init__(self, context: TrialContext) -> None:
        self.context = context
        self.workers: list[Worker] = []
        self.histories: dict[str, ThreadHistory] = {
            node.name: ThreadHistory(broker_thread_role) for node in context.cluster.nodes
        }
        self.cpus_seen: dict[str, frozenset[int]] = {}
        self.verified: list[str] = []
        self.steps: list[Step] = []  # of a capacity search, kept however it ends
        self.jit_cores: list[tuple[int, float]] = []
        self.phase = "starting"  # for whoever watches a long trial
        self.linger_s = 0.0
        self.holdback_s = 0.0  # how long the settings let a record wait, which every wait here allows for
        poll_ms = as_number(str(context.entry.of("consume").options.get(POLL_TIMEOUT, 0))) or 0
        self.busy_s = poll_ms / 1000 + context.workload.work.seconds  # before a consumer sees a message
        self._longest_s = longest_trial_s(context.workload, len(context.cluster.nodes))
        self.ran_before: dict[Worker, tuple[str, ...]] = {}
        self._reusable: dict[Worker, tuple[WorkerProcess, Terms]] = {}
        self._handed_on: set[Worker] = set()
        self._pauses = PauseWatch()
        self._while_listening: Callable[[], None] = lambda: None
        self._selector = selectors.DefaultSelector()
        self._next_sample_ns = 0
        self._quick_samples = 0
        self._samples_closely = False
        self._period_ns = ns(_SAMPLE_PERIOD_S)

    @property
    def evictions(self) -> int | None:
        """None outside groups, or if a harness cannot tell."""
        counts = [each.counts.evictions for each in self.workers if each.role == "consume"]
        return sum(filter(None, counts)) if self.context.groups and counts and None not in counts else None

    def close(self) -> None:
        self._selector.close()
        for worker in self.workers:
            if worker not in self._handed_on:
                worker.handle.kill()
        self._pauses.close()

    def hand_on(self) -> None:
        """After a trial that went well, each worker that can serve another is kept for it."""
        for worker, (process, terms) in self._reusable.items():
            if (
                worker.done
                and worker.backlog <= 0
                and self.context.run_context.idle_workers.keep(process, terms)
            ):
                self._handed_on.add(worker)

    def freeze(self, frozen: bool) -> None:
        for worker in self.workers:
            worker.handle.freeze(frozen)

    def resume_listening(self, while_listening: Callable[[], None]) -> None:
        """After a wait for other clients. `while_listening` is called twice a second."""
        self._while_listening = while_listening
        for worker in self.workers:
            worker.sample(quick=True)
            worker.receive()

    def worker_samples(self) -> list[ProcessSample] | None:
        """None if a worker has ended."""
        samples = [sample for worker in self.workers if (sample := worker.handle.sample(quick=True))]
        return samples if len(samples) == len(self.workers) else None

    def sample_closely(self, closely: bool) -> None:
        """Outside a window, where the end of a warm-up should be seen soon and the cost does no harm."""
        self._samples_closely, self._next_sample_ns = closely, 0

    def new_usage(self, without: Collection[Worker] = ()) -> Usage:
        labels = {worker.label for worker in without}
        histories = {name: each for name, each in self.histories.items() if name not in labels}
        return Usage(histories, self.context.run_context.cpus)

    def shape_link(self) -> dict[str, float]:
        """Before any worker starts. Gives the figures of the idle link, if there is one."""
        if not ((network := self.context.workload.network) and (link := self.context.cluster.link)):
            return {}
        link.shape(network)
        return {"rtt_ms": link.round_trip_ms()}

    def start(self, *roles: Role, null_client: bool = False, seat: int | None = None) -> list[Worker]:
        """Returns these once they have said hello and passed the checks that need no traffic.

        A member's `seat` is its place in its group, by default the next.
        """
        context, started = self.context, []
        for role in roles:
            number = 1 + sum(worker.role == role for worker in self.workers)
            job = context.job(role, null_client=null_client, seat=number - 1 if seat is None else seat)
            log = self._log_for(role + (f"-{number}" if number > 1 else ""))
            started.append(
                self._start(job, Placement(role, context.cpus(role), log, number, context.entry.of(role).pod))
            )
        return self._greeted(started)

    def start_reader(self) -> Worker:
        """The consumer at a pipeline's end. It shares the producer's CPUs, since neither is measured."""
        placement = Placement("consume", self.context.cpus("produce"), self._log_for("read"), label="reader")
        return self._greeted([self._start(self.context.reader_job(), placement)])[0]

    def kill(self, worker: Worker) -> None:
        """Without a last report."""
        self._selector.unregister(worker.handle.fileno())
        worker.done = Done(**worker.counts.model_dump() | {"type": "done", "histograms": {}})
        worker.handle.kill()

    def _log_for(self, name: str) -> Path:
        return self.context.run_context.folder.logs / f"{self.context.stem}-{name}.log"

    def _greeted(self, started: list[Worker]) -> list[Worker]:
        workload = self.context.workload
        timeout_s = longest_hello_s(workload)
        if not self.wait(lambda: all(worker.hello for worker in self.workers), timeout_s):
            late = next(worker for worker in self.workers if not worker.hello)
            raise late.fault(f"sent no `hello` within {timeout_s} s")
        for worker in started:
            checks.check_hello(worker, self.context)
        self.linger_s = self._seconds_of("linger.ms") + workload.transaction_s
        fetch_s = self._seconds_of("fetch.max.wait.ms")
        self.holdback_s = self.linger_s + fetch_s + workload.round_trip_s + self.busy_s
        self._longest_s = longest_trial_s(workload, len(self.context.cluster.nodes), self.linger_s + fetch_s)
        if self.context.harness.library.hashed and "hash" not in self.verified:
            self.verified.append("hash")
        samples = self.snapshot().processes
        for worker in started:
            self.histories[worker.label].connected_rss = [pod.rss_bytes for pod in samples[worker.label].pods]
        return started

    def _start(self, job: Job, placement: Placement) -> Worker:
        context, run_context = self.context, self.context.run_context
        role, pod, log, null_client = placement.role, placement.pod, placement.log, job.null_client
        name = log.stem
        run_context.journal.write("worker", name=name)
        with writing_to(log):
            log.touch(0o600)
            context.artifacts.mkdir(exist_ok=True)
        build, library = context.harness_of(role).build, context.harness_of(role).library
        command = build.fill(library.run, context.entry.of(role).options)
        started_ns = time.monotonic_ns()
        secrets = context.cluster.connection.secrets
        env = {} if null_client else profiling_environment(context, role)
        program = Program(name, build.toolchain, command, placement.cpus, log, env, secrets, pod)
        run_context.idle_workers.make_room(context.cluster.unfilled_memory())
        terms = None if null_client else context.terms_of_reuse(role, program)
        process = run_context.idle_workers.take(terms, log) if terms else None
        launch = partial(run_context.runtime.start_worker, program)
        is_shared_out = pod and len(job.instances) > 1 and job.instances[0].group and not job.audit
        process = process or WorkerProcess(
            Members(launch, len(job.instances)) if is_shared_out else launch(), log
        )
        handle = process.handle
        worker = Worker(handle, replace(placement, log=process.log), started_ns)
        self.ran_before[worker] = tuple(process.scenarios)
        if terms:
            self._reusable[worker] = process, terms
        self.workers.append(worker)
        self.histories[worker.label] = ThreadHistory(partial(thread_role, library))
        self._selector.register(handle.fileno(), selectors.EVENT_READ, worker)
        worker.send(job.model_copy(update={"reuse": bool(terms)}))
        return worker

    def _seconds_of(self, context: str) -> float:
        found = (as_number(self.settings_of(worker).get(context, "")) for worker in self.workers)
        return next(filter(None, found), 0) / 1000

    def settings_of(self, worker: Worker) -> dict[str, str]:
        """Those in force, in Java's names. A harness option can stand for one, as for max.poll.records."""
        options = {name: str(value) for name, value in self.context.entry.of(worker.role).options.items()}
        effective = worker.hello.effective if worker.hello else {}
        settings = in_java_terms(
            self.context.harness_of(worker.role).library, worker.role, options | effective
        )
        if worker.role == "produce" and self.context.workload.partitioner == "round-robin":
            settings["partitioner"] = "round-robin"
        if worker.role == "produce" and (most := self.context.entry.outstanding_in(self.context.workload)):
            settings["outstanding"] = str(most)
        if worker.role == "consume" and self.context.groups:
            settings["commit"] = self.context.commit
        return in_effect(settings, in_group=bool(self.context.groups))

    def why_evicted(self) -> str:
        """What became of its consumers, with the likely cause."""
        consumer = next(each for each in self.workers if each.role == "consume")
        library, work_s = self.context.harness_of("consume").library, self.context.workload.work.seconds
        cause = why_overlong(library, self.settings_of(consumer), work_s)
        told = f"a consumer was put out of its group {format_times(self.evictions or 0)}"
        return f"{told}: {cause}" if cause else told

    def wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """False when the time ran out first."""
        deadline_ns = time.monotonic_ns() + ns(timeout_s)
        while not condition():
            if time.monotonic_ns() >= deadline_ns:
                return False
            self._listen(deadline_ns)
        return True

    def poll_for(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        """For a condition that asks the broker."""
        return wait_until(condition, timeout_s, _ASK_EVERY_S, self.listen_for)

    def listen_for(self, seconds: float) -> None:
        self.listen_until(time.monotonic_ns() + ns(seconds))

    def listen_until(self, at_ns: int) -> None:
        while time.monotonic_ns() < at_ns:
            self._listen(at_ns)

    def wait_while_moving(
        self,
        worker: Worker,
        condition: Callable[[], object],
        *,
        patience_s: float = _PATIENCE_S,
        limit_s: float = LONGEST_FLUSH_S,
    ) -> bool:
        """False when the worker's count stood still for too long first."""

        def has_moved(count: int) -> object:
            return worker.messages != count or condition()

        deadline, patience_s = time.monotonic() + limit_s + self.holdback_s, patience_s + self.holdback_s
        while not condition():
            if time.monotonic() > deadline or not self.wait(partial(has_moved, worker.messages), patience_s):
                return False
        return True

    def await_backlog(self, who: str, left: Callable[[], int], patience_s: float) -> Ending:
        """For records that the worker has yet to get through, once the load has ended."""
        began_ns, phase = time.monotonic_ns(), self.phase
        watch = BacklogWatch(left(), patience_s, LONGEST_CATCH_UP_S, self.holdback_s)
        while not (ending := watch.ending(left(), seconds_since(began_ns))):
            self.phase = f"waiting for the {who}, which is {left():,} records behind"
            self._listen(time.monotonic_ns() + SECOND)
        self.phase = phase
        return ending

    def await_ticks_after(self, at_ns: int) -> None:
        if not self.wait(
            lambda: all(not each.is_heard or each.counts.at_ns >= at_ns for each in self.workers), 10
        ):
            raise TrialError("a worker sent no `tick` for 10 s")

    def ask(self, worker: Worker, question: Message, kind: type[Answer], timeout_s: float) -> Answer:
        worker.send(question)
        return self.await_answer(worker, kind, timeout_s)

    def await_answer(self, worker: Worker, kind: type[Answer], timeout_s: float) -> Answer:
        patience_s = min(timeout_s, _LONGEST_ANSWER_PATIENCE_S)
        has_answer = self.wait_while_moving(
            worker, lambda: worker.answers, patience_s=patience_s, limit_s=timeout_s
        )
        if has_answer and isinstance(answer := worker.answers.popleft(), kind):
            return answer
        raise worker.fault(f"did not answer with `{kind.__name__.lower()}` within {timeout_s:.0f} s")

    def stop(self, worker: Worker, drain_s: float = LONGEST_FLUSH_S, patience_s: float = _PATIENCE_S) -> Done:
        worker.send(Stop(deadline_ns=time.monotonic_ns() + ns(drain_s)))
        self.wait_while_moving(worker, lambda: worker.done, patience_s=patience_s, limit_s=drain_s + 5)
        if worker.done is None:
            cause = f", with {worker.backlog:,} records unacknowledged" if worker.backlog > 0 else ""
            raise worker.fault(f"made no progress after `stop` and sent no `done`{cause}")
        return worker.done

    def snapshot(self) -> Snapshot:
        """A full reading of every process, which must still be where it was pinned."""
        began_ns = time.monotonic_ns()
        samples: dict[str, ProcessSample] = {
            worker.label: worker.sample(quick=False) for worker in self.workers if not worker.done
        }
        samples |= self.context.cluster.samples(quick=False)
        snapshot = Snapshot(
            began_ns,
            samples,
            sample_host(),
            time.process_time_ns(),
            psutil.Process().memory_info().rss,
            self.context.cluster.relay_cpu_ns(),
            {worker.label: worker.counts.compiled_bytes for worker in self.workers},
        )
        planned: dict[str, frozenset[int]] = {worker.label: worker.cpus for worker in self.workers}
        for name, sample in samples.items():
            self.histories[name].note(sample)
            self.cpus_seen[name] = frozenset().union(*(thread.cpus for thread in sample.threads.values()))
        for name, sample in samples.items():
            checks.check_pinning(name, sample, planned.get(name, self.context.run_context.cpus.broker))
        self._next_sample_ns = time.monotonic_ns() + self._period_ns
        self._while_listening()
        return snapshot

    def check_not_paused(self) -> None:
        if paused_s := self._pauses.longest_s():
            raise DisturbedError(f"the host, or fairlane itself, was paused for {paused_s:.0f} s")

    def _listen(self, deadline_ns: int) -> None:
        timeout_ns = min(deadline_ns, self._next_sample_ns) - time.monotonic_ns()
        for key, _ in self._selector.select(max(0, timeout_ns) / SECOND):
            worker: Worker = key.data
            worker.receive()
            if worker.done:
                self._selector.unregister(key.fd)
        self.check_not_paused()
        for worker in self.workers:
            worker.check_not_silent()
        # Never just before a deadline: that is often a window's edge, whose sample must be on time.
        now_ns = time.monotonic_ns()
        if now_ns >= self._next_sample_ns:
            self._next_sample_ns = now_ns + self._period_ns // (_CLOSER if self._samples_closely else 1)
            self._while_listening()
            self._keep_time()
            if deadline_ns - now_ns > ns(0.02):
                began_ns = time.thread_time_ns()
                self._sample_quickly(now_ns)
                affordable_ns = int((time.thread_time_ns() - began_ns) / _MOST_SAMPLING_SHARE)
                self._period_ns = max(ns(_SAMPLE_PERIOD_S), (self._period_ns + affordable_ns) // 2)

    def _keep_time(self) -> None:
        """Each wait has an end of its own. This is the end of their sum."""
        worked_s, longest = self.context.warmup_limit.worked_s, format_duration(self._longest_s)
        counts = [f"{each.messages:,} {_COUNTED[each.role]} by the {each.label}" for each in self.workers]
        if self.evictions:
            counts.append(f"evictions: {self.evictions:,}")
        state = f"{self.phase} ({', '.join(counts)})"
        if worked_s > self._longest_s:
            raise TrialError(f"after {longest}, the longest that this trial may take, it was still {state}")
        self.context.run_context.meanwhile(f"{state}, after {format_duration(worked_s)} of at most {longest}")

    def _sample_quickly(self, now_ns: int) -> None:
        self._quick_samples += 1
        if self._samples_closely or self._quick_samples % _BROKER_SAMPLED_EVERY == 0:
            for name, of_node in self.context.cluster.samples().items():
                self.histories[name].note(of_node)
        jit_cores = 0.0
        for worker in self.workers:
            # A worker that has ended is noticed by its output, which may still hold its last words.
            if not worker.done and (sample := worker.handle.sample(quick=True)):
                self.histories[worker.label].note(sample)
                use = self.histories[worker.label].jit_use(_SAMPLE_PERIOD_S / 2)
                jit_cores += use.running if use else 0.0
        if self.context.has_jit:
            add_sample(self.jit_cores, (now_ns, jit_cores))
