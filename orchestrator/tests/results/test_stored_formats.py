"""A run in each released format opens whole. The folders beside this file are never regenerated.

They are real runs on a busy host, kept for their shape: their figures mean nothing.
"""

import json
from pathlib import Path

import pytest

import fairlane
from fairlane.experiments.status import read_status
from fairlane.model.manifest import FORMAT
from fairlane.model.paths import bundled
from fairlane.report import write_report
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_run


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_run_opens_whole(number, tmp_path):
    folder = RunFolder(Path(__file__).with_name(f"format-{number}"))
    lines = map(json.loads, folder.trials.read_text().splitlines())
    stored = [line for line in lines if line["purpose"] == "measure"]
    run, tables = read_run(folder), fairlane.load(folder.path)

    assert (run.problems, read_status(folder).state) == ((), "finished")
    assert all(run.series(trial) for trial in run.trials)
    assert len(tables.threads) == sum(len(trial["threads"]) for trial in stored)
    for trial, row in zip(stored, tables.trials.to_dict("records"), strict=True):
        assert {name: row[name] for name in trial["figures"]} == trial["figures"]
    write_report(run, tmp_path / "report.html")
    assert "kafka-producer-" in (tmp_path / "report.html").read_text()


def test_the_example_run_opens_whole():
    run = read_run(RunFolder(bundled("results") / "example"))
    assert (run.problems, run.is_partial, read_status(run.folder).state) == ((), False, "finished")
