"""Time, memory and size of the report, for generated runs."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.support import show
from browser import chromium, visit
from fairlane.model.trial import Trial
from generated import generate_run

CLIENTS, ROUNDS = 3, 6
SMALL, LARGE = 84, 840  # scenarios: 1,512 and 15,120 trials
REPEATS = 3
MB = 1e6
# A real library reports about this many settings, and a real broker runs about this many more threads.
_SETTINGS = {f"some.library.setting.{index}": str(index) for index in range(100)}
_IDLE_THREADS = 50


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def life_size(trial: Trial) -> Trial:
    workers = [
        worker.model_copy(update={"effective": worker.effective | _SETTINGS}) for worker in trial.workers
    ]
    idle = [
        thread.model_copy(update={"thread": f"background-{index}", "cores": 0.001})
        for thread in trial.threads[-1:]
        for index in range(_IDLE_THREADS)
    ]
    return trial.model_copy(update={"workers": tuple(workers), "threads": (*trial.threads, *idle)})


def generate(path: Path, scenarios: int) -> Path:
    shape = {"scenarios": scenarios, "clients": CLIENTS, "rounds": ROUNDS}
    return generate_run(path, **shape, failures=0.01, flagged=0.05, edit=life_size).path


def render(run: Path, cache: Path) -> Cost:
    """In a fresh process, so that imports count."""
    command = [sys.executable, "-m", "fairlane", "report", str(run), "--out", f"{run}.html"]
    started = time.monotonic()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, env=os.environ | {"FAIRLANE_CACHE": str(cache)}
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MB)


def first_screen_s(report: Path) -> float:
    """From navigation until the page has been painted and has loaded whole, so that it also responds."""
    with chromium() as browser, visit(browser, report) as seen:
        seen.page.locator("#answers td").first.wait_for()
        seen.page.wait_for_function("() => performance.getEntriesByName('first-contentful-paint').length")
        milliseconds = seen.page.evaluate(
            """() => Math.max(
                performance.getEntriesByName('first-contentful-paint')[0].startTime,
                performance.getEntriesByType('navigation')[0].loadEventStart)"""
        )
    return float(milliseconds) / 1000


def measure() -> Iterator[bool]:
    with tempfile.TemporaryDirectory(prefix="fairlane-render-") as scratch:
        folder = Path(scratch)
        cache, run = folder / "cache", generate(folder / "small", SMALL)
        report, trials = Path(f"{run}.html"), f"{SMALL * CLIENTS * ROUNDS:,} trials"
        first = render(run, cache)
        costs = sorted((render(run, cache) for _ in range(REPEATS)), key=lambda cost: cost.seconds)
        small = costs[REPEATS // 2]
        for what, cost in (("time, with an empty cache", first), ("time", small)):
            yield show(f"{trials}: {what}", cost.seconds, 5, "s", f"{cost.cpu_seconds:.2f} s CPU")
        yield show(f"{trials}: memory", max(first.peak_mb, small.peak_mb), 500, "MB", "the largest process")
        yield show(f"{trials}: file", report.stat().st_size / MB, 10, "MB")
        yield show(f"{trials}: first screen", median(first_screen_s(report) for _ in range(REPEATS)), 2, "s")
        large = render(generate(folder / "large", LARGE), cache)
    trials = f"{LARGE * CLIENTS * ROUNDS:,} trials, against that"
    yield show(f"{trials}: time", large.seconds / small.seconds, 12, "x", f"{large.seconds:.1f} s")
    yield show(f"{trials}: memory", large.peak_mb / small.peak_mb, 12, "x", f"{large.peak_mb:.0f} MB")
