"""What the orchestrator costs: time around a trial, CPU and memory in a window, and start-up."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from statistics import median

from bench.support import FAIRLANE, SIXTEEN_KIB, figures, run_study, show
from fairlane.model.trial import Trial

_TARGETS_S = {"confluent-kafka": 1.5, "java": 3.0}
_SCENARIOS = 6


def overheads_s(trials: Sequence[Trial], client: str) -> list[float]:
    """From one trial's start to the next one's, less warm-up, window and drain: nothing can hide."""
    return [
        (
            datetime.fromisoformat(following.started_at) - datetime.fromisoformat(trial.started_at)
        ).total_seconds()
        - sum(seconds for phase, seconds in trial.phases_s.items() if phase != "overhead")
        for trial, following in pairwise(trials)
        if trial.client == client
    ]


def help_s() -> float:
    began = time.monotonic()
    subprocess.run([*FAIRLANE, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


def measure() -> Iterator[bool]:
    yield show("fairlane --help", median(help_s() for _ in range(9)), 0.3, "s")
    scenarios = [
        SIXTEEN_KIB | {"name": f"s{index}", "warmup": "1s", "duration": "3s", "interleave": False}
        for index in range(_SCENARIOS)
    ]
    run = run_study("overhead", {"rounds": 1, "clients": list(_TARGETS_S), "scenarios": scenarios})
    # The first block also measures the harnesses' ceilings, once for the whole run.
    trials = [trial for trial in run.trials if trial.block > 1]
    for client, target_s in _TARGETS_S.items():
        yield show(f"time around a trial, {client}", median(overheads_s(trials, client)), target_s, "s")
    yield show("orchestrator CPU in a window, most", 100 * max(figures(trials, "orchestrator_cores")), 2, "%")
    yield show(
        "orchestrator memory in a window, most", max(figures(trials, "orchestrator_rss_mb")), 250, "MB"
    )
