"""A harness's own value is never shown as its library's."""

import pytest

from fairlane.clients import load_library
from fairlane.clients.harness_values import harness_values
from fairlane.model.manifest import Invocation
from fairlane.runner.planning.create import propose
from fairlane.runner.planning.dry_run import describe_proposal
from fairlane.runner.planning.estimate import Estimator
from studies import ONE_CORE_EACH, PRODUCE, write_study


@pytest.mark.parametrize(
    ("library", "given", "name", "shown"),
    [
        ("kafkajs", {}, "linger.ms", "7 (the harness's)"),
        ("kafkajs", {"linger.ms": "7"}, "linger.ms", "7 (the harness's)"),
        ("kafkajs", {}, "max.in.flight.requests.per.connection", "7 (the harness's)"),
        ("kafkajs", {"maxInFlightRequests": "7"}, "max.in.flight.requests.per.connection", "7"),
        ("sarama", {"batch.size": "7"}, "batch.size", "7 (the harness's)"),
        ("confluent-kafka-go", {}, "go.delivery.report.fields", "7 (the harness's)"),
        ("java", {}, "linger.ms", "7"),
    ],
)
def test_whose_value_it_is(library, given, name, shown):
    assert harness_values(load_library(library), "produce", given).label(name, "7") == shown


def proposal_of(folder, *clients):
    study = write_study(folder, clients, [PRODUCE | {"warmup": "auto", "match": False}])
    return propose(Invocation(study=str(study)), 1, "process")


def test_the_dry_run_lists_them_apart(tmp_path):
    lines = "\n".join(describe_proposal(proposal_of(tmp_path, "platformatic-kafka")))
    assert "producer: its own defaults\n  platformatic-kafka producer, in the harness: linger.ms=0" in lines


def test_node_is_not_given_the_times_of_a_jvm(tmp_path):
    study = proposal_of(tmp_path, "sarama", "kafkajs", "java").study
    estimator, workload = Estimator(study, ONE_CORE_EACH), study.scenarios[0].workload
    go_s, node_s, java_s = (estimator.trial_s(workload, each.name) for each in study.clients)
    assert go_s < node_s < java_s / 2
