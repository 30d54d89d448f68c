"""Pods, in a real container engine."""

import pytest

from fairlane.trials.faults.trial import FaultTrial
from studies import CONSUME, LATENCY, write_study

pytestmark = [pytest.mark.broker, pytest.mark.containers]
PYTHON = ["confluent-kafka"]
BACKLOG = {
    "name": "s",
    "kind": "drain",
    "backlog": "100k",
    "rate": 100,
    "work": "20us",
    "pod": {"memory": "64MiB"},
}


@pytest.fixture
def run(docker_broker, tmp_path):
    return lambda clients, scenario: docker_broker.run(write_study(tmp_path, clients, [scenario]))


def test_each_member_is_a_pod_within_its_quota(run):
    scenario = {"consumers": 2, "commit": "sync", "work": "1ms", "duration": "2s", "pod": {"cpu": 0.1}}
    (trial,) = run(PYTHON, CONSUME | scenario | {"prefill": "1MiB", "warmup": "0s"})
    assert trial.status == "ok", trial.reason
    assert [pod.name for pod in trial.pods] == ["consumer", "consumer 2"]
    assert trial.figures["pod_cores"] == max(pod.cores for pod in trial.pods) < 0.15
    assert trial.figures["throttled_share"] > 0.25
    assert not trial.cpu_sets["client"].throttled_s  # which would withhold verdicts
    assert "digest" in trial.verified


def test_a_slow_consumer_on_a_backlog_dies_unless_it_prefetches_less(run):
    small_queue = {"queued.max.messages.kbytes": 4096, "fetch.queue.backoff.ms": 10}
    modest = {"library": "confluent-kafka", "native.consumer": small_queue}
    trials = {trial.client: trial for trial in run({"confluent-kafka": {}, "modest": modest}, BACKLOG)}
    assert (trials["confluent-kafka"].status, trials["confluent-kafka"].figures) == ("ok", {"oom_kills": 1})
    assert (trials["modest"].figures["oom_kills"], "drain_s" in trials["modest"].figures) == (0, True)


@pytest.mark.lengthy
def test_members_in_pods_time_every_record_once(run):
    (trial,) = run(PYTHON, LATENCY | {"consumers": 3, "commit": "async", "pod": {"memory": "256MiB"}})
    assert "delivery" in trial.verified, trial.reason
    assert len(trial.pods) == 4


@pytest.mark.lengthy
def test_a_deploy_of_java_pods_fixes_no_heap(run, monkeypatch):
    monkeypatch.setattr(FaultTrial, "calm_s", 0.5)
    deploy = {"consumers": 1, "commit": "sync", "faults": [{"at": "0.2s", "do": "restart-consumers"}]}
    (trial,) = run(["java"], LATENCY | deploy | {"rate": 100, "pod": {"memory": "256MiB"}})
    assert [pod.name for pod in trial.pods] == ["producer", "consumer", "consumer 2"], trial.reason
    assert not any("-Xmx" in worker.versions["jvm_flags"] for worker in trial.workers)
