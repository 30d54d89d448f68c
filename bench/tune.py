"""What `tune` finds in the published study's cases, and how near it ends to its budget. LIBRARY picks one."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from bench.support import FAIRLANE, figures, run_study, save_study, show, show_ratio
from fairlane.analysis.verdicts.statistics import geometric_mean

_BUDGET_S, _CONSUMER_BUDGET_S = 900, 480
# The published baseline. Its sweep goes on down to 16 KiB, which is far from the best for both.
_PRODUCER = {"acks": 1, "enable.idempotence": False, "linger.ms": 5, "max.request.size": "10MiB"}
_BASELINE = {"kind": "produce", "partitioner": "round-robin", "producer": _PRODUCER | {"batch.size": "16KiB"}}
_SWEEP = ("64KiB", "128KiB", "256KiB", "512KiB", "1MiB")
_JAVA = {"producer": {"buffer.memory": "256MiB"}, "options": {"jvm_flags": ["-Xmx2g"]}}
_CLIENTS = {"java": _JAVA, "rust-rdkafka": {}}
_SWEEP_ROUNDS = 3


def tune(name: str, scenario: dict[str, Any], budget_s: int) -> tuple[dict[str, Any], bool]:
    """Its row, and whether it kept to its budget."""
    path = save_study("tune", {"clients": {name: _CLIENTS[name]}, "scenarios": [{"name": "it", **scenario}]})
    command = [*FAIRLANE, "tune", path, "--budget", f"{budget_s}s", "--json", "--out", path.parent / "run"]
    began = time.monotonic()
    (row,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    spent_s = time.monotonic() - began
    print(f"{name}, {scenario['kind']}, {row['candidates']} candidates: {row['text']}", flush=True)
    return row, show("  away from its budget", 100 * abs(spent_s / budget_s - 1), 10, "%", f"{spent_s:.0f} s")


def against_the_sweep(name: str, settings: dict[str, str]) -> bool:
    own = {"library": name, **_CLIENTS[name]}
    clients = {size: own | {"producer.batch.size": size} for size in _SWEEP}
    clients["tuned"] = own | {"native": {"producer": settings}}
    scenario = {"name": "sweep", **_BASELINE, "duration": "4s"}
    trials = run_study(
        "tune-sweep", {"rounds": _SWEEP_ROUNDS, "clients": clients, "scenarios": [scenario]}
    ).trials
    rates = {client: figures(trials, "msgs_per_s", client=client) for client in clients}
    best = max(_SWEEP, key=lambda size: geometric_mean(rates[size]).value)
    return show_ratio(f"  over the best of the sweep, {best}", rates["tuned"], rates[best], 0.9)


def measure() -> Iterator[bool]:
    for name in [os.environ["LIBRARY"]] if os.environ.get("LIBRARY") else _CLIENTS:
        row, is_on_time = tune(name, _BASELINE, _BUDGET_S)
        yield from (is_on_time, against_the_sweep(name, row["settings"]))
        if name == "rust-rdkafka":
            row, is_on_time = tune(name, {"kind": "consume", "message_size": 100}, _CONSUMER_BUDGET_S)
            has_gain = row["verdict"] == "better" and row["ratio"] >= 2.5
            yield from (is_on_time, has_gain, show("  settings named", len(row["settings"]), 3, ""))
