"""Runs a study for a benchmark, and prints a figure beside its target."""

import json
import math
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, median, stdev
from typing import cast

from scipy.stats import t

from fairlane.common.files import bundled
from fairlane.model.trial import Trial
from fairlane.results.folder import RunFolder
from fairlane.results.reading import StoredRun, read_run

FAIRLANE = [sys.executable, "-m", "fairlane"]
SIXTEEN_KIB = {"kind": "produce", "match": True, "producer": {"acks": 1, "batch.size": "16KiB"}}

# Benchmarks borrow the tests' helpers.
sys.path.insert(0, str(bundled("orchestrator") / "tests"))


def bench_folder(name: str) -> Path:
    """Its runs stay under results/bench/, for whoever doubts a figure."""
    folder = bundled("results") / "bench" / f"{time.strftime('%Y-%m-%dT%H%M%S')}-{name}"
    folder.mkdir(parents=True)
    return folder


def save_study(name: str, study: dict[str, object]) -> Path:
    path = bench_folder(name) / "study.yaml"
    defaults = {"match": False} | cast("dict[str, object]", study.get("defaults", {}))
    path.write_text(json.dumps({"name": name} | study | {"defaults": defaults}, indent=1))
    return path


def run_study(name: str, study: dict[str, object], env: Mapping[str, str] | None = None) -> StoredRun:
    path = save_study(name, study)
    folder = RunFolder(path.parent / "run")
    if subprocess.run(
        [*FAIRLANE, "run", path, "--out", folder.path], stdout=subprocess.DEVNULL, env=env
    ).returncode:
        sys.exit(f"The run in {folder.path} failed.")
    return read_run(folder)


def figures(trials: Sequence[Trial], metric: str, **where: str) -> list[float]:
    chosen = [
        trial for trial in trials if all(getattr(trial, name) == value for name, value in where.items())
    ]
    return [trial.figures[metric] for trial in chosen]


def log_ratios(
    trials: Sequence[Trial], metric: str, scenario: str, client: str, baseline: str
) -> list[float]:
    """One for each round."""
    values, baselines = (
        figures(trials, metric, scenario=scenario, client=each) for each in (client, baseline)
    )
    return [math.log(value / base) for value, base in zip(values, baselines, strict=True)]


def show(what: str, measured: float, target: float, unit: str, note: str = "") -> bool:
    met = measured <= target
    outcome = "ok" if met else "MISSED"
    print(
        f"{what:<52}{measured:>8.2f} {unit:<3} at most {target:>3g} {unit:<3} {outcome:<7}{note}", flush=True
    )
    return met


def show_ratio(what: str, values: Sequence[float], baselines: Sequence[float], least: float) -> bool:
    """A target is missed when the pairs' whole 95% interval lies below it."""
    logs = [math.log(value / baseline) for value, baseline in zip(values, baselines, strict=True)]
    reach = t.ppf(0.975, len(logs) - 1) * stdev(logs) / math.sqrt(len(logs))
    low, high = math.exp(fmean(logs) - reach), math.exp(fmean(logs) + reach)
    met = high >= least
    print(
        f"{what:<52}{math.exp(median(logs)):>8.2f}x ({low:.2f} to {high:.2f}) at least {least:g}x "
        f"{'ok' if met else 'MISSED':<7}{median(values):.3g} over {median(baselines):.3g}, {len(logs)} pairs",
        flush=True,
    )
    return met


def output_of(*arguments: object) -> str:
    return subprocess.run(
        [*FAIRLANE, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout
