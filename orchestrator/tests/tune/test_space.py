"""What `tune` may change, as libraries and studies give it."""

import json

import pytest

import needs
from fairlane.clients import load_library
from fairlane.common.errors import InputError
from study_files import load, one_scenario, refusal

IN_FLIGHT = "max.in.flight.requests.per.connection"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spaces(keys, clients="[java, confluent-kafka]"):
    return load(one_scenario(keys, clients), is_tuning=True).scenarios[0].search.spaces


@pytest.mark.parametrize("name", needs.LIBRARIES)
def test_every_library_has_a_space_for_both_roles(name):
    assert set(spaces("kind: latency, rate: 1k", f"[{name}]")[name]) == {"produce", "consume"}


def test_a_pipeline_is_tuned_on_both_sides():
    assert set(spaces("kind: pipeline, transaction: 100")["java"]) == {"produce", "consume"}


def test_a_study_narrows_and_holds_by_javas_names_in_every_library():
    tune = "tune: {producer: {batch.size: {from: 32KiB, to: 100KiB}, linger.ms: fixed}}"
    found = spaces(f"kind: produce, {tune}", "[java, aiokafka, franz-go]")
    assert found["aiokafka"]["produce"] == {"max_batch_size": ("32768", "65536", "102400")}
    assert found["franz-go"]["produce"]["ProducerBatchMaxBytes"] == ("32768", "65536", "102400")
    assert "linger.ms" not in found["java"]["produce"]
    assert "ProducerLinger" not in found["franz-go"]["produce"]


def test_a_client_can_have_a_space_of_its_own():
    own = "{tune.native.producer: {queue.buffering.max.ms: {from: 0, to: 4, scale: linear}}}"
    found = spaces("kind: produce", f"{{mine: {{library: librdkafka, {own[1:-1]}}}, librdkafka: {{}}}}")
    assert found["mine"]["produce"]["linger.ms"] == ("0", "1", "2", "3", "4")
    assert "100" in found["librdkafka"]["produce"]["linger.ms"]


def test_the_codec_is_tuned_only_on_request():
    assert "compression.type" not in spaces("kind: produce")["java"]["produce"]
    asked = spaces("kind: produce, tune.producer.compression.type: [lz4, zstd]", "[sarama]")
    assert asked["sarama"]["produce"]["Producer.Compression"] == ("lz4", "zstd")


def test_requests_in_flight_keep_idempotence_and_order():
    idempotent = spaces("kind: produce, producer: {enable.idempotence: true}", "[librdkafka, sarama]")
    assert idempotent["librdkafka"]["produce"][IN_FLIGHT] == ("1", "2", "5")
    assert "Net.MaxOpenRequests" not in idempotent["sarama"]["produce"]
    ordered = f"kind: produce, producer: {{acks: 1, {IN_FLIGHT}: 1}}"
    assert IN_FLIGHT not in spaces(ordered)["java"]["produce"]
    assert "would let a retry reorder" in " ".join(load(one_scenario(ordered), is_tuning=True).notes)
    assert spaces(f"{ordered}, tune.producer.{IN_FLIGHT}: [1, 5]")["java"]["produce"][IN_FLIGHT] == ("1", "5")


def test_the_size_of_a_poll_is_held_where_each_poll_commits():
    assert "max.poll.records" in spaces("kind: consume")["java"]["consume"]
    assert "max.poll.records" not in spaces("kind: consume, commit: sync")["java"]["consume"]


def test_only_the_measured_side_is_tuned():
    assert set(spaces("kind: drain, backlog: 1k, rate: 100")["java"]) == {"consume"}
    assert set(spaces("kind: latency, rate: 1k, consumer_client: java")["confluent-kafka"]) == {"produce"}


def test_a_version_and_a_records_size_narrow_the_space():
    old = spaces("kind: consume", "[confluent-kafka@2.0.2]")["confluent-kafka@2.0.2"]["consume"]
    assert "fetch.queue.backoff.ms" not in old
    assert "queued.min.messages" in old
    large = spaces("kind: produce, message_size: 300KiB", "[kafka-go]")["kafka-go"]["produce"]
    assert large["BatchBytes"] == ("524288", "1048576")


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ("tune.producer.acks: [0, 1]", "never tuned"),
        ("tune.producer.retries: [0, 1]", "never tuned"),
        ("tune.consumer.check.crcs: [true, false]", "never tuned"),
        ("tune.native.producer.request.required.acks: [0, 1]", "never tuned"),
        ("tune.native.consumer.auto.commit.interval.ms: [1, 2]", "never tuned"),
        ("tune.native.producer.sasl.password: [a, b]", "stored with the results"),
        ("tune.producer.batchsize: [1, 2]", "did you mean 'batch.size'"),
        ("tune.batch.size: [1, 2]", "under tune.producer"),
        ("tune.producer.linger.ms: 5", "write `fixed`, a list"),
        ("tune.producer.linger.ms: []", "write `fixed`, a list"),
        ("tune.producer.linger.ms: [soon]", "not a time"),
        ("tune.producer.linger.ms: {from: 0, to: 50}", "scale: linear"),
        ("tune.producer.linger.ms: {from: 50, to: 5}", "swap them"),
        ("tune.producer.linger.ms: {from: 5}", "needs from and to"),
        ("tune.producer.buffer.memory: [1GiB / instances]", "each instance's value"),
    ],
)
def test_a_mistake_names_its_line_its_key_and_the_fix(keys, fix):
    message = refusal(one_scenario(f"kind: latency, rate: 1k, {keys}"), is_tuning=True)
    assert f"study.yaml:3: {keys.partition(':')[0]}: " in message
    assert fix in message


@pytest.mark.parametrize(
    ("space", "fix"),
    [
        ({"produce": {"request.required.acks": [0, 1]}}, "never tuned"),
        ({"produce": {"compression.codec": ["lz4"]}}, "only where a study asks"),
        ({"produce": {"linger.ms": {"from": 1}}}, "`from` and `to`"),
        ({"produce": {"linger.ms": {"from": 1, "upto": 5}}}, "did you mean 'to'"),
        ({"producer": {}}, "did you mean 'produce'"),
    ],
)
def test_a_librarys_space_is_checked_when_it_is_read(tmp_path, space, fix):
    plain = {"name": "mine", "default_version": "1", "toolchain": "c", "build": [], "run": ["true"]}
    (tmp_path / "library.yaml").write_text(json.dumps(plain | {"settings": "librdkafka", "tuning": space}))
    with pytest.raises(InputError, match=fix):
        load_library(str(tmp_path))
