"""Takes discarded windows out of what a worker reports, which adds up over all of its windows. Pure."""

from collections import Counter, defaultdict

from fairlane.protocol.messages import Done, Histogram, Tallied


class Tallies:
    def __init__(self) -> None:
        self._earlier = self._latest = Tallied(type="tallied")
        self._discarded_count = 0
        self._discarded: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def note(self, tallied: Tallied) -> None:
        """Once after each window."""
        self._earlier, self._latest = self._latest, tallied

    def discard_latest(self) -> None:
        self._discarded_count += self._latest.window.count - self._earlier.window.count
        for name, histogram in self._latest.histograms.items():
            self._discarded[name] += _buckets(histogram) - _buckets(self._earlier.histograms.get(name, []))

    def count(self, done: Done) -> int:
        return done.window.count - self._discarded_count

    def histograms(self, done: Done) -> dict[str, Histogram]:
        return {
            name: list((_buckets(histogram) - self._discarded[name]).items())
            for name, histogram in done.histograms.items()
        }


def _buckets(histogram: Histogram) -> Counter[int]:
    buckets: Counter[int] = Counter()
    for micros, count in histogram:
        buckets[micros] += count
    return buckets
