"""Folded stacks: a line for each stack, its frames from the root joined by semicolons, and then its count."""

from collections import Counter
from collections.abc import Mapping

Stack = tuple[str, ...]


def parse_folded(text: str) -> Counter[Stack]:
    """Leaves out a torn line."""
    counts: Counter[Stack] = Counter()
    for frames, _, count in (line.rpartition(" ") for line in text.split("\n")):
        if frames and count.isdecimal():
            counts[tuple(frames.split(";"))] += int(count)
    return counts


def as_folded(counts: Mapping[Stack, float]) -> str:
    def plain(frame: str) -> str:
        return " ".join(frame.replace(";", ",").split())

    whole = {stack: round(count) for stack, count in sorted(counts.items())}
    return "".join(f"{';'.join(map(plain, stack))} {count}\n" for stack, count in whole.items() if count)
