"""`faults` in a study."""

from pathlib import Path

import pytest

from fairlane.kafka.launch import node_settings
from fairlane.runner.planning.plan import plan_preflight
from fairlane.trials.topics import topic_settings
from study_files import load, one_scenario, refusal

LATENCY = "kind: latency, rate: 1k, duration: 30s"
THREE = f"{LATENCY}, broker.nodes: 3"
KILL = "faults: [{at: 4s, do: kill-broker, down: 12s}]"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_such_trials_run_alone_with_kafkas_timeouts_and_no_retention():
    study = load(one_scenario(f"{THREE}, {KILL}"))
    (scenario,) = study.scenarios
    assert (scenario.workload.interleave, scenario.why_no_turns) == (False, "a fault would hit all of them")
    assert "broker.session.timeout.ms" not in node_settings(scenario.broker, 0, [1, 2, 3], [4, 5, 6])
    kept = topic_settings(scenario.workload, scenario.broker)
    assert (kept["retention.bytes"], kept["retention.ms"]) == ("-1", "-1")
    assert not any(block.scenario.workload.faults for block in plan_preflight(study))


def test_faults_are_sorted_and_down_has_a_default():
    faults = "faults: [{at: 20s, do: rolling-restart}, {at: 1s, do: pause-broker}]"
    found = load(one_scenario(f"{THREE}, {faults}")).scenarios[0].workload.faults
    assert [each.text for each in found] == ["pause-broker at 1 s for 12 s", "rolling-restart at 20 s"]


def test_a_harness_without_the_audit_is_skipped():
    entry = load(one_scenario(f"{THREE}, {KILL}", "[kafka-perf-test, java]")).scenarios[0].entries[0]
    assert "lacks the feature `audit`" in entry.skip


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        (f"{LATENCY}, {KILL}", "set broker.nodes: 3"),
        (f"{LATENCY}, broker.nodes: 2, {KILL}", "too few nodes"),
        (f"{THREE}, replication: 1, {KILL}", "too few replicas"),
        (f"{THREE}, topic.min.insync.replicas: 3, {KILL}", "too few replicas"),
        (f"{LATENCY}, broker.external: cluster.properties, {KILL}", "harms no existing cluster"),
        (f"kind: produce, broker.nodes: 3, {KILL}", "needs `kind: latency`"),
        (f"kind: latency, rate: 1k, broker.nodes: 3, {KILL}", "passes the window's end"),
        (f"{THREE}, faults: [{{at: 1s, do: kill-broker}}, {{at: 5s, do: stop-broker}}]", "a second node"),
        (f"{THREE}, topic.retention.ms: 1h, {KILL}", "could remove records"),
        (f"{THREE}, message_size: 64KiB, {KILL}", "set broker.storage_size"),
        (f"{THREE}, groups: 2, {KILL}", "one group"),
        (f"{THREE}, goal: cpu_s_per_million, {KILL}", "with `faults` does not measure"),
        (f"{LATENCY}, goal: recovery_ms", "without `faults` does not measure"),
        (f"{LATENCY}, faults: [{{at: 1s, do: kill-consumer}}]", "needs a group"),
        (f"{LATENCY}, consumers: 1, faults: [{{at: 1s, do: kill-consumer}}]", "too few consumers"),
        (f"{LATENCY}, consumers: 2, faults: [{{at: 1s, do: kill-consumer, down: 2s}}]", "takes no `down`"),
        (f"{THREE}, faults: [{{at: 1s, do: kill}}]", "choose from kill-broker"),
        (f"{THREE}, faults: [{{at: 4, do: kill-broker}}]", "not a time"),
        (f"{THREE}, faults: [{{do: kill-broker}}]", "needs at and do"),
        (f"{THREE}, faults: kill-broker", "like {at: 4s"),
    ],
)
def test_what_cannot_be_carried_out_is_refused(keys, fix):
    Path("cluster.properties").write_text("bootstrap.servers=localhost:1\n")
    message = refusal(one_scenario(keys))
    assert message.count("study.yaml:3: ") == 1
    assert fix in message
