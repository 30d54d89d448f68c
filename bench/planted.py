"""Whether `race` finds a slowdown that is planted in a copy of a library, and `profile` its function."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from bench.support import bench_folder, output_of, show

from checkouts import USUAL_STEPS, PLANTED, copy_of, plant  # isort: skip


def measure() -> Iterator[bool]:
    for library in [os.environ["LIBRARY"]] if os.environ.get("LIBRARY") else USUAL_STEPS:
        folder = bench_folder(f"planted-{library}")
        checkout = copy_of(library, folder)
        if library == next(iter(USUAL_STEPS)):
            verdict, note = _race(library, checkout, folder / "clean")
            yield show(f"{library}: gaps found in a clean copy", verdict in ("better", "worse"), 0, "", note)
        plant(library, checkout)
        verdict, note = _race(library, checkout, folder / "run")
        yield show(f"{library}: slowdowns missed", verdict != "worse", 0, "", note)
        rows = json.loads(output_of("profile", folder / "run", "--json"))
        place, row = next((place, row) for place, row in enumerate(rows, 1) if PLANTED in row["function"])
        yield show(
            f"{library}: its function's place", place, 3, "", f"{row['change_us_per_message']:+.3g} µs"
        )


def _race(library: str, checkout: Path, out: Path) -> tuple[str, str]:
    began = time.monotonic()
    row = json.loads(output_of("race", library, f"{library}@{checkout}", "--out", out, "--json"))[0]
    ratio = f"{row['ratio']:.3f}x ({row['low']:.3f} to {row['high']:.3f})"
    return row["verdict"], f"{ratio} in {row['n']} rounds and {time.monotonic() - began:.0f} s"
