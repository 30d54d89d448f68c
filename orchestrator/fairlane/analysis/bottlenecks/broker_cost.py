"""What a client costs the broker, which none of its own figures shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from fairlane.analysis.cells import Cell
from fairlane.analysis.numbers import number
from fairlane.analysis.verdicts.statistics import paired_ratio

_LEAST_RATIO = 1.25  # at the near end of the interval
_LEAST_CORES = 0.1
# A broker at rest uses some CPU too, and for a very slow client that is much for each message.
_LEAST_SHARE_OF_CORES = 0.5
_SAME_RATE = 0.05
_TRAFFIC = {
    "records_per_batch": "Its batches held {} records",
    "requests_per_s": "It made {} requests a second",
}


@dataclass(frozen=True)
class BrokerCost:
    costly: Cell
    cheap: Cell

    @property
    def text(self) -> str:
        sides = self.costly, self.cheap
        rate, other_rate = (side.typical("msgs_per_s") or 0 for side in sides)
        if abs(rate - other_rate) <= _SAME_RATE * rate:
            ours, theirs = (number(side.typical("broker_cores")) for side in sides)
            cost = f"{ours} cores at {number(rate, 'msg/s')}"
        else:
            ours, theirs = (number(median(_micros_by_round(side).values())) for side in sides)
            cost = f"{ours} µs of CPU a message"
        opening = f"{self.costly.client} costs the broker {cost}, against {theirs} for {self.cheap.client}."
        return " ".join([opening, *self._traffic()])

    def _traffic(self) -> Iterator[str]:
        for metric, sentence in _TRAFFIC.items():
            ours, theirs = self.costly.typical(metric), self.cheap.typical(metric)
            if ours and theirs and max(ours, theirs) >= _LEAST_RATIO * min(ours, theirs):
                yield f"{sentence.format(number(ours))}, against {number(theirs)}."


def broker_costs(cells: Sequence[Cell]) -> Iterator[BrokerCost]:
    """Between the baseline, which comes first, and each client that clearly costs more or less."""
    for other in cells[1:]:
        for costly, cheap in ((other, cells[0]), (cells[0], other)):
            if _costs_more(costly, cheap):
                yield BrokerCost(costly, cheap)


def _costs_more(costly: Cell, cheap: Cell) -> bool:
    ours, theirs = _micros_by_round(costly), _micros_by_round(cheap)
    rounds = [each for each in ours if each in theirs and costly.hosts[each] == cheap.hosts[each]]
    if not rounds or costly.fault or cheap.fault:
        return False
    pairs = [(ours[each], theirs[each]) for each in rounds]
    interval = paired_ratio(pairs, min(costly.error_rate, cheap.error_rate)).interval
    cores, other_cores = (side.typical("broker_cores") or 0 for side in (costly, cheap))
    is_clear = interval is not None and interval.low >= _LEAST_RATIO
    return is_clear and cores >= max(_LEAST_CORES, _LEAST_SHARE_OF_CORES * other_cores)


def _micros_by_round(cell: Cell) -> dict[int, float]:
    """The broker's CPU time for a message."""
    cores, rates = (cell.judged.get(metric, {}) for metric in ("broker_cores", "msgs_per_s"))
    return {each: 1e6 * cores[each] / rates[each] for each in cores if cores[each] > 0 and rates.get(each)}
