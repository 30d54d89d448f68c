import re
from pathlib import Path

import pytest

from fairlane.cli.studies import init, studies
from fairlane.clients import in_java_terms, load_library
from fairlane.common.errors import InputError
from fairlane.common.files import bundled
from fairlane.common.sizes import GIB
from fairlane.study import HostSize, builtin_studies, load_study
from fairlane.study.syntax.keys import READERS
from study_files import load


@pytest.fixture(scope="module")
def published():
    return load_study("java-vs-librdkafka", host=HostSize(8, 7, 62 * GIB))


@pytest.mark.parametrize("name", builtin_studies())
def test_every_client_can_run_every_scenario_on_a_small_host(name):
    study = load_study(name, host=HostSize(1, 1, 8 * GIB))
    assert study.name == name
    skipped = [(each.id, entry.client) for each in study.scenarios for entry in each.entries if entry.skip]
    if name == "deploy":  # few libraries have every way to rebalance, but all have the first
        skipped = [each for each in skipped if each[0] == "deploy/eager/false"]
    if name == "exactly-once":
        skipped = [each for each in skipped if each[1] != "kafka-go"]
    assert skipped == [("kill-broker/guarantees", "kafka-go")] * (name == "failover")  # it has no idempotence


def test_the_published_host_gets_the_published_set_up(published):
    broker = published.scenarios[0].broker
    assert (broker.heap, broker.storage_size, published.notes) == (4 * GIB, 16 * GIB, ())


def test_the_published_matrix_is_whole_and_runs_nothing_twice(published):
    follow_ups = ("send-buffer", "backoff", "small-buffer")
    # The published count of 70 includes four runs of the stock tools.
    assert sum(scenario.name not in (*follow_ups, "stock-tools") for scenario in published.scenarios) == 66
    assert sum(entry.client == "kafka-perf-test" for s in published.scenarios for entry in s.entries) == 4
    trials = [
        repr((s.workload, sorted_entry(e)))
        for s in published.scenarios
        for e in s.entries
        if s.name not in ("best", "stock-tools", "send-buffer", "backoff")
    ]
    assert len(set(trials)) == len(trials)
    assert {claim.id for claim in published.claims} == {f"A{number}" for number in range(1, 21)}


def sorted_entry(entry):
    return entry.client, [sorted(settings.items()) for settings in entry.settings.values()]


def test_plain_rust_keeps_librdkafkas_own_limits(published):
    _, rust, _, lowlat = published.scenario("latency/0/50k").entries
    library = load_library("rust-rdkafka")
    in_flight = "max.in.flight.requests.per.connection"
    assert in_java_terms(library, "produce", rust.settings["produce"])[in_flight] == "1000000"
    assert in_java_terms(library, "produce", lowlat.settings["produce"])[in_flight] == "5"
    assert in_java_terms(library, "produce", rust.settings["produce"])["buffer.memory"] == str(GIB)
    at_defaults = in_java_terms(
        library, "produce", published.scenario("defaults").entries[1].settings["produce"]
    )
    assert (at_defaults["batch.size"], at_defaults["acks"]) == ("1000000", "1")


@pytest.mark.parametrize("name", ["java-vs-librdkafka", "linger", "partitions", "upgrade"])
def test_a_study_about_defaults_matches_nothing(name):
    workloads = [scenario.workload for scenario in load_study(name).scenarios]
    assert {(each.match, each.match_guarantees) for each in workloads} == {(False, False)}


def test_the_bindings_get_equal_settings():
    for scenario in load_study("bindings").scenarios:
        c, *bindings = scenario.entries
        assert [each.settings for each in bindings] == [c.settings] * 4
        if "consume" in c.settings:
            assert {entry.options["poll_batch"] for entry in scenario.entries} == {500}


def test_studies_lists_and_prints(capsys):
    studies()
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(builtin_studies())
    studies("quick")
    assert load(capsys.readouterr().out) == load_study("quick")
    with pytest.raises(InputError, match="did you mean 'upgrade'"):
        studies("upgrad")


def test_init_writes_a_study_whose_comments_work_too_and_never_overwrites():
    init()
    assert len(load_study("study.yaml").scenarios) == 2
    uncommented = re.sub(r"(?m)^( *)# ( *(?:- |[a-z_-]+:))", r"\1\2", Path("study.yaml").read_text())
    study = load(uncommented)
    assert (len(study.scenarios), len(study.clients), len(study.claims), len(study.gate)) == (5, 3, 1, 1)
    with pytest.raises(InputError, match="already exists"):
        init()
    assert Path("study.yaml").read_text() == uncommented


def test_the_manual_has_a_working_example_and_names_every_key():
    manual = (bundled("docs") / "reference/study-file.md").read_text()
    assert load(re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[0]).claims
    for page in ("libraries.md", "metrics.md"):
        manual += (bundled("docs") / "reference" / page).read_text()
    assert [key for key in READERS if key.split(".", 1)[-1] not in manual] == []


@pytest.mark.parametrize("page", ["../README.md", "choose-a-client.md", "check-an-upgrade.md"])
def test_the_first_study_of_each_guide_loads(page):
    text = (bundled("docs") / page).read_text()
    study = load(text.partition("```yaml\n")[2].partition("```")[0])
    assert len(study.clients) == 2
    assert not any(entry.skip for scenario in study.scenarios for entry in scenario.entries)
