"""Sets of logical CPUs, written as the kernel writes them: 0-3,8."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from fairlane.model.base import Frozen

_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")


def parse_cpus(text: str) -> frozenset[int]:
    cpus: set[int] = set()
    for part in "".join(text.split()).split(","):
        match = _RANGE.fullmatch(part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise ValueError(f'{text!r} is not a list of CPUs; write it like "0-3,8"')
        cpus.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return frozenset(cpus)


def format_cpus(cpus: Iterable[int]) -> str:
    spans = []
    for _, members in groupby(enumerate(sorted(cpus)), lambda pair: pair[1] - pair[0]):
        run = [cpu for _, cpu in members]
        spans.append(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}")
    return ",".join(spans)


CpuSet = Annotated[
    frozenset[int],
    BeforeValidator(lambda value: parse_cpus(value) if isinstance(value, str) else value),
    PlainSerializer(format_cpus, return_type=str),
]


class CpuRequest(Frozen):
    """The CPU sets that a study asks for by hand."""

    broker: CpuSet
    client: CpuSet
    orchestrator: CpuSet | None = None


class CpuLayout(Frozen):
    """Where everything runs. In a latency trial, `producer` and `consumer` split `client`."""

    broker: CpuSet
    orchestrator: CpuSet
    client: CpuSet
    producer: CpuSet
    consumer: CpuSet
    broker_cores: int
    client_cores: int

    @property
    def in_use(self) -> frozenset[int]:
        return self.broker | self.orchestrator | self.client
