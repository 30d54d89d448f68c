"""The choice of experiments, against invented clients whose speed is a known function of their settings."""

from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

import pytest

import needs
from fairlane.analysis import Analysis
from fairlane.analysis.explain import Explanation
from fairlane.analysis.explain.changes import changed_entry
from fairlane.analysis.explain.differences import differing_settings
from fairlane.analysis.explain.gaps import gaps_in
from fairlane.analysis.explain.investigation import is_testable
from fairlane.clients import in_java_terms, load_library
from fairlane.model.study import Client, Entry, Scenario
from fairlane.model.workload import Workload
from fairlane.results.follow_ups import FollowUps
from fairlane.runner.control.status import read_status
from fake_backend import LOST_BROKER, FakeBackend, Killed
from handmade import analysis_of, around
from studies import PRODUCE, write_study

SERIAL = {"batches_per_request": 1, "requests_per_s": 9000, "network_idle_share": 0.3}
HARMLESS = {f"harmless.{number}": "1" for number in range(15)}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Case:
    """A finished run. From a client's name and settings, `speed` gives its rate and `more` other figures."""

    def __init__(self, speed, *, seed=1, more=lambda *_: {}, **clients):
        self.speed, self.more, self.backend = speed, more, FakeBackend(self.respond, seed=seed, noise=0.05)
        named = {name: {"library": each, "native.producer": given} for name, (each, given) in clients.items()}
        place = Path(mkdtemp(dir="."))
        study = write_study(place, named, [PRODUCE | {"match": False, "warmup": "auto"}], rounds=6)
        self.analysis = Analysis(self.backend.run(study, place / "run"))
        self.folder, (self.scenario,) = self.analysis.run.folder, self.analysis.scenarios.values()

    def respond(self, name, settings):
        figures = {"msgs_per_s": self.speed(name, settings), "rss_mb": float(settings["batch.size"]) / 1000}
        return figures | self.more(name, settings) | (SERIAL if name == "serial" else {})

    @property
    def gap(self):
        return next(gaps_in(self.analysis, self.scenario))

    @property
    def stages(self):
        return [trial.stage for trial in FollowUps(self.folder).trials()]

    def verify(self, trials=1000, *, is_elsewhere=False):
        """A trial takes a second."""
        self.backend.build_key = "another" if is_elsewhere else "first"
        return self.backend.verify(self.folder, budget_s=trials)


def gap_within_one_library(workload, entries):
    scenario = Scenario(id="s", name="s", workload=workload, entries=entries)
    run = analysis_of({"a": around(100), "b": around(400)}, scenarios=[scenario]).run
    clients = tuple(Client(name=name, library="librdkafka", version="2.12.1") for name in "ab")
    study = run.manifest.study.model_copy(update={"clients": clients})
    analysis = Analysis(replace(run, manifest=run.manifest.model_copy(update={"study": study})))
    return next(gaps_in(analysis, scenario))


def test_waiting_for_each_send_is_a_change_that_can_be_undone():
    entries = [Entry(client="a", settings={"produce": {}}), Entry(client="b", outstanding=0)]
    gap = gap_within_one_library(Workload(kind="produce", outstanding=1), entries)
    (change,) = differing_settings(gap)
    assert (change.label, change.can_be_made) == ("outstanding 1 against unlimited", True)
    assert changed_entry(gap.behind, [change]).outstanding_in(gap.scenario.workload) == 0


def test_another_way_to_commit_is_one_change_with_the_settings_that_it_needs():
    storing = {"consume": {"enable.auto.offset.store": "true"}}
    entries = [
        Entry(client="a", settings=storing, commit="sync"),
        Entry(client="b", settings={"consume": {}}),
    ]
    gap = gap_within_one_library(Workload(kind="consume", groups=1), entries)
    (change,) = differing_settings(gap)
    assert (change.label, change.is_promise) == ("commit sync against none", True)
    changed = changed_entry(gap.behind, [change])
    assert (changed.commit_in(gap.scenario.workload), changed.settings) == ("none", {"consume": {}})


def slowed_by(name, value):
    return lambda _, settings: 100 if settings.get(name) == value else 400


def planted(name="batch.num.messages", **more):
    return Case(
        slowed_by(name, "2"), good=("librdkafka", {}), bad=("librdkafka", HARMLESS | {name: "2"}), **more
    )


def small_batches(speed, **more):
    given = {"acks": "1", "enable.idempotence": "false", "batch.size": "16384"}
    return Case(speed, java=("java", given), serial=("librdkafka", given), **more)


@pytest.mark.parametrize("name", ["a.first", "harmless.4b", "z.last"])
@pytest.mark.parametrize("seed", range(5))
def test_one_cause_among_16_is_confirmed_within_12_search_trials(name, seed):
    case = planted(name, seed=seed)
    (finding,) = case.verify()
    assert (finding.status, finding.client, finding.settings) == ("confirmed", "bad", {name: None})
    assert finding.gap_closed_low < finding.gap_closed == pytest.approx(1, abs=0.15)
    assert sum(stage != "confirm" for stage in case.stages) <= 12


def test_a_hypothesis_is_suspected_then_confirmed_with_its_cost_and_its_lines():
    case = small_batches(faster_with_large_batches)
    suspected = Explanation(case.analysis).of(case.scenario)[-1]
    assert (suspected.status, suspected.limit) == ("suspected", "one-request-at-a-time")
    (finding,) = case.verify()
    assert (finding.status, finding.settings) == ("confirmed", suspected.settings)
    assert finding.paste == ("# serial, producer", "batch.size=262144")
    assert "The cost: resident memory" in finding.text


def faster_with_large_batches(name, settings):
    return 100 if (name, settings["batch.size"]) == ("serial", "16384") else 300


def batches_of(small, large):
    return lambda _, settings: {"records_per_batch": small if settings["batch.size"] == "16384" else large}


def advice_on_batches(findings):
    return [finding.status for finding in findings if "batch.size" in finding.settings]


def test_a_limit_that_was_never_reached_is_not_suspected():
    case = small_batches(faster_with_large_batches, more=batches_of(7, 7))
    assert not advice_on_batches([*Explanation(case.analysis).of(case.scenario), *case.verify()])


@pytest.mark.parametrize(("large", "advice"), [(15, []), (200, ["confirmed"])])
def test_a_gain_counts_only_if_the_mechanism_moved(large, advice):
    findings = small_batches(faster_with_large_batches, more=batches_of(15, large)).verify()
    assert advice_on_batches(findings) == advice
    assert ("records a batch did not rise" in findings[0].text) == (not advice)


def test_a_gap_in_cpu_alone_is_traced_to_its_setting():
    case = Case(
        lambda *_: 100,
        more=lambda _, settings: {"cpu_s_per_million": 9 if settings["socket.max.fails"] == "2" else 3},
        good=("librdkafka", {"socket.max.fails": "1"}),
        bad=("librdkafka", {"socket.max.fails": "2", "broker.address.ttl": "2000"}),
    )
    (finding,) = case.verify()
    assert (finding.metric, finding.status) == ("cpu_s_per_million", "confirmed")
    assert finding.settings == {"socket.max.fails": "1"}


def test_a_search_does_not_end_on_a_limit_that_was_never_reached():
    case = Case(
        slowed_by("batch.size", "16384"),
        more=batches_of(7, 7),
        good=("librdkafka", {}),
        bad=("librdkafka", {"batch.size": "16384"}),
    )
    (finding,) = case.verify()
    assert (finding.status, finding.settings, finding.gap_closed) == ("observed", {}, None)
    assert "batches held only 7,170 B of the 16,384" in finding.text


def test_cold_trials_refute_no_hypothesis():
    case = small_batches(
        lambda name, _: 100 if name == "serial" else 300,
        more=lambda _, settings: {"is_cold": settings["batch.size"] != "16384"},
    )
    finding = case.verify()[0]
    assert (finding.topic, finding.status) == ("hypothesis", "suspected")
    assert "serial was still cold" in finding.text


def test_a_gain_over_cold_trials_confirms_nothing():
    case = planted()
    case.more = lambda _, settings: {"is_cold": settings.get("batch.num.messages") == "2"}
    (finding,) = case.verify()
    assert (finding.status, finding.paste) == ("suspected", ())
    assert "bad was still cold" in finding.text


def test_a_wrong_hypothesis_is_refuted_and_the_search_finds_the_cause_in_the_librarys_own_name():
    def speed(name, settings):
        return 100 if name == "serial" and settings["socket.send.buffer.bytes"] == "0" else 300

    wrong, right = small_batches(speed).verify()
    assert (wrong.status, list(wrong.settings)) == ("refuted", ["batch.size"])
    assert (right.status, right.settings) == ("confirmed", {"socket.send.buffer.bytes": "131072"})


def test_where_no_setting_is_the_cause_nothing_is_confirmed():
    findings = small_batches(lambda name, _: 100 if name == "serial" else 300).verify()
    assert [finding.status for finding in findings] == ["refuted", "refuted"]


@pytest.mark.parametrize(
    ("name", "strong", "weak"), [("acks", "all", "1"), ("enable.idempotence", "true", "false")]
)
def test_a_guarantee_is_named_as_the_cause_and_never_offered_as_the_fix(name, strong, weak):
    case = Case(
        slowed_by(name, strong),
        safe=("librdkafka", HARMLESS | {name: strong}),
        quick=("librdkafka", {name: weak}),
    )
    findings = case.verify()
    assert (findings[-1].status, findings[-1].topic) == ("confirmed", "guarantees")
    assert "promise different things" in findings[-1].text
    assert not any(finding.settings or finding.paste for finding in findings)


def test_a_chance_gap_between_twins_is_called_so_and_not_tested():
    case = Case(
        lambda name, _: 100 if name == "serial" else 150, twin=("librdkafka", {}), serial=("librdkafka", {})
    )
    findings = Explanation(case.analysis).of(case.scenario)
    assert not is_testable(case.gap)
    assert {finding.status for finding in findings} == {"observed"}
    assert any("the gap is chance" in finding.text for finding in findings)
    assert any("The cluster gave no figures" in finding.text for finding in findings)


def test_a_gap_that_is_gone_in_fresh_rounds_confirms_nothing():
    case = planted()
    case.speed = lambda *_: 400
    assert "confirmed" not in {finding.status for finding in case.verify()}


def test_on_another_host_the_gap_is_measured_again_first():
    case = planted()
    assert [finding.status for finding in case.verify(is_elsewhere=True)] == ["observed", "confirmed"]
    assert case.stages[0] == "gap"
    gone = planted()
    gone.speed = lambda *_: 400
    (finding,) = gone.verify(is_elsewhere=True)
    assert "no such gap" in finding.text
    assert set(gone.stages) == {"gap"}


def test_a_budget_that_ends_early_leaves_a_suspicion_and_the_rest_is_done_later():
    case, whole = planted(), planted()
    assert [(finding.status, finding.paste) for finding in case.verify(trials=12)] == [("suspected", ())]
    assert read_status(case.folder).follow_ups == "stopped"
    assert (case.verify(), case.stages) == (whole.verify(), whole.stages)


def test_after_a_kill_and_a_fault_of_the_host_it_goes_on_and_the_run_stays_as_it_was():
    case = planted()
    before, ran = case.folder.trials.read_bytes(), case.backend.counts["trials"]
    case.backend.planted = {ran + 2: LOST_BROKER, ran + 6: Killed()}
    with pytest.raises(Killed):
        case.verify()
    kept = FollowUps(case.folder).trials()
    assert [finding.status for finding in case.verify()] == ["confirmed"]
    trials = FollowUps(case.folder).trials()
    looks = [each.experiment for each in trials if each.stage != "confirm" and each.status == "ok"]
    assert (trials[: len(kept)], len(looks), case.folder.trials.read_bytes()) == (
        kept,
        len(set(looks)),
        before,
    )


@pytest.mark.parametrize("name", needs.LIBRARIES)
def test_no_built_in_hypothesis_touches_a_guarantee(name):
    library = load_library(name)
    assert library.hypotheses
    for hypothesis in library.hypotheses:
        before = in_java_terms(library, hypothesis.role, {})
        for settings in hypothesis.attempts:
            after = in_java_terms(library, hypothesis.role, settings)
            assert all(
                before.get(key) == after.get(key) for key in ("acks", "enable.idempotence", "check.crcs")
            )


def test_nothing_is_confirmed_before_its_last_planned_round():
    whole = planted()
    assert "confirmed" in [each.status for each in whole.verify()]
    found = planted().verify(trials=len(whole.stages) - 1)
    assert "confirmed" not in [each.status for each in found]
    assert "fresh rounds that will decide have run" in found[-1].text
