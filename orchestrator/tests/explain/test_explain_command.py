import json
import os
import signal
from pathlib import Path

import pytest

import needs
from fairlane.results.follow_ups import FollowUps
from generated import generate_run
from runs import Run, fairlane
from studies import BRIEF, PRODUCE, write_study

EXAMPLE = Path(__file__).parents[1] / "results" / "format-1-example"
KEYS = {"scenario", "client", "limit", "status", "settings", "gap_closed", "text"}


def findings_of(*arguments):
    return json.loads(fairlane("explain", *arguments, "--json").stdout)


def test_the_example_run_points_to_the_published_causes():
    findings = findings_of(EXAMPLE)
    assert all(finding.keys() >= KEYS for finding in findings)
    suspected = {
        (finding["scenario"], finding["limit"], *finding["settings"])
        for finding in findings
        if (finding["status"], finding["client"]) == ("suspected", "rust")
    }
    assert suspected >= {
        ("batch/16KiB", "one-request-at-a-time", "batch.size"),
        ("consume/100", "stalls", "fetch.queue.backoff.ms"),
    }
    for scenario, cause in {
        "codec/gzip": "java was still cold",
        "latency/0/50k": "not hold the rate",
    }.items():
        gaps = [
            each
            for each in findings
            if each["scenario"] == scenario and each["topic"] not in ("limit", "broker")
        ]
        assert gaps
        assert all(cause in each["text"] and each["against"] is None for each in gaps)
    assert {finding["status"] for finding in findings} == {"observed", "suspected"}


def test_a_run_with_no_gap_says_so_and_starts_nothing(tmp_path):
    folder = generate_run(tmp_path / "run", scenarios=["even"], clients=3, speeds={}, noise=0.001)
    assert "no clear gap" in fairlane("explain", folder.path, "--verify").stdout
    assert {finding["topic"] for finding in findings_of(folder.path)} == {"limit"}
    assert not FollowUps(folder).folder.path.exists()


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--only", "bacth"], "no scenario matches"),
        (["--verify", "--budget", "20"], "--budget: "),
        (["--verify", "--budget", "0s"], "no trial fits"),
        (["--detach"], "Add --verify"),
    ],
)
def test_a_mistake_in_the_command_is_named(arguments, told):
    assert told in fairlane("explain", EXAMPLE, *arguments, expect=2).stderr


@pytest.mark.broker
@pytest.mark.lengthy
def test_a_planted_cause_is_confirmed_through_a_kill_and_the_run_stays_as_it_was(tmp_path):
    needs.program("javac")
    # Ten records at a time, each waiting out its linger, is a hundredth of the speed on any host.
    planted = {"queue.buffering.max.messages": 10, "socket.max.fails": 2, "broker.address.ttl": 2000}
    clients = {
        "good": {"library": "confluent-kafka"},
        "bad": {"library": "confluent-kafka", "native": {"producer": planted}},
    }
    study = write_study(tmp_path, clients, [PRODUCE], rounds=3, defaults=BRIEF | {"duration": "0.3s"})
    run = Run(tmp_path / "run")
    fairlane("run", study, "--out", run.path)
    follow_ups, before = FollowUps(run.folder), run.folder.trials.read_bytes()

    assert "budget ran out" in fairlane("explain", run.path, "--verify", "--budget", "1s").stderr
    assert follow_ups.trials() == []

    fairlane("explain", run.path, "--verify", "--detach")
    run.while_running(lambda: len(follow_ups.trials()) > 3)
    os.kill(run.status()["pid"], signal.SIGKILL)
    run.await_end()
    kept = follow_ups.trials()
    assert run.status()["follow_ups"] == "died"

    assert "queue.buffering.max.messages=100000" in fairlane("resume", run.path).stdout
    (confirmed,) = [finding for finding in findings_of(run.path) if finding["status"] == "confirmed"]
    assert (confirmed["client"], confirmed["settings"]) == ("bad", {"queue.buffering.max.messages": "100000"})
    looks = [each.experiment for each in follow_ups.trials() if each.stage != "confirm" and each.order]
    assert follow_ups.trials()[: len(kept)] == kept
    assert len(looks) == len(set(looks))
    assert run.folder.trials.read_bytes() == before
    assert "Why bad is behind good" in run.folder.report.read_text()
    assert confirmed["text"] in run.folder.report.read_text()
    assert (run.status()["follow_ups"], run.leftovers()) == ("finished", [])
