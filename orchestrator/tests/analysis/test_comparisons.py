import math
import re

import pytest

from fairlane.analysis import headline_metric
from fairlane.model.trial import WorkerRecord
from fairlane.model.workload import Workload
from generated import scenario_of
from handmade import CRASH, OUTAGE, SKIP, analysis_of, answer, around


def only_row(cells, **options):
    [row] = analysis_of(cells, **options).comparison_rows
    return row


def test_rounds_are_paired_so_shared_drift_hides_no_gap():
    drift = [100, 400, 150, 900, 200, 50]
    row = only_row({"a": drift, "b": [1.1 * value for value in drift]})
    assert (row.client, row.baseline_client, row.n) == ("b", "a", 6)
    assert (row.ratio, row.verdict, row.ranges_overlap) == (pytest.approx(1.1), "better", True)


def test_a_host_failure_costs_its_pair_and_no_other():
    row = only_row({"a": [100, OUTAGE, 300, 400], "b": [200, 1, 600, 800]})
    assert (row.n, row.ratio, row.verdict) == (3, pytest.approx(2), "better")


@pytest.mark.parametrize(
    ("baseline", "client", "reason"),
    [
        ([1, 1], [2, 2], "it takes 3 rounds, and 2 can be used"),
        ([1] * 6, [2] * 5 + [CRASH], "b failed in round 6"),
        ([CRASH] + [1] * 5, [2] * 6, "a failed in round 1"),
        ([1] * 6, [2] * 5 + [CRASH | {"status": "invalid"}], "b failed in round 6"),
        ([SKIP] * 6, [2] * 6, "a in s was skipped: it has no zstd"),
        ([1] * 6, [2] * 5 + [0], "zero"),
        ([1] * 3, [math.nan] * 3, "b in s"),
        ([1] * 3, [{"figures": {"msgs_per_s": 2}, "flags": {"profiled": ""}}] * 3, "b was profiled"),
        ([1] * 3, [], "b in s did not run"),
    ],
)
def test_no_verdict_comes_with_a_reason_and_no_interval(baseline, client, reason):
    analysis = analysis_of({"a": baseline, "b": client})
    [row] = analysis.comparison_rows
    assert (row.verdict, row.low, row.high) == ("none", None, None)
    assert reason in row.reason
    assert reason.replace(" in s", "") in answer(analysis, row)


def test_a_metric_without_a_direction_gets_no_row():
    figures = {"figures": {"msgs_per_s": 1, "rss_mb": 5, "saturated_ack_p99_ms": 9, "broker_cores": 1}}
    rows = analysis_of({"a": [figures] * 3, "b": [figures] * 3}).comparison_rows
    assert [(row.metric, row.verdict) for row in rows] == [("msgs_per_s", "same"), ("rss_mb", "same")]


GRID = [
    scenario_of("g", ["a"], case=case, swept={"producer.acks": acks})
    for case in ("x", "y")
    for acks in ("all", "1", "0")
]
GRID_CELLS = {f"a {scenario.id}": around(100 * place, 0.01 * place) for place, scenario in enumerate(GRID, 1)}


def test_a_grid_is_compared_one_axis_at_a_time():
    rows = analysis_of(GRID_CELLS, scenarios=GRID).comparison_rows
    assert [(row.scenario, row.baseline_scenario, row.varies) for row in rows] == [
        ("g/x/1", "g/x/all", "producer.acks"),
        ("g/x/0", "g/x/all", "producer.acks"),
        ("g/y/all", "g/x/all", "case"),
        ("g/y/1", "g/x/1", "case"),
        ("g/y/1", "g/y/all", "producer.acks"),
        ("g/y/0", "g/x/0", "case"),
        ("g/y/0", "g/y/all", "producer.acks"),
    ]


def test_an_interval_does_not_depend_on_other_scenarios():
    whole = analysis_of(GRID_CELLS, scenarios=GRID).comparison_rows
    part = analysis_of(
        {key: rounds for key, rounds in GRID_CELLS.items() if "/y/" in key}, scenarios=GRID[3:]
    )
    assert len(part.comparison_rows) == 2
    assert {row[:8] for row in part.comparison_rows} < {row[:8] for row in whole}


def test_a_first_value_that_has_not_run_is_not_replaced():
    rows = analysis_of(GRID_CELLS | {"a g/x/all": []}, scenarios=GRID).comparison_rows
    assert [(row.baseline_scenario, row.verdict) for row in rows[:2]] == [("g/x/all", "none")] * 2


def test_a_sweep_of_a_guarantee_is_marked():
    common = {f"a {scenario.id}": {"acks": scenario.swept["producer.acks"]} for scenario in GRID}
    analysis = analysis_of(GRID_CELLS, scenarios=GRID, common=common)
    marked = {(row.varies, "guarantees-differ" in row.flags) for row in analysis.comparison_rows}
    assert marked == {("producer.acks", True), ("case", False)}
    assert re.match(
        r"a .* with acks=1, against \S+ with acks=all: ", answer(analysis, analysis.comparison_rows[0])
    )


def test_only_known_and_unequal_guarantees_are_flagged():
    common = {
        "a s": {"acks": "all", "linger.ms": "5"},
        "equal s": {"acks": "all", "linger.ms": "0"},
        "lax s": {"acks": "1"},
        "silent s": {},
    }
    analysis = analysis_of({key: around(100) for key in common}, common=common)
    flags = {row.client: row.flags for row in analysis.comparison_rows}
    assert flags == {"equal": [], "lax": ["guarantees-differ"], "silent": []}
    assert [(found.setting, found.values, found.is_guarantee) for found in analysis.fairness("s")] == [
        ("acks", {"a": "all", "equal": "all", "lax": "1"}, True),
        ("linger.ms", {"a": "5", "equal": "0"}, False),
    ]
    for table in (analysis.trials, analysis.summary):
        assert set(table[table["flags"].map(bool)].client) == {"a", "equal", "lax"}


@pytest.mark.parametrize(
    ("role", "setting", "values"),
    [
        ("produce", "compression.type", ("none", "snappy")),
        ("consume", "isolation.level", ("read_uncommitted", "read_committed")),
    ],
)
def test_an_unequal_codec_or_isolation_counts_like_unequal_acks(role, setting, values):
    cells = {
        client: [
            {
                "figures": {"msgs_per_s": 1},
                "workers": [WorkerRecord(role=role, cpus="1", common={setting: value})],
            }
        ]
        * 3
        for client, value in zip("ab", values, strict=True)
    }
    analysis = analysis_of(cells)
    (row,) = analysis.comparison_rows
    assert row.flags == ["guarantees-differ"]
    assert f"{values[1]} against {values[0]}" in answer(analysis, row)


def test_one_flagged_round_flags_the_summary_and_the_comparison():
    cold = {"figures": {"msgs_per_s": 1}, "flags": {"cold": "JIT at 40%"}}
    analysis = analysis_of({"a": [1, cold, 1], "b": [2, 2, 2]})
    assert analysis.summary["flags"].tolist() == [["cold"], []]
    assert analysis.comparisons["flags"].tolist() == [["cold"]]


def test_a_gap_just_above_the_detectable_one_is_found():
    def analysis(ratio):
        return analysis_of({"a": [100] * 6, "b": [100 * ratio * 1.1**sign for sign in (1, -1) * 3]})

    gap = analysis(1).detectable("s", "msgs_per_s")
    verdicts = [analysis(1 + gap + step).comparison_rows[0].verdict for step in (-0.001, 0.001)]
    assert verdicts == ["inconclusive", "better"]
    assert analysis_of({"a": [1], "b": [1]}).detectable("s", "msgs_per_s") is None


@pytest.mark.parametrize(
    ("metric", "level", "spread", "said"),
    [
        ("msgs_per_s", 70, 0.1, "b produces 70.0 msg/s and a 100: 30% slower (22% to 38%)."),
        ("msgs_per_s", 156, 0.01, "b produces 156 msg/s and a 100: 56% faster (54% to 58%)."),
        ("msgs_per_s", 15, 0.05, "b produces 15.0 msg/s and a 100: 6.7x slower (6.3x to 7.1x)."),
        ("max_rate", 202, 0.001, "b has a capacity of 202 msg/s and a 100: 2.02x higher (2.02x to 2.02x)."),
        ("drain_s", 27.8, 0.05, "b needs 27.8 s to catch up and a 100 s: 3.6x less (3.4x to 3.8x)."),
        ("e2e_p99_ms", 140, 0.05, "b has a p99 latency of 140 ms and a 100 ms: 40% higher (32% to 48%)."),
        ("msgs_per_s", 100, 0.01, "b produces 100 msg/s and a 100: level, within 3%."),
        (
            "msgs_per_s",
            100,
            0.1,
            "b produces 100 msg/s and a 100: no clear gap (from 11% slower to 12% faster).",
        ),
    ],
)
def test_an_answer_is_in_plain_words(metric, level, spread, said):
    analysis = analysis_of({"a": [100] * 6, "b": around(level, spread)}, metric=metric)
    assert answer(analysis, analysis.comparisons_in("s", metric)[0]) == said


def test_a_paced_scenario_is_about_latency():
    workloads = Workload(kind="consume"), Workload(kind="produce", rate=1), Workload(kind="latency", rate=1)
    assert [headline_metric(workload) for workload in workloads] == ["msgs_per_s", "ack_p99_ms", "e2e_p99_ms"]
