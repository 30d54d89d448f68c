"""The settings maps of the libraries that are neither Java nor librdkafka."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.clients import in_java_terms, load_library
from fairlane.clients.translation import Request, translate

IN_FLIGHT = "max.in.flight.requests.per.connection"
LIBRARIES = ("kafka-python", "aiokafka", "franz-go", "sarama")


def for_library(name, java, role="produce", **rest):
    library = load_library(name)
    return translate(library, library.default_version, Request(role, java, **rest))


@pytest.mark.parametrize(
    ("name", "java", "native"),
    [
        ("franz-go", {"acks": "1"}, {"RequiredAcks": "1", "DisableIdempotentWrite": "true"}),
        ("franz-go", {IN_FLIGHT: "5"}, {"MaxProduceRequestsInflightPerBroker": "1"}),
        ("franz-go", {"max.request.size": "65536"}, {"ProducerBatchMaxBytes": "65536"}),
        (
            "sarama",
            {"enable.idempotence": "true"},
            {"Producer.RequiredAcks": "-1", "Net.MaxOpenRequests": "1"},
        ),
        ("kafka-python", {"send.buffer.bytes": "-1"}, {"send_buffer_bytes": "none"}),
    ],
)
def test_a_library_gets_what_java_would_adjust_by_itself(name, java, native):
    translation = for_library(name, java)
    assert (native.items() - translation.settings.items(), translation.obstacles) == (set(), [])


@pytest.mark.parametrize(
    ("name", "role", "java", "said"),
    [
        ("aiokafka", "produce", {IN_FLIGHT: "5"}, "always acts as with 1"),
        (
            "sarama",
            "produce",
            {"enable.idempotence": "true", IN_FLIGHT: "5"},
            "when idempotent it keeps to 1",
        ),
        ("franz-go", "produce", {IN_FLIGHT: "1"}, "when idempotent it keeps to 5"),
        (
            "franz-go",
            "produce",
            {"batch.size": "1000"},
            "refuses a record that is larger than its batch.size",
        ),
        ("kafka-python", "produce", {"buffer.memory": "100000"}, "no such setting"),
        ("kafka-python", "consume", {"group.protocol": "consumer"}, "always acts as with classic"),
        ("sarama", "consume", {"check.crcs": "false"}, "always acts as with true"),
    ],
)
def test_what_it_cannot_honour_is_an_obstacle(name, role, java, said):
    (obstacle,) = for_library(name, java, role, record_size=1200).obstacles
    assert said in obstacle


@given(
    st.sampled_from(LIBRARIES),
    st.sampled_from(["0", "1", "all"]),
    st.sampled_from(["none", "gzip", "snappy", "lz4", "zstd"]),
    st.integers(0, 1000),
    st.integers(1024, 4_000_000),
)
def test_matched_settings_read_back_as_they_were_asked(name, acks, codec, linger, batch):
    java = {"acks": acks, "compression.type": codec, "linger.ms": str(linger), "batch.size": str(batch)}
    translation = for_library(name, java, match=True, murmur2=True)
    terms = in_java_terms(load_library(name), "produce", translation.settings)
    expected = java | {"enable.idempotence": str(acks == "all").lower(), "partitioner": "murmur2"}
    assert (expected.items() - terms.items(), translation.obstacles) == (set(), [])


def test_what_match_cannot_change_shows_in_the_settings():
    terms = in_java_terms(load_library("sarama"), "produce", for_library("sarama", {}, match=True).settings)
    assert (terms[IN_FLIGHT], terms["send.buffer.bytes"]) == ("1", "-1")


def test_what_an_old_version_demands_is_set_under_match_but_never_over_the_study():
    library, in_flight = load_library("kafka-python"), "max_in_flight_requests_per_connection"
    matched = Request("produce", match=True)
    assert [translate(library, each, matched).settings[in_flight] for each in ("2.3.2", "3.0.0")] == [
        "1",
        "5",
    ]
    named = Request("produce", java={"max.in.flight.requests.per.connection": "5"}, match=True)
    assert f"it demands {in_flight}=1" in translate(library, "2.3.2", named).obstacles[0]
