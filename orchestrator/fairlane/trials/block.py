"""Runs one block: a scenario's trials, back to back, each on a topic as fresh as the last one's."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from typing import Protocol

from fairlane.host.memory import release_freed_memory
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.kafka.external import run_prefix
from fairlane.kafka.topics import topic_settings
from fairlane.model.clock import seconds_since, timestamp
from fairlane.model.errors import HostError
from fairlane.model.study import Entry, Scenario, Workload
from fairlane.model.trial import Purpose, Trial
from fairlane.trials.context import TrialContext
from fairlane.trials.kinds.ceiling import ceiling_key
from fairlane.trials.measure.warmup_limit import WarmupLimit
from fairlane.trials.pool import make_pool
from fairlane.trials.prefill import FilledTopics
from fairlane.trials.run_context import RunContext
from fairlane.trials.trial import Outcome, lost_broker, run_ceiling, run_preflight, run_trial, spoilt_by_host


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
class Setback:
    """A fault of the host, for which a block has to run again."""

    reason: str
    lost_broker: bool


RunBlock = Callable[[Block, bool], Setback | None]


class Recorder(Protocol):
    def beginning(self, block: Block, slot: Slot) -> None: ...

    def record(self, trial: Trial) -> None:
        """Makes the trial safe on disk."""


@contextmanager
def fresh_topics(run_context: RunContext, cluster: Cluster, workload: Workload) -> Iterator[tuple[str, ...]]:
    stem = run_prefix(cluster.spec, run_context.run_id) + secrets.token_hex(4)
    topics = tuple(f"{stem}-{number}" for number in range(workload.topics))
    run_context.journal.write("topic", name=",".join(topics))
    cluster.settle()
    cluster.mark_storage(with_commits=workload.commit != "none")
    cluster.admin.create(
        topics, workload.partitions, workload.replication, topic_settings(workload, cluster.spec)
    )
    yield topics
    # After an exception the broker goes as a whole, or the journal tells what to delete.
    try:
        with suppress(BrokerLostError):  # the next trial finds that out
            cluster.admin.delete(topics)
    except RefusedError as error:
        raise HostError(
            f"Cannot delete {', '.join(topics)}: {error}\nEvery trial would leave a topic behind. "
            "Allow the deletion, then use `fairlane resume`."
        ) from error


class BlockRunner:
    def __init__(self, run_context: RunContext, recorder: Recorder) -> None:
        self._run_context = run_context
        self._recorder = recorder
        self._ceilings: dict[str, float | None] = {}
        self._spare_numbers = count(len(list(run_context.folder.logs.iterdir())) + 1)

    def run(self, cluster: Cluster, block: Block, *, is_last_try: bool) -> Setback | None:
        """A setback ends the attempt. On the last try, the trials that are left are recorded as failed."""
        with self.on_one_fill(cluster, block.scenario.workload) as run_block:
            return run_block(block, is_last_try)

    @contextmanager
    def on_one_fill(self, cluster: Cluster, workload: Workload) -> Iterator[RunBlock]:
        """For several blocks of one workload, whose consumers then read the same topics."""
        with ExitStack() as of_block:
            yield partial(
                self._run, cluster, cache(lambda: self._fill(cluster, workload, of_block)), of_block
            )

    def _run(
        self,
        cluster: Cluster,
        fill: Callable[[], FilledTopics],
        of_block: ExitStack,
        block: Block,
        is_last_try: bool,
    ) -> Setback | None:
        setback: Setback | None = None
        for slot in block.slots:
            self._recorder.beginning(block, slot)
            with ExitStack() as of_trial:
                draft = _Draft(block, slot)
                if slot.entry.skip:
                    outcome: Outcome = {"status": "skipped", "reason": slot.entry.skip}
                elif setback:
                    outcome = spoilt_by_host(setback.reason)
                else:
                    outcome = self._outcome(cluster, draft, fill, of_trial)
                if outcome.get("voids_attempt") and not setback:
                    setback = Setback(outcome["reason"], outcome.pop("lost_broker", False))
                    if setback.lost_broker:  # its topics go with it
                        of_trial.pop_all()
                        of_block.pop_all()
                self._recorder.record(draft.finish(outcome, block.purpose))
            if setback and not is_last_try:
                break
        return setback

    def _outcome(
        self, cluster: Cluster, draft: "_Draft", fill: Callable[[], FilledTopics], of_trial: ExitStack
    ) -> Outcome:
        workload = draft.block.scenario.workload
        try:
            if workload.kind == "consume":
                filled = fill()
                cluster.wait_idle()
                return self._trial(cluster, draft, tuple(filled.ends), filled, WarmupLimit(workload.warmup))
            limit = WarmupLimit(workload.warmup)
            while True:
                topics = of_trial.enter_context(fresh_topics(self._run_context, cluster, workload))
                outcome = self._trial(cluster, draft, topics, None, limit)
                # Workers that cannot forget a cold window make way for new ones.
                if not ("cold" in outcome.get("flags", {}) and limit.discard_workers()):
                    return outcome
                of_trial.close()
        except BrokerLostError as error:
            self._run_context.builds.check_intact()
            return lost_broker(str(error))
        except RefusedError as error:
            # What the broker once took is no mistake in the study, so the round is not given up.
            return spoilt_by_host(str(error)) | {"voids_attempt": draft.block.has_run_before}

    def _fill(self, cluster: Cluster, workload: Workload, of_block: ExitStack) -> FilledTopics:
        with ExitStack() as stack:
            topics = stack.enter_context(fresh_topics(self._run_context, cluster, workload))
            filled = FilledTopics(topics, workload, make_pool(workload.payload, workload.keys))
            try:
                filled.write(cluster, self._run_context.cpus.client)
            except RefusedError:
                cluster.check_answering()
                stack.close()
                raise
            of_block.push(stack.pop_all())
        return filled

    def _trial(
        self,
        cluster: Cluster,
        draft: "_Draft",
        topics: tuple[str, ...],
        filled: FilledTopics | None,
        limit: WarmupLimit,
    ) -> Outcome:
        block, slot = draft.block, draft.slot
        workload = block.scenario.workload
        pool = make_pool(workload.payload, workload.keys)
        release_freed_memory()

        def context(stem: str) -> TrialContext:
            return TrialContext(self._run_context, cluster, workload, slot.entry, pool, topics, stem, limit)

        if block.purpose == "preflight":
            return run_preflight(context(f"preflight-{next(self._spare_numbers)}"), filled)
        stem = f"{slot.order:05d}-{block.attempt}" + (f".{limit.cold_windows}" if limit.cold_windows else "")
        ceiling = self._ceiling(context(f"ceiling-{stem}"), _Draft(block, slot))
        return run_trial(context(stem), filled, ceiling)

    def _ceiling(self, context: TrialContext, draft: "_Draft") -> float | None:
        key = ceiling_key(context.workload, context.entry)
        if context.harness.library.null_client and key not in self._ceilings:
            trial = draft.finish(run_ceiling(context) | {"workers": (), "voids_attempt": False}, "ceiling")
            self._recorder.record(trial)
            if trial.blame != "host":
                self._ceilings[key] = trial.figures.get("msgs_per_s")
        return self._ceilings.get(key)


class _Draft:
    """A trial that has begun."""

    def __init__(self, block: Block, slot: Slot) -> None:
        self.block = block
        self.slot = slot
        self._started_at = timestamp()
        self._started_ns = time.monotonic_ns()

    def finish(self, outcome: Outcome, purpose: Purpose) -> Trial:
        block, elapsed_s = self.block, seconds_since(self._started_ns)
        phases = outcome.get("phases_s", {})
        in_rounds = purpose == "measure"
        return Trial(
            scenario=block.scenario.id,
            client=self.slot.entry.client,
            round=block.round if in_rounds else 0,
            order=self.slot.order if in_rounds else 0,
            block=block.number if in_rounds else 0,
            attempt=block.attempt,
            purpose=purpose,
            started_at=self._started_at,
            elapsed_s=elapsed_s,
            workload=block.scenario.workload,
            entry=self.slot.entry,
            **outcome | {"phases_s": phases | {"overhead": elapsed_s - sum(phases.values())}},
        )
