"""Rounds go where the noise is: through the real runner on the fake backend, and in simulations."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.analysis import Analysis
from fairlane.analysis.verdicts.gate import judge_gate
from fairlane.common.errors import Exit, InputError
from fairlane.model.sequential import ERROR_RATE, MOST_ROUNDS, Sequential, Stop
from fairlane.results.folder import RunFolder
from fairlane.results.merging import merge
from fairlane.results.reading import read_run
from fairlane.runner.control.status import read_status
from fake_backend import CRASH, LOST_BROKER, PAUSE, FakeBackend, Killed
from noise_shapes import SHAPES, sequential_runs
from studies import PRODUCE, write_study

SPEEDS = {"base": 100, "far": 1700, "near": 112}
CLIENTS = {name: {"library": "confluent-kafka"} for name in SPEEDS}
BRIEF = PRODUCE | {"duration": "3s"}


def backend(noise=0.05, **options):
    return FakeBackend(lambda name, _: {"msgs_per_s": SPEEDS[name]}, noise=noise, **options)


def rounds_of(run, scenario="produce"):
    return {trial.client: trial.round for trial in run.trials if trial.scenario == scenario}


def verdicts(run):
    return {row.client: row.verdict for row in Analysis(run).comparison_rows}


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path, CLIENTS, [BRIEF], rounds=6)


def test_a_wide_gap_stops_at_the_first_look_and_a_narrow_one_goes_on(study, tmp_path):
    run = backend().run(study, tmp_path / "run", precision="1%")
    rounds = rounds_of(run)
    assert rounds["far"] == 4
    assert 6 < rounds["near"] == rounds["base"] == run.manifest.study.rounds
    assert verdicts(run) == {"far": "better", "near": "better"}
    assert (run.is_partial, read_status(run.folder).state) == (False, "finished")


def test_a_comparison_that_is_sharp_enough_ends_undecided(tmp_path):
    study = write_study(tmp_path, CLIENTS, [BRIEF], rounds=6)
    level = FakeBackend(lambda name, _: {"msgs_per_s": 100 + 3 * (name != "base")}, noise=0.05)
    run = level.run(study, tmp_path / "run", precision="10%")
    for row in Analysis(run).comparison_rows:
        assert row.verdict == "inconclusive"
        assert row.high / row.ratio <= 1.1
    assert run.manifest.study.rounds < 21


def test_plain_rounds_never_adapt(study, tmp_path):
    run = backend().run(study, tmp_path / "run")
    assert (run.manifest.sequential, set(rounds_of(run).values())) == (None, {6})
    fixed = backend().run(study, tmp_path / "fixed", budget="1h", rounds=5)
    assert set(rounds_of(fixed).values()) == {5}


@pytest.mark.parametrize("trial_s", [3, 12, 25])
def test_a_budget_holds_whether_trials_are_quicker_or_slower_than_guessed(study, tmp_path, trial_s):
    noisy = backend(noise=0.5)
    noisy.trial_s = lambda _: trial_s
    run = noisy.run(study, tmp_path / "run", budget="6m")
    assert 360 - 4 * trial_s - 10 < noisy.clock_s <= 360
    assert not run.is_partial


def test_the_last_of_a_budget_goes_to_what_a_claim_rests_on(tmp_path):
    claim = {"id": "A", "of": "near second", "over": "base", "above": 1.1}
    study = write_study(tmp_path, CLIENTS, [BRIEF, BRIEF | {"name": "second"}], rounds=3, claims=[claim])
    noisy = backend(noise=2.0)
    noisy.trial_s = lambda _: 20
    run = noisy.run(study, tmp_path / "run", budget="440s")
    assert (rounds_of(run)["near"], rounds_of(run, "second")["near"], noisy.clock_s) == (3, 4, 420)


def test_a_claim_or_a_gate_near_its_bound_gets_the_rounds(tmp_path):
    claim = {"id": "A", "of": "far produce", "over": "base", "above": 15.5}
    claimed = backend().run(
        write_study(tmp_path, CLIENTS, [BRIEF], claims=[claim]), tmp_path / "a", precision="1%"
    )
    assert rounds_of(claimed)["far"] > 4
    assert Analysis(claimed).claim_rows[0].outcome == "reproduced"
    gated = backend().run(
        write_study(tmp_path, CLIENTS, [BRIEF], gate={"msgs_per_s": "15%"}), tmp_path / "b", precision="1%"
    )
    assert judge_gate(Analysis(gated)).exit_code == Exit.OK


def test_a_failing_client_and_one_that_is_compared_with_nothing_come_to_an_end(tmp_path):
    alone = BRIEF | {"name": "alone", "clients": ["base"]}
    study = write_study(tmp_path, CLIENTS, [BRIEF, alone], rounds=5)
    failing = FakeBackend(lambda name, _: {"msgs_per_s": 100} if name == "base" else CRASH, noise=0.05)
    run = failing.run(study, tmp_path / "run", precision="1%")
    assert (set(rounds_of(run).values()), rounds_of(run, "alone")) == ({4}, {"base": 5})


@settings(max_examples=12)
@given(st.dictionaries(st.integers(1, 25), st.sampled_from([Killed(), PAUSE, LOST_BROKER]), max_size=6))
def test_kills_and_faults_change_no_decision(tmp_path_factory, planted):
    place, steady = tmp_path_factory.mktemp("run"), backend(noise=0.001)
    folder = steady.create(write_study(place, CLIENTS, [BRIEF], rounds=6), place / "run", precision="5%")
    steady.planted = planted
    for _ in range(len(planted) + 1):
        try:
            steady.resume(folder)
        except Killed:
            assert read_run(folder).is_partial
    run = read_run(folder)
    assert (len(run.trials), run.is_partial) == (12, False)


def test_a_kill_during_a_look_is_no_finished_run(study, tmp_path, monkeypatch):
    dying = backend()
    folder = dying.create(study, tmp_path / "run", precision="1%", rounds=None)

    def die(*_):
        raise Killed

    monkeypatch.setattr(dying, "stops_after", die)
    with pytest.raises(Killed):
        dying.resume(folder)
    assert read_status(folder).state == "died"
    assert rounds_of(backend().resume(folder))["far"] == 4


def test_each_shard_decides_its_own_comparisons_and_the_merge_is_whole(tmp_path):
    study = write_study(tmp_path, CLIENTS, [BRIEF, BRIEF | {"name": "other", "clients": ["base", "far"]}])
    shards = [backend().run(study, tmp_path / f"{each}", precision="1%", shard=(each, 2)) for each in (1, 2)]
    merge(shards, tmp_path / "merged", print)
    run = read_run(RunFolder(tmp_path / "merged"))
    assert not run.is_partial
    assert rounds_of(run, "other") == {"base": 4, "far": 4}
    assert rounds_of(run)["near"] > 6


@pytest.mark.parametrize("typed", ["5", "0%", "100%", "sharp"])
def test_a_bad_precision_names_its_flag(study, tmp_path, typed):
    with pytest.raises(InputError, match=r"--precision: .* like"):
        backend().create(study, tmp_path / "run", precision=typed)


@given(st.integers(1, MOST_ROUNDS))
def test_the_looks_and_the_last_round_spend_five_percent_together(last):
    plan = Sequential(usual_rounds=6, most_rounds=MOST_ROUNDS)
    spent = sum(plan.error_rate(Stop(rounds=each, is_early=True)) for each in plan.looks if each < last)
    assert plan.error_rate(Stop(rounds=last)) > 0
    assert spent + plan.error_rate(Stop(rounds=last)) == pytest.approx(ERROR_RATE)


@pytest.mark.parametrize(
    ("shape", "runs"),
    [("heavy tails", 60), *(pytest.param(each, 1000, marks=pytest.mark.lengthy) for each in SHAPES)],
)
def test_intervals_stay_valid_under_repeated_looks(shape, runs):
    held, winners = sequential_runs(shape, runs)
    print(f"{shape}: {held:.1%} of intervals hold the true ratio, {winners:.1%} of runs have a winner")
    assert held >= 0.94
    assert winners <= 0.05
