"""`fairlane race`: from flags to a study, and a real run of it."""

import io
import json

import pytest
from rich.console import Console
from typer.testing import CliRunner

from fairlane.cli import watching
from fairlane.cli.app import app
from fairlane.common.errors import InputError
from fairlane.model.kinds import KINDS
from fairlane.study import HostSize, load_study
from fairlane.study.race import race_study
from handmade import CRASH, trial_of
from runs import Run, fairlane

HOST = HostSize(2, 2, 16 << 30)
PAIR = ["confluent-kafka", "aiokafka"]


def raced(folder, clients=PAIR, overrides=(), kind="produce", **flags):
    """As read again from another folder than the current one."""
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(race_study(clients, {"kind": kind, **flags}, overrides, HOST))
    return load_study(str(folder / "study.yaml"), host=HOST)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_needs_no_further_flag(tmp_path, kind):
    (scenario,) = raced(tmp_path, kind=kind).scenarios
    assert (scenario.workload.kind, scenario.workload.match_guarantees) == (kind, True)
    assert [entry.client for entry in scenario.running] == PAIR


def test_the_study_holds_every_flag_and_runs_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.properties").write_text("linger.ms=77\n")
    (tmp_path / "lines").write_text("one\ntwo\n")
    overrides = ["rounds=7", "defaults.payload={file: lines}", "defaults.headers={authorization: hunter2}"]
    study = raced(
        tmp_path / "run", ["java@3.9.1", "java"], overrides, rate="2k", properties="mine.properties"
    )
    (scenario,) = study.scenarios
    assert (study.rounds, study.clients[0].version, scenario.workload.rate) == (7, "3.9.1", 2000)
    assert scenario.workload.payload.file == str(tmp_path / "lines")
    assert [entry.settings["produce"]["linger.ms"] for entry in scenario.entries] == ["77", "77"]
    assert "hunter2" not in (tmp_path / "run" / "study.yaml").read_text()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"clients": ["java"]}, "two or more different clients"),
        ({"clients": ["java", "java"]}, "two or more different clients"),
        ({"clients": ["java", "jav"]}, "did you mean 'java'"),
        ({"message_size": "5x"}, "--size: .* is not a size"),
        ({"kind": "eat"}, "--kind: .* choose from produce"),
        ({"kind": "consume", "rate": "5"}, "--rate: .* does nothing in a consume scenario"),
        ({"properties": "absent"}, "--properties: .* is not a file"),
    ],
)
def test_a_mistake_names_its_flag(tmp_path, options, said):
    with pytest.raises(InputError, match=said):
        raced(tmp_path, **options)


@pytest.mark.parametrize("typed", ["run java sarama@1.2", "run java,sarama@1.2", "compare java sarama@1.2"])
def test_libraries_in_place_of_a_study_or_of_runs_point_to_race(typed):
    with pytest.raises(InputError, match=r"`fairlane race java sarama@1\.2`"):
        CliRunner().invoke(app, typed.split(), catch_exceptions=False)


def test_run_still_refuses_a_second_study():
    assert CliRunner().invoke(app, ["run", "quick", "linger"]).exit_code == 2


def test_a_terminal_shows_each_clients_median_so_far_and_any_failure(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(watching, "Console", lambda **_: Console(file=screen, force_terminal=True, width=100))
    with watching.watching(shows_figures=True) as watcher:
        for rate in (1000, 9000, 2000):
            watcher.say("a trial", trial_of(client="[b]", figures={"msgs_per_s": rate}))
        watcher.say("it crashed", trial_of(**CRASH))
    assert "[b]  2,000 msg/s  throughput, 3 rounds" in screen.getvalue()
    assert "it crashed" in screen.getvalue()
    assert "a trial" not in screen.getvalue()


@pytest.mark.broker
@pytest.mark.slow
def test_a_race_is_an_ordinary_run_that_leaves_its_study(tmp_path):
    brief = ["--set", "rounds=1", "--set", "defaults.warmup=1s", "--set", "defaults.duration=1s"]
    done = fairlane("race", *PAIR, "--size", 500, *brief, "--out", tmp_path / "run", "--json")
    row, run = json.loads(done.stdout)[0], Run(tmp_path / "run")
    assert (row["client"], row["baseline_client"], row["metric"]) == (*reversed(PAIR), "msgs_per_s")
    assert row["text"].startswith("aiokafka produces")
    manifest = run.stored().manifest
    assert load_study(manifest.invocation.study, host=HOST).scenarios == manifest.study.scenarios
    assert manifest.study.scenarios[0].workload.payload.size == 500
    assert run.folder.report.exists()
