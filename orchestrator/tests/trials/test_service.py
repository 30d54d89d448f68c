"""Headers, work, synchronous sends and drains on a real broker. A busy host only adds to the times."""

import pytest

import needs
from studies import CONSUME, LATENCY, PRODUCE, faulty_client

pytestmark = pytest.mark.broker
DRAIN = {"name": "drain", "kind": "drain", "backlog": 300, "rate": 50, "work": {"sleep": "4ms"}}


@pytest.mark.parametrize("library", needs.libraries(basic=["confluent-kafka"]))
def test_a_drain_reads_the_backlog_and_what_came_meanwhile(run, library):
    needs.compiler_of(library)
    whole = {"headers": {"count": 2, "size": 9}, "topics": 2, "commit": "async", "warmup": {"messages": 10}}
    (trial,) = run([library], DRAIN | whole | {"work": {"sleep": "8ms"}, "producer": {"linger.ms": 5}})
    assert trial.reason is None
    figures = trial.figures
    assert figures["drain_s"] > 0.9 * 300 / (2 * 125 - 50)
    assert figures["messages"] == pytest.approx(300 + 50 * figures["drain_s"], abs=25)
    assert (figures["excess_records"], figures["peak_rss_mb"] > 16) == (0, True)


@pytest.mark.lengthy
def test_a_consumer_slower_than_its_producer_has_no_time(run):
    (trial,) = run(["confluent-kafka"], DRAIN | {"rate": 400})
    assert (trial.status, "drain_s" in trial.figures) == ("ok", False)
    assert "too few to catch up" in trial.unavailable["drain_s"]


def test_a_prefill_has_its_headers(run):
    sweep = {"messages": 2000, "headers.size": 90, "sweep": {"headers.count": [0, 5]}}
    bare, with_headers = sorted(run(["confluent-kafka"], CONSUME | sweep), key=lambda trial: trial.scenario)
    added = with_headers.figures["wire_bytes_per_msg"] - bare.figures["wire_bytes_per_msg"]
    assert added == pytest.approx(5 * 95, rel=0.02)
    assert bare.payload_sha256 != with_headers.payload_sha256


@pytest.mark.parametrize(
    "library",
    [
        "confluent-kafka",
        *(pytest.param(name, marks=pytest.mark.lengthy) for name in ("kafka-python", "aiokafka")),
    ],
)
def test_an_iterator_takes_one_record_a_poll_and_a_poll_many(run, library):
    clients = {api: {"library": library, "options": {"api": api}} for api in ("poll", "iterator")}
    per_poll = {trial.client: trial.figures["records_per_poll"] for trial in run(clients, CONSUME)}
    assert per_poll["iterator"] == pytest.approx(1, rel=0.1)
    assert per_poll["poll"] > 10


def test_a_batch_call_waits_out_its_timeout(run):
    (trial,) = run(["confluent-kafka"], LATENCY | {"rate": 100, "options": {"poll_timeout": "200ms"}})
    assert trial.figures["e2e_p99_ms"] > 100


def test_a_harness_without_a_feature_is_skipped_with_the_reason(run, tmp_path):
    (trial,) = run({"old": faulty_client(tmp_path, "none")}, PRODUCE | {"outstanding": 1})
    assert (trial.status, "lacks the feature `outstanding`" in trial.reason) == ("skipped", True)
