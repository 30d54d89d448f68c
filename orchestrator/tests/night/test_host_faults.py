"""The cache or the run's folder is changed under a run. It stops, says why, and loses no round."""

import re
import shutil
import subprocess

import psutil
import pytest

from fairlane.results.lock import running_pid
from fairlane.runtimes import open_runtime
from fairlane.trials.run_context import build_all
from runs import COMMAND, Run, fairlane, until
from shared_broker import new_run_id, proposal_for
from studies import PRODUCE, write_study

pytestmark = [pytest.mark.broker, pytest.mark.lengthy]


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, ["confluent-kafka"], [PRODUCE], rounds=4)


@pytest.fixture
def cache(study, tmp_path, monkeypatch):
    """A cache of this test's own, with copies of the builds that the study needs."""
    runtime = open_runtime("process", new_run_id(), print)
    builds = build_all(proposal_for(study).study, runtime, print)
    for build in (*builds.brokers.values(), *(harness.build for harness in builds.harnesses.values())):
        shutil.copytree(build.path, tmp_path / "cache/builds" / build.path.name, symlinks=True)
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def interrupted_by(fault, run, study):
    """The exit code and the errors of a run, with a fault after its first trial."""
    command = [*COMMAND, "run", study, "--out", run.path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        said = next(line for line in process.stderr if "[1/4]" in line)
        fault()
        said += process.stderr.read()
    assert "Traceback" not in said, said
    return process.returncode, said


def assert_resumes_to_a_whole_run(run):
    assert run.status()["state"] == "stopped"
    said = fairlane("resume", run.path).stderr
    run.assert_is_exactly_its_plan()
    assert [trial.status for trial in run.stored().trials] == ["ok"] * 4
    assert [trial for trial in run.stored().records if trial.blame == "client"] == []
    return said


@pytest.mark.parametrize(
    ("pattern", "name"),
    [("confluent-kafka-*/**/cimpl*.so", "confluent-kafka"), ("broker-*/lib/kafka_2*.jar", "broker")],
)
def test_a_damaged_build_is_made_again_on_resume(run, study, cache, pattern, name):
    fairlane("run", study, "--out", run.path, "--detach")
    fairlane("stop", run.path)
    next(cache.glob(f"builds/{pattern}")).write_bytes(b"")
    assert f"The cached build of {name}" in assert_resumes_to_a_whole_run(run)


def test_a_build_damaged_during_a_run_stops_it(run, study, cache):
    library = next(cache.glob("builds/confluent-kafka-*/**/cimpl*.so"))
    code, said = interrupted_by(lambda: library.write_bytes(b""), run, study)
    assert (code, f"{library} has changed" in said) == (3, True), said
    assert_resumes_to_a_whole_run(run)


def test_a_cache_deleted_during_a_run_stops_it(run, study, cache):
    code, said = interrupted_by(lambda: shutil.rmtree(cache, ignore_errors=True), run, study)
    assert code == 3, said
    assert re.search(f"{cache}.* was deleted", said), said
    assert_resumes_to_a_whole_run(run)


def test_a_renamed_run_stops_and_says_where_it_is(run, study):
    moved = Run(run.path.with_name("moved"))
    code, said = interrupted_by(lambda: run.path.rename(moved.path), run, study)
    assert (code, run.path.exists(), "Free some space" in said) == (3, False, False), said
    assert f"was moved to {moved.path}" in said
    assert f"was moved to {moved.path}" in moved.status()["stopped_by"]
    assert_resumes_to_a_whole_run(moved)


def test_a_detached_run_whose_folder_is_deleted_ends_and_leaves_nothing(run, study, tmp_path):
    fairlane("run", study, "--out", run.path, "--detach")
    copy, orchestrator = Run(tmp_path / "copy"), psutil.Process(running_pid(run.folder))
    copy.path.mkdir()
    shutil.copy(run.folder.manifest, copy.path)
    with run.folder.run_log.open() as log:
        shutil.rmtree(run.path.rename(tmp_path / "doomed"), ignore_errors=True)
        until(lambda: "during the run" in log.read())
    until(lambda: not orchestrator.is_running() or orchestrator.status() == psutil.STATUS_ZOMBIE)
    assert (run.path.exists(), copy.leftovers()) == (False, [])
