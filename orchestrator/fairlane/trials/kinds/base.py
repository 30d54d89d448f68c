"""How a kind of trial is carried out: the calls that the scheduler makes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import inf

from fairlane.trials.measure.measurement import Measurement, Turn
from fairlane.trials.outcome import Results
from fairlane.trials.workers.group import WorkerGroup


class Procedure(ABC):
    has_ceiling = True  # its rate is held against the harness's own

    def __init__(self, group: WorkerGroup) -> None:
        self._group = group
        self._context = group.context
        self._workload = group.context.workload
        self.window_s = self._workload.duration_s  # what its turns add up to
        self.shortest_turn_s = inf
        self.can_discard = False

    @abstractmethod
    def start(self) -> None:
        """Returns when the workers are connected."""

    @abstractmethod
    def warm(self, *, is_first: bool) -> None:
        """Comes again after a discarded window."""

    @abstractmethod
    def measure(self, seconds: float, left_s: float) -> Turn:
        """For about `seconds`, and never beyond `left_s`. After a pause it leaves out the ramp."""

    def pause(self) -> bool:
        """The workers end their work, and stay connected. Only a kind that takes turns is asked.

        False if they are too far behind to wait for.
        """
        raise NotImplementedError

    def discard_turn(self) -> bool:
        """Keeps the latest turn out of the measurement, or gives False. Only asked if `can_discard`."""
        raise NotImplementedError

    @abstractmethod
    def finish(self, turns: Sequence[Turn]) -> Measurement | Results:
        """Stops the workers, and verifies their work. Results stand in place of a window's usual figures."""
