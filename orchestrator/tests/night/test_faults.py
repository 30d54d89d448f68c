"""What can break at 3 a.m. No finished trial is lost, no wrong figure is kept, and nothing is left."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import needs
from fairlane.kafka import launch
from fairlane.results.lock import running_pid
from fairlane.runtimes import open_runtime
from runs import Run, fairlane, until
from shared_broker import new_run_id, shared_broker
from studies import CONSUME, LATENCY, PRODUCE, SMALL_BROKER, write_study

pytestmark = pytest.mark.broker
TWINS = {"one": {"library": "confluent-kafka"}, "other": {"library": "confluent-kafka"}}
KILLS = int(os.environ.get("FAIRLANE_TEST_KILLS", "3"))
LENGTHY_IN_CONTAINERS = pytest.mark.parametrize(
    "runtime",
    ["process", pytest.param("docker", marks=[pytest.mark.containers, pytest.mark.lengthy])],
    indirect=True,
)


def detach(run, runtime, folder, scenarios, **more):
    study = write_study(folder, TWINS, scenarios, **more)
    done = fairlane("run", study, "--out", run.path, "--runtime", runtime, "--detach")
    assert done.stdout.strip() == str(run.path)
    return study


def many(count, **more):
    return [PRODUCE | {"name": f"s{index}"} | more for index in range(count)]


def await_next_block(run):
    """Returns when its first worker has started."""
    ended = len(run.events("block-ended"))
    run.while_running(lambda: len(run.events("block-ended")) > ended)
    run.worker()


def fill_up(path):
    with suppress(OSError), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


@pytest.mark.lengthy
def test_an_orchestrator_killed_while_a_node_is_frozen_leaves_nothing(run, runtime, tmp_path):
    def frozen():
        with suppress(psutil.Error):
            return [each for each in run.processes() if each.status() == psutil.STATUS_STOPPED]

    paused = LATENCY | {
        "rate": 200,
        "duration": "6s",
        "faults": [{"at": "1s", "do": "pause-broker", "down": "4s"}],
    }
    broker = SMALL_BROKER | {"nodes": 3, "heap": "256MiB"}
    study = write_study(tmp_path, ["confluent-kafka"], [paused], broker=broker)
    fairlane("run", study, "--out", run.path, "--runtime", runtime, "--detach")
    stopped = run.while_running(frozen)
    os.kill(running_pid(run.folder), signal.SIGKILL)
    run.await_end()
    fairlane("resume", run.path)
    run.assert_is_exactly_its_plan()
    assert not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in stopped)
    assert run.stored().trials[0].figures["lost"] == 0


@pytest.mark.parametrize(
    ("runtime", "kills"),
    [
        pytest.param("process", 1, marks=pytest.mark.slow),
        pytest.param("process", KILLS, marks=pytest.mark.lengthy),
        pytest.param("docker", KILLS, marks=[pytest.mark.containers, pytest.mark.lengthy]),
    ],
    indirect=["runtime"],
)
def test_an_orchestrator_killed_at_random_moments_ends_with_exactly_its_plan(run, runtime, kills, tmp_path):
    moments = random.Random(5)
    detach(run, runtime, tmp_path, many(kills, duration="0.6s", interleave=True), rounds=2)
    kept = b""
    for kill in range(kills):
        # Every third life ends while its broker is still starting.
        if kill % 3 != 2:
            run.await_trials(moments.randrange(1, kills + 1))
        time.sleep(moments.uniform(0, 1.5))
        os.kill(running_pid(run.folder), signal.SIGKILL)
        until(lambda: running_pid(run.folder) is None)
        assert run.status()["state"] == "died"
        assert run.folder.trials.read_bytes().startswith(kept)
        kept = run.folder.trials.read_bytes().rpartition(b"\n")[0]
        if kill == 0:
            fairlane("clean")
            until(lambda: not run.leftovers(), timeout_s=10)
            with run.folder.trials.open("a") as trials:
                trials.write('{"scenario": "s0", "client": "on')
        fairlane("resume", run.path, "--detach")
    run.await_end()
    assert run.folder.trials.read_bytes().startswith(kept)
    run.assert_is_exactly_its_plan()
    assert {trial.status for trial in run.stored().trials} == {"ok"}
    ended = [event.block for event in run.events("block-ended")]
    assert len(ended) == len(set(ended))
    assert "torn" in fairlane("logs", run.path).stdout


@pytest.mark.lengthy
def test_an_orchestrator_killed_beside_idle_workers_leaves_none_and_resumes(run, runtime, tmp_path):
    scenarios = [each | {"reuse": True} for each in (*many(2), CONSUME)]
    study = write_study(tmp_path, ["java"], scenarios, rounds=2)
    fairlane("run", study, "--out", run.path, "--runtime", runtime, "--detach")
    run.await_trials(2)
    os.kill(running_pid(run.folder), signal.SIGKILL)
    until(lambda: not run.processes(), timeout_s=30)
    fairlane("resume", run.path)
    run.assert_is_exactly_its_plan()
    trials = run.stored().trials
    assert {trial.status for trial in trials} == {"ok"}
    assert sum(bool(trial.workers[0].ran_before) for trial in trials if trial.round == 2) == 1
    assert not run.leftovers()


@LENGTHY_IN_CONTAINERS
@pytest.mark.slow
def test_workers_and_brokers_that_die_or_freeze(run, runtime, tmp_path):
    study = detach(run, runtime, tmp_path, many(4, duration="1s", interleave=False), rounds=2)
    orchestrator = run.status()["pid"]
    assert os.getsid(orchestrator) == orchestrator
    os.kill(orchestrator, signal.SIGHUP)
    second = fairlane("run", study, "--out", tmp_path / "second", expect=3)
    assert str(run.path) in second.stderr
    fairlane("clean")

    for victim, ending in [
        (run.worker, signal.SIGKILL),
        (run.worker, signal.SIGSTOP),
        (run.broker, signal.SIGKILL),
        (run.broker, signal.SIGSTOP),
    ]:
        await_next_block(run)  # three faults in one block would use up its tries
        target = victim()
        time.sleep(0.5)
        target.send_signal(ending)
    await_next_block(run)
    os.kill(orchestrator, signal.SIGSTOP)
    time.sleep(7)
    os.kill(orchestrator, signal.SIGCONT)
    assert "Finished." in fairlane("logs", run.path, "-f").stdout

    run.assert_is_exactly_its_plan()
    stored = run.stored()
    disturbed = [trial for trial in stored.records if trial.status != "ok"]
    assert [(trial.blame, trial.voids_attempt) for trial in disturbed] == [("client", False)] + [
        ("host", True)
    ] * 4
    assert "was paused" in disturbed[-1].reason
    assert not any(trial.figures or "storage full" in trial.reason for trial in disturbed)
    assert not any(trial.voids_attempt for trial in stored.trials)
    assert len(run.events("broker-warm")) == 3
    assert run.status()["state"] == "finished"


def test_stop_keeps_a_partial_report_and_leaves_nothing(run, tmp_path):
    detach(run, "process", tmp_path, many(1), rounds=20)
    run.await_trials(2)
    assert "running already" in fairlane("resume", run.path, expect=2).stderr
    fairlane("stop", run.path)
    assert "partial" in run.folder.report.read_text().lower()
    assert (run.status()["state"], run.leftovers()) == ("stopped", [])


@pytest.mark.lengthy
def test_a_full_results_disk_stops_the_run_until_there_is_room(mount_tmpfs, tmp_path):
    disk = tmp_path / "disk"
    mount_tmpfs(disk, "16m")
    run = Run(disk / "run")
    detach(run, "process", tmp_path, many(2))
    run.await_trials(1)
    fill_up(disk / "ballast")
    run.await_end()
    kept = run.stored()
    assert (len(kept.trials) >= 1, kept.is_partial, kept.problems, run.leftovers()) == (True, True, (), [])
    assert "No space left" in fairlane("resume", run.path, expect=3).stderr

    (disk / "ballast").unlink()
    fairlane("resume", run.path)
    run.assert_is_exactly_its_plan()
    assert run.stored().records[: len(kept.records)] == kept.records


@pytest.mark.lengthy
def test_full_broker_storage_costs_one_attempt(run, runtime, mount_tmpfs, tmp_path, monkeypatch):
    if runtime == "process":
        mount_tmpfs(tmp_path / "shm", "600m")
        monkeypatch.setenv("FAIRLANE_TMPFS", str(tmp_path / "shm"))
    detach(run, runtime, tmp_path, many(2, duration="1s"), broker=SMALL_BROKER | {"storage_size": "512MiB"})
    broker = run.broker()
    ballast = Path(f"/proc/{broker.pid}/root{broker.environ()['FAIRLANE_STORAGE']}/ballast")
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while broker.is_running() and broker.status() != psutil.STATUS_ZOMBIE:
            with suppress(OSError):
                file.write(bytes(1 << 20))
                continue
            time.sleep(0.01)
        file.truncate(0)
    run.await_end()
    run.assert_is_exactly_its_plan()
    stored = run.stored()
    assert {trial.status for trial in stored.trials} == {"ok"}
    assert {trial.blame for trial in stored.records if trial.status != "ok"} == {"host"}


@LENGTHY_IN_CONTAINERS
@pytest.mark.slow
def test_a_port_taken_at_the_last_moment_costs_one_start(runtime, tmp_path, monkeypatch):
    needs.program("javac")
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        taken = squatter.getsockname()[1]
        offers = iter([[taken, *launch.free_ports(2)], launch.free_ports(3)])
        monkeypatch.setattr(launch, "free_ports", lambda count: next(offers))
        run_id, study = new_run_id(), write_study(tmp_path, ["confluent-kafka"], [PRODUCE])
        with shared_broker(open_runtime(runtime, run_id, print), run_id, study) as broker:
            assert broker.cluster.connection.bootstrap != f"127.0.0.1:{taken}"
            assert [trial.status for trial in broker.run(study)] == ["ok"]


STEPPING_CLOCK = """
import itertools, threading, time, time_machine
from fairlane.cli import main

def step(clock):
    for days in itertools.cycle([9, -27, 18]):
        time.sleep(0.7)
        clock.shift(days * 86400)

threading.Thread(target=step, args=[time_machine.travel(time.time()).start()], daemon=True).start()
main()
"""


@pytest.mark.lengthy
def test_a_stepping_wall_clock_changes_no_figure(run, tmp_path):
    study = write_study(tmp_path, TWINS, many(3, rate=1000, duration="1s"))
    subprocess.run([sys.executable, "-c", STEPPING_CLOCK, "run", study, "--out", run.path], check=True)
    run.assert_is_exactly_its_plan()
    trials = run.stored().trials
    assert len({trial.started_at[:10] for trial in trials}) > 1
    for trial in trials:
        assert trial.figures["window_s"] == pytest.approx(1)
        assert trial.figures["ack_p99_ms"] < 600_000
        assert 1 < trial.elapsed_s < 600
