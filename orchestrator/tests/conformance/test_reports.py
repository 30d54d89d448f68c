"""The kit finds a false claim in a real library's settings map, and old versions make none."""

import socket

import pytest

import needs
from fairlane.clients import load_library
from fairlane.clients.java_terms import BATCH_COUNTS, IDEMPOTENCE, IN_FLIGHT_PER_PARTITION
from fairlane.common.files import PACKAGE
from fairlane.conformance import CheckedLibrary, Checker, settings
from fairlane.conformance.relay import buffers_of_peer
from fairlane.runtimes import open_runtime
from shared_broker import new_run_id, shared_broker
from studies import PRODUCE, write_study

GZIP_LEVEL = "compression.gzip.level"
LONG_TIMEOUT = {"request.timeout.ms": 1200000}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    needs.program("javac")
    run_id, study = new_run_id(), write_study(tmp_path_factory.mktemp("kit"), ["confluent-kafka"], [PRODUCE])
    with shared_broker(open_runtime("process", run_id, print), run_id, study, logs_requests=True) as started:
        yield started


def results_of(broker, client, reported):
    """Of the first trial that checks this setting."""
    checker = Checker(CheckedLibrary.find(client), broker.run_context, broker.cluster)
    probe = next(probe for probe in settings.PROBES if reported in probe.reported)
    return list(settings.check_probe(checker, probe))


def test_the_buffers_of_the_other_ends_socket_are_read():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 30000)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 20000)
        client.connect(server.getsockname())
        with server.accept()[0] as accepted:
            assert buffers_of_peer(accepted) == (30000, 20000)


@pytest.mark.broker
@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("name", "true", "false", "setting"),
    [
        ("kafka-python", "one_per_partition: idempotent", "since: 1.0", IN_FLIGHT_PER_PARTITION),
        ("kafka-python", "gzip.level: {fixed: 9}", "gzip.level: {fixed: 1}", GZIP_LEVEL),
        ("aiokafka", ", record_only: true", "", "max.request.size"),
        ("aiokafka", ", uncompressed: true", "", BATCH_COUNTS),
        (
            "aiokafka",
            "send.buffer.bytes: {fixed: -1}",
            "send.buffer.bytes: {fixed: 98304}",
            "send.buffer.bytes",
        ),
        ("sarama", "-1000: 5", "-1000: -1", GZIP_LEVEL),
    ],
)
def test_a_false_claim_fails_its_own_check(broker, tmp_path, name, true, false, setting):
    needs.compiler_of(name)
    source = load_library(name).source
    text = (PACKAGE / "clients" / "catalogue" / name / "library.yaml").read_text()
    assert true in text
    text = text.replace(true, false).replace(f"source: {source.name}", f"source: {source}")
    (tmp_path / "library.yaml").write_text(text)
    (failure,) = (each for each in results_of(broker, str(tmp_path), setting) if each.outcome == "failed")
    assert setting in failure.check


@pytest.mark.broker
@pytest.mark.lengthy
@pytest.mark.parametrize("client", ["java@3.0.0", "kafka-python@2.0.2"])
def test_an_old_version_is_reported_without_the_idempotence_that_it_lacks(broker, client):
    outcomes = {each.check: each.outcome for each in results_of(broker, client, IDEMPOTENCE)}
    assert outcomes[f"reported {IDEMPOTENCE}: false"] == "passed"


@pytest.mark.broker
@pytest.mark.lengthy
def test_a_long_timeout_and_an_old_librdkafka_run_matched(broker, tmp_path):
    needs.compiler_of("franz-go")
    clients = ["kafka-python", "confluent-kafka@2.3.0", "franz-go"]
    both = {"kind": "latency", "rate": 200, "producer": LONG_TIMEOUT, "consumer": LONG_TIMEOUT}
    cases = {"own": {"match": False}, "matched": {"match": True}}
    trials = broker.run(write_study(tmp_path, clients, [{"name": "long", "cases": cases, **both}]))
    assert [(trial.status, trial.reason) for trial in trials] == [("ok", None)] * 6
