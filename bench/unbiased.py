"""Whether turns give the ratio that unbroken windows give: rust-rdkafka over Java, both ways."""

import math
from collections.abc import Iterator
from statistics import fmean, stdev

from scipy.stats import ttest_ind

from bench.support import SIXTEEN_KIB, log_ratios, run_study

_ROUNDS = 4
_SCENARIOS = {
    "16 KiB batches": SIXTEEN_KIB,
    "own defaults": {"kind": "produce"},
    "consuming 100 B": {"kind": "consume", "message_size": 100, "prefill": "512MiB"},
    "latency at linger 5": {"kind": "latency", "rate": "2k", "match": True, "producer": {"linger.ms": 5}},
}


def measure() -> Iterator[bool]:
    scenarios = [
        keys | {"name": name, "sweep": {"interleave": [True, False]}} for name, keys in _SCENARIOS.items()
    ]
    study = {"rounds": _ROUNDS, "clients": ["java", "rust-rdkafka"], "scenarios": scenarios}
    trials = run_study("unbiased", study).trials
    for name, keys in _SCENARIOS.items():
        metric = "e2e_p50_ms" if keys["kind"] == "latency" else "msgs_per_s"
        both = [
            log_ratios(trials, metric, f"{name}/{mode}", "rust-rdkafka", "java") for mode in ("true", "false")
        ]
        low, high = map(math.exp, ttest_ind(*both, equal_var=False).confidence_interval())
        in_turns, unbroken = (f"{math.exp(fmean(logs)):.3f}x (spread {stdev(logs):.1%})" for logs in both)
        met = low <= 1 <= high
        print(
            f"{name}: {in_turns} in turns, {unbroken} unbroken; "
            f"one over the other is {low:.2f} to {high:.2f}: {'ok' if met else 'MISSED'}",
            flush=True,
        )
        yield met
