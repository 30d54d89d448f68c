"""What the fresh rounds of `tune` may say."""

import json

import pytest

from fairlane.report import write_report
from fairlane.report.terminal.summary import print_tuning
from fairlane.report.tuning import TuningView
from handmade import CRASH, around
from tunings import proof_of, tuning_of

CHEAP_AND_QUICK = {"kind": "latency", "rate": 1000, "goal": "cpu_s_per_million", "limit": {"e2e_p99_ms": 20}}


def paced(cpu, p99, **fields):
    return [
        {"figures": {"cpu_s_per_million": cost, "e2e_p99_ms": tail, "msgs_per_s": 1000}, **fields}
        for cost, tail in zip(around(cpu), around(p99, 0.05), strict=True)
    ]


def row_of(analysis):
    return json.loads(TuningView(analysis).as_json())[0]


def test_a_gain_comes_with_its_lines_and_its_cost():
    workload = CHEAP_AND_QUICK
    row = row_of(tuning_of({"a": (paced(30, 4), paced(10, 12))}, workload=workload))
    assert (row["client"], row["scenario"], row["verdict"]) == ("a", "s", "better")
    assert (row["settings"], row["worse"]) == ({"batch.size": "131072"}, ["e2e_p99_ms"])
    assert row["low"] <= row["ratio"] == pytest.approx(1 / 3)
    assert row["paste"][1] == "batch.size=131072"
    assert "(was 16384), it uses 0.0100 cores of CPU" in row["text"]
    assert "against 0.0300 before: 3.00x less" in row["text"]
    assert "The cost: it has a p99 latency of 12.0 ms, against 4.00 ms before: 3.00x higher" in row["text"]


def test_without_a_gain_nothing_is_advised():
    analysis = tuning_of({"a": (around(100), around(101, -0.04))})
    row = row_of(analysis)
    assert (row["settings"], row["paste"], row["measured"]) == ({}, [], {"batch.size": "131072"})
    assert row["low"] < 1 < row["high"]
    assert TuningView(analysis).conclusion() == "Nothing beat the starting point."


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (paced(30, 4), paced(10, 40), "worse"),
        (paced(30, 4), paced(10, 20), "inconclusive"),
        (paced(30, 60), paced(10, 40), "none"),
        (paced(10, 60), paced(30, 10), "better"),
        (paced(10, 4, flags={"rate-not-reached": ""}), paced(30, 10), "better"),
        (paced(30, 4), paced(10, 4, flags={"rate-not-reached": ""}), "worse"),
        (paced(30, 4), [*paced(10, 4)[:5], CRASH], "none"),
    ],
)
def test_the_rate_and_the_limit_come_before_the_goal(before, after, verdict):
    analysis = tuning_of({"a": (before, after)}, workload=CHEAP_AND_QUICK)
    assert (row_of(analysis)["verdict"], bool(row_of(analysis)["settings"])) == (verdict, verdict == "better")


def test_one_round_behind_the_rate_does_not_make_any_finalist_a_gain():
    before = [*paced(10, 4)[:5], *paced(10, 4, flags={"rate-not-reached": ""})[5:]]
    assert proof_of(before, paced(10, 4), workload=CHEAP_AND_QUICK).verdict != "better"


def test_there_is_no_verdict_before_the_last_round():
    proof = proof_of(around(100), around(300), rounds=8)
    assert (proof.verdict, proof.row, proof.reason) == ("none", None, "the proof has not finished")


def test_clients_are_compared_at_what_was_proven(capsys, tmp_path):
    analysis = tuning_of({"a": (around(100), around(300)), "b": (around(200), around(100))})
    print_tuning(analysis.run)
    assert "b produces 200 msg/s" in capsys.readouterr().out
    for name in ("report.md", "report.html"):
        write_report(analysis.run, tmp_path / name)
        assert (
            "At its best, a produces 300 msg/s, against 100 before: 3.00x faster"
            in (tmp_path / name).read_text()
        )


def test_a_limit_that_the_start_misses_too_is_undecided():
    analysis = tuning_of({"a": (paced(30, 60), paced(10, 40))}, workload=CHEAP_AND_QUICK)
    assert TuningView(analysis).conclusion().startswith("Undecided")
    assert "The starting point misses the limit too" in row_of(analysis)["text"]
