"""A client that is behind has lost nothing, and its trial ends."""

import pytest

import needs
from fairlane.clients import builtin_libraries, load_library
from fairlane.clients.java_terms import IN_FLIGHT
from fairlane.trials.workers import group
from studies import LATENCY

pytestmark = pytest.mark.broker
JAVA_NAMES = {"max.poll.interval.ms": 1000, "session.timeout.ms": 6000, "heartbeat.interval.ms": 500}
RDKAFKA = {"max.poll.interval.ms": 6000, "session.timeout.ms": 6000, "heartbeat.interval.ms": 500}
PYTHON = {name.replace(".", "_"): value for name, value in JAVA_NAMES.items()}
# The other libraries have no limit on the time between polls.
IMPATIENT = {"java": JAVA_NAMES, "kafka-python": PYTHON, "aiokafka": PYTHON} | {
    name: RDKAFKA
    for name in builtin_libraries()
    if load_library(name).hashed
    and load_library(name).settings.rule("produce", IN_FLIGHT).one_batch_per_request
}
STORM = {"name": "storm", "kind": "drain", "backlog": 1500, "rate": 5, "work": {"sleep": "15ms"}}


def test_a_slow_consumer_did_not_reach_the_rate_and_lost_nothing(run):
    slow = {"rate": 300, "work": {"sleep": "100ms"}, "duration": "2s", "warmup": "1s", "message_size": 100}
    (trial,) = run(["confluent-kafka"], LATENCY | slow)
    assert (trial.status, "rate-not-reached" in trial.flags) == ("ok", True), trial.reason
    assert "too far behind to wait for" in trial.unavailable["e2e_p99_ms"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.lengthy] * (name != "java")) for name in IMPATIENT]
)
def test_a_consumer_whose_work_outlasts_its_poll_interval_is_reported_as_evicted(run, name):
    needs.compiler_of(name)
    brief = {"commit": "sync", "partitions": 1, "message_size": 100, "warmup": {"messages": 2}}
    (trial,) = run({name: {"native.consumer": IMPATIENT[name]}}, STORM | brief)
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
