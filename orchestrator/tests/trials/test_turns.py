"""Clients in turns, on a real broker."""

import pytest

import needs
from fairlane.clients import load_library
from fairlane.clients.languages import LANGUAGES
from fairlane.model.workload import Payload
from fairlane.protocol.messages import Pass
from fairlane.trials import scheduler
from fairlane.trials.kinds import passes, stream
from fairlane.trials.pool import make_pool
from fairlane.trials.workers.worker import Worker
from studies import CONSUME, LATENCY, PRODUCE, faulty_client

pytestmark = pytest.mark.broker
TURNS = {"interleave": True, "duration": "2s"}
TWINS = {"a": {"library": "confluent-kafka"}, "b": {"library": "confluent-kafka"}}
BY_TOOLCHAIN = {
    toolchain: [name for name in needs.LIBRARIES if load_library(name).toolchain == toolchain]
    for toolchain in LANGUAGES
}


def pair(folder, fault):
    return {"bad": faulty_client(folder, fault, "turns"), "good": faulty_client(folder, "none", "turns")}


def assert_whole(trial):
    assert trial.reason is None
    # A pass ends with the poll that outlasts its time, and the other tests' load can make that a long one.
    assert 1.8 <= trial.figures["window_s"] <= (3 if trial.scenario == "consume" else 2.2)
    if trial.workload.rate:
        assert trial.figures["messages"] == 2 * trial.workload.rate


def test_each_clients_figures_are_its_own(run):
    clients = {"quick": TWINS["a"], "slow": TWINS["b"] | {"producer": {"linger.ms": 40}}}
    quick, slow = sorted(run(clients, LATENCY | TURNS | {"rate": 500}), key=lambda trial: trial.client)
    for trial in (quick, slow):
        assert_whole(trial)
        assert {"hash", "counts", "delivery", "read-back"} <= set(trial.verified)
        assert trial.figures["excess_records"] == 0
    assert quick.figures["turns"] + slow.figures["turns"] > 2
    assert slow.figures["records_per_batch"] > 2 * quick.figures["records_per_batch"]


def test_a_consumer_goes_on_where_it_was(run, tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "_SHOWS_STALLS_S", 0.5)
    monkeypatch.setattr(passes, "longest_stall_s", lambda _: 0)  # the other tests' load can look like one
    send, starts = Worker.send, []

    def note_and_send(worker, message):
        if isinstance(message, Pass) and message.starts:
            starts.append(message.starts)
        send(worker, message)

    monkeypatch.setattr(Worker, "send", note_and_send)
    slow = faulty_client(tmp_path, "consumes-slowly", "turns")
    scenario = (
        CONSUME | TURNS | {"warmup": "0.6s", "consumer": {"max.poll.records": 5, "fetch.max.wait.ms": 50}}
    )
    for trial in run({"a": slow, "b": slow}, scenario):
        assert_whole(trial)
        assert 0 < trial.figures["msgs_per_s"] < 235  # it sleeps for 1/220 s a record
    assert starts


@pytest.mark.parametrize("fault", ["crashes-in-a-turn", "dies-waiting"])
def test_a_crash_costs_its_own_trial_alone(run, tmp_path, fault):
    scenario = PRODUCE | TURNS | {"rate": 500, "duration": "3s", "producer": {"linger.ms": 0}}
    trials = {trial.client: trial for trial in run(pair(tmp_path, fault), scenario)}
    assert (trials["bad"].blame, trials["good"].reason) == ("client", None)
    assert "exited with code 7" in trials["bad"].reason
    assert trials["good"].figures["messages"] == 1500


def test_a_turn_that_a_waiting_client_disturbed_leaves_no_trace(run, tmp_path):
    for trial in run(pair(tmp_path, "works-once-while-waiting"), PRODUCE | TURNS | {"rate": 500}):
        assert_whole(trial)
        assert trial.figures["waiting_cores"] <= 0.02


def test_a_client_that_never_rests_is_frozen_in_the_turns_of_others(run, tmp_path):
    trials = {trial.client: trial for trial in run(pair(tmp_path, "never-rests"), PRODUCE | TURNS)}
    assert "busy-when-idle" not in trials["bad"].flags
    assert trials["good"].figures["waiting_cores"] < scheduler.QUIET_CORES


@pytest.fixture(params=BY_TOOLCHAIN)
def libraries(request):
    """Those of one language, beside one that all languages meet."""
    for name in BY_TOOLCHAIN[request.param]:
        needs.compiler_of(name)
    return sorted({"confluent-kafka", *BY_TOOLCHAIN[request.param]})


@pytest.mark.tools
def test_every_library_produces_consumes_and_takes_turns_with_the_same_bytes(run, libraries, monkeypatch):
    # A cold JIT or the other tests' load would have a client measured alone.
    monkeypatch.setattr(scheduler, "QUIET_CORES", 100)
    monkeypatch.setattr(stream, "shortest_turn_s", lambda *_: 0.5)
    in_turns = LATENCY | TURNS | {"rate": 200, "producer": {"linger.ms": 5}}
    trials = run(libraries, in_turns, CONSUME | {"messages": 2000})

    assert [trial.reason for trial in trials] == [None] * 2 * len(libraries)
    assert {trial.payload_sha256 for trial in trials} == {make_pool(Payload(), None).sha256}
    for trial in trials:
        if trial.scenario == "consume":
            assert (trial.figures["messages"], "digest" in trial.verified) == (2000, True)
        else:
            assert {"hash", "counts", "delivery", "read-back"} <= set(trial.verified)
            assert trial.figures["turns"] > 1, trial.client


@pytest.mark.lengthy
def test_every_library_takes_turns_at_full_speed(run, libraries):
    consume = CONSUME | {"prefill": "256MiB"}  # on a tiny topic the rests would end the window early
    for trial in run(libraries, PRODUCE | TURNS, consume | TURNS):
        assert_whole(trial)
