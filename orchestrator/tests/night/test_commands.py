"""From one command to a report, as a user runs it."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

import browser
import fairlane as package
from runs import COMMAND, Run, fairlane
from studies import CONSUME, LATENCY, PRODUCE, write_study

pytestmark = pytest.mark.broker


@pytest.mark.browser
def test_a_run_gives_tables_and_a_report_that_render_anywhere(run, tmp_path):
    study = write_study(tmp_path, ["java", "confluent-kafka"], [PRODUCE, CONSUME, LATENCY])
    done = fairlane("run", study, "--out", run.path, "--seed", 7, "--set", "defaults.message_size=512")
    assert "[6/6]" in done.stderr
    assert "median" in done.stdout
    run.assert_is_exactly_its_plan()
    assert len({trial.payload_sha256 for trial in run.stored().trials}) == 1

    laptop = tmp_path / "laptop"
    shutil.copytree(run.path, laptop / "results" / "copy")
    bare = {"cwd": laptop, "env": {"PATH": "", "HOME": str(laptop)}}
    report = laptop / fairlane("report", **bare).stdout.strip()
    rows = json.loads(fairlane("export", "--table", "trials", "--format", "json", **bare).stdout)
    assert [row["status"] for row in rows] == ["ok"] * 6
    assert "finished" in fairlane("ls", **bare).stdout
    assert list(package.load(run.path).trials.msgs_per_s) == [row["msgs_per_s"] for row in rows]
    browser.check_report(report)

    before = run.folder.trials.read_bytes()
    fairlane("resume", run.path)
    assert "holds a run already" in fairlane("run", study, "--out", run.path, expect=2).stderr
    assert run.folder.trials.read_bytes() == before


@pytest.mark.parametrize(
    ("runtime", "ending"),
    [
        pytest.param("process", signal.SIGHUP, marks=pytest.mark.lengthy),
        ("process", signal.SIGINT),
        pytest.param("docker", signal.SIGINT, marks=[pytest.mark.containers, pytest.mark.lengthy]),
    ],
    indirect=["runtime"],
)
@pytest.mark.slow
def test_an_interrupt_at_a_terminal_keeps_what_finished_and_leaves_nothing(run, runtime, ending, tmp_path):
    study = write_study(tmp_path, ["confluent-kafka"], [PRODUCE], rounds=20)
    screen, terminal = pty.openpty()
    command = [*COMMAND, "run", study, "--out", run.path, "--runtime", runtime]
    with subprocess.Popen(
        command,
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),  # the tests may run under nohup
    ) as process:
        os.close(terminal)
        shown = b""
        while b"[1/20]" not in shown:
            shown += os.read(screen, 65536)
        run.worker()
        process.send_signal(ending)
        with suppress(OSError):
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert process.returncode == 130
    assert b"Traceback" not in shown
    assert b" left" in shown
    status = run.status()
    assert (status["state"], status["done"] >= 1, status["failures"], run.leftovers()) == (
        "stopped",
        True,
        [],
        [],
    )


def test_detach_refuses_to_leave_a_setting_that_would_fail_at_night(run, tmp_path):
    late = PRODUCE | {"name": "late", "native": {"producer": {"compression.codec": "brotli"}}}
    study = write_study(tmp_path, ["confluent-kafka"], [PRODUCE, late])
    assert "brotli" in fairlane("run", study, "--out", run.path, "--detach", expect=1).stderr
    assert (run.status()["state"], run.status()["done"], run.leftovers()) == ("stopped", 0, [])


def test_a_broker_setting_that_kafka_refuses_is_named(run, tmp_path):
    study = write_study(tmp_path, ["confluent-kafka"], [PRODUCE])
    done = fairlane("run", study, "--out", run.path, "--set", "broker.settings.num.io.threads=many", expect=2)
    assert "num.io.threads" in done.stderr
    assert run.leftovers() == []


def test_a_broker_setting_that_kafka_would_ignore_is_refused(run, tmp_path):
    # An internal setting and a plug-in's come first, and must pass.
    settings = {"log.initial.task.delay.ms": 50, "metrics.jmx.exclude": "none", "num.io.thread": 4}
    flags = [f"--set=broker.settings.{name}={value}" for name, value in settings.items()]
    study = write_study(tmp_path, ["confluent-kafka"], [PRODUCE])
    done = fairlane("run", study, "--out", run.path, *flags, expect=2)
    assert "has no setting 'num.io.thread'" in done.stderr
    assert "did you mean 'num.io.threads'?" in done.stderr
    assert (run.status()["done"], run.leftovers()) == (0, [])


def test_a_dry_run_shows_the_plan_and_touches_nothing(tmp_path):
    bare = {"PATH": "", "FAIRLANE_CACHE": str(tmp_path / "cache")}
    shown = fairlane("run", "quick", "--dry-run", "--rounds", 2, cwd=tmp_path, env=bare).stdout
    for part in ("2 rounds, 12 trials", "CPUs: broker", "batch.size=16384", "Storage:", "Time: about"):
        assert part in shown
    assert list(tmp_path.iterdir()) == []


def test_a_name_outside_the_terminals_encoding_is_spelled_out(tmp_path):
    study = write_study(tmp_path, ["java"], [PRODUCE | {"name": "Zoë"}])
    assert "Zo\\xeb" in fairlane("run", study, "--dry-run", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_it_names_its_version():
    assert fairlane("--version").stdout == f"fairlane {package.__version__}\n"


def test_help_loads_nothing_heavy():
    script = "import sys, fairlane.cli.app; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"pandas", "numpy", "pydantic", "rich", "docker", "confluent_kafka"}


@pytest.mark.slow
def test_a_wheel_holds_all_that_a_run_needs(tmp_path):
    from fairlane.common.files import bundled

    uv = [sys.executable, "-m", "uv"]
    site = tmp_path / "site"
    subprocess.run([*uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, bundled("")], check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = subprocess.check_output(
        [sys.executable, "-c", "import fairlane; print(fairlane.__file__)"], **installed
    )
    assert where.decode().startswith(str(site))
    fairlane(
        "run", write_study(tmp_path, ["java", "confluent-kafka"], [PRODUCE]), "--out", "run", **installed
    )
    assert Run(tmp_path / "run").folder.report.exists()


@pytest.mark.lengthy
def test_a_rate_is_fitted_to_the_measured_capacity_and_a_resume_keeps_it(run, tmp_path):
    paced = LATENCY | {"rate": {"want": "200k", "at_most": "20% of capacity"}, "instances": 5}
    study = write_study(tmp_path, ["confluent-kafka"], [paced], rounds=2)
    fairlane("run", study, "--out", run.path)
    stored = run.stored()
    [probe] = [trial for trial in stored.records if trial.purpose == "capacity"]
    capacity = stored.manifest.capacities["latency"]
    assert capacity == max(step.rate for step in probe.steps if step.passed) < 1e6
    [rate] = {trial.workload.rate for trial in stored.trials}
    assert 0.18 * capacity <= rate <= 0.2 * capacity
    assert f"runs at {rate:,.0f} msg/s, not 200,000" in stored.manifest.study.notes[-1]

    run.folder.trials.write_text("".join(run.folder.trials.read_text().splitlines(keepends=True)[:-1]))
    fairlane("resume", run.path)
    assert [trial.workload.rate for trial in run.stored().trials] == [rate, rate]
    assert sum(trial.purpose == "capacity" for trial in run.stored().records) == 1
