"""What a run set out to do, written before it did it."""

from dataclasses import dataclass
from typing import Any

from fairlane.common.clock import timestamp
from fairlane.model.base import Frozen
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_lines
from fairlane.results.writing import append_line


class Event(Frozen):
    # started, ready (preflight is over), finished, stopped; block, block-ended; broker-warm;
    # explain-started, explain-ready, explain-finished, explain-stopped;
    # load (on an existing cluster);
    # and the resources: topic, group, worker, broker
    event: str
    at: str
    name: str | None = None  # of a resource, or a block's scenario
    pid: int | None = None
    block: int | None = None
    attempt: int | None = None
    elapsed_s: float | None = None
    detail: str | None = None
    moved_bytes: int | None = None


@dataclass(frozen=True)
class Journal:
    folder: RunFolder

    def write(self, event: str, **fields: Any) -> None:
        append_line(self.folder.journal, Event(event=event, at=timestamp(), **fields), exclude_none=True)

    def read(self) -> list[Event]:
        return read_lines(self.folder.journal, Event)[0]

    def moved_bytes(self) -> int:
        """On an existing cluster. What was counted after a trial replaces what was booked before it."""
        return sum(
            {each.name: each.moved_bytes or 0 for each in self.read() if each.event == "load"}.values()
        )
