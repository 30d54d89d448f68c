"""The choice of experiments, against invented clients whose speed is a known function of their settings."""

import math
import random
from dataclasses import replace

import pytest

from fairlane.analysis import Analysis
from fairlane.analysis.candidates import OutOfTimeError
from fairlane.analysis.explain import Explanation
from fairlane.analysis.explain.changes import changed_entry
from fairlane.analysis.explain.differences import differing_settings
from fairlane.analysis.explain.gaps import gaps_in
from fairlane.analysis.explain.investigation import investigate, is_testable
from fairlane.clients import builtin_libraries, in_java_terms, load_library
from fairlane.clients.java_terms import java_would_use
from fairlane.model.study import Client, Entry, Scenario
from fairlane.model.trial import WorkerRecord
from fairlane.model.workload import Workload
from handmade import analysis_of, around, trial_of

SERIAL = {"batches_per_request": 1, "requests_per_s": 9000, "network_idle_share": 0.3}
HARMLESS = {f"harmless.{number}": "1" for number in range(15)}


class World:
    """`speed` gives a client's true rate from its name and settings, and `more` its other figures."""

    def __init__(self, speed, *, trials_left=math.inf, seed=1, more=lambda *_: {}, **clients):
        self.more = more
        self.speed, self.trials_left, self.chance, self.stages = speed, trials_left, random.Random(seed), []
        self.stored = {}
        self.libraries = {name: load_library(library) for name, (library, _) in clients.items()}
        entries = [Entry(client=name, settings={"produce": given}) for name, (_, given) in clients.items()]
        self.scenario = Scenario(id="s", name="s", workload=Workload(kind="produce"), entries=entries)
        cells = {entry.client: [self.fields(entry) for _ in range(6)] for entry in entries}
        run = analysis_of(cells, scenarios=[self.scenario]).run
        known = [
            Client(name=name, library=each.name, version=each.default_version)
            for name, each in self.libraries.items()
        ]
        study = run.manifest.study.model_copy(update={"clients": tuple(known)})
        self.analysis = Analysis(replace(run, manifest=run.manifest.model_copy(update={"study": study})))

    def fields(self, entry):
        library, given = self.libraries[entry.client], entry.settings["produce"]
        effective = (
            java_would_use("produce", given)
            if library.settings.java_names
            else library.settings.produce.defaults | given
        )
        worker = WorkerRecord(
            role="produce", cpus="1", effective=effective, common=in_java_terms(library, "produce", effective)
        )
        rate = self.speed(entry.client, effective) * math.exp(self.chance.gauss(0, 0.05))
        figures = {"msgs_per_s": rate, "rss_mb": float(effective["batch.size"]) / 1000}
        figures |= self.more(entry.client, effective)
        return {
            "flags": {"cold": ""} if figures.pop("is_cold", False) else {},
            "entry": entry,
            "workers": (worker,),
            "figures": figures | (SERIAL if entry.client == "serial" else {}),
        }

    def run(self, stage, repeat, entries):
        key, stored = (repeat, repr(entries)), self.stored
        if key not in stored:
            if len(self.stages) + len(entries) > self.trials_left:
                raise OutOfTimeError
            self.stages += [stage] * len(entries)
            stored[key] = [
                trial_of(client=entry.client, round=repeat, **self.fields(entry)) for entry in entries
            ]
        return stored[key]

    @property
    def gap(self):
        return next(gaps_in(self.analysis, self.scenario))

    def verify(self, is_elsewhere=False):
        return list(investigate(self.gap, self, is_elsewhere=is_elsewhere))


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
    return World(
        slowed_by(name, "2"), good=("librdkafka", {}), bad=("librdkafka", HARMLESS | {name: "2"}), **more
    )


def small_batches(speed, **more):
    given = {"acks": "1", "enable.idempotence": "false", "batch.size": "16384"}
    return World(speed, java=("java", given), serial=("librdkafka", given), **more)


@pytest.mark.parametrize("name", ["a.first", "harmless.4b", "z.last"])
@pytest.mark.parametrize("seed", range(5))
def test_one_cause_among_16_is_confirmed_within_12_search_trials(name, seed):
    world = planted(name, seed=seed)
    (finding,) = world.verify()
    assert (finding.status, finding.client, finding.settings) == ("confirmed", "bad", {name: None})
    assert finding.gap_closed_low < finding.gap_closed == pytest.approx(1, abs=0.15)
    assert sum(stage != "confirm" for stage in world.stages) <= 12


def test_a_hypothesis_is_suspected_then_confirmed_with_its_cost_and_its_lines():
    world = small_batches(faster_with_large_batches)
    suspected = Explanation(world.analysis).of(world.scenario)[-1]
    assert (suspected.status, suspected.limit) == ("suspected", "one-request-at-a-time")
    (finding,) = world.verify()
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
    world = small_batches(faster_with_large_batches, more=batches_of(7, 7))
    assert not advice_on_batches([*Explanation(world.analysis).of(world.scenario), *world.verify()])


@pytest.mark.parametrize(("large", "advice"), [(15, []), (200, ["confirmed"])])
def test_a_gain_counts_only_if_the_mechanism_moved(large, advice):
    findings = small_batches(faster_with_large_batches, more=batches_of(15, large)).verify()
    assert advice_on_batches(findings) == advice
    assert ("records a batch did not rise" in findings[0].text) == (not advice)


def test_a_gap_in_cpu_alone_is_traced_to_its_setting():
    world = World(
        lambda *_: 100,
        more=lambda _, settings: {"cpu_s_per_million": 9 if settings["socket.max.fails"] == "2" else 3},
        good=("librdkafka", {"socket.max.fails": "1"}),
        bad=("librdkafka", {"socket.max.fails": "2", "broker.address.ttl": "2000"}),
    )
    (finding,) = world.verify()
    assert (finding.metric, finding.status) == ("cpu_s_per_million", "confirmed")
    assert finding.settings == {"socket.max.fails": "1"}


def test_a_search_does_not_end_on_a_limit_that_was_never_reached():
    world = World(
        slowed_by("batch.size", "16384"),
        more=batches_of(7, 7),
        good=("librdkafka", {}),
        bad=("librdkafka", {"batch.size": "16384"}),
    )
    (finding,) = world.verify()
    assert (finding.status, finding.settings, finding.gap_closed) == ("observed", {}, None)
    assert "batches held only 7,170 B of the 16,384" in finding.text


def test_cold_trials_refute_no_hypothesis():
    world = small_batches(
        lambda name, _: 100 if name == "serial" else 300,
        more=lambda _, settings: {"is_cold": settings["batch.size"] != "16384"},
    )
    finding = world.verify()[0]
    assert (finding.topic, finding.status) == ("hypothesis", "suspected")
    assert "serial was still cold" in finding.text


def test_a_gain_over_cold_trials_confirms_nothing():
    world = planted()
    world.more = lambda _, settings: {"is_cold": settings.get("batch.num.messages") == "2"}
    (finding,) = world.verify()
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
    world = World(
        slowed_by(name, strong),
        safe=("librdkafka", HARMLESS | {name: strong}),
        quick=("librdkafka", {name: weak}),
    )
    findings = world.verify()
    assert (findings[-1].status, findings[-1].topic) == ("confirmed", "guarantees")
    assert "promise different things" in findings[-1].text
    assert not any(finding.settings or finding.paste for finding in findings)


def test_a_chance_gap_between_twins_is_called_so_and_not_tested():
    world = World(
        lambda name, _: 100 if name == "serial" else 150, twin=("librdkafka", {}), serial=("librdkafka", {})
    )
    findings = Explanation(world.analysis).of(world.scenario)
    assert not is_testable(world.gap)
    assert {finding.status for finding in findings} == {"observed"}
    assert any("the gap is chance" in finding.text for finding in findings)
    assert any("The cluster gave no figures" in finding.text for finding in findings)


def test_a_gap_that_is_gone_in_fresh_rounds_confirms_nothing():
    world = planted()
    world.speed = lambda *_: 400
    assert "confirmed" not in {finding.status for finding in world.verify()}


def test_on_another_host_the_gap_is_measured_again_first():
    world = planted()
    assert [finding.status for finding in world.verify(is_elsewhere=True)] == ["observed", "confirmed"]
    assert world.stages[0] == "gap"
    gone = planted()
    gone.speed = lambda *_: 400
    (finding,) = gone.verify(is_elsewhere=True)
    assert "no such gap" in finding.text
    assert set(gone.stages) == {"gap"}


def test_a_budget_that_ends_early_leaves_a_suspicion_and_the_rest_is_done_later():
    world, findings = planted(trials_left=12), []
    with pytest.raises(OutOfTimeError):
        findings.extend(investigate(world.gap, world, is_elsewhere=False))
    assert [(finding.status, finding.paste) for finding in findings] == [("suspected", ())]
    world.trials_left = math.inf
    whole = planted()
    assert (world.verify(), world.stages) == (whole.verify(), whole.stages)


@pytest.mark.parametrize("name", [name for name in builtin_libraries() if load_library(name).hashed])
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
    cut, found = planted(trials_left=len(whole.stages) - 1), []
    with pytest.raises(OutOfTimeError):
        found += investigate(cut.gap, cut, is_elsewhere=False)
    assert "confirmed" not in [each.status for each in found]
    assert "fresh rounds that will decide have run" in found[-1].text
