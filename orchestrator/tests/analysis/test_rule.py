"""Which findings a condition could explain, through verdicts, claims, the gate and two runs."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairlane
from fairlane.analysis.across_runs.two_runs import compare_runs
from fairlane.analysis.verdicts.gate import judge_gate
from fairlane.common.errors import InputError
from fairlane.model.study import Claim, Entry, Subject
from fairlane.model.trial import CpuSetUsage, Step, WorkerRecord
from fairlane.model.workload import Payload, Prefill, Warmup
from generated import scenario_of
from handmade import analysis_of, answer, around

EXAMPLE = Path(__file__).parents[1] / "results" / "format-1-example"
RATE, P99 = "msgs_per_s", "e2e_p99_ms"
A, B = Subject(client="a", scenario="s"), Subject(client="b", scenario="s")
FULL, BEHIND = "broker-bound", "rate-not-reached"


def side(level, flag=None, *, rounds=range(6), metric=RATE, figures=None, count=6, **fields):
    """Six rounds around a level. `rounds` have the flag and the other fields."""
    wobble = 0.002 if flag else 0
    return [
        {"figures": {metric: value} | (figures or {})}
        | ({"flags": {flag: "invented"} if flag else {}, **fields} if place in rounds else {})
        for place, value in enumerate(around(level, wobble, count))
    ]


def scenario(kind="produce", name="s", **workload):
    made = scenario_of(name, "ab", kind)
    return made.model_copy(update={"workload": made.workload.model_copy(update=workload)})


def row_of(a, b, metric=RATE, kind="produce", **workload):
    (row,) = analysis_of({"a": a, "b": b}, scenarios=[scenario(kind, **workload)]).comparisons_in("s", metric)
    return row


def cpus(busy=0.8, foreign=0.0, of="client"):
    return {"cpu_sets": {of: CpuSetUsage(busy=busy, softirq=0, steal=0, foreign=foreign)}}


def full(level, cores=1.0, **more):
    return side(level, FULL, figures={"broker_cores": cores}, **more)


def latency(level, flag=None, cores=0.95, **more):
    return side(level, flag, metric=P99, figures={RATE: 10_000, "broker_cores": cores}, **more)


def batches(level, flag=None):
    return side(level, flag, metric="records_per_batch")


def near_ceiling(level, share):
    return side(level, "harness-bound", figures={"ceiling_share": share})


def starved(level):
    return side(level, FULL, flags={FULL: "", "noisy-host": ""}, **cpus(1, 0.97, "broker"))


def noisy(level, foreign):
    return side(level, "noisy-host", **cpus(1, foreign))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (side(100), side(200, "cold"), "better"),
        (side(100), side(10, "cold"), "cold"),
        (side(100, "cold"), side(200), "cold"),
        (side(100), side(100, "cold"), "cold"),
        (side(100), side(50, "cold", rounds=[0, 1]), "worse"),
        (side(100, count=3), side(50, "cold", rounds=[0], count=3), "worse"),
        (side(100), side(50, "cold", rounds=[0, 1, 2, 3]), "cold"),
        (side(100), side(50, "cold")[:4] + side(99)[:2], "cold"),
        (side(100, count=10), side(60, "cold")[:4] + side(98), "cold"),
        (full(100), full(100), FULL),
        (full(100), side(100), FULL),
        (full(100), full(60), "worse"),
        (full(60), full(100), "better"),
        (full(100), full(60, cores=0.6), FULL),
        (full(100), side(60), "worse"),
        (side(100), full(60), "worse"),
        (full(100, rounds=[0]), full(100, rounds=[1]), "same"),
        (side(100, **cpus(1, 0.15, "broker")), side(100, **cpus(1, 0.15, "broker")), FULL),
        (starved(100), starved(100), "noisy-host"),
        (near_ceiling(100, 0.9), near_ceiling(100, 0.9), "harness-bound"),
        (near_ceiling(100, 0.25), near_ceiling(100, 0.25), "same"),
        (side(100), near_ceiling(80, 0.3), "harness-bound"),
        (side(100), near_ceiling(30, 0.3), "worse"),
        (side(100), near_ceiling(150, 0.9), "better"),
        (side(100), noisy(70, 0.3), "noisy-host"),
        (side(100), noisy(70, 0.07), "worse"),
        (side(100), noisy(130, 0.3), "better"),
        (noisy(100, 0.3), noisy(70, 0.3), "worse"),
        (noisy(100, 0.9), noisy(100, 0.9), "noisy-host"),
        (noisy(100, 0.9), noisy(50, 0.9), "worse"),
        (side(100), side(70, "noisy-host"), "noisy-host"),
        (side(100), side(70, "drifting"), "worse"),
    ],
)
def test_a_verdict_is_withheld_only_where_the_condition_could_explain_it(a, b, expected):
    row = row_of(a, b)
    assert (row.withheld or row.verdict) == expected
    assert (row.verdict == "none") == bool(row.withheld) == bool(row.reason) == (row.low is None)


flags = st.sampled_from([None, "cold", FULL, "harness-bound", "noisy-host"])
sides = st.builds(side, st.floats(50, 200), flags, rounds=st.sets(st.integers(0, 5)))


@given(sides, sides)
def test_a_condition_never_makes_a_verdict_and_the_order_of_the_clients_changes_none(a, b):
    plain = row_of(*([{"figures": each["figures"]} for each in rounds] for rounds in (a, b)))
    forth, back = row_of(a, b), row_of(b, a)
    assert forth.verdict in (plain.verdict, "none")
    if not 0.9 < plain.ratio < 1.1:  # the margin's edges are not each other's inverse
        assert back.verdict == {"better": "worse", "worse": "better"}.get(forth.verdict, forth.verdict)


def test_a_withheld_verdict_says_who_when_and_what_to_change():
    analysis = analysis_of({"a": side(100), "b": side(50, "cold")})
    said = "and a 100: no verdict, since b was still cold in 6 of 6 rounds; set a longer `warmup`"
    assert said in answer(analysis, analysis.comparison_rows[0])


def test_a_fixed_warm_up_gets_its_verdict_with_the_flag():
    row = row_of(side(100), side(50, "cold"), warmup=Warmup(seconds=1))
    assert (row.verdict, row.flags) == ("worse", ["cold"])


@pytest.mark.parametrize(
    ("flag", "metric", "verdict"),
    [
        (FULL, "cpu_s_per_million", "same"),
        (FULL, "wire_bytes_per_msg", "same"),
        ("cold", "wire_bytes_per_msg", "same"),
        ("cold", "cpu_s_per_million", "none"),
        ("noisy-host", "cpu_s_per_million", "same"),
    ],
)
def test_a_condition_touches_only_some_figures(flag, metric, verdict):
    assert row_of(side(5, metric=metric), side(5, flag, metric=metric), metric).verdict == verdict


LOST = {"figures": {RATE: 9000}, "unavailable": {P99: "records due in the window were never sent"}}


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (latency(10), latency(5)[:3] + [LOST] * 3, BEHIND),
        (latency(10), [LOST | {"flags": {BEHIND: ""}}] * 6, BEHIND),
        (latency(10), latency(5, BEHIND, rounds=[2]), BEHIND),
        (latency(10, BEHIND), latency(5), BEHIND),
        (latency(100, FULL), latency(300, FULL), FULL),
        (latency(10, cores=0.3), latency(300, FULL), "worse"),
        (latency(10), latency(30, "noisy-host", **cpus(1, 0.2)), "noisy-host"),
        (latency(10), latency(30, "noisy-host", **cpus(1, 0.06)), "worse"),
        (latency(10), latency(30, "noisy-host", rounds=[0, 1], **cpus(1, 0.2)), "worse"),
    ],
)
def test_latency_at_a_fixed_rate(a, b, expected):
    row = row_of(a, b, P99, "latency")
    assert (row.withheld or row.verdict) == expected
    assert ("could not hold the rate" in (row.reason or "")) == (expected == BEHIND)


@pytest.mark.parametrize(("b", "expected"), [(side(10_000), "paced"), (side(6000, BEHIND), "worse")])
def test_throughput_at_a_fixed_rate_is_judged_only_when_it_fell_short(b, expected):
    row = row_of(side(10_000), b, kind="latency")
    assert (row.withheld or row.verdict) == expected


@pytest.mark.parametrize(("cost", "expected"), [(2, BEHIND), (5, BEHIND), (9, "worse")])
def test_a_client_that_fell_behind_cannot_win_on_cpu(cost, expected):
    metric = "cpu_s_per_million"
    row = row_of(side(5, metric=metric), side(cost, BEHIND, metric=metric), metric, "latency")
    assert (row.withheld or row.verdict) == expected


@pytest.mark.parametrize(("idle", "expected"), [(0.05, FULL), (0.5, "same")])
def test_a_full_pool_of_threads_fills_the_broker(idle, expected):
    each = side(100, figures={"network_idle_share": idle, "window_s": 3}, **cpus(0.3, of="broker"))
    row = row_of(each, each)
    assert (row.withheld or row.verdict) == expected


def searched(held, failed=None):
    steps = [Step(rate=failed, achieved=held, failure="too slow")] if failed else []
    return side(held, "not-converged", metric="max_rate", steps=steps)


@pytest.mark.parametrize(
    ("b", "expected"),
    [
        (searched(200), "better"),
        (searched(50), "not-converged"),
        (searched(100), "not-converged"),
        (searched(80, failed=110), "not-converged"),
        (searched(50, failed=60), "worse"),
    ],
)
def test_a_lower_bound_on_capacity_is_judged_only_where_it_decides(b, expected):
    row = row_of(side(100, metric="max_rate"), b, "max_rate", "capacity")
    assert (row.withheld or row.verdict) == expected


def jvm(megabytes, flags="-Xms512m -Xmx512m -XX:+AlwaysPreTouch"):
    worker = WorkerRecord(role="produce", cpus="1", versions={"jvm_flags": flags})
    return side(megabytes, metric="rss_mb", workers=[worker])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (side(90, metric="rss_mb"), jvm(620), "fixed-heap"),
        (jvm(620), jvm(620), "fixed-heap"),
        (side(900, metric="rss_mb"), jvm(620), "better"),
        (side(90, metric="rss_mb"), jvm(300, "-XX:+AlwaysPreTouch -XX:-AlwaysPreTouch"), "worse"),
        (
            jvm(620),
            side(700, metric="rss_mb", entry=Entry(client="b", options={"jvm_flags": []})),
            "fixed-heap",
        ),
        (side(90, metric="rss_mb"), side(200, metric="rss_mb"), "worse"),
        (side(22, metric="rss_mb"), side(22, metric="rss_mb"), "payload-pool"),
    ],
)
def test_memory_of_fairlanes_own_making_is_not_held_against_a_client(a, b, expected):
    row = row_of(a, b, "rss_mb")
    assert (row.withheld or row.verdict) == expected


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ({"instances": 2}, "same"),
        ({"prefill": Prefill(codec="lz4")}, "better"),
        ({"payload": Payload(size=9)}, "better"),
        ({"topic_settings": {"compression.type": "zstd"}}, "better"),
    ],
)
def test_wire_bytes_of_consumers_differ_only_if_their_topics_do(other, verdict):
    scenarios = [
        scenario("consume", name, **workload).model_copy(update={"name": "s", "case": name})
        for name, workload in (("x", {}), ("y", other))
    ]
    cells = {"a x": around(120), "b x": around(1049), "a y": around(60), "b y": around(60)}
    rows = analysis_of(cells, metric="wire_bytes_per_msg", scenarios=scenarios).comparison_rows
    assert [row.verdict for row in rows if row.ratio] == ["same", "same", verdict, verdict]


@pytest.mark.parametrize(
    ("a", "b", "claim", "outcome"),
    [
        (side(100), side(50, "cold"), {"below": 0.9}, "untestable"),
        (side(100), side(50, "cold"), {"above": 0.9}, "untestable"),
        (side(100), side(200, "cold"), {"above": 1.5}, "reproduced"),
        (side(100), side(200, "cold"), {"below": 0.9}, "not-reproduced"),
        (full(100), full(50), {"below": 0.8}, "reproduced"),
        (full(100), full(50), {"above": 1.2}, "untestable"),
        (full(100), full(100), {"above": 0.9, "below": 1.1}, "untestable"),
        (side(100), full(50), {"over": None, "above": 40}, "reproduced"),
        (side(100), full(50), {"over": None, "above": 60}, "untestable"),
        (latency(100, FULL), latency(300, FULL), {"metric": P99, "above": 5}, "untestable"),
        (latency(100), latency(300, FULL), {"metric": P99, "above": 5}, "untestable"),
        (latency(100), latency(300), {"metric": P99, "above": 5}, "not-reproduced"),
        (batches(10), batches(11, FULL), {"metric": "records_per_batch", "above": 5}, "untestable"),
        (batches(10), batches(11), {"metric": "records_per_batch", "above": 5}, "not-reproduced"),
        (latency(100), latency(5)[:3] + [LOST] * 3, {"metric": P99, "over": None, "below": 9}, "untestable"),
    ],
)
def test_claims_follow_the_rule(a, b, claim, outcome):
    scenarios = [scenario("latency" if "metric" in claim else "produce")]
    claims = [Claim(**{"id": "C", "of": B, "over": A} | claim)]
    (row,) = analysis_of({"a": a, "b": b}, scenarios=scenarios, claims=claims).claim_rows
    assert (row.outcome, row.measured is None) == (outcome, outcome == "untestable")


@pytest.mark.parametrize(
    ("a", "b", "exit_code", "cause"),
    [
        (full(100), full(100), 5, "filled the broker"),
        (full(100), full(90), 5, "a filled the broker"),
        (full(100), around(88, 0.1), 5, "a filled the broker"),
        (full(100), full(60), 4, ""),
        (full(100), full(130), 0, ""),
        (side(100), full(100), 0, ""),
        (side(100), side(60, "cold"), 5, "b was still cold"),
        (side(100, "cold"), side(100), 5, "a was still cold"),
        (side(100), side(95, "cold"), 0, ""),
    ],
)
def test_the_gate_follows_the_rule(a, b, exit_code, cause):
    gate = judge_gate(analysis_of({"a": a, "b": b}, gate={RATE: 0.15}))
    assert gate.exit_code == exit_code
    assert cause in (gate.checks[0].reason or "")


def test_a_latency_gate_does_not_pass_on_the_rounds_that_a_client_survived():
    cells = {"a": latency(10), "b": latency(5, BEHIND, rounds=[0])}
    gate = judge_gate(analysis_of(cells, scenarios=[scenario("latency")], gate={P99: 0.3}))
    assert gate.exit_code == 5
    assert "b could not hold the rate" in gate.checks[0].reason


@pytest.mark.parametrize("metric", [RATE, "mb_per_s"])
@pytest.mark.parametrize("kind", ["produce", "latency"])
def test_a_throughput_gate_on_paced_scenarios_alone_is_bad_input(metric, kind):
    cells, paced = {"a": [1000] * 6, "b": [1000] * 6}, [scenario(kind, rate=1000)]
    with pytest.raises(InputError, match="only restates the rate"):
        judge_gate(analysis_of(cells, metric=metric, scenarios=paced, gate={metric: 0.15}))


@pytest.mark.parametrize(
    ("paced", "outcomes"), [(side(10_000), ["pass"]), (side(5000, BEHIND), ["pass", "regression"])]
)
def test_a_paced_scenario_can_fail_a_throughput_gate_but_never_passes_it(paced, outcomes):
    cells = {"a": side(100), "b": side(100), "a paced": side(10_000), "b paced": paced}
    analysis = analysis_of(cells, scenarios=[scenario(), scenario("latency", "paced")], gate={RATE: 0.15})
    assert [check.outcome for check in judge_gate(analysis).checks] == outcomes


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (side(100, "cold"), side(200), "cold"),
        (side(100), side(200, "cold"), "better"),
        (full(100), side(200, figures={"broker_cores": 2}), FULL),
        (full(100), full(200), "better"),
    ],
)
def test_two_runs_follow_the_rule(old, new, expected):
    (row,) = compare_runs(analysis_of({"a": old}), analysis_of({"a": new})).comparisons
    assert (row.withheld or row.verdict) == expected


def test_the_rule_works_from_what_the_example_run_stored():
    example = fairlane.load(EXAMPLE)
    outcomes = {claim.id: claim.outcome for claim in example.claim_rows}
    assert [outcomes[name] for name in ("A1", "A8", "A15", "A16", "A19")] == ["reproduced"] * 2 + [
        "untestable"
    ] * 3
    expected = {
        ("batch/16KiB", RATE): "worse",
        ("defaults", RATE): "better",
        ("codec/gzip", RATE): "cold",
        ("consume/100", RATE): "worse",
        ("consume/100", "wire_bytes_per_msg"): "same",
        ("consume/100", "rss_mb"): "fixed-heap",
        ("latency/0/50k", P99): BEHIND,
        ("latency/5/1k", RATE): "paced",
        ("latency/5/1k", P99): "worse",
    }
    rows = {subject: example.comparisons_in(*subject)[0] for subject in expected}
    assert {subject: row.withheld or row.verdict for subject, row in rows.items()} == expected
