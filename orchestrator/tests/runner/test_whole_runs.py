"""Resumes, retries, budgets and shards through the real runner, on the fake backend."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.common.errors import HostError
from fairlane.results.folder import RunFolder
from fairlane.results.merging import merge
from fairlane.results.reading import read_run
from fairlane.runner.control.status import read_status
from fairlane.runner.planning.plan import plan_blocks
from fairlane.runner.session import exit_code_of
from fake_backend import CRASH, LOST_BROKER, PAUSE, FakeBackend, Killed
from runs import fairlane
from studies import LATENCY, PRODUCE, write_study

TWINS = {name: {"library": "confluent-kafka"} for name in ("a", "b")}
SWEPT = PRODUCE | {"name": "swept", "interleave": True, "sweep": {"network": ["1ms", "2ms"]}}


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, TWINS, [PRODUCE, SWEPT], rounds=3)


def assert_is_its_plan(run):
    blocks = plan_blocks(run.manifest.study, run.manifest.seed)
    planned = [
        (each.round, each.scenario.id, slot.entry.client, "ok") for each in blocks for slot in each.slots
    ]
    assert [(each.round, each.scenario, each.client, each.status) for each in run.trials] == planned
    assert run.problems == ()


@settings(max_examples=20)
@given(st.dictionaries(st.integers(1, 30), st.sampled_from([Killed(), PAUSE, LOST_BROKER]), max_size=8))
def test_whatever_kills_and_faults_come_a_run_ends_with_exactly_its_plan(tmp_path_factory, planted):
    place, backend = tmp_path_factory.mktemp("run"), FakeBackend()
    folder = backend.create(write_study(place, TWINS, [PRODUCE, SWEPT], rounds=3), place / "run")
    backend.planted, kept = planted, b""
    for _ in range(len(planted) + 1):
        try:
            backend.resume(folder)
        except Killed:
            assert read_status(folder).state == "died"
        written = folder.trials.read_bytes() if folder.trials.exists() else b""
        assert written.startswith(kept)
        kept = written
    assert_is_its_plan(read_run(folder))


def test_a_torn_last_line_costs_its_block_alone(study, tmp_path):
    backend = FakeBackend()
    folder = backend.run(study, tmp_path / "run").folder
    folder.trials.write_bytes(folder.trials.read_bytes()[:-50])
    assert_is_its_plan(backend.resume(folder))
    assert (backend.counts["trials"], "torn" in folder.run_log.read_text()) == (18 + 2, True)


@pytest.mark.parametrize(("fault", "brokers"), [(PAUSE, 1), (LOST_BROKER, 2)])
def test_a_fault_of_the_host_runs_the_whole_block_again(study, tmp_path, fault, brokers):
    backend = FakeBackend()
    backend.planted = {2: fault}
    run = backend.run(study, tmp_path / "run")
    assert_is_its_plan(run)
    assert [trial.attempt for trial in run.trials[:3]] == [2, 2, 1]
    assert (backend.counts["trials"], backend.counts["brokers"]) == (18 + 2, brokers)


def test_a_host_that_disturbs_everything_stops_the_run_after_three_blocks(study, tmp_path):
    backend = FakeBackend(lambda *_: PAUSE)
    folder = backend.create(study, tmp_path / "run")
    with pytest.raises(HostError, match="Every attempt at 3 blocks in a row failed"):
        backend.resume(folder)
    assert read_status(folder).state == "stopped"
    assert_is_its_plan(FakeBackend().resume(folder))


def test_a_failing_client_is_set_aside_and_a_slow_one_fails_the_gate(tmp_path):
    figures = {"good": {"msgs_per_s": 100}, "slow": {"msgs_per_s": 50}, "crashes": CRASH}
    clients = dict.fromkeys(figures, TWINS["a"])
    study = write_study(tmp_path, clients, [PRODUCE], rounds=5, gate={"msgs_per_s": "15%"})
    run = FakeBackend(lambda name, _: figures[name], noise=0.01).run(study, tmp_path / "run")
    assert [each.status for each in run.trials if each.client == "crashes"] == ["failed"] * 3 + [
        "skipped"
    ] * 2
    assert (exit_code_of(run.trials), len(read_status(run.folder).failures)) == (1, 3)
    assert "slow" in fairlane("gate", run.folder.path, expect=4).stdout


def test_a_stopped_run_has_its_report_and_refuses_another_build_or_layout(study, tmp_path):
    backend = FakeBackend()
    folder, backend.planted = backend.create(study, tmp_path / "run"), {3: KeyboardInterrupt()}
    with pytest.raises(KeyboardInterrupt):
        backend.resume(folder)
    assert (read_status(folder).state, backend.counts["reports"]) == ("stopped", 1)

    backend.build_key = "upgraded"
    with pytest.raises(HostError, match="has changed since this run began"):
        backend.resume(folder)
    original = folder.manifest.read_text()
    elsewhere = json.loads(original)
    elsewhere["cpus"]["client_cores"] = 99
    folder.manifest.write_text(json.dumps(elsewhere))
    with pytest.raises(HostError, match="CPU layout"):
        FakeBackend().resume(folder)
    folder.manifest.write_text(original)
    assert_is_its_plan(FakeBackend().resume(folder))


def test_a_rate_follows_the_lowest_capacity_and_a_resume_does_not_measure_it_again(tmp_path):
    paced = LATENCY | {"rate": {"want": "200k", "at_most": "20% of capacity"}}
    backend = FakeBackend(lambda name, _: {"max_rate": {"a": 90_000, "b": 50_000}[name], "e2e_p99_ms": 5})
    folder = backend.create(write_study(tmp_path, TWINS, [paced], rounds=2), tmp_path / "run")
    backend.planted = {4: Killed()}
    with pytest.raises(Killed):
        backend.resume(folder)
    run = backend.resume(folder)
    assert [trial.workload.rate for trial in run.trials] == [10_000] * 4
    assert sum(trial.purpose == "capacity" for trial in run.records) == 2


def test_three_shards_of_which_one_was_killed_merge_into_exactly_the_plan(study, tmp_path):
    backend = FakeBackend()
    folders = [backend.create(study, tmp_path / f"shard {each}", shard=(each, 3)) for each in (1, 2, 3)]
    backend.planted = {2: Killed()}
    with pytest.raises(Killed):
        backend.resume(folders[0])
    merge([backend.resume(each) for each in reversed(folders)], tmp_path / "run", print, partial=False)
    merged = read_run(RunFolder(tmp_path / "run"))
    assert_is_its_plan(merged)
    assert {trial.host for trial in merged.trials} == merged.manifest.hosts.keys()
