"""What is made from a private run is its owner's alone, under the usual umask."""

import os
import subprocess

import pytest

from fairlane.model.workload import Payload
from generated import generate_run, scenario_of
from runs import COMMAND, fairlane

CLIENTS = ["java@3.9.1", "java"]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def run_of(path, *, mode=0o755, **workload):
    scenarios = [scenario_of("s", CLIENTS, **workload)]
    run = generate_run(path, scenarios=scenarios, clients=CLIENTS, gate={"msgs_per_s": 0.9}, speeds={})
    path.chmod(mode)
    return run.path


def sample_run(path):
    """As git or a CI artifact gives it back: without its mode."""
    return run_of(path, payload=Payload(source="file", file="/data/sample.jsonl", file_sha256="0" * 64))


def is_shared(path):
    return bool(path.stat().st_mode & 0o077)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report {run} --out", "page.html"),
        ("report {run} --out", "summary.md"),
        ("gate {run} --junit", "gate.xml"),
        ("trend {run}/.. --out", "trend.json"),
        ("pack {run} --out", "packed"),
    ],
)
def test_an_output_is_as_private_as_its_run(tmp_path, command, name):
    out = tmp_path / name
    if out.suffix:
        out.touch()  # an earlier one, which everyone can read
    fairlane(*command.format(run=sample_run(tmp_path / "runs" / "one")).split(), out)
    assert not is_shared(out)


@pytest.mark.parametrize(("mode", "shared"), [(0o755, True), (0o700, False)])
def test_the_folders_mode_decides_for_any_other_run(tmp_path, mode, shared):
    fairlane("report", run_of(tmp_path / "run", mode=mode), "--out", tmp_path / "summary.md")
    assert is_shared(tmp_path / "summary.md") == shared


@pytest.mark.parametrize(("earlier", "shared"), [("", False), ("another program's line\n", True)])
def test_a_redirected_export_is_private_but_a_shared_log_stays_shared(tmp_path, earlier, shared):
    out = tmp_path / "trials.csv"
    out.write_text(earlier)
    with out.open("a") as file:
        subprocess.run([*COMMAND, "export", sample_run(tmp_path / "run")], stdout=file, check=True)
    assert ("java@3.9.1" in out.read_text(), is_shared(out)) == (True, shared)
