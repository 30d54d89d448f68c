"""Workers that serve several trials, on a real broker."""

import psutil
import pytest

import needs
from fairlane.host.procfs import Holdings
from fairlane.runtimes.process import _Worker
from studies import CONSUME, LATENCY, PRODUCE, write_study

pytestmark = pytest.mark.broker
ALWAYS = {"reuse": True}


def in_order(broker, folder, clients, *scenarios, **more):
    names = [each["name"] for each in scenarios]
    study = write_study(folder, clients, scenarios, **more)
    return broker.run(study, order=lambda block: (block.round, names.index(block.scenario.id)))


def histories(trials):
    return [[list(worker.ran_before) for worker in trial.workers] for trial in trials]


@pytest.mark.parametrize(
    "library", needs.libraries(["java", "kafkajs", "platformatic-kafka"], ci=["kafkajs"])
)
def test_a_worker_serves_every_kind_and_each_trial_is_verified(process_broker, tmp_path, library):
    scenarios = [each | ALWAYS for each in (PRODUCE, CONSUME, LATENCY, CONSUME | {"name": "again"})]
    trials = in_order(process_broker, tmp_path, [library], *scenarios)
    assert [trial.reason for trial in trials] == [None] * 4
    assert histories(trials) == [[[]], [[]], [["produce"], ["consume"]], [["consume", "latency"]]]
    latency, again = trials[2:]
    assert {"hash", "counts", "delivery"} <= set(latency.verified)
    assert latency.figures["excess_records"] == 0
    assert "served another trial" in again.unavailable["startup_ms"] == again.unavailable["peak_rss_mb"]
    assert ("rss_mb" in again.figures) == (library == "java")


@pytest.mark.slow
def test_each_round_and_each_figure_that_needs_one_gets_a_fresh_process(process_broker, tmp_path):
    second, limited = PRODUCE | {"name": "second"}, PRODUCE | {"name": "limited", "limit": {"rss_mb": "9GB"}}
    scenarios = [each | ALWAYS for each in (PRODUCE, second, limited)]
    trials = in_order(process_broker, tmp_path, ["java"], *scenarios, rounds=2)
    assert histories(trials) == [[[]], [["produce"]], [[]]] * 2
    assert not [
        each for each in psutil.Process().children(recursive=True) if "harness.jar" in str(each.cmdline())
    ]


@pytest.mark.slow
@pytest.mark.parametrize("left", [Holdings([], 1), Holdings(["kafka-producer-"], 0)])
def test_a_worker_that_keeps_a_connection_or_a_thread_is_ended(process_broker, tmp_path, monkeypatch, left):
    monkeypatch.setattr(_Worker, "holdings", lambda _: left)
    trials = in_order(
        process_broker, tmp_path, ["java"], PRODUCE | ALWAYS, PRODUCE | ALWAYS | {"name": "second"}
    )
    assert histories(trials) == [[[]], [[]]]


def test_a_sweeps_sides_take_turns_with_figures_of_their_own(run):
    swept = LATENCY | {"interleave": True, "duration": "2s", "sweep": {"rate": [200, 500]}}
    trials = run(["confluent-kafka"], swept)
    assert {trial.figures["messages"] for trial in trials} == {400, 1000}
    assert sum(trial.figures["turns"] for trial in trials) > 2
