"""Works through a run's plan, from wherever its records end."""

from collections.abc import Sequence
from functools import partial

from fairlane.common.clock import format_duration
from fairlane.common.errors import HostError
from fairlane.host.facts import host_id
from fairlane.kafka.cluster import Cluster
from fairlane.model.manifest import Manifest
from fairlane.model.trial import Trial
from fairlane.results.reading import read_run
from fairlane.results.writing import append_line, write_whole
from fairlane.runner.planning.capacity import RateGroup, probe_block, rate_groups, with_capacity
from fairlane.runner.planning.estimate import REPORT_S, Estimator, spent_s
from fairlane.runner.planning.more_rounds import after_round
from fairlane.runner.planning.plan import BlockHistory, blocks_of, plan_preflight, sharing_turns
from fairlane.runner.progress import describe
from fairlane.runner.setup import Setup
from fairlane.trials.block import Block, HostFault, Slot

_HOPELESS_BLOCKS = 3
_REPORT_EVERY_S = 120  # at most, since one takes seconds


class Rounds:
    def __init__(self, setup: Setup, manifest: Manifest, history: BlockHistory) -> None:
        self._run_context = run_context = setup.run_context
        self._manifest = manifest
        self._history = history
        self._brokers, self._progress, self._interrupts = setup.brokers, setup.progress, setup.interrupts
        self._estimator = Estimator(manifest.study, manifest.cpus, run_context.journal.read())
        self._backend, self._runner = setup.backend, setup.backend.block_runner(run_context, self)
        self._pending = history.unfinished(blocks_of(manifest))
        self._host = host_id(manifest.seed) if manifest.shard else None
        self._block_began_s: float | None = None
        self._preflight_failures: list[Trial] = []
        self._probed_rate: float | None = None
        spent_before_s = (
            spent_s(read_run(run_context.folder).records, run_context.journal.read())
            if manifest.sequential
            else 0
        )
        self._began_s = self._backend.now_s() - spent_before_s

    def seconds_left(self) -> float:
        if (plan := self._manifest.sequential) and plan.budget_s:
            return max(0.0, self._began_s + plan.budget_s - self._backend.now_s())
        running = self._brokers.running
        block_s = 0.0 if self._block_began_s is None else self._backend.now_s() - self._block_began_s
        this_block_s = self._estimator.seconds(sharing_turns(self._pending), running) if self._pending else 0
        rounds_s = self._estimator.seconds(self._pending, running) - min(block_s, this_block_s)
        return rounds_s + self._estimator.probes_s(self._unmeasured())

    def preflight(self) -> list[Trial]:
        """Gives the trials that failed."""
        blocks = plan_preflight(self._manifest.own_study)
        self._progress.say(f"Preflight: {sum(len(block.slots) for block in blocks)} short trials.")
        for block in blocks:
            self._show("preflight")
            self._run_block(block)
        return self._preflight_failures

    def fit_rates(self) -> Manifest:
        for group in self._unmeasured():
            self._fit_rates(group)
        return self._manifest

    def run(self) -> None:
        hopeless, reported_s = 0, self._backend.now_s()
        while self._has_more():
            blocks = sharing_turns(self._pending)
            block, fault = blocks[0], self._run_block(*blocks)
            hopeless = hopeless + 1 if fault else 0
            if fault and hopeless == _HOPELESS_BLOCKS:
                raise HostError(
                    f"Every attempt at {hopeless} blocks in a row failed, the last because {fault.reason}. "
                    f"See {self._run_context.folder.broker_log}, "
                    "fix the cause, then use `fairlane resume`."
                )
            del self._pending[: len(blocks)]
            is_round_over = not self._pending or self._pending[0].round != block.round
            is_due = self._backend.now_s() - reported_s > _REPORT_EVERY_S and not self._manifest.shard
            if is_round_over and is_due and (self._pending or self._manifest.unstopped):
                self._backend.write_report(self._run_context.folder, self._progress.say)
                reported_s = self._backend.now_s()

    def _has_more(self) -> bool:
        """A sequential run first decides who goes on, if a round has ended since it last did."""
        ended = self._pending[0].round - 1 if self._pending else self._manifest.study.rounds
        if (plan := self._manifest.sequential) and self._manifest.unstopped and ended > plan.judged_rounds:
            before, folder = len(self._manifest.unstopped), self._run_context.folder
            self._run_context.idle_workers.clear()
            look = partial(self._backend.stops_after, folder, ended)
            self._manifest = after_round(self._manifest, ended, look, self._fits)
            write_whole(folder.manifest, self._manifest, indent=1)
            unfinished = self._history.unfinished(blocks_of(self._manifest))
            self._pending = [each for each in unfinished if each.round > ended]
            if 0 < (left := len(self._manifest.unstopped)) < before:
                self._progress.say(f"After round {ended}, {left} of its {before} trials are repeated.")
        return bool(self._pending)

    def _fits(self, blocks: list[Block]) -> bool:
        return self._estimator.seconds(blocks, self._brokers.running) + 2 * REPORT_S <= self.seconds_left()

    def _unmeasured(self) -> list[RateGroup]:
        return rate_groups(self._manifest.own_study, self._manifest.capacities)

    def _fit_rates(self, group: RateGroup) -> None:
        self._progress.say(f"Measuring the capacity for {', '.join(each.id for each in group.scenarios)}.")
        capacity = None
        for scenario, entry in group.probes:
            self._probed_rate = None
            if fault := self._run_block(probe_block(scenario, entry, capacity or group.enough)):
                raise HostError(
                    f"The capacity could not be measured, because {fault.reason}. "
                    "Fix the cause, then use `fairlane resume`."
                )
            capacity = self._probed_rate or capacity
        fitted = with_capacity(self._manifest, group, capacity)
        write_whole(self._run_context.folder.manifest, fitted, indent=1)
        for note in fitted.study.notes[len(self._manifest.study.notes) :]:
            self._progress.say(f"Note: {note}")
        self._manifest = fitted
        self._pending = self._history.unfinished(blocks_of(fitted))

    def _run_block(self, *planned: Block) -> HostFault | None:
        """Gives the last fault, if every try had one. A resume then tries the blocks again."""
        self._show("starting the broker")
        with self._runner:
            attempt = partial(self._try_blocks, planned)
            return self._brokers.run_with_retries(planned[0].scenario.broker, self._estimator, attempt)

    def _try_blocks(self, planned: Sequence[Block], cluster: Cluster, is_last_try: bool) -> HostFault | None:
        blocks = [self._history.next_attempt(each) if each.purpose == "measure" else each for each in planned]
        journal = self._run_context.journal
        for block in blocks:
            journal.write("block", name=block.scenario.id, block=block.number, attempt=block.attempt)
        self._block_began_s = self._backend.now_s()
        fault = self._runner.run(cluster, *blocks, is_last_try=is_last_try)
        elapsed_s, self._block_began_s = self._backend.now_s() - self._block_began_s, None
        if not fault and blocks[0].purpose == "measure":
            for block, whole_s in zip(
                blocks, self._estimator.of_whole_blocks(blocks, elapsed_s), strict=True
            ):
                journal.write(
                    "block-ended",
                    name=block.scenario.id,
                    block=block.number,
                    attempt=block.attempt,
                    elapsed_s=whole_s,
                )
                self._estimator.saw_block(block.scenario.id, whole_s)
        return fault

    def beginning(self, block: Block, slot: Slot) -> None:
        stage = f"round {block.round}" if block.round else block.purpose
        self._show(f"{stage}: {block.scenario.id}, {slot.entry.client}")

    def record(self, trial: Trial) -> None:
        trial = trial.model_copy(update={"host": self._host})
        with self._interrupts.held():
            append_line(self._run_context.folder.trials, trial)
            self._history.add(trial)
        if trial.purpose == "measure":
            place = f"[{self._history.done}/{self._manifest.planned_trials}] round {trial.round}"
            self._progress.say(
                f"{place}, {describe(trial)} ({format_duration(self.seconds_left())} left)", trial
            )
        elif trial.purpose == "capacity" and trial.is_measured:
            self._probed_rate = trial.figures.get("max_rate")
            held = f"{self._probed_rate:,.0f} msg/s" if self._probed_rate else "no rate"
            self._progress.say(f"capacity, {trial.scenario}, {trial.client}: {held} held")
        elif trial.status != "ok":
            self._progress.say(f"{trial.purpose}, {describe(trial)}")
            if trial.purpose == "preflight" and not trial.voids_attempt:
                self._preflight_failures.append(trial)

    def _show(self, doing: str) -> None:
        self._progress.show(doing, self._history.done, self._manifest.planned_trials, self.seconds_left())
