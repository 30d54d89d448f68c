"""Topic settings that would fail a trial are refused beforehand, and not blamed on a client."""

import re

import pytest

from study_files import load, one_scenario, refusal

CONSUME, LATENCY = "kind: consume, message_size: 100, prefill: 8MiB", "kind: latency, rate: 1k"


@pytest.mark.parametrize(
    ("keys", "key", "value", "said"),
    [
        ("kind: produce", "topic.cleanup.policy", "compact", "refuses records with no key"),
        (LATENCY, "topic.cleanup.policy", "[delete, compact]", "refuses records with no key"),
        (CONSUME, "broker.settings.log.cleanup.policy", "compact", "refuses records with no key"),
        (f"{CONSUME}, keys: 10", "topic.cleanup.policy", "compact", "compaction can remove the prefill"),
        (f"{LATENCY}, keys: 10", "topic.cleanup.policy", "compact", "compaction can remove records"),
    ],
)
def test_compaction_that_cannot_work_is_refused(keys, key, value, said):
    message = refusal(one_scenario(f"{keys}, {key}: {value}"))
    assert message.startswith(f"study.yaml:3: {key}: ")
    assert said in message


@pytest.mark.parametrize(
    ("keys", "key", "value"),
    [
        (CONSUME, "topic.retention.bytes", "1"),
        (CONSUME, "topic.retention.bytes", "0"),
        (f"{CONSUME}, keys: 1", "topic.retention.bytes", "4MiB"),
        (CONSUME, "broker.settings.log.retention.bytes", "1MiB"),
        (CONSUME, "topic.retention.ms", "1m"),
        (LATENCY, "topic.retention.ms", "100"),
        (LATENCY, "topic.retention.bytes", "1"),
        ("kind: capacity", "topic.retention.bytes", "1MiB"),
    ],
)
def test_retention_that_can_take_unread_records_is_refused_with_a_value_that_works(keys, key, value):
    message = refusal(one_scenario(f"{keys}, {key}: {value}"))
    assert message.startswith(f"study.yaml:3: {key}: retention can remove")
    least = re.search(r"give (\w+) or more", message)[1]
    assert load(one_scenario(f"{keys}, {key}: {least}"))


@pytest.mark.parametrize(
    "keys",
    [
        "kind: produce, topic: {retention.bytes: 1, retention.ms: 1}",
        "kind: produce, keys: 10, topic.cleanup.policy: compact",
        f"{CONSUME}, keys: 10, topic: {{cleanup.policy: compact, min.compaction.lag.ms: 1h}}",
        f"{CONSUME}, topic.retention.bytes: -1, broker.settings.log.retention.bytes: 1",
        f"{CONSUME}, topic.retention.bytes: 4MiB",
        f"{CONSUME}, topic.cleanup.policy: delete, broker.settings.log.cleanup.policy: compact",
        f"{LATENCY}, broker.settings: {{log.retention.ms: 1, log.retention.bytes: 1}}",
        "kind: latency, rate: 100, duration: 1s, producer.linger.ms: 3000",
    ],
)
def test_what_can_work_is_accepted(keys):
    assert load(one_scenario(keys))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("keys: 1", "records reach at most 1 of 6 partitions"),
        ("messages: 2", "records reach at most 2 of 6 partitions"),
        ("keys: 1, match: true", "keys choose no partition"),
    ],
)
def test_a_prefill_that_is_not_what_it_seems_is_noted(keys, said):
    (note,) = load(one_scenario(f"kind: consume, {keys}")).notes
    assert said in note


def test_a_hot_partition_must_fit_its_own_node():
    keys = "kind: consume, replication: 1, broker: {nodes: 3, storage_size: 3GiB}, prefill: 2GiB"
    assert load(one_scenario(keys))
    assert load(one_scenario(f"{keys}, keys: 1, partitioner: round-robin"))
    assert "raise broker.storage_size" in refusal(one_scenario(f"{keys}, keys: 1"))
