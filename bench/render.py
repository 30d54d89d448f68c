"""Time, memory and size of the report for generated runs, each beside its target.

Run it with `python -m bench.render` on a quiet machine. It exits 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "orchestrator" / "tests"))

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
        seen.page.locator("#answers li").first.wait_for()
        seen.page.wait_for_function("() => performance.getEntriesByName('first-contentful-paint').length")
        milliseconds = seen.page.evaluate(
            """() => Math.max(
                performance.getEntriesByName('first-contentful-paint')[0].startTime,
                performance.getEntriesByType('navigation')[0].loadEventStart)"""
        )
    return float(milliseconds) / 1000


def show(what: str, measured: float, target: float, unit: str, note: str = "") -> bool:
    met = measured <= target
    outcome = "ok" if met else "MISSED"
    print(
        f"{what:<44}{measured:>8.2f} {unit:<3} at most {target:>3g} {unit:<3} {outcome:<7}{note}", flush=True
    )
    return met


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="fairlane-render-") as scratch:
        folder = Path(scratch)
        cache, run = folder / "cache", generate(folder / "small", SMALL)
        report, trials = Path(f"{run}.html"), f"{SMALL * CLIENTS * ROUNDS:,} trials"
        first = render(run, cache)
        small = sorted((render(run, cache) for _ in range(REPEATS)), key=lambda cost: cost.seconds)[
            REPEATS // 2
        ]
        met = [
            show(
                f"{trials}: time, with an empty cache",
                first.seconds,
                5,
                "s",
                f"{first.cpu_seconds:.2f} s CPU",
            ),
            show(f"{trials}: time", small.seconds, 5, "s", f"{small.cpu_seconds:.2f} s CPU"),
            show(f"{trials}: memory", max(first.peak_mb, small.peak_mb), 500, "MB", "the largest process"),
            show(f"{trials}: file", report.stat().st_size / MB, 10, "MB"),
            show(f"{trials}: first screen", median(first_screen_s(report) for _ in range(REPEATS)), 2, "s"),
        ]
        large = render(generate(folder / "large", LARGE), cache)
        trials = f"{LARGE * CLIENTS * ROUNDS:,} trials"
        spent = f"{large.seconds:.1f} s, {large.cpu_seconds:.1f} s CPU"
        met += [
            show(f"{trials}: time, against that", large.seconds / small.seconds, 12, "x", spent),
            show(
                f"{trials}: memory, against that",
                large.peak_mb / small.peak_mb,
                12,
                "x",
                f"{large.peak_mb:.0f} MB",
            ),
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
