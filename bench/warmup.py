"""Does the automatic warm-up end too soon? Java under it, against Java after a fixed 30 s."""

from collections.abc import Iterator
from statistics import median

from bench.support import SIXTEEN_KIB, figures, run_study, show, show_ratio


def measure() -> Iterator[bool]:
    scenario = SIXTEEN_KIB | {"name": "warmup", "duration": "4s", "sweep": {"warmup": ["auto", "30s"]}}
    trials = run_study("warmup", {"rounds": 6, "clients": ["java"], "scenarios": [scenario]}).trials
    automatic, fixed = (figures(trials, "msgs_per_s", scenario=f"warmup/{each}") for each in ("auto", "30s"))
    yield show_ratio("throughput, automatic over 30 s", automatic, fixed, 0.85)
    took_s = median(figures(trials, "warmup_s", scenario="warmup/auto"))
    shortfall = 100 * (1 - median(automatic) / median(fixed))
    yield show("shortfall of the median", shortfall, 15, "%", f"after a warm-up of {took_s:.0f} s")
