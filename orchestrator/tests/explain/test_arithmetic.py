"""A cause is named only if its arithmetic accounts for the figure."""

from dataclasses import replace

import pytest

from fairlane.analysis import Analysis
from fairlane.analysis.bottlenecks.limit import limit_of
from fairlane.analysis.explain import Explanation
from fairlane.clients import in_java_terms, load_library
from fairlane.model.study import Client, Entry, Scenario
from fairlane.model.trial import WorkerRecord
from fairlane.model.workload import Network, Payload, Workload
from handmade import analysis_of, around, trial_of


def rounds(library, settings, workload, **levels):
    effective = load_library(library).unless_set("produce") | settings
    common = in_java_terms(load_library(library), "produce", effective)
    usual = {
        "workload": workload,
        "workers": (WorkerRecord(role="produce", cpus="1", effective=effective, common=common),),
    }
    return [usual | {"figures": {name: level * each for name, level in levels.items()}} for each in around(1)]


def findings(workload, **clients):
    """Each client is its library, its settings and its figures."""
    entries = [Entry(client=name, settings={"produce": given}) for name, (_, given, _) in clients.items()]
    scenario = Scenario(id="s", name="s", workload=workload, entries=entries)
    cells = {
        name: rounds(library, given, workload, **levels) for name, (library, given, levels) in clients.items()
    }
    run = analysis_of(cells, scenarios=[scenario]).run
    known = tuple(
        Client(name=name, library=library, version=load_library(library).default_version)
        for name, (library, _, _) in clients.items()
    )
    study = run.manifest.study.model_copy(update={"clients": known})
    analysis = Analysis(replace(run, manifest=run.manifest.model_copy(update={"study": study})))
    return Explanation(analysis).of(scenario)


def test_a_full_link_is_the_limit_whatever_the_application_waits_for():
    network = Network(rtt_ms=1, bandwidth=1_000_000)
    workload = Workload(kind="produce", payload=Payload(size=1000), outstanding=200, network=network)
    levels = {"msgs_per_s": 940, "mb_per_s": 0.94, "wire_bytes_per_msg": 1010, "rtt_ms": 1.2}
    trials = rounds("confluent-kafka", {}, workload, saturated_ack_p99_ms=215, **levels)
    assert limit_of([trial_of(**each) for each in trials]).kind == "bandwidth"


def test_a_linger_is_the_limit_where_round_trips_would_allow_far_more():
    workload = Workload(kind="produce", payload=Payload(size=100), outstanding=100, network=Network(rtt_ms=5))
    found = findings(
        workload,
        fast=("confluent-kafka", {"linger.ms": "0"}, {"msgs_per_s": 16_000, "rtt_ms": 5.2}),
        slow=("confluent-kafka", {"linger.ms": "100"}, {"msgs_per_s": 940, "rtt_ms": 5.2}),
    )
    limits = {each.client: each for each in found if each.topic == "limit"}
    assert (limits["slow"].limit, limits["fast"].limit) == ("linger", "application")
    assert "a linger of 100 ms and a round trip of 5.20 ms. That allows about 95" in limits["slow"].text


def test_kafka_gos_batch_timeout_is_the_likely_cause_of_one_send_a_second():
    workload = Workload(kind="produce", payload=Payload(size=20), outstanding=1)
    found = findings(
        workload, a=("sarama", {}, {"msgs_per_s": 7430}), b=("kafka-go", {}, {"msgs_per_s": 0.99})
    )
    (cause,) = (each for each in found if each.status == "suspected")
    assert "BatchTimeout, which is 1000 ms. Try BatchTimeout=0.001 ms." in cause.text


@pytest.mark.parametrize(("cores", "is_told"), [(0.99, True), (0.055, False)])
def test_what_a_client_costs_the_broker_is_a_finding(cores, is_told):
    paced = {"msgs_per_s": 50_000}
    found = findings(
        Workload(kind="produce", rate=50_000),
        patient=("confluent-kafka", {}, paced | {"broker_cores": 0.05, "records_per_batch": 9412}),
        eager=("confluent-kafka", {}, paced | {"broker_cores": cores, "records_per_batch": 8}),
    )
    told = [each.text for each in found if each.topic == "broker"]
    assert len(told) == is_told
    assert all(text.startswith("eager costs the broker 0.99") and "against 9.41k" in text for text in told)
