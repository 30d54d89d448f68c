"""Runs a block, or blocks that share their turns. Each trial has topics as fresh as the last one's."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, groupby
from typing import Any, Protocol

from fairlane.common.clock import seconds_since, timestamp
from fairlane.host.own_process import release_freed_memory
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.model.kinds import kind_of
from fairlane.model.study import Entry, Scenario
from fairlane.model.trial import Purpose, Trial
from fairlane.model.workload import Workload
from fairlane.trials.context import TrialContext
from fairlane.trials.kinds.ceiling import ceiling_key, run_ceiling
from fairlane.trials.kinds.probe import Probe
from fairlane.trials.measure.flags import without_shared_noise
from fairlane.trials.measure.warmup_limit import WarmupLimit
from fairlane.trials.outcome import Outcome, WorkerFacts
from fairlane.trials.pool import make_pool
from fairlane.trials.prefill import FilledTopics
from fairlane.trials.run_context import RunContext
from fairlane.trials.scheduler import Scheduler
from fairlane.trials.topics import fresh_topics
from fairlane.trials.trial import PROCEDURES, ClientTrial, Preflight
from fairlane.trials.workers.reuse import Lease


@dataclass(frozen=True)
class Slot:
    entry: Entry
    order: int
    lease: Lease | None = None  # None outside the rounds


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


class Recorder(Protocol):
    def beginning(self, block: Block, slot: Slot) -> None:
        """Its client is about to work."""

    def record(self, trial: Trial) -> None:
        """Makes the trial safe on disk."""


@dataclass
class Draft:
    """A trial that is yet to be recorded."""

    block: Block
    slot: Slot
    outcome: Outcome = field(default_factory=Outcome)
    started_at: str = field(default_factory=timestamp)
    elapsed_s: float = 0.0
    phases_s: dict[str, float] = field(default_factory=dict)

    @property
    def workload(self) -> Workload:
        return self.block.scenario.workload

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
    """The blocks that run within one `with` read the same prefill, where its shape is the same."""

    def __init__(self, run_context: RunContext, recorder: Recorder) -> None:
        self._run_context = run_context
        self._recorder = recorder
        self._ceilings: dict[str, float | None] = {}
        self._spare_numbers = count(len(list(run_context.folder.logs.iterdir())) + 1)
        self._filled: dict[str, FilledTopics] = {}  # by the shape of their log
        self._filled_topics = ExitStack()

    def __enter__(self) -> None:
        self._filled = {}

    def __exit__(self, *error: Any) -> None:
        self._filled_topics.__exit__(*error)

    def run(self, cluster: Cluster, *blocks: Block, is_last_try: bool) -> HostFault | None:
        """A fault ends the attempt. On the last try, the trials that are left are recorded as failed."""
        fault: HostFault | None = None
        self._run_context.idle_workers.begin_round(blocks[0].round)
        places = [(block, slot) for block in blocks for slot in block.slots]
        for together in [places] if blocks[0].scenario.workload.interleave else [[each] for each in places]:
            drafts = [
                Draft(block, slot, Outcome("skipped", slot.entry.skip or "")) for block, slot in together
            ]
            running = [draft for draft in drafts if not draft.slot.entry.skip]
            with ExitStack() as topics:
                if fault:
                    _end_all(running, Outcome.disturbed_by_host(fault.reason))
                elif running:
                    self.run_together(cluster, running, topics)
                for draft in drafts:
                    if draft.outcome.voids_attempt and not fault:
                        fault = HostFault(draft.outcome.reason, draft.outcome.lost_broker)
                        if fault.lost_broker:  # its topics go with it
                            topics.pop_all()
                            self._filled_topics.pop_all()
                            self._filled = {}
                    self._recorder.record(draft.as_record(draft.block.purpose))
                    if fault and not is_last_try:
                        return fault
        return fault

    def run_together(self, cluster: Cluster, drafts: Sequence[Draft], stack: ExitStack) -> None:
        """Gives each draft its outcome and its times. Their topics last as long as the stack."""
        block, began_ns = drafts[0].block, time.monotonic_ns()
        self._recorder.beginning(block, drafts[0].slot)
        try:
            topics = self._topics_for(cluster, drafts, stack)
            limits = [WarmupLimit(draft.workload.warmup) for draft in drafts]
            while True:
                contexts = list(map(partial(self._context, cluster), drafts, topics, limits))
                self._schedule(drafts, contexts)
                # Workers that cannot discard a cold window make way for new ones.
                is_cold = len(drafts) == 1 and "cold" in drafts[0].outcome.results.flags
                if not (is_cold and limits[0].discard_workers()):
                    break
                stack.close()
                topics = self._topics_for(cluster, drafts, stack)
        except BrokerLostError as error:
            self._run_context.builds.check_intact()
            _end_all(drafts, Outcome.disturbed_by_host(str(error), lost_broker=True))
        except RefusedError as error:
            # If the broker accepted this before, retry the block.
            _end_all(drafts, Outcome("failed", str(error), "host", voids_attempt=block.has_run_before))
        shared_s = seconds_since(began_ns) - sum(draft.elapsed_s for draft in drafts)
        for draft in drafts:
            draft.elapsed_s += shared_s / len(drafts)

    def _topics_for(
        self, cluster: Cluster, drafts: Sequence[Draft], stack: ExitStack
    ) -> list[tuple[str, ...]]:
        if kind_of(drafts[0].workload).is_prefilled:
            filled = [self._fill(cluster, draft.workload) for draft in drafts]
            cluster.wait_idle()
            return [tuple(each.ends) for each in filled]
        topics: list[tuple[str, ...]] = []
        for workload, own in groupby(draft.workload for draft in drafts):
            clients = len(list(own))
            made = stack.enter_context(
                fresh_topics(
                    self._run_context, cluster, workload, clients, among=len(drafts), is_first=not topics
                )
            )
            topics += [made[index::clients] for index in range(clients)]
        return topics

    def _schedule(self, drafts: Sequence[Draft], contexts: Sequence[TrialContext]) -> None:
        release_freed_memory()
        with ExitStack() as workers:
            trials: list[ClientTrial] = []
            for draft, context in zip(drafts, contexts, strict=True):
                trials.append(self._trial(draft, context))
                workers.callback(trials[-1].guard.close)
            Scheduler(trials).run()
        voided = next((trial.guard.outcome for trial in trials if trial.voids_block), None)
        for draft, trial in zip(drafts, trials, strict=True):
            outcome = trial.guard.outcome or replace(voided or Outcome(), evidence=WorkerFacts())
            others = [other.noise for other in trials if other is not trial and other.noise]
            flags = without_shared_noise(outcome.results.flags, trial.noise, others)
            draft.outcome = replace(outcome, results=replace(outcome.results, flags=flags))
            draft.elapsed_s, draft.phases_s = trial.elapsed_s, dict(trial.phases_s)

    def _trial(self, draft: Draft, context: TrialContext) -> ClientTrial:
        purpose, on_work = draft.block.purpose, partial(self._recorder.beginning, draft.block, draft.slot)
        if purpose == "preflight":
            return Preflight(context, on_work=on_work)
        procedure = Probe if purpose == "capacity" else PROCEDURES[type(context.kind)]
        ceiling = self._ceiling(context, draft) if procedure.has_ceiling else None
        return ClientTrial(context, procedure, ceiling, on_work)

    def _context(
        self, cluster: Cluster, draft: Draft, topics: tuple[str, ...], limit: WarmupLimit
    ) -> TrialContext:
        block, slot, workload = draft.block, draft.slot, draft.block.scenario.workload
        stem = f"{slot.order:05d}-{block.attempt}" + (f".{limit.cold_windows}" if limit.cold_windows else "")
        if block.purpose != "measure":
            stem = f"{block.purpose}-{next(self._spare_numbers)}"
        pool = make_pool(workload.payload, workload.keys, workload.headers)
        return TrialContext(
            self._run_context,
            cluster,
            workload,
            slot.entry,
            pool,
            topics,
            stem,
            limit,
            self._filled.get(workload.shape_of_log),
            slot.lease,
        )

    def _fill(self, cluster: Cluster, workload: Workload) -> FilledTopics:
        if known := self._filled.get(workload.shape_of_log):
            return known
        with ExitStack() as stack:
            topics = stack.enter_context(
                fresh_topics(self._run_context, cluster, workload, is_first=not self._filled)
            )
            pool = make_pool(workload.payload, workload.keys, workload.headers)
            filled = FilledTopics(topics, workload, pool)
            try:
                filled.write(cluster, self._run_context.cpus.client)
            except RefusedError:
                cluster.check_answering()
                stack.close()
                raise
            self._filled_topics.push(stack.pop_all())
        self._filled[workload.shape_of_log] = filled
        return filled

    def _ceiling(self, context: TrialContext, of: Draft) -> float | None:
        key = ceiling_key(context.workload, context.entry)
        if context.harness.library.null_client and key not in self._ceilings:
            draft, began_ns = Draft(of.block, of.slot), time.monotonic_ns()
            outcome = run_ceiling(replace(context, stem=f"ceiling-{context.stem}"))
            draft.outcome = replace(
                outcome, voids_attempt=False, evidence=replace(outcome.evidence, workers=())
            )
            draft.elapsed_s = seconds_since(began_ns)
            self._recorder.record(draft.as_record("ceiling"))
            if outcome.blame != "host":
                self._ceilings[key] = outcome.results.figures.get("msgs_per_s")
        return self._ceilings.get(key)


def _end_all(drafts: Sequence[Draft], outcome: Outcome) -> None:
    for draft in drafts:
        draft.outcome = outcome
