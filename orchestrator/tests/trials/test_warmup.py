"""A cold window is not a result, on a real broker."""

import pytest

from fairlane.model.trial import Series
from fairlane.trials import trial as client_trial
from fairlane.trials.measure import measurement, warmup, warmup_limit
from studies import CONSUME, LATENCY, PRODUCE, faulty_client

pytestmark = pytest.mark.broker
AUTO = {"warmup": "auto"}


@pytest.fixture
def hasty(monkeypatch):
    """A warm-up that waits for no JIT, and a broker that counts as warm."""
    monkeypatch.setattr(warmup, "jit_at_rest", lambda *_: True)
    monkeypatch.setattr(warmup, "_COLD_BROKER_JIT_CORES", 100)


def test_automatic_warmup_waits_for_the_jit(run, process_broker):
    (trial,) = run(["java"], PRODUCE | AUTO | {"duration": "2s"})
    series = Series.model_validate_json(process_broker.run_context.folder.series(trial.files).read_bytes())
    compilers = [row for row in trial.threads if (row.process, row.role) == ("producer", "jit")]
    assert max(cores for _, cores in series.jit_cores) > 0.1
    assert sum(row.cores for row in compilers) < 0.05
    assert "cold" not in trial.flags


def test_a_fixed_warmup_is_measured_once_and_flagged(run):
    (trial,) = run(["java"], PRODUCE)
    assert {"cold", "short-window"} <= set(trial.flags)
    assert trial.figures["cold_windows"] == 0


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize(
    ("scenario", "messages"),
    [
        (LATENCY | {"duration": "1s"}, 1000),
        (PRODUCE | {"messages": 5000}, 5000),
        (CONSUME | {"messages": 900}, 900),
    ],
    ids=["latency", "burst", "consume"],
)
def test_a_jvm_measures_again_and_keeps_nothing_of_the_cold_window(run, monkeypatch, scenario, messages):
    looks = iter(["as planted"])
    monkeypatch.setattr(client_trial, "why_cold", lambda _: next(looks, None))
    monkeypatch.setattr(measurement, "why_cold", lambda _: None)
    (trial,) = run(["java"], scenario | AUTO)
    assert (trial.reason, "cold" in trial.flags) == (None, False)
    assert (trial.figures["cold_windows"], trial.figures["messages"]) == (1, messages)
    assert "." not in trial.files  # the first workers


def test_a_window_in_which_a_harness_reports_new_code_is_cold(run, tmp_path):
    (trial,) = run({"v8": faulty_client(tmp_path, "keeps-making-code")}, PRODUCE | {"duration": "1s"})
    assert "bytes of code in the window" in trial.flags["cold"]


@pytest.mark.usefixtures("hasty")
def test_a_harness_that_cannot_forget_a_window_starts_again(run, tmp_path):
    client = faulty_client(tmp_path, f"compiles-in-{tmp_path / 'once'}")
    (trial,) = run({"jit": client}, PRODUCE | AUTO | {"rate": 100, "duration": "1s"})
    assert "cold" not in trial.flags
    assert (trial.figures["cold_windows"], trial.figures["messages"]) == (1, 100)
    assert trial.figures["warmup_s"] > 1


@pytest.mark.usefixtures("hasty")
def test_at_the_limit_a_cold_window_stands_with_its_flag(run, tmp_path, monkeypatch):
    monkeypatch.setattr(warmup_limit, "LONGEST_AUTO_WARMUP_S", 0)
    client = faulty_client(tmp_path, f"compiles-in-{tmp_path / 'once'}")
    (trial,) = run({"jit": client}, PRODUCE | AUTO | {"rate": 100, "duration": "1s"})
    assert "the producer's JIT used" in trial.flags["cold"]
