"""A fast wrong answer is no answer: planted faults, on a real broker."""

import os

import pytest

from studies import CONSUME, LATENCY, PRODUCE, faulty_client

pytestmark = pytest.mark.broker


@pytest.mark.parametrize(
    ("fault", "scenario", "status", "told"),
    [
        ("reports-another-hash", PRODUCE, "invalid", "SHA-256"),
        ("changes-payloads", PRODUCE, "invalid", "not payloads of the pool"),
        ("changes-payloads", LATENCY, "invalid", "not payloads of the pool"),
        ("repeats-one-payload", PRODUCE, "invalid", "only 1 different"),
        ("drops-records", PRODUCE, "invalid", "were lost"),
        ("drops-records", LATENCY | {"producer": {"acks": 0}}, "invalid", "a record was lost"),
        ("skips-records", CONSUME, "invalid", "some were lost"),
        ("skips-records", LATENCY, "invalid", "never reached the consumer"),
        ("miscounts-digest", CONSUME, "invalid", "digest"),
        ("times-in-nanoseconds", LATENCY, "invalid", "its figures cannot be right"),
        ("has-another-clock", LATENCY, "invalid", "monotonic clock"),
        ("leaves-its-cpus", PRODUCE, "invalid", "not pinned as planned"),
        (
            "crashes",
            PRODUCE,
            "failed",
            "exited with code 7 before it was done, after printing 'out of cheese'",
        ),
        ("hangs", PRODUCE, "failed", "silent for 5 s"),
        ("prints-rubbish", PRODUCE, "failed", "line 1 of its output is not JSON: 'Connecting to broker...'"),
    ],
    ids=lambda value: value["name"] if isinstance(value, dict) else value.split()[0],
)
def test_a_fault_costs_its_own_trial_alone(run, tmp_path, fault, scenario, status, told):
    if fault == "leaves-its-cpus" and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("with one CPU there is nowhere else to go")
    clients = {"bad": faulty_client(tmp_path, fault), "good": faulty_client(tmp_path, "none")}
    trials = {trial.client: trial for trial in run(clients, scenario)}
    bad = trials["bad"]
    assert (bad.status, bad.blame, bad.figures, bad.threads) == (status, "client", {}, ())
    assert told in bad.reason
    assert (trials["good"].status, trials["good"].reason) == ("ok", None)
