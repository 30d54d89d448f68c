"""400 short trials, detached, of one client against itself: nothing may creep, and few gaps may show."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from shutil import disk_usage
from statistics import median

import psutil

from bench.support import FAIRLANE, SIXTEEN_KIB, figures, save_study, show
from fairlane.analysis import Analysis
from fairlane.results.folder import RunFolder
from fairlane.results.lock import running_pid
from fairlane.results.reading import read_run

_SCENARIOS, _ROUNDS = 20, 10
_TMPFS = "/dev/shm"


def growth(what: str, values: Sequence[float], unit: str) -> bool:
    """Between the first and the last tenth of the run."""
    tenth = len(values) // 10
    first, last = median(values[:tenth]), median(values[-tenth:])
    return show(f"growth of {what}", 100 * (last / first - 1), 10, "%", f"{first:.3g} to {last:.3g} {unit}")


def measure() -> Iterator[bool]:
    brief = SIXTEEN_KIB | {"warmup": "0.2s", "duration": "0.3s"}
    study = {
        "rounds": _ROUNDS,
        "clients": {name: {"library": "confluent-kafka"} for name in ("one", "other")},
        "scenarios": [brief | {"name": f"s{index}"} for index in range(_SCENARIOS)],
    }
    path, tmpfs_before = save_study("soak", study), disk_usage(_TMPFS).used
    folder = RunFolder(path.parent / "run")
    subprocess.run(
        [*FAIRLANE, "run", path, "--out", folder.path, "--detach"], stdout=subprocess.DEVNULL, check=True
    )
    open_files = []
    while pid := running_pid(folder):
        with suppress(psutil.Error):
            open_files.append(psutil.Process(pid).num_fds())
        time.sleep(1)
    run = read_run(folder)
    if run.is_partial or any(trial.status != "ok" for trial in run.trials):
        sys.exit(f"The run in {folder.path} failed.")

    yield growth("the orchestrator's memory", figures(run.trials, "orchestrator_rss_mb"), "MB")
    yield growth("its open files", open_files, "files")
    yield growth("the time a trial", [trial.elapsed_s for trial in run.trials], "s")
    yield show("tmpfs left behind", (disk_usage(_TMPFS).used - tmpfs_before) / 1e6, 0, "MB")
    rows = Analysis(run).comparisons.query("metric == 'msgs_per_s'")
    winners = int(rows.verdict.isin(["better", "worse"]).sum())
    yield show(f"false winners in {len(rows)} scenarios", winners, 2, "")
