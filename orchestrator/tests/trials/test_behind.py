"""A client that is behind has lost nothing, and its trial ends."""

import threading

import pytest

import needs
from fairlane.trials.kinds.stream import Stream
from fairlane.trials.workers import group
from studies import LATENCY

pytestmark = pytest.mark.broker
JAVA_NAMES = {"max.poll.interval.ms": 1000, "session.timeout.ms": 6000, "heartbeat.interval.ms": 500}
RDKAFKA = {"max.poll.interval.ms": 6000, "session.timeout.ms": 6000, "heartbeat.interval.ms": 500}
PYTHON = {name.replace(".", "_"): value for name, value in JAVA_NAMES.items()}
IMPATIENT = {"java": JAVA_NAMES, "kafka-python": PYTHON, "aiokafka": PYTHON} | dict.fromkeys(
    ("confluent-kafka", "confluent-kafka-javascript", "librdkafka", "rust-rdkafka"), RDKAFKA
)
# These have no limit on the time between polls, or poll for each record. Only a lost session puts them out.
SESSIONS = {
    "confluent-kafka-go": RDKAFKA,
    "franz-go": {"SessionTimeout": 6000, "HeartbeatInterval": 500},
    "kafka-go": {"SessionTimeout": 6000, "HeartbeatInterval": 500, "JoinGroupBackoff": 100},
    "sarama": {"Consumer.Group.Session.Timeout": 6000, "Consumer.Group.Heartbeat.Interval": 500},
    "kafkajs": {"sessionTimeout": 6000, "heartbeatInterval": 500},
    "platformatic-kafka": {"sessionTimeout": 6000, "heartbeatInterval": 500},
}
STORM = {"name": "storm", "kind": "drain", "backlog": 1500, "rate": 5, "work": {"sleep": "15ms"}}


def test_a_slow_consumer_did_not_reach_the_rate_and_lost_nothing(run):
    slow = {"rate": 300, "work": {"sleep": "100ms"}, "duration": "2s", "warmup": "1s", "message_size": 100}
    (trial,) = run(["confluent-kafka"], LATENCY | slow)
    assert (trial.status, "rate-not-reached" in trial.flags) == ("ok", True), trial.reason
    assert "too far behind to wait for" in trial.unavailable["e2e_p99_ms"]


@pytest.mark.parametrize(
    "name", needs.libraries([name for name in needs.LIBRARIES if name not in SESSIONS], basic=["java"])
)
@pytest.mark.slow
def test_a_consumer_whose_work_outlasts_its_poll_interval_is_reported_as_evicted(run, name):
    needs.compiler_of(name)
    brief = {"commit": "sync", "partitions": 1, "message_size": 100, "warmup": {"messages": 2}}
    options = {"batch_call": True} if name == "rust-rdkafka" else {}  # or it polls for each record
    (trial,) = run({name: {"native.consumer": IMPATIENT[name], "options": options}}, STORM | brief)
    assert (trial.status, "evicted" in trial.flags) == ("ok", True), trial.reason
    assert "put out of its group" in trial.unavailable["drain_s"]


def test_a_trial_ends_at_its_longest_time_and_says_where_it_was(run, monkeypatch):
    monkeypatch.setattr(group, "longest_trial_s", lambda *_: 4)
    (trial,) = run(["confluent-kafka"], LATENCY | {"warmup": "1h"})
    assert (trial.status, "the longest that this trial may take" in trial.reason) == ("failed", True)


@pytest.mark.lengthy
def test_a_rebalance_storm_after_a_fault_ends_with_its_evictions(run):
    storm = {"rate": 60, "duration": "15s", "consumers": 2, "commit": "sync", "work": {"sleep": "15ms"}}
    faults = {"faults": [{"at": "1s", "do": "kill-consumer"}], "native.consumer": JAVA_NAMES}
    (trial,) = run(["java"], LATENCY | storm | faults)
    assert (trial.status, "evicted" in trial.flags) == ("ok", True), trial.reason
    assert (trial.figures["redelivered"] > 0, trial.figures["skipped_records"]) == (True, 0)


@pytest.mark.lengthy
@pytest.mark.parametrize("name", SESSIONS)
def test_a_member_that_was_frozen_past_its_session_is_reported_as_evicted(run, name, monkeypatch):
    needs.compiler_of(name)
    measure = Stream.measure

    def frozen_at_first(kind, *seconds):
        handle = kind._flow.consumer.handle
        handle.freeze(True)
        threading.Event().wait(8)
        handle.freeze(False)
        return measure(kind, *seconds)

    monkeypatch.setattr(Stream, "measure", frozen_at_first)
    commit = "none" if name == "kafka-go" else "sync"  # a frozen commit would outlast its 5 s timeout
    load = {"rate": 100, "duration": "5s", "groups": 1, "commit": commit, "producer": {"linger.ms": 5}}
    (trial,) = run({name: {"native.consumer": SESSIONS[name]}}, LATENCY | load)
    assert (trial.status, trial.figures.get("evictions")) == ("ok", 1), trial.reason
