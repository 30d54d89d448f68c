"""What `make demo` gives, and how soon."""

import subprocess
import time
from collections.abc import Iterator

import fairlane
from bench.support import FAIRLANE, bench_folder, show


def measure() -> Iterator[bool]:
    path = bench_folder("demo") / "run"
    subprocess.run([*FAIRLANE, "run", "quick", "--out", path], stdout=subprocess.DEVNULL, check=True)
    ended = time.time()
    analysis = fairlane.load(path)
    trials, began = (
        analysis.run.trials,
        analysis.run.folder.manifest.stat().st_mtime,
    )  # written after the builds
    yield show("time after the builds", (ended - began) / 60, 5, "min")
    for scenario, metric in (("produce", "msgs_per_s"), ("latency", "e2e_p50_ms")):
        (row,) = analysis.comparisons_in(scenario, metric)
        is_undecided = row.verdict in ("inconclusive", "none")
        yield show(
            f"{scenario}: no verdict on {metric}", is_undecided, 0, "", f"{row.ratio:.3f}x, {row.verdict}"
        )
    yield show("cold trials", sum("cold" in trial.flags for trial in trials), 0, "")
    yield show(
        "flagged trials", 100 * sum(bool(analysis.flags_of(each)) for each in trials) / len(trials), 20, "%"
    )
