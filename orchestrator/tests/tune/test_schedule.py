"""The whole search on a fake clock: how `tune` spends its budget."""

import random
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from fairlane.analysis.candidates import OutOfTimeError
from fairlane.clients import load_library
from fairlane.common.errors import InputError
from fairlane.model.explanation import FollowUpTrial
from fairlane.model.manifest import Invocation, Manifest, Tuning
from fairlane.results.folder import RunFolder
from fairlane.results.writing import write_whole
from fairlane.runner.planning.estimate import REPORT_S, Estimator
from fairlane.runner.tuning import tuner
from fairlane.runner.tuning.schedule import for_tuning
from generated import HOST
from handmade import trial_of
from studies import ONE_CORE_EACH
from study_files import load, one_scenario, refusal

TWO_SCENARIOS = """
    clients: [java, librdkafka, sarama]
    defaults: {duration: 4s}
    scenarios: [{name: a, kind: produce}, {name: b, kind: produce, message_size: 100}]
"""
# Far from what the estimator guesses.
TRIAL_S = {"java": 45, "librdkafka": 6, "sarama": 14}
EXISTING = (
    "kind: produce, rate: 1k, warmup: 1s, duration: 4s, broker.external: {properties: cluster.properties, %s}"
)


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cluster.properties").write_text("bootstrap.servers=localhost:1\n")


class TimedLab:
    def __init__(self, _setup, run, _follow_ups, budget_s):
        self.estimator, self.budget_s = Estimator(run.manifest.study, ONE_CORE_EACH), budget_s
        self.trials, self.random, self.has_room = [], random.Random(budget_s), None

    def left_s(self):
        return self.budget_s - sum(each.elapsed_s for each in self.trials)

    @contextmanager
    def working_on(self, scenario):
        self.scenario = scenario
        yield

    def run(self, stage, repeat, entries):
        if not self.has_room(sum(TRIAL_S[each.client] for each in entries), len(entries)):
            raise OutOfTimeError
        for entry in entries:
            trial = trial_of(
                scenario=self.scenario.id,
                client=entry.client,
                entry=entry,
                round=repeat,
                elapsed_s=TRIAL_S[entry.client] * self.random.uniform(0.9, 1.1),
                figures={"msgs_per_s": self.random.uniform(90, 110)},
            )
            self.trials.append(FollowUpTrial(**dict(trial), stage=stage, experiment=""))
        return self.trials[-len(entries) :]


def tuned(text, budget_s, monkeypatch):
    """The manifest of the proof, and the lab."""
    study = for_tuning(load(text, is_tuning=True), "it", budget_s, ONE_CORE_EACH)
    made = {"run_id": "1", "fairlane_version": "1", "created_at": "", "seed": 1, "runtime": "process"}
    manifest = Manifest(
        **made,
        invocation=Invocation(study="s"),
        study=study,
        host=HOST,
        cpus=ONE_CORE_EACH,
        tuning=Tuning(budget_s=budget_s),
    )
    folder = RunFolder(Path("run"))
    write_whole(folder.manifest, manifest)
    builds = SimpleNamespace(harness=lambda entry: SimpleNamespace(library=load_library(entry.client)))
    setup = SimpleNamespace(
        run_context=SimpleNamespace(folder=folder, builds=builds),
        progress=SimpleNamespace(say=lambda _: None),
    )
    monkeypatch.setattr(tuner, "FollowUpLab", TimedLab)
    found = tuner.Tuner(setup, manifest)
    return found.search(), found._lab


@pytest.mark.parametrize("minutes", [45, 60, 120, 240])
def test_it_ends_within_a_tenth_of_its_budget_with_equal_trials_for_every_client(minutes, monkeypatch):
    manifest, lab = tuned(TWO_SCENARIOS, 60 * minutes, monkeypatch)
    study = manifest.study
    round_s = REPORT_S + sum(
        TRIAL_S[entry.client.removesuffix(" (tuned)")] for each in study.scenarios for entry in each.entries
    )
    assert lab.budget_s - lab.left_s() + study.rounds * round_s == pytest.approx(60 * minutes, rel=0.1)
    for scenario in "ab":
        searched = Counter(
            each.client for each in lab.trials if (each.scenario, each.stage) == (scenario, "search")
        )
        assert (set(searched), len(set(searched.values()))) == (set(TRIAL_S), 1)
    assert [each.client for each in study.scenarios[0].entries][:3] == ["java", "java (tuned)", "librdkafka"]


def test_on_an_existing_cluster_the_cap_ends_it_before_the_budget(monkeypatch):
    text = one_scenario(EXISTING % "max_total_bytes: 2GiB", "[librdkafka]")
    manifest, lab = tuned(text, 10 * 3600, monkeypatch)
    trials = len(lab.trials) + 2 * manifest.study.rounds
    assert load(text, rounds=trials).rounds > 20
    assert "the cap is 2GiB" in refusal(text, rounds=trials + 3)


def test_a_cap_with_no_room_for_a_search_is_refused():
    text = one_scenario(EXISTING % "max_total_bytes: 400MiB", "[librdkafka]")
    assert load(text).rounds == 6
    assert "max_total_bytes" in refusal(text, is_tuning=True)


def test_too_short_a_budget_says_what_is_needed(monkeypatch):
    with pytest.raises(InputError, match=r"Give --budget \d+m or more"):
        tuned(TWO_SCENARIOS, 60, monkeypatch)


def test_a_study_with_nothing_to_tune_is_refused(monkeypatch):
    with pytest.raises(InputError, match="has a setting to tune"):
        tuned(one_scenario("kind: produce", "[kafka-perf-test]"), 3600, monkeypatch)
