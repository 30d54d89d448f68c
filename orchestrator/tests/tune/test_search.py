"""The search and its proof, against invented clients whose figures are a known function of their settings."""

import math
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.analysis.candidates import OutOfTimeError
from fairlane.analysis.tune.search import Search, TunedClient, trimmed
from fairlane.clients import in_java_terms, load_library
from fairlane.model.trial import WorkerRecord
from handmade import trial_of
from study_files import load, one_scenario
from tunings import proof_of

SERIAL = {"batches_per_request": 1, "requests_per_s": 9000, "network_idle_share": 0.3}
SMALL_BATCHES = "kind: produce, producer: {batch.size: 16KiB, acks: 1}"
UNDER_A_LIMIT = "kind: latency, rate: 10k, goal: cpu_s_per_million, limit: {e2e_p99_ms: 20ms}"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class InventedLab:
    """`respond` takes the settings in force, and gives figures, or None for a crash."""

    def __init__(self, subject, respond, seed=0, noise=0.0, drift=0.0):
        self.subject, self.respond, self.noise, self.drift = subject, respond, noise, drift
        self.random, self.blocks = random.Random(seed), []

    def run(self, stage, repeat, entries):
        self.blocks.append((stage, list(entries)))
        spell = self.random.gauss(0, self.drift)
        return [self.trial(entry, spell) for entry in entries]

    def trial(self, entry, spell):
        library, workload = self.subject.library, self.subject.scenario.workload
        in_force = {role: library.settings.of(role).defaults | own for role, own in entry.settings.items()}
        figures = self.respond({name: value for own in in_force.values() for name, value in own.items()})
        if figures is None:
            return trial_of(
                entry=entry, workload=workload, status="failed", blame="client", reason="it crashed"
            )
        noisy = {
            name: value * math.exp(0 if name in SERIAL else spell + self.random.gauss(0, self.noise))
            for name, value in figures.items()
        }
        workers = [
            WorkerRecord(role=role, cpus="1", effective=own, common=in_java_terms(library, role, own))
            for role, own in in_force.items()
        ]
        return trial_of(entry=entry, workload=workload, figures=noisy, workers=workers)


def subject_of(keys, client="rust-rdkafka"):
    scenario = load(one_scenario(keys, f"[{client}]"), is_tuning=True).scenarios[0]
    return TunedClient(scenario, scenario.entries[0], load_library(client))


def searched(subject, respond, steps, seed=0, **noise):
    lab = InventedLab(subject, respond, seed, **noise)
    search = Search(subject, lab, lambda _: None, seed)
    for number in range(1, steps + 1):
        search.step(number)
    return search.finalist(), lab


def by_batch(own):
    size = int(own["batch.size"])
    return {"msgs_per_s": 1e6 * size / (size + 50_000)}


def test_it_finds_the_one_setting_that_matters_despite_noise_and_a_drifting_host():
    subject = subject_of(SMALL_BATCHES)
    found = [
        searched(subject, by_batch, 8, seed, noise=0.04, drift=0.3)[0].settings["produce"]
        for seed in range(12)
    ]
    best = by_batch({"batch.size": 1_000_000})["msgs_per_s"]
    assert sum(by_batch(each)["msgs_per_s"] > 0.9 * best for each in found) >= 11
    assert sum(list(each) == ["batch.size"] for each in found) >= 10


def test_every_candidate_shares_its_block_with_the_client_as_it_was():
    subject = subject_of(SMALL_BATCHES)
    finalist, lab = searched(subject, by_batch, 3)
    blocks = [entries for stage, entries in lab.blocks if stage == "search"]
    assert [(len(each), each[0]) for each in blocks] == [(4, subject.entry)] * 3
    assert (finalist.candidates, finalist.replaced) == (9, {"produce": {"batch.size": "16384"}})


def test_a_hypothesis_is_tried_first_and_only_where_its_symptom_shows():
    def first_candidates(respond, seed):
        lab = searched(subject_of(SMALL_BATCHES), respond, 1, seed)[1]
        return [entry.settings["produce"]["batch.size"] for entry in lab.blocks[1][1][1:3]]

    for seed in range(3):
        assert first_candidates(lambda own: by_batch(own) | SERIAL, seed) == ["262144", "1000000"]
        assert first_candidates(by_batch, seed) != ["262144", "1000000"]


def test_the_same_seed_and_results_ask_for_the_same_trials():
    subject = subject_of(SMALL_BATCHES)
    first, again, other = (searched(subject, by_batch, 5, seed)[1].blocks for seed in (1, 1, 2))
    assert first == again != other


def test_the_cheapest_setting_within_the_limit_wins():
    def respond(own):
        linger = float(own["linger.ms"])
        return {"cpu_s_per_million": 5 + 50 / (1 + linger), "e2e_p99_ms": 2 + linger}

    subject = subject_of(f"{UNDER_A_LIMIT}, producer: {{linger.ms: 0}}")
    found = Counter(str(searched(subject, respond, 12, seed, noise=0.02)[0].settings) for seed in range(6))
    assert found[str({"produce": {"linger.ms": "10"}})] >= 5, found


def test_a_candidate_that_crashes_costs_only_its_trial():
    def respond(own):
        return None if int(own["batch.size"]) > 200_000 else by_batch(own)

    finalist, _ = searched(subject_of(SMALL_BATCHES), respond, 10)
    assert (finalist.candidates, finalist.settings) == (30, {"produce": {"batch.size": "131072"}})


def test_a_client_whose_candidates_all_crash_has_no_finalist():
    subject = subject_of(SMALL_BATCHES)
    own = subject.library.settings.produce.defaults | subject.entry.settings["produce"]
    finalist, _ = searched(subject, lambda given: by_batch(given) if given == own else None, 2)
    assert (finalist.settings, finalist.why_none) == ({}, "every candidate failed")


def test_a_candidate_that_loses_a_guarantee_never_wins():
    class Careless(InventedLab):
        def trial(self, entry, spell):
            trial = super().trial(entry, spell)
            (worker,) = trial.workers
            weaker = {"acks": "0"} if int(worker.effective["batch.size"]) > 100_000 else {}
            return trial.model_copy(
                update={"workers": (worker.model_copy(update={"common": worker.common | weaker}),)}
            )

    subject = subject_of(SMALL_BATCHES)
    search = Search(subject, Careless(subject, by_batch), lambda _: None, 0)
    for number in range(1, 11):
        search.step(number)
    assert search.finalist().settings == {"produce": {"batch.size": "65536"}}


def test_a_flat_noisy_response_gives_a_gain_in_at_most_5_percent_of_runs():
    subject, flat, runs = subject_of(SMALL_BATCHES), {"msgs_per_s": 1e5}, 200
    gains = flattering = 0
    for seed in range(runs):
        lab = InventedLab(subject, lambda _: flat, seed, noise=0.1, drift=0.2)
        search = Search(subject, lab, lambda _: None, seed)
        for number in (1, 2, 3):
            search.step(number)
        flattering += search._rank(search.best) < search._rank(())
        finalist = search.finalist()
        tuned = subject.entry_with(
            tuple((("produce", name), value) for name, value in finalist.settings["produce"].items())
        )
        rounds = [lab.run("confirm", 1, [subject.entry, tuned]) for _ in range(4 + seed % 5)]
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
