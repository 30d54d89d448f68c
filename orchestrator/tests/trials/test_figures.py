"""Figures whose right value is known beforehand, on a real broker."""

import pytest

import needs
from fairlane.common.sizes import MIB
from fairlane.runner.progress import describe
from studies import CONSUME, LATENCY, PRODUCE

pytestmark = pytest.mark.broker
PYTHON = ["confluent-kafka"]
EVERY_LIBRARY = pytest.mark.parametrize("library", needs.libraries(basic=PYTHON))
LARGE = {"message_size": "15MiB", "partitions": 1, "producer": {"max.request.size": "16MiB"}}


def figures(trials):
    assert [trial.reason for trial in trials if trial.status != "ok"] == []
    return {trial.scenario: trial.figures for trial in trials}


def lingering(milliseconds):
    return {"rate": 1000, "message_size": 100, "producer": {"linger.ms": milliseconds, "batch.size": "1MB"}}


@EVERY_LIBRARY
def test_a_paced_trial_reports_its_rate_whatever_the_linger(run, library):
    needs.compiler_of(library)
    trials = run(
        [library],
        PRODUCE | lingering(2000) | {"duration": "3s"},
        LATENCY | lingering(800) | {"duration": "2s"},
        LATENCY | lingering(3000) | {"name": "longer than the window", "duration": "1s", "warmup": "0.1s"},
        PRODUCE | {"name": "ten", "rate": 1000, "messages": 10},
    )
    assert [each["msgs_per_s"] for each in figures(trials).values()] == [pytest.approx(1000)] * 4
    assert figures(trials)["ten"]["messages"] == 10
    assert [
        flag for trial in trials for flag in trial.flags if flag in ("rate-not-reached", "drifting")
    ] == []


@pytest.mark.lengthy
def test_a_consumer_that_waits_long_for_full_fetches_keeps_up(run):
    patient = {"consumer": {"fetch.min.bytes": "1MB", "fetch.max.wait.ms": 8000}}
    (trial,) = run(PYTHON, LATENCY | patient | {"rate": 10, "warmup": "0.1s"})
    assert (trial.reason, trial.flags.get("rate-not-reached")) == (None, None)
    assert trial.figures["msgs_per_s"] == pytest.approx(10)


def test_a_rate_below_one_is_stored_and_printed_as_it_is(run):
    (trial,) = run(PYTHON, LATENCY | {"rate": 0.5, "duration": "3s", "warmup": "0.1s"})
    assert (trial.figures["msgs_per_s"], trial.figures["messages"]) == (pytest.approx(0.5), 2)
    assert ": 0.5 msg/s" in describe(trial)


@EVERY_LIBRARY
def test_one_message_is_one_message_and_no_more_cores_than_cpus(run, process_broker, library):
    needs.compiler_of(library)
    trials = run([library], PRODUCE | {"messages": 1}, CONSUME | {"messages": 1, "instances": 2})
    cpus = process_broker.run_context.cpus
    for found in figures(trials).values():
        assert found["messages"] == 1
        assert found["broker_cores"] <= len(cpus.broker)
        assert found.get("producer_cores", found.get("consumer_cores")) <= len(cpus.client)


@EVERY_LIBRARY
def test_a_prefill_with_one_key_has_one_hot_partition(run, library):
    needs.compiler_of(library)
    hot = {"partitions": 4, "keys": {"count": 1, "distribution": "zipf"}, "message_size": 100}
    (found,) = figures(run([library], CONSUME | hot)).values()
    assert found["partition_skew"] == 4


@pytest.mark.slow
def test_consumers_of_one_topic_have_its_wire_bytes_and_groups_of_their_own(run, process_broker):
    # The last pass is cut, so each consumer has fetched more than it counts.
    cut_short = {"message_size": 100, "prefill": "64MiB", "duration": "0.6s", "groups": 1}
    before = len(process_broker.run_context.journal.read())
    trials = run(["java", *PYTHON], CONSUME | cut_short)
    assert [trial.reason for trial in trials] == [None, None]
    first, second = (trial.figures for trial in trials)
    assert 108 < first["wire_bytes_per_msg"] == second["wire_bytes_per_msg"] < 112
    groups = [
        event.name for event in process_broker.run_context.journal.read()[before:] if event.event == "group"
    ]
    assert len(set(groups)) == 2
    # In the first one's group, the second would wait 45 s for its session to end.
    assert max(first["join_ms"], second["join_ms"]) < 20_000


def test_few_large_records_are_counted_as_the_broker_saw_them(run):
    trials = run(
        PYTHON,
        PRODUCE | LARGE | {"duration": "4s", "warmup": {"messages": 5}},
        LATENCY | LARGE | {"rate": 2, "duration": "1s", "warmup": {"messages": 1}},
    )
    produce, latency = figures(trials)["produce"], figures(trials)["latency"]
    # A request holds one record. The broker's counters are read a little outside the window.
    assert produce["msgs_per_s"] == pytest.approx(produce["requests_per_s"], rel=0.15)
    assert produce["mb_per_s"] == pytest.approx(produce["msgs_per_s"] * 15 * MIB / 1e6)
    assert latency["msgs_per_s"] == pytest.approx(2)
    assert 0 < latency["ceiling_share"] < 0.2
