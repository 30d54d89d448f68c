"""The order of a run's blocks, and which of them are still to do. Pure: resume relies on that."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, groupby, takewhile

from fairlane.common.sizes import MIB
from fairlane.model.kinds import PREFLIGHT_RATE, kind_of
from fairlane.model.manifest import Manifest
from fairlane.model.study import Broker, Scenario, Study
from fairlane.model.trial import Trial
from fairlane.model.workload import Warmup
from fairlane.trials.block import Block, Slot
from fairlane.trials.workers.reuse import Lease

FAILURES_BEFORE_SETTING_ASIDE = 3
# In a shorter run that someone watches, the first round is preflight enough.
PREFLIGHT_FROM_S = 15 * 60


def plan_blocks(study: Study, seed: int) -> list[Block]:
    blocks: list[Block] = []
    orders = count(1)
    fresh = {
        (each.id, entry.client): study.needs_fresh_process(each, entry.client)
        for each in study.scenarios
        for entry in each.entries
    }
    for round_number in range(1, study.rounds + 1):
        for scenario in _shuffled(study.scenarios, seed, round_number):
            entries = scenario.entries
            turn = (_draw(seed, scenario.id) + round_number) % len(entries)
            slots = tuple(
                Slot(entry, next(orders), Lease(scenario.id, fresh[scenario.id, entry.client]))
                for entry in entries[turn:] + entries[:turn]
            )
            blocks.append(Block(scenario, slots, number=len(blocks) + 1, round=round_number))
    return blocks


def blocks_of(manifest: Manifest) -> list[Block]:
    """Those that this run has to do: a shard has only some, and so has a client that was stopped."""
    blocks = plan_blocks(manifest.study, manifest.seed)
    if manifest.sequential:
        own = {each.id for each in manifest.own_study.scenarios}
        cut = (_without_stopped(manifest, block) for block in blocks if block.scenario.id in own)
        return [block for block in cut if block.slots]
    return [blocks[number - 1] for number in manifest.shard.blocks] if manifest.shard else blocks


def _without_stopped(manifest: Manifest, block: Block) -> Block:
    due = (
        slot
        for slot in block.slots
        if block.round <= manifest.rounds_of(block.scenario.id, slot.entry.client)
    )
    return replace(block, slots=tuple(due))


def sharing_turns(blocks: Sequence[Block]) -> list[Block]:
    """The first, and those right after it that take turns with it."""
    first = blocks[0]
    return list(
        takewhile(
            lambda each: (
                each.round == first.round
                and each.scenario.id in (first.scenario.id, *first.scenario.turns_with)
            ),
            blocks,
        )
    )


def broker_starts(study: Study, seed: int) -> list[Broker]:
    """The set-ups that the rounds go through, in order."""
    one_each = list({repr(scenario.broker): scenario for scenario in study.scenarios}.values())
    rounds = (_shuffled(one_each, seed, number) for number in range(1, study.rounds + 1))
    return [broker for broker, _ in groupby(scenario.broker for each in rounds for scenario in each)]


def _shuffled(scenarios: Sequence[Scenario], seed: int, round_number: int) -> list[Scenario]:
    """Scenarios that share a broker set-up stay together, since each restart costs a warm-up.

    So do those that take turns together.
    """
    return sorted(
        (scenario for scenario in scenarios if scenario.entries),
        key=lambda scenario: (
            _draw(
                seed,
                round_number,
                scenario.broker.model_dump(exclude={"settings"}, exclude_defaults=True),
                sorted(scenario.broker.settings.items()),
            ),
            _draw(seed, round_number, min(scenario.turns_with, default=scenario.id)),
            _draw(seed, round_number, scenario.id),
        ),
    )


def _draw(*context: object) -> int:
    # A hash gives the same order under every Python version, which `random` does not promise.
    return int.from_bytes(hashlib.sha256(ascii(context).encode()).digest()[:8])


def plan_preflight(study: Study) -> list[Block]:
    """The shortest of trials for each client with each distinct set of settings."""
    seen: set[str] = set()
    blocks = []
    for scenario in study.scenarios:
        workload = scenario.workload
        shape = (
            workload.kind,
            workload.payload.size,
            workload.stamp,
            workload.prefill.codec,
            workload.topic_settings,
            workload.replication,
            bool(workload.groups),
            workload.commit,
            workload.headers,
            bool(workload.transaction),
        )
        slots = []
        for entry in scenario.entries:
            if not entry.skip and (key := repr((entry, shape, scenario.broker))) not in seen:
                seen.add(key)
                slots.append(Slot(entry, 0))
        small = workload.prefill.model_copy(update={"size": min(workload.prefill.size, MIB)})
        brief = scenario.with_workload(
            warmup=Warmup(messages=1),
            duration_s=0.1,
            prefill=small,
            messages=None,
            interleave=False,
            **kind_of(workload).preflight_changes,
        )
        if workload.capacity_share:
            brief = brief.with_workload(rate=PREFLIGHT_RATE)
        if slots:
            blocks.append(Block(brief, tuple(slots), purpose="preflight"))
    return sorted(blocks, key=lambda block: repr(block.scenario.broker))


class BlockHistory:
    """What the trials on record mean for the blocks to come."""

    def __init__(self, trials: Iterable[Trial] = ()) -> None:
        self._attempts: dict[int, int] = {}
        self._orders: defaultdict[int, set[int]] = defaultdict(set)  # of each block's last attempt
        self._streaks: dict[tuple[str, str], tuple[str, set[int]]] = {}
        self._proven_scenarios: set[str] = set()
        for trial in trials:
            self.add(trial)

    def add(self, trial: Trial) -> None:
        if trial.purpose != "measure":
            return
        if trial.attempt > self._attempts.get(trial.block, 0):
            self._attempts[trial.block] = trial.attempt
            self._orders[trial.block] = set()
        if not trial.voids_attempt:
            self._orders[trial.block].add(trial.order)
        key = (trial.scenario, trial.client)
        if trial.status == "ok":
            self._streaks.pop(key, None)
            self._proven_scenarios.add(trial.scenario)
        elif trial.blame == "client":
            reason, blocks = self._streaks.get(key, ("", set()))
            same = _without_numbers(reason) == _without_numbers(trial.reason or "")
            self._streaks[key] = (trial.reason or "", (blocks if same else set()) | {trial.block})

    @property
    def done(self) -> int:
        return sum(map(len, self._orders.values()))

    def is_finished(self, block: Block) -> bool:
        return self._orders[block.number] >= {slot.order for slot in block.slots}

    def unfinished(self, blocks: Iterable[Block]) -> list[Block]:
        return [block for block in blocks if not self.is_finished(block)]

    def next_attempt(self, block: Block) -> Block:
        """The whole block again, since its trials are compared with one another."""
        slots = tuple(self._set_aside(block.scenario.id, slot) for slot in block.slots)
        attempt = self._attempts.get(block.number, 0) + 1
        is_proven = block.scenario.id in self._proven_scenarios
        return replace(block, slots=slots, attempt=attempt, has_run_before=is_proven)

    def _set_aside(self, scenario_id: str, slot: Slot) -> Slot:
        reason, blocks = self._streaks.get((scenario_id, slot.entry.client), ("", set()))
        if len(blocks) < FAILURES_BEFORE_SETTING_ASIDE:
            return slot
        skip = f"set aside after failing the same way {len(blocks)} times running: {reason}"
        return replace(slot, entry=slot.entry.model_copy(update={"skip": skip}))


def _without_numbers(reason: str) -> str:
    return re.sub(r"[0-9a-f]{16,}|[0-9][0-9,.]*", "", reason)
