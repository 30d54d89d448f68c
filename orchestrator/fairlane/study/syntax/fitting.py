"""Sizes that follow the host or the scenario, and what a scenario needs of the host."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fairlane.clients.spelling import quoted
from fairlane.common.errors import BadValueError
from fairlane.common.sizes import MIB, format_size
from fairlane.study.syntax import units, values
from fairlane.study.syntax.tree import Node, Pairs, Scalar
from fairlane.study.syntax.values import Reader

NEEDS: dict[str, Reader[int]] = {
    "client_cores": values.count(1, 10_000),
    "broker_cores": values.count(1, 10_000),
    "memory": values.size(MIB),
}
_STEP = 16 * MIB
_PER_CORE = re.compile(r"(.*)\sper\s+core", re.IGNORECASE)
_OF_CAPACITY = re.compile(r"(.*?)\s+of\s+capacity", re.IGNORECASE)
_LEAST_SHARE = 0.001
_PER_INSTANCE = re.compile(r"(.*)/\s*instances", re.IGNORECASE)


@dataclass(frozen=True)
class HostSize:
    client_cores: int
    broker_cores: int
    memory_bytes: int

    @property
    def cores(self) -> int:
        return min(self.client_cores, self.broker_cores)


@dataclass(frozen=True)
class Fitted:
    """`want`, unless that is more than `share` of the `whole`."""

    want: int
    share: float
    whole: str

    def within(self, whole_bytes: int | None) -> int:
        if whole_bytes is None or self.want <= self.share * whole_bytes:
            return self.want
        return min(self.want, max(_STEP, int(self.share * whole_bytes) // _STEP * _STEP))


@dataclass(frozen=True)
class PerInstance:
    total: int

    def each(self, instances: int) -> int:
        return max(1, self.total // instances)


@dataclass(frozen=True)
class Scaled:
    """`want`, unless that is more than the host is allowed."""

    want: float
    per_core: float | None = None  # of the smaller of the two CPU sets
    capacity_share: float | None = None

    def on(self, host: HostSize | None) -> float:
        """Before the capacity is known."""
        return min(self.want, self.per_core * host.cores) if host and self.per_core else self.want


def scaled(read_amount: Reader[object], *, by_capacity: bool = False) -> Reader[object]:
    example = "{want: 120, at_most: 6 per core}"
    if by_capacity:
        example = "{want: 50k, at_most: 40% of capacity} or {want: 50k, at_most: 5k per core}"

    def amount(node: Node) -> float:
        if not isinstance(found := read_amount(node), int | float):
            raise BadValueError(f"takes two numbers, like {example}", node.place)
        return found

    def read_cap(node: Node) -> dict[str, float]:
        typed = values.text(node)
        if match := _PER_CORE.fullmatch(typed):
            return {"per_core": amount(Scalar(node.place, match[1]))}
        if by_capacity and (match := _OF_CAPACITY.fullmatch(typed)):
            if not _LEAST_SHARE <= (share := units.parse_share(match[1])) <= 1:
                raise BadValueError(f"{quoted(typed)} is beyond the limits; give 0.1% to 100%", node.place)
            return {"capacity_share": share}
        raise BadValueError(f"{quoted(typed)} is not a cap; write it like {example}", node.place)

    def read(node: Node) -> object:
        if not isinstance(node, Pairs):
            return read_amount(node)
        want, at_most = values.exact_fields(node, ("want", "at_most"), example)
        listed = values.list_of(read_cap)(at_most)
        caps = {name: cap for each in listed for name, cap in each.items()}
        if not caps or len(caps) < len(listed):
            raise BadValueError(f"takes one cap of each kind, like {example}", at_most.place)
        return Scaled(amount(want), **caps)

    return read


def fitted_size(least: int, *wholes: str) -> Reader[int | Fitted]:
    read_size = values.size(least)

    def read(node: Node) -> int | Fitted:
        if not isinstance(node, Pairs):
            return read_size(node)
        example = f"25% of {wholes[0]}"
        want, at_most = values.exact_fields(node, ("want", "at_most"), f"{{want: 8GiB, at_most: {example}}}")
        typed = values.text(at_most)
        share, _, whole = (part.strip() for part in typed.lower().partition(" of "))
        if whole not in wholes or not 0 < units.parse_share(share) <= 1:
            raise BadValueError(
                f"{quoted(typed)} is not a share of {' or '.join(wholes)}; write it like {example}",
                at_most.place,
            )
        return Fitted(read_size(want), units.parse_share(share), whole)

    return read


def divisible(read_total: Reader[int]) -> Reader[int | PerInstance]:
    """Also takes a total to share out, such as `256MiB / instances`."""

    def read(node: Node) -> int | PerInstance:
        if isinstance(node, Scalar) and (match := _PER_INSTANCE.fullmatch(node.text.strip())):
            if (total := read_total(replace(node, text=match[1]))) < 1:
                raise BadValueError("only an amount above 0 can be divided among the instances")
            return PerInstance(total)
        return read_total(node)

    return read


def unmet_needs(needs: Mapping[str, int], host: HostSize | None) -> str | None:
    if host is None:
        return None
    has = {"client_cores": host.client_cores, "broker_cores": host.broker_cores, "memory": host.memory_bytes}
    unmet = [
        f"{format_size(least)} of memory, and this host has {format_size(has[name])}"
        if name == "memory"
        else f"{least} {name.replace('_', ' ')}, and this host has {has[name]}"
        for name, least in needs.items()
        if has[name] < least
    ]
    return f"it needs {'; and '.join(unmet)}" if unmet else None
