"""`transaction`, `kind: pipeline` and `broker.login` in a study."""

import pytest

from fairlane.clients import in_java_terms, load_library
from fairlane.kafka.launch import node_settings
from fairlane.model import kinds
from study_files import load, one_scenario, refusal

PIPELINE = "kind: pipeline, rate: 100"


def only(keys, clients="[java]"):
    (scenario,) = load(one_scenario(keys, clients)).scenarios
    return scenario


@pytest.mark.parametrize(
    ("keys", "kind"),
    [
        ("kind: pipeline", kinds.Pipeline),
        (PIPELINE, kinds.PacedPipeline),
        (f"{PIPELINE}, consumers: 2, faults: [{{at: 1s, do: pause-consumer}}]", kinds.PipelineUnderFaults),
    ],
)
def test_a_pipeline_is_paced_by_its_rate(keys, kind):
    assert type(kinds.kind_of(only(keys).workload)) is kind


def test_a_sweep_from_null_changes_nothing_but_the_transaction():
    sweep = "sweep: {transaction: [null, {records: 100, abort: 5%}, {every: 100ms}]}"
    scenarios = load(one_scenario(f"{PIPELINE}, {sweep}")).scenarios
    assert [each.workload.transaction and each.workload.transaction.text for each in scenarios] == [
        None,
        "transactions of 100 records, 5% aborted",
        "transactions of 100 ms",
    ]
    assert scenarios[0].entries == scenarios[1].entries == scenarios[2].entries


@pytest.mark.parametrize("match", ["true", "false", "guarantees"])
@pytest.mark.parametrize("name", ["sarama", "platformatic-kafka", "confluent-kafka"])
def test_transactions_bring_their_guarantees(name, match):
    (entry,) = only(f"kind: latency, rate: 1k, match: {match}, transaction: 10", f"[{name}]").entries
    producer, consumer = (
        in_java_terms(load_library(name), role, own) for role, own in entry.settings.items()
    )
    assert (producer["acks"], producer["enable.idempotence"]) == ("all", "true")
    assert consumer["isolation.level"] == "read_committed"


@pytest.mark.parametrize(
    ("keys", "client", "reason"),
    [
        ("kind: produce, transaction: 10", "kafka-go", "use transactions: the library has no such feature"),
        ("kind: produce, broker.login: oauth", "kafka-go", "OAUTHBEARER: the library has no such feature"),
        ("kind: produce, transaction: 10", "kafka-perf-test", "lacks the feature `transactions`"),
        (PIPELINE, "java@2.4.1", "before version 2.5.0"),
    ],
)
def test_a_library_without_the_feature_is_skipped(keys, client, reason):
    assert reason in only(keys, f"[{client}, confluent-kafka]").entries[0].skip


def test_the_transaction_log_is_replicated_as_the_topics_are():
    settings = node_settings(only(f"{PIPELINE}, broker.nodes: 3").broker, 0, [1, 2, 3], [4, 5, 6])
    assert [settings[f"transaction.state.log.{name}"] for name in ("replication.factor", "min.isr")] == [
        "3",
        "2",
    ]


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ("kind: produce, transaction: 10, producer.acks: 1", "transactions need acks: all"),
        ("kind: produce, transaction: 10, outstanding: 5", "no record is reported before its commit"),
        (f"{PIPELINE}, consumer.isolation.level: read_uncommitted", "a pipeline needs isolation.level"),
        ("kind: produce, transaction.abort: 5%", "does nothing without transaction.records"),
        ("kind: produce, transaction: {records: 10, abort: 5}", "write it like 15%"),
        ("kind: produce, rate: 1, transaction: 100", "set transaction.timeout: 400s"),
        ("kind: consume, transaction: 10", "does nothing in a consume scenario"),
        ("kind: produce, goal: commit_p99_ms", "without `transaction` does not measure"),
        (f"{PIPELINE}, commit: auto", "does nothing in a pipeline scenario"),
        (f"{PIPELINE}, backlog: 10", "does nothing in a pipeline with a `rate`"),
        (f"{PIPELINE}, topics: 2", "one input and one output"),
        ("kind: pipeline, consumers: 2, faults: [{at: 1s, do: kill-consumer}]", "needs a rate"),
        (f"{PIPELINE}, faults: [{{at: 1s, do: pause-consumer}}]", "needs a second member"),
        ("kind: produce, broker.token_life: 1m", "does nothing without `login: oauth`"),
    ],
)
def test_what_cannot_be_carried_out_is_refused(keys, fix):
    assert fix in refusal(one_scenario(keys))
