"""The whole search on a fake clock: how `tune` spends its budget."""

import json
from collections import Counter
from pathlib import Path
from textwrap import dedent

import pytest

from fairlane.common.errors import InputError
from fairlane.results.follow_ups import FollowUps
from fake_backend import FakeBackend, Killed
from study_files import load, one_scenario, refusal

TWO_SCENARIOS = """
    clients: [java, librdkafka, sarama]
    defaults: {duration: 4s}
    scenarios: [{name: a, kind: produce}, {name: b, kind: produce, message_size: 100}]
"""
# Far from what the estimator guesses.
TRIAL_S = {"java": 45, "librdkafka": 6, "sarama": 14}
EXISTING = (
    "kind: produce, rate: 1k, warmup: 1s, duration: 4s, broker.external: {properties: cluster.properties, %s}"
)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cluster.properties").write_text("bootstrap.servers=localhost:1\n")


def tuning(text, budget):
    """A backend, and the folder of a run that is yet to begin."""
    Path("study.yaml").write_text(dedent(text))
    backend = FakeBackend(noise=0.05)
    backend.broker_start_s = 30
    backend.trial_s = lambda name: TRIAL_S[name.removesuffix(" (tuned)")] * backend.random.uniform(0.9, 1.1)
    return backend, backend.create("study.yaml", Path("run"), command="tune", budget=budget)


@pytest.mark.parametrize("minutes", [45, 60, 120, 240])
def test_it_ends_within_a_tenth_of_its_budget_with_equal_trials_for_every_client(minutes):
    backend, folder = tuning(TWO_SCENARIOS, f"{minutes}m")
    study = backend.resume(folder).manifest.study
    assert backend.clock_s == pytest.approx(60 * minutes, rel=0.1)
    trials = FollowUps(folder, "tune").trials()
    for scenario in "ab":
        searched = Counter(
            each.client for each in trials if (each.scenario, each.stage) == (scenario, "search")
        )
        assert (set(searched), len(set(searched.values()))) == (set(TRIAL_S), 1)
    assert [each.client for each in study.scenarios[0].entries][:3] == ["java", "java (tuned)", "librdkafka"]


def test_a_killed_search_goes_on_within_its_budget_and_proves_its_finalist():
    backend, folder = tuning(
        one_scenario("kind: produce, producer: {batch.size: 4096}", "[librdkafka]"), "15m"
    )
    backend.respond = lambda _, own: {"msgs_per_s": min(int(own["batch.size"]), 100_000)}
    backend.planted = {12: Killed()}
    with pytest.raises(Killed):
        backend.resume(folder)
    before = FollowUps(folder, "tune").trials()
    backend.resume(folder)
    after = FollowUps(folder, "tune").trials()
    assert (after[: len(before)], sum(each.stage == "start" for each in after)) == (before, 1)
    assert backend.clock_s < 1.1 * 15 * 60
    (row,) = json.loads(folder.tuned_rows.read_text())
    assert (int(row["settings"]["batch.size"]) > 100_000, row["ratio"] > 20) == (True, True)


def test_on_an_existing_cluster_the_cap_ends_it_before_the_budget():
    text = one_scenario(EXISTING % "max_total_bytes: 2GiB", "[librdkafka]")
    backend, folder = tuning(text, "10h")
    backend.respond = lambda *_: {"ack_p99_ms": 5}
    trials = len(backend.resume(folder).trials) + len(FollowUps(folder, "tune").trials())
    assert load(text, rounds=trials).rounds > 20
    assert "the cap is 2GiB" in refusal(text, rounds=trials + 3)


def test_a_cap_with_no_room_for_a_search_is_refused():
    text = one_scenario(EXISTING % "max_total_bytes: 400MiB", "[librdkafka]")
    assert load(text).rounds == 6
    assert "max_total_bytes" in refusal(text, is_tuning=True)


def test_too_short_a_budget_says_what_is_needed():
    with pytest.raises(InputError, match=r"Give --budget \d+m or more"):
        tuning(TWO_SCENARIOS, "1m")


def test_a_study_with_nothing_to_tune_is_refused():
    with pytest.raises(InputError, match="has a setting to tune"):
        tuning(one_scenario("kind: produce", "[kafka-perf-test]"), "1h")
