"""Divides a plan among hosts. Pure: each shard works out the same division by itself."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from pathlib import PurePath

from fairlane.common.errors import BadValueError, InputError
from fairlane.common.sizes import format_size
from fairlane.model.cpus import CpuLayout
from fairlane.model.manifest import Shard
from fairlane.model.study import Broker, Scenario, Study
from fairlane.runner.planning.capacity import rate_groups
from fairlane.runner.planning.estimate import Estimator
from fairlane.runner.planning.plan import plan_blocks
from fairlane.study import HostSize
from fairlane.study.syntax.units import parse_size
from fairlane.trials.block import Block

MOST_SHARDS = 1000
# Two VMs of one type can differ by a few pages of memory.
_MEMORY_STEP = 256 * 2**20


def parse_shard(typed: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", typed.strip())
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS:
        raise InputError(
            f"--shard: write which of how many, like 2/8. They count from 1, up to {MOST_SHARDS}."
        )
    return int(found[1]), int(found[2])


def parse_fit(typed: str) -> HostSize:
    advice = "--fit-to: write the client's cores, the broker's cores and the memory, like 4,3,30GiB."
    if not (found := re.fullmatch(r"([1-9][0-9]{0,3}), *([1-9][0-9]{0,3}), *(.+)", typed.strip())):
        raise InputError(advice)
    try:
        return HostSize(int(found[1]), int(found[2]), parse_size(found[3]))
    except BadValueError as error:
        raise InputError(f"{advice} {error}") from None


def describe_fit(cpus: CpuLayout, memory_bytes: int) -> str:
    """As --fit-to takes it."""
    memory = format_size(max(_MEMORY_STEP, memory_bytes // _MEMORY_STEP * _MEMORY_STEP))
    return f"{cpus.client_cores},{cpus.broker_cores},{memory}"


@dataclass
class _Share:
    """Blocks that stay on one host."""

    blocks: list[Block] = field(default_factory=list)
    work_s: float = 0.0


def divide(
    study: Study, seed: int, count: int, cpus: CpuLayout, *, is_sequential: bool = False
) -> list[Shard]:
    """The longest share goes first, each to the shard that would then end soonest.

    Each scenario costs a shard a preflight, so one that has the share's scenarios, and room, comes first.
    """
    estimator = Estimator(study, cpus)
    preflights_s = {each.id: estimator.preflight_s(study.with_scenarios([each])) for each in study.scenarios}
    waiting = sorted(_shares(study, seed, estimator, is_sequential), key=lambda share: -share.work_s)
    taken: list[list[_Share]] = [[] for _ in range(count)]

    def seconds(shares: Sequence[_Share]) -> float:
        starts = sum(map(estimator.broker_start_s, broker_starts_of(_in_running_order(shares))))
        checks = sum(preflights_s[name] for name in sorted(_scenarios_of(shares)))
        return starts + checks + sum(share.work_s for share in shares)

    room_s = seconds(waiting) / count
    for share in waiting:
        own = _scenarios_of([share])
        alike = [each for each in taken if own <= _scenarios_of(each) and seconds([*each, share]) <= room_s]
        min(alike or taken, key=lambda shares: (seconds([*shares, share]), len(shares))).append(share)
    digests = {scenario.id: _digest(study, scenario) for scenario in study.scenarios}
    all_bytes = study.rounds * sum(scenario.round_bytes for scenario in study.scenarios)
    return [
        Shard(
            number=number,
            count=count,
            blocks=tuple(block.number for block in blocks),
            scenarios=tuple(dict.fromkeys(block.scenario.id for block in blocks)),
            trials=sum(len(block.slots) for block in blocks),
            workloads_sha256=digests,
            cap_share=sum(block.scenario.round_bytes for block in blocks) / all_bytes if all_bytes else 1.0,
        )
        for number, blocks in enumerate(map(_in_running_order, taken), 1)
    ]


def shard_s(study: Study, seed: int, shard: Shard, cpus: CpuLayout) -> float:
    estimator, blocks = Estimator(study, cpus), plan_blocks(study, seed)
    own = study.with_scenarios(map(study.scenario, shard.scenarios))
    rounds_s = estimator.seconds([blocks[number - 1] for number in shard.blocks])
    return (
        rounds_s
        + estimator.probes_s(rate_groups(own))
        + estimator.ceilings_s(own)
        + estimator.preflight_s(own)
    )


def longest_shard_s(
    study: Study, cpus: CpuLayout, seed: int, count: int, *, is_sequential: bool = False
) -> float:
    return max(
        shard_s(study, seed, shard, cpus)
        for shard in divide(study, seed, count, cpus, is_sequential=is_sequential)
    )


def broker_starts_of(blocks: Sequence[Block]) -> list[Broker]:
    return [broker for broker, _ in groupby(block.scenario.broker for block in blocks)]


def _shares(study: Study, seed: int, estimator: Estimator, is_sequential: bool) -> list[_Share]:
    """Whatever is compared shares a host within a round.

    A rate that follows the host's capacity is measured once, so all its rounds stay where it was measured.
    In a sequential run all rounds of a comparison do, since the shard decides when it has had enough.
    """
    blocks = plan_blocks(study, seed)
    leader = {block.number: block.number for block in blocks}

    def find(number: int) -> int:
        while leader[number] != number:
            number = leader[number]
        return number

    def tie(tied: Iterable[Block]) -> None:
        roots = [find(block.number) for block in tied]
        leader.update(dict.fromkeys(roots, min(roots, default=0)))

    compared: defaultdict[object, set[str]] = defaultdict(set)
    for scenario in study.scenarios:  # its cases and swept values
        compared["name", scenario.name].add(scenario.id)
    for number, claim in enumerate(study.claims):
        compared["claim", number].update(subject.scenario for subject in claim.subjects)
    by_place = {(block.scenario.id, block.round): block for block in blocks}
    rounds, groups = range(1, study.rounds + 1), rate_groups(study)
    for ids in compared.values():
        for tied in [rounds] if is_sequential else [[round_] for round_ in rounds]:
            tie(by_place[name, round_] for name in ids for round_ in tied if (name, round_) in by_place)
    for group in groups:
        tie(by_place[scenario.id, round_] for scenario in group.scenarios for round_ in rounds)

    shares: defaultdict[int, _Share] = defaultdict(_Share)
    for block in blocks:
        shares[find(block.number)].blocks.append(block)
        shares[find(block.number)].work_s += estimator.guesses_s[block.scenario.id]
    for group in groups:
        shares[find(by_place[group.scenarios[0].id, 1].number)].work_s += estimator.probes_s([group])
    return list(shares.values())


def _scenarios_of(shares: Iterable[_Share]) -> set[str]:
    return {block.scenario.id for share in shares for block in share.blocks}


def _in_running_order(shares: Sequence[_Share]) -> list[Block]:
    """Shares that need the same brokers run together, in the plan's order, so that each starts once."""
    by_brokers: list[tuple[list[Broker], list[Block]]] = []
    for share in shares:
        brokers = broker_starts_of(share.blocks)
        for known, blocks in by_brokers:
            if all(each in known for each in brokers) and all(each in brokers for each in known):
                blocks += share.blocks
                break
        else:
            by_brokers.append((brokers, list(share.blocks)))
    return list(
        chain.from_iterable(sorted(blocks, key=lambda block: block.number) for _, blocks in by_brokers)
    )


def _digest(study: Study, scenario: Scenario) -> str:
    """Without the paths of files, which differ between hosts."""
    paths = {"workload": {"payload": {"file"}}, "broker": {"external": {"properties"}}}
    clients = [(each.name, PurePath(each.library).name, each.version) for each in study.clients]
    rest = study.model_dump(mode="json", include={"rounds", "claims", "gate", "absolute_gate"})
    content = [scenario.model_dump(mode="json", exclude=paths), clients, rest]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]
