"""The vendors' own tools as clients, on a real broker."""

import pytest

import needs
from studies import CONSUME, LATENCY, PRODUCE, write_study

pytestmark = [pytest.mark.broker, pytest.mark.tools]
KAFKA, RDKAFKA = "kafka-perf-test", "rdkafka-performance"
LENGTHY = pytest.mark.lengthy  # wherever librdkafka's tool runs, since it is compiled first
# With any linger, every record is older than this topic allows.
REFUSING = {"topic": {"message.timestamp.before.max.ms": 0}, "producer": {"linger.ms": 5}}


@pytest.fixture
def run(process_broker, tmp_path):
    def one_trial(tool, scenario):
        if tool == RDKAFKA:
            needs.program("cargo")
        (trial,) = process_broker.run(write_study(tmp_path, [tool], [scenario]))
        return trial

    return one_trial


def effective(trial):
    assert trial.status == "ok", trial.reason
    assert "unhashed" in trial.flags
    assert trial.payload_sha256 is None
    return trial.workers[0].effective


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        (
            KAFKA,
            {"acks": "1", "partitioner.class": "org.apache.kafka.clients.producer.RoundRobinPartitioner"},
        ),
        pytest.param(
            RDKAFKA,
            {"request.required.acks": "1", "retry.backoff.ms": "500", "sticky.partitioning.linger.ms": "0"},
            marks=LENGTHY,
        ),
    ],
)
def test_produce(run, tool, expected):
    settings = {"acks": 1, "linger.ms": 5}
    trial = run(tool, PRODUCE | {"producer": settings, "partitioner": "round-robin", "duration": "1s"})
    assert effective(trial).items() >= expected.items()
    assert trial.figures["wire_bytes_per_msg"] == pytest.approx(1040, rel=0.2)


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        (KAFKA, {"check.crcs": "false", "receive.buffer.bytes": "2097152", "auto.offset.reset": "earliest"}),
        pytest.param(RDKAFKA, {"check.crcs": "true", "queued.min.messages": "1000000"}, marks=LENGTHY),
    ],
)
def test_consume_shows_what_the_tool_forces(run, tool, expected):
    trial = run(tool, CONSUME | {"consumer": {"check.crcs": expected["check.crcs"]}})
    assert effective(trial).items() >= expected.items()
    assert trial.figures["mb_per_s"] == pytest.approx(trial.figures["msgs_per_s"] * 1024 / 1e6, rel=0.001)


@pytest.mark.parametrize(
    ("tool", "scenario", "reason"),
    [
        *(
            pytest.param(tool, scenario, reason, marks=[LENGTHY] * (tool == RDKAFKA))
            for tool in (KAFKA, RDKAFKA)
            for scenario, reason in (
                (LATENCY, "only unpaced"),
                (PRODUCE | {"instances": 2}, "one instance"),
                (PRODUCE | {"keys": {"count": 10}}, "key"),
            )
        ),
        pytest.param(RDKAFKA, PRODUCE | REFUSING, "sends failed", marks=LENGTHY),
        (KAFKA, PRODUCE | REFUSING, "a send failed"),
        (KAFKA, PRODUCE | {"producer": {"compression.type": "zstd"}}, "needs payload: text"),
        pytest.param(
            RDKAFKA, PRODUCE | {"producer": {"compression.type": "lz4"}}, "compress to nothing", marks=LENGTHY
        ),
    ],
)
def test_what_a_tool_cannot_do_fairly_gives_no_figure(run, tool, scenario, reason):
    trial = run(tool, scenario)
    assert (trial.status, trial.figures) == ("failed", {})
    assert reason in trial.reason
