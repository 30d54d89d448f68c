"""What `gate` lists between two versions of a library."""

from dataclasses import replace

import pytest

from fairlane.analysis import Analysis
from fairlane.analysis.settings import changed_defaults, is_noise
from fairlane.clients import in_java_terms, load_library
from fairlane.model.study import Client, Entry
from fairlane.model.trial import WorkerRecord
from generated import scenario_of
from handmade import analysis_of

VERSIONS = {"old": "2.0.2", "new": "3.0.13"}


def changes(effective, given, agreed):
    def trial(client):
        common = in_java_terms(
            load_library("kafka-python").at(VERSIONS[client]), "produce", effective[client]
        )
        worker = WorkerRecord(role="produce", cpus="1", effective=effective[client], common=common)
        return {"figures": {"msgs_per_s": 1}, "workers": (worker,)}

    entries = tuple(Entry(client=name, settings={"produce": given.get(name, {})}) for name in VERSIONS)
    scenario = scenario_of("s", list(VERSIONS)).model_copy(update={"entries": entries, "agreed": agreed})
    run = analysis_of({name: [trial(name)] for name in VERSIONS}, scenarios=[scenario]).run
    clients = tuple(Client(name=name, library="kafka-python", version=VERSIONS[name]) for name in VERSIONS)
    study = run.manifest.study.model_copy(update={"clients": clients})
    analysis = Analysis(replace(run, manifest=run.manifest.model_copy(update={"study": study})))
    return {found.change[1:] for found in changed_defaults(analysis) if found.is_certain}


def test_a_default_that_came_with_its_setting_is_listed_and_ids_are_not():
    effective = {
        "old": {"acks": "1", "client_id": "kafka-python-2.0.2", "group_id": "g-1f"},
        "new": {
            "acks": "-1",
            "client_id": "kafka-python-3.0.13",
            "group_id": "g-2e",
            "enable_idempotence": "true",
        },
    }
    assert changes(effective, {}, {}) == {("acks", "1", "-1"), ("enable_idempotence", "false", "true")}


def test_a_changed_default_is_listed_though_match_made_both_alike():
    given = {"old": {"acks": "-1"}, "new": {"acks": "-1", "enable_idempotence": "false"}}
    effective = {"old": given["old"] | {"retries": "0"}, "new": given["new"] | {"retries": "inf"}}
    agreed = {"produce": {"acks": "all", "enable.idempotence": "false", "compression.type": "none"}}
    assert changes(effective, given, agreed) == {
        ("retries", "0", "inf"),
        ("acks", "1", "all"),
        ("enable_idempotence", "false", "true"),
    }


@pytest.mark.parametrize(
    "name", ["client.id", "client_id", "ClientID", "group_id", "Consumer.Group.InstanceId"]
)
def test_an_id_is_noise_in_any_librarys_spelling(name):
    assert is_noise(name, "x")
