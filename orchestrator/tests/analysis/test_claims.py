import pytest

from fairlane.common.sizes import GIB
from fairlane.model.study import Claim, Subject
from generated import scenario_of
from handmade import CRASH, SKIP, analysis_of, around

A, B = Subject(client="a", scenario="s"), Subject(client="b", scenario="s")
HALF = {"a": [100] * 6, "b": around(50, 0.05)}


def judge(*entries, cells=HALF, metric="msgs_per_s"):
    claims = [Claim(**{"id": "A1", "of": B, "over": A, "metric": metric, **entry}) for entry in entries]
    [row] = analysis_of(cells, claims=claims, metric=metric).claim_rows
    return row


@pytest.mark.parametrize(
    ("entry", "outcome"),
    [
        ({"below": 0.8}, "reproduced"),
        ({"above": 0.4, "below": 0.6, "published": 9.0}, "reproduced"),
        ({"above": 0.8}, "not-reproduced"),
        ({"above": 0.1, "below": 0.3}, "not-reproduced"),
        ({"below": 0.51}, "inconclusive"),
        ({"above": 0.49, "below": 0.51}, "inconclusive"),
        ({"over": None, "above": 40, "below": 60}, "reproduced"),
        ({"over": None, "above": 49}, "inconclusive"),
        ({"below": 0.8, "needs": {"client_cores": 4, "broker_cores": 3, "memory": 32 * GIB}}, "reproduced"),
    ],
)
def test_the_whole_interval_decides(entry, outcome):
    assert judge(entry).outcome == outcome


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"needs": {"client_cores": 8}}, "it needs 8 client cores, and this run had 4"),
        ({"needs": {"memory": 64 * GIB}}, "64.0 GiB of memory, and the host has 32.0 GiB"),
        ({"of": Subject(client="b", scenario="left-out")}, "this run left out b in left-out"),
        ({"metric": "e2e_p99_ms"}, "b in s has no p99 end-to-end latency"),
        ({"below": None}, "it has no bound"),
    ],
)
def test_what_cannot_be_tested_says_why(entry, reason):
    row = judge({"below": 0.8, "published": 0.42, **entry})
    assert (row.outcome, row.published, row.measured) == ("untestable", 0.42, None)
    assert reason in row.reason


@pytest.mark.parametrize("over", [A, None])
@pytest.mark.parametrize(
    ("rounds", "outcome"),
    [([50, 50], "inconclusive"), ([50] * 5 + [CRASH], "inconclusive"), ([SKIP] * 6, "untestable")],
)
def test_thin_evidence_reproduces_nothing(over, rounds, outcome):
    row = judge({"over": over, "below": 1000}, cells=HALF | {"b": rounds})
    assert (row.outcome, row.low) == (outcome, None)


def test_an_absolute_claim_uses_logs_unless_a_figure_is_zero():
    assert judge({"over": None, "above": 0}, cells={"b": [1, 10, 100]}).measured == pytest.approx(10)
    row = judge({"over": None, "below": 0.1}, cells={"b": [0, 0.01, 0.02]}, metric="gc_share")
    assert (row.outcome, row.measured) == ("reproduced", pytest.approx(0.01))


def test_entries_with_one_id_must_all_hold():
    holds, unsure = {"below": 0.8, "published": 0.42}, {"below": 0.51}
    fails, unmet = {"over": None, "above": 70}, {"below": 0.8, "needs": {"client_cores": 8}}
    assert judge(holds, holds).outcome == "reproduced"
    assert judge(holds, unsure).outcome == "inconclusive"
    assert judge(holds, unmet).outcome == "untestable"
    row = judge(holds, unmet, fails)
    assert (row.outcome, row.measured, row.published) == ("not-reproduced", pytest.approx(50, rel=0.01), None)
    assert "the claim is above 70 msg/s" in row.reason
    assert "the claim is below 0.8x" in row.reason


def test_an_undecided_claim_names_the_bound_that_its_interval_crosses():
    reason = judge({"above": 0.1, "below": 0.51}).reason
    assert "After 6 rounds it could lie on either side of 0.51x. More rounds would narrow" in reason


def test_a_claim_that_the_host_cannot_test_names_the_host_though_a_budget_left_it_out():
    row = judge({"of": Subject(client="b", scenario="left-out"), "below": 1, "needs": {"client_cores": 8}})
    assert "it needs 8 client cores" in row.reason


@pytest.mark.parametrize(("rate", "is_lower"), [(2400, True), (50_000, False)])
def test_a_claim_tested_at_a_lower_rate_says_so(rate, is_lower):
    scenario = scenario_of("s", ["a", "b"]).with_workload(rate=rate, wanted_rate=50_000)
    claim = Claim(id="A1", of=B, over=A, metric="ack_p99_ms", below=0.8)
    [row] = analysis_of(HALF, claims=[claim], metric=claim.metric, scenarios=[scenario]).claim_rows
    assert row.outcome == "reproduced"
    assert ("it ran at 2.40k msg/s in place of 50.0k msg/s" in row.reason) == is_lower
