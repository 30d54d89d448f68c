"""A CPU quota withholds the verdicts that its stops could explain, and no others."""

import pytest

from fairlane.model.trial import CpuSetUsage
from fairlane.model.workload import Workload
from handmade import analysis_of, around


@pytest.mark.parametrize(
    ("metric", "levels", "throttled_s", "withheld"),
    [
        ("msgs_per_s", (1000, 2000), 0.05, None),
        ("msgs_per_s", (1000, 2000), 0.6, "throttled"),
        ("e2e_p50_ms", (2, 4), 0.05, None),
        ("e2e_p99_ms", (2, 4), 0.005, None),
        ("e2e_p99_ms", (2, 4), 0.05, "throttled"),
        ("e2e_p99_ms", (100, 140), 0.05, "throttled"),
        ("e2e_p99_ms", (500, 1000), 0.05, None),
    ],
)
def test_stops_in_a_window_of_ten_seconds(metric, levels, throttled_s, withheld):
    cpus = {"client": CpuSetUsage(busy=0.5, softirq=0, steal=0, foreign=0, throttled_s=throttled_s)}
    workload = Workload(kind="produce") if metric == "msgs_per_s" else Workload(kind="latency", rate=1000)
    usual = {"cpu_sets": cpus, "phases_s": {"window": 10}, "workload": workload}
    rounds = ([usual | {"figures": {metric: each}} for each in around(level)] for level in levels)
    (row,) = analysis_of(dict(zip("ab", rounds, strict=True))).comparisons_in("s", metric)
    assert (row.withheld, row.verdict == "none") == (withheld, bool(withheld))
