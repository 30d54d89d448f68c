"""Runs that released versions stored open whole, with every figure unchanged. None is ever regenerated.

The folders beside this file are real runs. `format-1` ran on a busy host, so its figures mean nothing.
"""

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from statistics import median

import pytest

import fairlane
from fairlane.model.manifest import FORMAT
from fairlane.report import write_report
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_run
from fairlane.runner.control.status import read_status

HERE = Path(__file__).parent
# With the SHA-256 of the manifest and the trials, as release 0.1.0 wrote them, or 0.2.0 the last.
RELEASED = {
    HERE / "format-1": "dea6a0314760ce126291f4695244e44b7b9ea7c075e9ac8d4582473f3296c6c7",
    HERE / "format-1-example": "f530d5ef0474b7a9ad7c7305f37954888d8aa65612c27ceaceb5efe2af9a2986",
    HERE / "format-1-turns": "26897e60b3c28598e443795b82e2115a2f4f6419fe76a4f84638c415d954599b",
}


@pytest.fixture(params=RELEASED, ids=lambda path: path.name)
def folder(request):
    folder = RunFolder(request.param)
    content = folder.manifest.read_bytes() + folder.trials.read_bytes()
    assert hashlib.sha256(content).hexdigest() == RELEASED[folder.path]
    return folder


def lines_of(folder):
    return [json.loads(line) for line in folder.trials.read_text().splitlines()]


def part_like(read, stored):
    """What was read, less the fields that came after the run was stored."""
    if isinstance(stored, dict):
        return {name: part_like(read[name], value) for name, value in stored.items()}
    if isinstance(stored, list):
        return [part_like(*pair) for pair in zip(read, stored, strict=True)]
    return read


def assert_holds(record, stored):
    assert part_like(record.model_dump(mode="json"), stored) == stored


def test_each_format_has_a_stored_run():
    assert {HERE / f"format-{number}" for number in range(1, FORMAT + 1)} <= RELEASED.keys()


def test_every_stored_value_is_read_back(folder):
    run = read_run(folder)
    assert (run.problems, run.is_partial, read_status(folder).state) == ((), False, "finished")
    assert_holds(run.manifest, json.loads(folder.manifest.read_text()))
    for record, line in zip(run.records, lines_of(folder), strict=True):
        assert_holds(record, line)
    for trial in run.trials:
        assert_holds(run.series(trial), json.loads(folder.series(trial.files).read_text()))


def test_the_tables_hold_every_stored_figure(folder):
    stored = [line for line in lines_of(folder) if line["purpose"] == "measure"]
    tables, rounds = fairlane.load(folder.path), defaultdict(list)
    for trial, row in zip(stored, tables.trials.to_dict("records"), strict=True):
        wanted = trial["figures"] | {name: trial[name] for name in ("scenario", "client", "round", "status")}
        assert {name: row[name] for name in wanted} == wanted
        assert trial["flags"].keys() <= set(row["flags"])
        for metric, value in trial["figures"].items():
            rounds[trial["scenario"], trial["client"], metric].append(value)
    summary = tables.summary.set_index(["scenario", "client", "metric"])
    for cell, values in rounds.items():
        expected = [len(values), median(values), min(values), max(values)]
        assert list(summary.loc[cell, ["n", "median", "min", "max"]]) == expected
    threads = [thread for trial in stored for thread in trial["threads"]]
    for name in ("thread", "user_s", "system_s", "cores"):
        assert list(tables.threads[name]) == [thread[name] for thread in threads]


def test_a_stored_run_renders(tmp_path):
    write_report(read_run(RunFolder(HERE / "format-1")), tmp_path / "report.html")
    assert "kafka-producer-" in (tmp_path / "report.html").read_text()
