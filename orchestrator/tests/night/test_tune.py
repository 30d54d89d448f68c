"""`tune` as a user runs it, on a real broker."""

import json
import os
import signal

import pytest

from fairlane.results.follow_ups import FollowUps
from fairlane.results.lock import running_pid
from runs import fairlane, until
from studies import write_study

pytestmark = pytest.mark.broker

# One message a request is slow on any host. The library refuses to start with none.
ONE_BY_ONE = {
    "name": "slow",
    "kind": "produce",
    "message_size": 100,
    "interleave": False,
    "warmup": "0.2s",
    "native.producer": {"batch.num.messages": 1, "queue.buffering.max.messages": 2000},
    "tune.producer": dict.fromkeys(
        ("batch.size", "linger.ms", "max.in.flight.requests.per.connection"), "fixed"
    ),
    "tune.native.producer": {"batch.num.messages": [0, 1000, 10000], "queue.buffering.max.messages": "fixed"},
}


@pytest.mark.lengthy
def test_a_killed_search_goes_on_and_proves_its_finalist(run, tmp_path):
    study = write_study(tmp_path, ["confluent-kafka"], [ONE_BY_ONE])
    fairlane("tune", study, "--budget", "100s", "--seed", 1, "--out", run.path, "--detach")
    search, pid = FollowUps(run.folder, "tune"), running_pid(run.folder)
    until(lambda: any(each.stage == "search" for each in search.trials()))
    os.kill(pid, signal.SIGKILL)
    until(lambda: run.status()["state"] == "died")
    before = search.trials()
    assert f"{run.status()['search_trials']} trials of the search" in fairlane("status", run.path).stdout
    fairlane("report", run.path, "--out", tmp_path / "early.md")
    assert "the search has not finished" in (tmp_path / "early.md").read_text()

    printed = fairlane("resume", run.path).stdout

    after = search.trials()
    assert after[: len(before)] == before
    assert sum((each.stage, each.purpose) == ("start", "measure") for each in after) == 1
    refused = [each for each in after if each.entry.settings["produce"]["batch.num.messages"] == "0"]
    assert {(each.status, each.blame) for each in refused if each.purpose == "measure"} == {
        ("failed", "client")
    }
    (row,) = json.loads(run.folder.tuned_rows.read_text())
    assert row["measured"]["batch.num.messages"] in ("1000", "10000")
    assert (row["client"], row["scenario"], row["ratio"] > 1) == ("confluent-kafka", "slow", True)
    assert "batch.num.messages=" in printed
    plan = fairlane("run", run.folder.tuned_study, "--dry-run").stdout
    assert f"batch.num.messages={row['settings'].get('batch.num.messages', 1)} " in plan.replace("\n", " ")
    assert "fairlane tune" in run.folder.report.read_text()
    fairlane("pack", run.path, "--out", tmp_path / "packed")
    assert (tmp_path / "packed" / "tuned.yaml").read_text() == run.folder.tuned_study.read_text()
