"""A run's life on Kubernetes, with made-up shards. night/test_kubernetes.py has the real control plane."""

import shutil

import pytest
from typer.testing import CliRunner

from fairlane.cli.app import app
from fairlane.common.errors import FairlaneError, HostError
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.reading import read_run
from fairlane.results.starting import start_folder
from fairlane.results.writing import write_lines, write_whole
from fairlane.runner.kubernetes import cleaning, pods, waiting
from fairlane.runner.kubernetes.deployment import AT_WORK, Deployment, Target
from fairlane.runner.planning.shards import divide
from generated import CPUS
from made_up_cluster import MadeUpCluster
from shards.test_merging import WHOLE, shard

ALL = {"Job", "ConfigMap", "Secret", "PersistentVolumeClaim"}


class Night(MadeUpCluster):
    def __init__(self, tmp_path):
        super().__init__(tmp_path / "volume")
        self.folder, self.said = RunFolder(tmp_path / "results/night"), []
        self.deployment = Deployment(
            target=Target(image="image", parallel=3),
            memory_bytes=1,
            manifest=WHOLE.model_copy(update={"shards": 3}),
            shards=divide(WHOLE.study, WHOLE.seed, 3, CPUS),
        )
        start_folder(self.folder, self.deployment.manifest)
        write_whole(self.folder.deployment, self.deployment)

    def start(self):
        pods.Pods(self.folder, self.said.append).start()

    def measure(self, *numbers):
        for number in numbers:
            folder = shard(self.volume / str(number), number).folder
            (folder.broker_log).write_text(f"broker {number}")
            (folder.logs / "0001").mkdir()
            (folder.logs / "0001/profile.jfr").write_text("profile")
            Journal(folder).write("finished")

    def complete(self):
        self.start()
        self.measure(1, 2, 3)
        self.end_job()


@pytest.fixture
def night(tmp_path, monkeypatch):
    night = Night(tmp_path)
    monkeypatch.setattr("fairlane.runner.kubernetes.cluster.KubernetesApi", lambda *_: night)
    monkeypatch.setattr(waiting, "ASK_EVERY_S", 0.001)
    monkeypatch.setattr(pods.REAL, "write_report", lambda *_: None)
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return night


def command(*words, expect=0):
    done = CliRunner().invoke(app, list(map(str, words)))
    is_told = isinstance(done.exception, FairlaneError)
    assert (done.exception.exit_code if is_told else done.exit_code) == expect, (done.output, done.exception)
    return done.output + (str(done.exception) if is_told else "")


@pytest.mark.parametrize("gone", [("Pod",), ("Pod", "Job")])
def test_a_job_whose_pods_are_gone_gives_all_its_results(night, gone):
    night.complete()
    night.forget(*gone)
    told = command("status")
    assert "All results are here" in told
    assert "24 of 24 trials" in told
    assert (night.folder.path / "shards/2/logs/broker.log").read_text() == "broker 2"
    assert (night.folder.path / "shards/3/logs/0001/profile.jfr").read_text() == "profile"


@pytest.mark.parametrize("words", [("clean",), ("clean", "night")])
def test_clean_fetches_first_and_keeps_all_until_the_copy_is_whole(night, words):
    night.complete()
    night.spoil = lambda chunk: chunk[:-40]
    assert "Nothing was removed" in command(*words, expect=3)
    assert "All results" not in command("status", expect=3)
    assert night.kinds() == ALL

    night.spoil = lambda chunk: chunk
    assert "Removed Secret" in command(*words)
    assert (night.kinds(), len(read_run(night.folder).trials)) == (set(), 24)
    assert "Nothing was left behind" in command(*words)


def test_clean_checks_again_what_was_fetched_before(night):
    night.complete()
    command("status")
    (night.folder.path / "shards/1/logs/broker.log").write_text("broken 1")
    shutil.rmtree(night.folder.path / "shards/2")
    night.folder.trials.write_text("")
    command("clean", "night")
    assert (night.folder.path / "shards/1/logs/broker.log").read_text() == "broker 1"
    assert len(read_run(night.folder).trials) == 24


def test_a_complete_job_whose_volume_is_gone_is_not_called_finished(night):
    night.complete()
    night.forget("PersistentVolumeClaim")
    told = command("status")
    assert "All results" not in told
    assert "is gone, with the results" in told


def test_a_run_that_was_wrongly_noted_as_finished_is_still_fetched(night):
    night.complete()
    Journal(night.folder).write("finished")
    assert "24 of 24 trials" in command("status")


def test_bare_clean_finds_a_run_elsewhere_and_spares_what_can_go_on(night, tmp_path, monkeypatch):
    cleaning.remember(night.folder, night.deployment.name)
    monkeypatch.chdir(tmp_path / "cache")
    night.start()
    night.measure(1)
    assert "is running" in command("clean")
    assert night.kinds() >= ALL

    night.end_job("Failed")
    told = command("clean")
    assert ("kept, for `fairlane resume`" in told, "Nothing was left" in told) == (True, False)
    assert night.kinds() == {"PersistentVolumeClaim"}
    command("clean", night.folder.path)
    assert night.kinds() == set()


def test_errors_point_at_files_that_are_here(night):
    night.start()
    night.measure(1)
    there = read_run(RunFolder(night.volume / "1"))
    failed = {"status": "failed", "reason": "it died. Its log is logs/broker.log"}
    write_lines(there.folder.trials, [there.records[0].model_copy(update=failed)])
    Journal(there.folder).write("stopped", detail="The broker failed. See /results/1/logs/broker.log")
    night.end_job("Failed")
    told = command("status")
    assert "Its log is shards/1/logs/broker.log" in told
    assert "Shard 1 stopped: The broker failed. See results/night/shards/1/logs/broker.log" in told


@pytest.mark.parametrize("gone", [(), ("Job",)])
def test_stop_says_stopped_only_once_the_pods_are_gone(night, gone):
    night.start()
    night.forget(*gone)
    night.looks_until_gone = 5
    assert "Stopped" in command("stop")
    assert night.kinds() == {"PersistentVolumeClaim"}
    assert "is not running" in command("stop")


def test_stop_fails_while_a_pod_does_not_end(night, monkeypatch):
    night.start()
    night.looks_until_gone = -1
    monkeypatch.setattr(waiting, "_ENDING_S", 0)
    monkeypatch.setenv("FAIRLANE_POD_PATIENCE_S", "0.05")
    for _ in range(2):
        told = command("stop", expect=3)
        assert ("do not end" in told, "Stopped" in told) == (True, False)
    assert "is running" in command("clean", "night", expect=2)


def test_a_start_outlasts_a_passing_pull_failure_and_waits_for_the_preflight(night):
    night.on_job = lambda: None
    night.steps = [
        lambda: night.pod(0, "Pending", waiting={"reason": "ErrImagePull"}),
        lambda: night.pod(0, "Pending", waiting={"reason": "ImagePullBackOff"}),
        *[lambda: night.pod(0, "Running", "Preflight\n")] * 3,
        lambda: night.pod(0, "Running", f"Preflight\n{AT_WORK}\n"),
    ]
    night.start()
    assert (night.steps, night.said[1:], night.kinds() >= ALL) == ([], ["shard 1: Preflight"], True)


def test_a_lasting_pull_failure_ends_the_start_and_needs_no_reader_to_clean_up(night, monkeypatch):
    monkeypatch.setattr(waiting, "_RETRYING_S", 0.02)
    night.on_job = lambda: night.pod(0, "Pending", waiting={"reason": "ErrImagePull", "message": "denied"})
    with pytest.raises(HostError, match="cannot be pulled: denied"):
        night.start()
    night.spoil = lambda _: b""
    command("clean")
    assert night.kinds() == set()


@pytest.mark.parametrize(("code", "expect"), [(1, 1), (2, 3), (3, 3)])
def test_a_pod_that_fails_before_its_work_is_not_said_to_be_at_work(night, code, expect):
    night.on_job = lambda: night.pod(0, "Failed", "why\n", terminated={"exitCode": code, "message": "why"})
    told = command("resume", "--detach", expect=expect)
    assert ("Shard 1 failed: why" in told, "at work" in told) == (True, False)
    assert night.kinds() == {"PersistentVolumeClaim"}
