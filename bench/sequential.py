"""Whether intervals and winners stay valid when a run looks again and again, in seeded simulations."""

from collections.abc import Iterator

from bench.support import show

from noise_shapes import SHAPES, sequential_runs  # isort: skip

_RUNS = 1000


def measure() -> Iterator[bool]:
    for shape in SHAPES:
        held, winners = sequential_runs(shape, _RUNS)
        yield show(f"{shape}: intervals that miss the truth", 100 * (1 - held), 6, "%")
        yield show(f"{shape}: runs with a false winner", 100 * winners, 5, "%")
