import confluent_kafka
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.clients import Connection, builtin_libraries, connection_settings, in_java_terms, load_library
from fairlane.clients.java_terms import BATCH_COUNTS, IN_FLIGHT_PER_PARTITION, JAVA_SETTINGS
from fairlane.clients.translation import Request, translate

JAVA, RDKAFKA = load_library("java"), load_library("librdkafka")
IN_FLIGHT = "max.in.flight.requests.per.connection"


def to_rdkafka(role, java, **rest):
    return translate(RDKAFKA, "2.12.1", Request(role, java, **rest))


def level(codec, value):
    return {"compression.type": codec, f"compression.{codec}.level": value}


@pytest.mark.parametrize(
    ("role", "java", "native"),
    [
        ("produce", {"buffer.memory": "2000000"}, {"queue.buffering.max.kbytes": "1954"}),
        ("produce", {"max.request.size": "5000000"}, {"message.max.bytes": "5000000"}),
        ("produce", {"send.buffer.bytes": "-1"}, {"socket.send.buffer.bytes": "0"}),
        ("produce", {"request.timeout.ms": "900"}, {"request.timeout.ms": "900", "socket.timeout.ms": "900"}),
        ("produce", level("lz4", "9"), {"compression.type": "lz4", "compression.level": "-1"}),
        ("produce", level("zstd", "9"), {"compression.type": "zstd", "compression.level": "9"}),
        ("produce", {"compression.zstd.level": "9"}, {}),
        ("consume", {"fetch.max.wait.ms": "10"}, {"fetch.wait.max.ms": "10"}),
        ("consume", {"fetch.max.bytes": "65536"}, {"fetch.max.bytes": "65536", "message.max.bytes": "65536"}),
    ],
)
def test_settings_are_translated_by_meaning(role, java, native):
    translation = to_rdkafka(role, java)
    assert (translation.settings, translation.obstacles) == (native, [])


def test_max_poll_records_becomes_the_harness_option():
    translation = to_rdkafka("consume", {"max.poll.records": "50"})
    assert (translation.settings, translation.options) == ({}, {"poll_batch": 50})


@pytest.mark.parametrize(
    ("library", "version", "java", "said"),
    [
        (RDKAFKA, "2.12.1", level("zstd", "19"), "it takes 1 to 12"),
        (RDKAFKA, "2.12.1", level("lz4", "1"), "it takes 3 to 12"),
        (RDKAFKA, "2.12.1", {"max.block.ms": "1"}, "no such setting"),
        (JAVA, "3.7.2", level("gzip", "1"), "came with 3.8.0"),
        (JAVA, "4.3.1", {"linger.ms": "0.5"}, "whole numbers"),
    ],
)
def test_what_cannot_be_honoured_is_an_obstacle(library, version, java, said):
    (obstacle,) = translate(library, version, Request("produce", java)).obstacles
    assert said in obstacle


def test_match_pins_what_java_43_would_use_and_never_skips_for_it():
    old = translate(JAVA, "3.7.2", Request("produce", {"acks": "1", "compression.type": "gzip"}, match=True))
    assert (old.settings["linger.ms"], old.settings["enable.idempotence"], old.obstacles) == (
        "5",
        "false",
        [],
    )
    assert "compression.gzip.level" not in old.settings


def test_match_follows_a_native_setting_too():
    translation = to_rdkafka("produce", {}, native={"request.required.acks": "1"}, match=True)
    assert translation.settings["enable.idempotence"] == "false"
    assert "acks" not in translation.settings


def test_match_lifts_caps_and_without_it_they_are_named():
    big = {"batch.size": "4000000"}
    matched = to_rdkafka("produce", big, match=True)
    assert (matched.settings["message.max.bytes"], matched.warnings) == ("4000000", [])
    assert matched.settings["queue.buffering.max.messages"] == "0"
    plain = to_rdkafka("produce", big)
    assert "message.max.bytes=1000000 caps batch.size" in plain.warnings[0]
    assert in_java_terms(RDKAFKA, "produce", plain.settings)["batch.size"] == "1000000"


def test_java_is_told_that_idempotence_is_off_where_it_would_otherwise_refuse():
    translation = translate(JAVA, "4.3.1", Request("produce", {"acks": "1", IN_FLIGHT: "10"}))
    assert translation.settings["enable.idempotence"] == "false"


def test_effective_settings_are_read_back_under_any_alias():
    effective = {
        "request.required.acks": "-1",
        "queue.buffering.max.ms": "5.000",
        "enable.idempotence": "true",
        "compression.type": "lz4",
        "compression.codec": "inherit",
        "compression.level": "9",
    }
    terms = in_java_terms(RDKAFKA, "produce", effective)
    assert (terms["acks"], terms["linger.ms"], terms[IN_FLIGHT]) == ("all", "5", "5")
    assert (terms["partitioner"], terms["compression.lz4.level"]) == ("crc32", "9 (high compression)")
    assert in_java_terms(JAVA, "produce", {"acks": "-1"})["acks"] == "all"
    assert in_java_terms(RDKAFKA, "consume", {})["check.crcs"] == "false"


_PRODUCERS = st.fixed_dictionaries(
    {},
    optional={
        "acks": st.sampled_from(["0", "1", "all"]),
        "linger.ms": st.integers(0, 200_000).map(str),
        "batch.size": st.integers(1, 2**20).map(str),
        "buffer.memory": st.integers(1024, 2**20).map(lambda kib: str(kib * 1024)),
        "compression.type": st.sampled_from(JAVA_SETTINGS["produce"]["compression.type"].choices),
        "compression.lz4.level": st.integers(3, 12).map(str),
        "retries": st.sampled_from(["0", "3"]),
        "send.buffer.bytes": st.sampled_from(["-1", "4096"]),
    },
).map(lambda java: Request("produce", java, match=True, murmur2=True))
_CONSUMERS = st.fixed_dictionaries(
    {},
    optional={
        "fetch.max.bytes": st.integers(1000, 2**30).map(str),
        "fetch.max.wait.ms": st.integers(0, 5000).map(str),
        "check.crcs": st.sampled_from(["true", "false"]),
        "receive.buffer.bytes": st.sampled_from(["-1", "4096"]),
    },
).map(lambda java: Request("consume", java, match=True))


@given(_PRODUCERS | _CONSUMERS)
def test_matched_clients_agree_in_java_terms_and_the_real_librdkafka_accepts_them(request):
    java, rdkafka = translate(JAVA, "4.3.1", request), translate(RDKAFKA, "2.12.1", request)
    options = {name: str(value) for name, value in rdkafka.options.items()}
    ours = in_java_terms(RDKAFKA, request.role, rdkafka.settings | options)
    theirs = in_java_terms(JAVA, request.role, java.settings)
    assert {name for name, _ in ours.items() ^ theirs.items()} <= {IN_FLIGHT_PER_PARTITION, BATCH_COUNTS}
    # With no broker named, a client checks its settings and connects to nothing.
    settings = (
        connection_settings(RDKAFKA, request.role, Connection("")) | rdkafka.settings | {"log_level": "0"}
    )
    if request.role == "produce":
        confluent_kafka.Producer(settings).flush(0)
    else:
        confluent_kafka.Consumer(settings).close()


@pytest.mark.parametrize("name", builtin_libraries())
def test_no_consumer_commits(name):
    library = load_library(name)
    terms = in_java_terms(library, "consume", connection_settings(library, "consume", Connection("")))
    assert (terms["enable.auto.commit"], terms["auto.offset.reset"]) == ("false", "latest")
