"""Runs one block: a scenario's trials, in turns or one after another, each on topics as fresh as the last."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from typing import Protocol

from fairlane.common.clock import seconds_since, timestamp
from fairlane.host.own_process import release_freed_memory
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.model.study import Entry, Scenario
from fairlane.model.trial import Purpose, Trial
from fairlane.model.workload import Workload
from fairlane.trials.context import TrialContext
from fairlane.trials.kinds.ceiling import ceiling_key, run_ceiling
from fairlane.trials.kinds.probe import run_probe
from fairlane.trials.measure.flags import without_shared_noise
from fairlane.trials.measure.warmup_limit import WarmupLimit
from fairlane.trials.outcome import Outcome, WorkerFacts
from fairlane.trials.pool import make_pool
from fairlane.trials.prefill import FilledTopics
from fairlane.trials.run_context import RunContext
from fairlane.trials.scheduler import Scheduler
from fairlane.trials.topics import fresh_topics
from fairlane.trials.trial import ClientTrial, Preflight


@dataclass(frozen=True)
class Slot:
    entry: Entry
    order: int


@dataclass(frozen=True)
class Block:
    scenario: Scenario
    slots: tuple[Slot, ...]
    number: int = 0
    round: int = 0
    attempt: int = 1
    purpose: Purpose = "measure"
    has_run_before: bool = False  # an earlier trial of its scenario was ok


@dataclass(frozen=True)
class HostFault:
    """A fault of the host, for which a block has to run again."""

    reason: str
    lost_broker: bool


RunBlock = Callable[[Block, bool], HostFault | None]


class Recorder(Protocol):
    def beginning(self, block: Block, slot: Slot) -> None:
        """Its client is about to work."""

    def record(self, trial: Trial) -> None:
        """Makes the trial safe on disk."""


@dataclass
class _Draft:
    """A trial that is yet to be recorded."""

    block: Block
    slot: Slot
    outcome: Outcome = field(default_factory=Outcome)
    started_at: str = field(default_factory=timestamp)
    elapsed_s: float = 0.0
    phases_s: dict[str, float] = field(default_factory=dict)

    def as_record(self, purpose: Purpose) -> Trial:
        block, outcome, in_rounds = self.block, self.outcome, purpose == "measure"
        return Trial(
            scenario=block.scenario.id,
            client=self.slot.entry.client,
            round=block.round if in_rounds else 0,
            order=self.slot.order if in_rounds else 0,
            block=block.number if in_rounds else 0,
            attempt=block.attempt,
            purpose=purpose,
            status=outcome.status,
            reason=outcome.reason or None,
            blame=outcome.blame,
            voids_attempt=outcome.voids_attempt,
            started_at=self.started_at,
            elapsed_s=self.elapsed_s,
            phases_s=self.phases_s | {"overhead": self.elapsed_s - sum(self.phases_s.values())},
            workload=block.scenario.workload,
            entry=self.slot.entry,
            **vars(outcome.results),
            **vars(outcome.evidence),
        )


class BlockRunner:
    def __init__(self, run_context: RunContext, recorder: Recorder) -> None:
        self._run_context = run_context
        self._recorder = recorder
        self._ceilings: dict[str, float | None] = {}
        self._spare_numbers = count(len(list(run_context.folder.logs.iterdir())) + 1)

    def run(self, cluster: Cluster, block: Block, *, is_last_try: bool) -> HostFault | None:
        """A fault ends the attempt. On the last try, the trials that are left are recorded as failed."""
        with self.on_one_fill(cluster, block.scenario.workload) as run_block:
            return run_block(block, is_last_try)

    @contextmanager
    def on_one_fill(self, cluster: Cluster, workload: Workload) -> Iterator[RunBlock]:
        """For several blocks of one workload, whose consumers then read the same topics."""
        with ExitStack() as of_block:
            fill = cache(lambda: self._fill(cluster, workload, of_block))
            yield partial(self._run, cluster, fill, of_block)

    def _run(
        self,
        cluster: Cluster,
        fill: Callable[[], FilledTopics],
        of_block: ExitStack,
        block: Block,
        is_last_try: bool,
    ) -> HostFault | None:
        fault: HostFault | None = None
        in_turns = block.scenario.workload.interleave
        for slots in [block.slots] if in_turns else [(slot,) for slot in block.slots]:
            drafts = [_Draft(block, slot, Outcome("skipped", slot.entry.skip or "")) for slot in slots]
            running = [draft for draft in drafts if not draft.slot.entry.skip]
            with ExitStack() as topics:
                if fault:
                    _end_all(running, Outcome.disturbed_by_host(fault.reason))
                elif running:
                    self._run_together(cluster, running, fill, topics)
                for draft in drafts:
                    if draft.outcome.voids_attempt and not fault:
                        fault = HostFault(draft.outcome.reason, draft.outcome.lost_broker)
                        if fault.lost_broker:  # its topics go with it
                            topics.pop_all()
                            of_block.pop_all()
                    self._recorder.record(draft.as_record(block.purpose))
                    if fault and not is_last_try:
                        return fault
        return fault

    def _run_together(
        self, cluster: Cluster, drafts: Sequence[_Draft], fill: Callable[[], FilledTopics], stack: ExitStack
    ) -> None:
        block, began_ns = drafts[0].block, time.monotonic_ns()
        workload = block.scenario.workload
        self._recorder.beginning(block, drafts[0].slot)
        try:
            filled = fill() if workload.kind == "consume" else None
            limits = [WarmupLimit(workload.warmup) for _ in drafts]
            while True:
                if filled:
                    cluster.wait_idle()
                    topics = [tuple(filled.ends)] * len(drafts)
                else:
                    made = stack.enter_context(
                        fresh_topics(self._run_context, cluster, workload, len(drafts))
                    )
                    topics = [made[index :: len(drafts)] for index in range(len(drafts))]
                contexts = list(map(partial(self._context, cluster), drafts, topics, limits))
                if block.purpose == "capacity":
                    drafts[0].outcome = run_probe(contexts[0])
                elif workload.faults:
                    # Imported here, so that numpy does not swell the orchestrator of a plain run.
                    from fairlane.trials.faults.trial import run_with_faults

                    drafts[0].outcome = run_with_faults(contexts[0])
                else:
                    self._schedule(drafts, contexts, filled)
                # Workers that cannot discard a cold window make way for new ones.
                is_cold = len(drafts) == 1 and "cold" in drafts[0].outcome.results.flags
                if not (is_cold and limits[0].discard_workers()):
                    break
                stack.close()
        except BrokerLostError as error:
            self._run_context.builds.check_intact()
            _end_all(drafts, Outcome.disturbed_by_host(str(error), lost_broker=True))
        except RefusedError as error:
            # What the broker once took is no mistake in the study, so the round is not given up.
            _end_all(drafts, Outcome("failed", str(error), "host", voids_attempt=block.has_run_before))
        shared_s = seconds_since(began_ns) - sum(draft.elapsed_s for draft in drafts)
        for draft in drafts:
            draft.elapsed_s += shared_s / len(drafts)

    def _schedule(
        self, drafts: Sequence[_Draft], contexts: Sequence[TrialContext], filled: FilledTopics | None
    ) -> None:
        release_freed_memory()
        with ExitStack() as workers:
            trials: list[ClientTrial] = []
            for draft, context in zip(drafts, contexts, strict=True):
                on_work = partial(self._recorder.beginning, draft.block, draft.slot)
                if draft.block.purpose == "preflight":
                    trials.append(Preflight(context, filled, None, on_work))
                else:
                    trials.append(ClientTrial(context, filled, self._ceiling(context, draft), on_work))
                workers.callback(trials[-1].guard.close)
            Scheduler(trials).run()
        voided = next((trial.guard.outcome for trial in trials if trial.voids_block), None)
        for draft, trial in zip(drafts, trials, strict=True):
            outcome = trial.guard.outcome or replace(voided or Outcome(), evidence=WorkerFacts())
            others = [other.noise for other in trials if other is not trial and other.noise]
            flags = without_shared_noise(outcome.results.flags, trial.noise, others)
            draft.outcome = replace(outcome, results=replace(outcome.results, flags=flags))
            draft.elapsed_s, draft.phases_s = trial.elapsed_s, dict(trial.phases_s)

    def _context(
        self, cluster: Cluster, draft: _Draft, topics: tuple[str, ...], limit: WarmupLimit
    ) -> TrialContext:
        block, slot, workload = draft.block, draft.slot, draft.block.scenario.workload
        stem = f"{slot.order:05d}-{block.attempt}" + (f".{limit.cold_windows}" if limit.cold_windows else "")
        if block.purpose != "measure":
            stem = f"{block.purpose}-{next(self._spare_numbers)}"
        pool = make_pool(workload.payload, workload.keys, workload.headers)
        return TrialContext(self._run_context, cluster, workload, slot.entry, pool, topics, stem, limit)

    def _fill(self, cluster: Cluster, workload: Workload, of_block: ExitStack) -> FilledTopics:
        with ExitStack() as stack:
            topics = stack.enter_context(fresh_topics(self._run_context, cluster, workload))
            pool = make_pool(workload.payload, workload.keys, workload.headers)
            filled = FilledTopics(topics, workload, pool)
            try:
                filled.write(cluster, self._run_context.cpus.client)
            except RefusedError:
                cluster.check_answering()
                stack.close()
                raise
            of_block.push(stack.pop_all())
        return filled

    def _ceiling(self, context: TrialContext, of: _Draft) -> float | None:
        key = ceiling_key(context.workload, context.entry)
        if context.harness.library.null_client and key not in self._ceilings:
            draft, began_ns = _Draft(of.block, of.slot), time.monotonic_ns()
            outcome = run_ceiling(replace(context, stem=f"ceiling-{context.stem}"))
            draft.outcome = replace(
                outcome, voids_attempt=False, evidence=replace(outcome.evidence, workers=())
            )
            draft.elapsed_s = seconds_since(began_ns)
            self._recorder.record(draft.as_record("ceiling"))
            if outcome.blame != "host":
                self._ceilings[key] = outcome.results.figures.get("msgs_per_s")
        return self._ceilings.get(key)


def _end_all(drafts: Sequence[_Draft], outcome: Outcome) -> None:
    for draft in drafts:
        draft.outcome = outcome
