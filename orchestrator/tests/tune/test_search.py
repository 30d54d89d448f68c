"""The search and its proof, against invented clients whose figures are a known function of their settings."""

import os
import random
from collections import Counter
from contextlib import ExitStack
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.analysis.candidates import OutOfTimeError
from fairlane.analysis.tune.search import Search, TunedClient, trimmed
from fairlane.clients import load_library
from fairlane.results.reading import read_manifest
from fairlane.runner.tuning.schedule import as_searched
from fake_backend import CRASH, FakeBackend
from study_files import one_scenario
from tunings import proof_of

SERIAL = {"batches_per_request": 1, "requests_per_s": 9000, "network_idle_share": 0.3}
SMALL_BATCHES = "kind: produce, producer: {batch.size: 16KiB, acks: 1}"
UNDER_A_LIMIT = "kind: latency, rate: 10k, goal: cpu_s_per_million, limit: {e2e_p99_ms: 20ms}"


class Searches:
    """Any number of searches for one client's settings."""

    def __init__(self, keys, place, stack):
        (place / "study.yaml").write_text(one_scenario(keys, "[rust-rdkafka]"))
        self._backend, self._stack = FakeBackend(), stack
        folder = self._backend.create(place / "study.yaml", place / "run", command="tune", budget="1h")
        (scenario,) = read_manifest(folder).study.scenarios
        self.subject = TunedClient(as_searched(scenario), scenario.entries[0], load_library("rust-rdkafka"))
        self._labs = self._backend.labs(folder, stack)

    def __call__(self, respond, steps, seed=0, noise=0.0, drift=0.0):
        """`respond` takes the settings in force. Gives the search and its lab."""
        backend, lab = self._backend, next(self._labs)
        backend.respond = lambda _, own: respond(own)
        backend.noise, backend.drift, backend.random = noise, drift, random.Random(seed)
        self._stack.enter_context(lab.working_on(self.subject.scenario))
        search = Search(self.subject, lab, lambda _: None, seed)
        for number in range(1, steps + 1):
            search.step(number)
        return search, lab


@pytest.fixture
def searched(request, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    with ExitStack() as stack:
        yield Searches(getattr(request, "param", SMALL_BATCHES), tmp_path, stack)


def blocks_of(lab, stage):
    trials = [trial for trial in lab.trials if trial.stage == stage]
    return [[trial.entry for trial in block] for _, block in groupby(trials, lambda trial: trial.block)]


def by_batch(own):
    size = int(own["batch.size"])
    return {"msgs_per_s": 1e6 * size / (size + 50_000)}


def test_it_finds_the_one_setting_that_matters_despite_noise_and_a_drifting_host(searched):
    searches = (searched(by_batch, 8, seed, noise=0.04, drift=0.3)[0] for seed in range(12))
    found = [search.finalist().settings["produce"] for search in searches]
    best = by_batch({"batch.size": 1_000_000})["msgs_per_s"]
    assert sum(by_batch(each)["msgs_per_s"] > 0.9 * best for each in found) >= 11
    assert sum(list(each) == ["batch.size"] for each in found) >= 10


def test_every_candidate_shares_its_block_with_the_client_as_it_was(searched):
    search, lab = searched(by_batch, 3)
    assert [(len(each), searched.subject.entry in each) for each in blocks_of(lab, "search")] == [
        (4, True)
    ] * 3
    finalist = search.finalist()
    assert (finalist.candidates, finalist.replaced) == (9, {"produce": {"batch.size": "16384"}})


def test_a_hypothesis_is_tried_first_and_only_where_its_symptom_shows(searched):
    def first_candidates(respond, seed):
        (block,) = blocks_of(searched(respond, 1, seed)[1], "search")
        return [entry.settings["produce"]["batch.size"] for entry in block[:2]]

    for seed in range(3):
        assert first_candidates(lambda own: by_batch(own) | SERIAL, seed) == ["262144", "1000000"]
        assert first_candidates(by_batch, seed) != ["262144", "1000000"]


def test_the_same_seed_and_results_ask_for_the_same_trials(searched):
    first, again, other = (blocks_of(searched(by_batch, 5, seed)[1], "search") for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    "searched", [f"{UNDER_A_LIMIT}, producer: {{linger.ms: 0}}"], indirect=True, ids=[""]
)
def test_the_cheapest_setting_within_the_limit_wins(searched):
    def respond(own):
        linger = float(own["linger.ms"])
        return {"cpu_s_per_million": 5 + 50 / (1 + linger), "e2e_p99_ms": 2 + linger}

    found = Counter(str(searched(respond, 12, seed, noise=0.02)[0].finalist().settings) for seed in range(6))
    assert found[str({"produce": {"linger.ms": "10"}})] >= 5, found


def test_a_candidate_that_crashes_costs_only_its_trial(searched):
    search, _ = searched(lambda own: CRASH if int(own["batch.size"]) > 200_000 else by_batch(own), 10)
    finalist = search.finalist()
    assert (finalist.candidates, finalist.settings) == (30, {"produce": {"batch.size": "131072"}})


def test_a_client_whose_candidates_all_crash_has_no_finalist(searched):
    own = searched.subject.library.settings.produce.defaults | searched.subject.entry.settings["produce"]
    finalist = searched(lambda given: by_batch(given) if given == own else CRASH, 2)[0].finalist()
    assert (finalist.settings, finalist.why_none) == ({}, "every candidate failed")


def test_a_candidate_that_loses_a_guarantee_never_wins(searched):
    def careless(own):
        return by_batch(own) | ({"reports": {"acks": "0"}} if int(own["batch.size"]) > 100_000 else {})

    assert searched(careless, 10)[0].finalist().settings == {"produce": {"batch.size": "65536"}}


def test_a_flat_noisy_response_gives_a_gain_in_at_most_5_percent_of_runs(searched):
    subject, runs = searched.subject, 200
    gains = flattering = 0
    for seed in range(runs):
        search, lab = searched(lambda _: {"msgs_per_s": 1e5}, 3, seed, noise=0.1, drift=0.2)
        flattering += search._rank(search.best) < search._rank(())
        settings = search.finalist().settings["produce"]
        tuned = subject.entry_with(tuple((("produce", name), value) for name, value in settings.items()))
        rounds = [lab.run("confirm", 100 + each, [subject.entry, tuned]) for each in range(4 + seed % 5)]
        before, after = (
            [trial.figures["msgs_per_s"] for trial in side] for side in zip(*rounds, strict=True)
        )
        gains += proof_of(before, after).verdict == "better"
    assert flattering > 0.7 * runs
    assert gains <= 0.05 * runs


def losses_by(worth):
    return lambda whole, parts, _look: [worth(set(whole)) - worth(set(part)) for part in parts]


@settings(derandomize=True)
@given(st.lists(st.sampled_from([0, 0, -0.2, 0.1, 1]), min_size=1, max_size=8))
def test_trimming_keeps_exactly_the_changes_that_help(gains):
    kept, is_whole = trimmed(
        tuple(range(len(gains))), losses_by(lambda some: sum(gains[each] for each in some))
    )
    helpful = tuple(place for place, gain in enumerate(gains) if gain > 0)
    assert is_whole
    assert kept == helpful if helpful else len(kept) == 1


def test_trimming_keeps_one_of_two_that_stand_in_for_each_other_and_both_of_a_pair():
    def worth(some):
        return bool(some & {"a", "b"}) + ({"c", "d"} <= some)

    assert trimmed(tuple("abcde"), losses_by(worth)) == (tuple("bcd"), True)


def test_trimming_that_runs_out_of_time_says_so():
    def no_time(*_):
        raise OutOfTimeError

    assert trimmed(("a", "b"), no_time) == (("a", "b"), False)
