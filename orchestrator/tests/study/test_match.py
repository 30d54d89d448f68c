"""What `match` gives the clients of a scenario, read back through each library's own map."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import needs
from fairlane.clients import in_java_terms, load_library
from fairlane.clients.java_terms import JAVA_SETTINGS, as_number
from fairlane.common.errors import InputError
from fairlane.model.manifest import Invocation
from fairlane.model.workload import Workload
from fairlane.runner.planning.create import propose
from fairlane.runner.planning.dry_run import describe_proposal
from study_files import entries, load, one_scenario

EIGHT = "[java, librdkafka, rust-rdkafka, confluent-kafka, kafka-python, aiokafka, franz-go, sarama]"
LATENCY = "kind: latency, rate: 1k"
IDEMPOTENCE, CODEC = "enable.idempotence", "compression.type"
IN_FLIGHT = "max.in.flight.requests.per.connection"


def in_force(study, name, role="produce"):
    """For each client that runs the first scenario."""
    return [
        in_java_terms(
            load_library(study.client(entry.of(role).client).library), role, entry.settings[role]
        ).get(name)
        for entry in study.scenarios[0].entries
        if not entry.skip
    ]


def test_by_default_all_get_the_strongest_guarantees_and_no_codec():
    study = load(one_scenario(LATENCY, EIGHT))
    expected = {
        "produce": {"acks": "all", IDEMPOTENCE: "true", CODEC: "none"},
        "consume": {"isolation.level": "read_committed", "check.crcs": "true"},
    }
    assert (study.scenarios[0].agreed, study.scenarios[0].unmatched) == (expected, ())
    for role, agreed in expected.items():
        for name, value in agreed.items():
            assert in_force(study, name, role) == [value] * 8


def test_each_keeps_its_own_tuning():
    scenario = load(one_scenario("kind: produce")).scenarios[0]
    assert scenario.workload.partitioner == "library"
    assert [set(entry.settings["produce"]) & {"linger.ms", "batch.size"} for entry in scenario.entries] == [
        set()
    ] * 2


@pytest.mark.parametrize(
    ("typed", "stored"), [("guarantees", (False, True)), ("Yes", (True, False)), ("false", (False, False))]
)
def test_the_stored_match_is_true_only_for_javas_settings(typed, stored):
    workload = load(one_scenario(f"kind: produce, match: {typed}")).scenarios[0].workload
    assert (workload.match, workload.match_guarantees) == stored


def test_an_older_run_without_match_had_each_librarys_own():
    assert not Workload.model_validate({"kind": "produce", "match": False}).match_guarantees
    found = entries(one_scenario("kind: produce, match: false", "[java, sarama]"))
    assert [entry.settings["produce"] for entry in found.values()] == [{}, {}]


@pytest.mark.parametrize(
    "keys",
    [
        "producer.acks: 1",
        "producer.retries: 0",
        f"producer.{IN_FLIGHT}: 10",
        "per_client.librdkafka.native.producer.max.in.flight: 100",
        "per_client.librdkafka.native.producer.queue.buffering.backpressure.threshold: 5",
        "per_client.sarama.native.producer.Net.MaxOpenRequests: 3",
        "per_client.franz-go.native.producer.MaxProduceRequestsInflightPerBroker: 3",
        "per_client.franz-go.native.producer.DisableIdempotentWrite: true",
    ],
)
def test_a_setting_that_rules_out_idempotence_turns_it_off_for_all(keys):
    study = load(one_scenario(f"kind: produce, {keys}", "[java, librdkafka, franz-go, sarama]"))
    assert in_force(study, IDEMPOTENCE) == ["false"] * 4


@pytest.mark.parametrize(
    "first",
    [
        "{library: java, properties: s.properties}",
        "{library: librdkafka, native.producer: {request.required.acks: 1, compression.codec: lz4}}",
    ],
)
def test_the_others_follow_what_one_client_sets(first):
    Path("s.properties").write_text("acks=1\ncompression.type=lz4")
    study = load(one_scenario("kind: produce", f"{{today: {first}, franz-go: , sarama: }}"))
    assert [in_force(study, name) for name in ("acks", IDEMPOTENCE, CODEC)] == [
        ["1"] * 3,
        ["false"] * 3,
        ["lz4"] * 3,
    ]
    assert "In s acks=1 of today also goes to franz-go, sarama." in study.notes
    assert any("linger.ms, does not go to" in note for note in study.notes) == ("properties" in first)


def test_a_variation_of_a_client_stays_one():
    study = load(
        one_scenario("kind: produce", f"{{java: , lz4: {{extends: java, producer.{CODEC}: lz4}}, sarama: }}")
    )
    assert in_force(study, CODEC) == ["none", "lz4", "none"]
    assert study.scenarios[0].unmatched_between("lz4", "java") == [f"{CODEC} lz4 against none"]
    assert study.scenarios[0].unmatched_between("sarama", "java") == []


def test_two_clients_that_the_default_makes_alike_are_named():
    clients = f"{{librdkafka: , safe: {{extends: librdkafka, producer.{IDEMPOTENCE}: true}}}}"
    assert (
        "librdkafka and safe get the same settings" in load(one_scenario("kind: produce", clients)).notes[0]
    )


def test_clients_that_set_different_values_keep_them_and_the_rest_follow_the_first():
    keys = f"kind: produce, per_client: {{java.producer.acks: 1, sarama.producer.{IDEMPOTENCE}: true}}"
    study = load(one_scenario(keys, "[java, sarama, librdkafka]"))
    assert in_force(study, "acks") == ["1", "all", "1"]
    assert in_force(study, IDEMPOTENCE) == ["false", "true", "false"]


def test_null_leaves_a_guarantee_to_the_library():
    found = entries(one_scenario(f"kind: produce, per_client.confluent-kafka.producer.{IDEMPOTENCE}: null"))
    assert [entry.settings["produce"].get(IDEMPOTENCE) for entry in found.values()] == ["true", None]


def test_an_old_version_lowers_the_others_only_while_it_runs():
    clients = "[java, kafka-python@2.0.2]"
    text = one_scenario(LATENCY, clients)
    agreed = load(text).scenarios[0].agreed
    assert (agreed["produce"][IDEMPOTENCE], agreed["consume"]["isolation.level"]) == (
        "false",
        "read_uncommitted",
    )
    assert in_force(load(text, clients=["java"]), IDEMPOTENCE) == ["true"]
    assert in_force(
        load(one_scenario(f"{LATENCY}, producer.buffer.memory: 64MiB", clients)), IDEMPOTENCE
    ) == ["true"]


def test_under_consumer_client_only_that_consumer_counts():
    study = load(one_scenario(f"{LATENCY}, consumer_client: java", "[java, kafka-python@2.0.2]"))
    assert in_force(study, "isolation.level", "consume") == ["read_committed"] * 2
    assert study.scenarios[0].agreed["produce"][IDEMPOTENCE] == "false"


def test_a_library_with_no_map_runs_and_its_values_are_unknown():
    Path("mine").mkdir()
    Path("mine/library.yaml").write_text(
        "name: mine\ndefault_version: 1\ntoolchain: go\nbuild: []\nrun: [x]\n"
    )
    scenario = load(one_scenario("kind: produce", "{java: , m: {library: ./mine}}")).scenarios[0]
    assert (scenario.entries[1].skip, scenario.entries[1].settings) == (None, {"produce": {}})
    assert "acks mine's own against all" in scenario.unmatched_between("m", "java")


_CLIENTS = ["java", "java@3.0.0", "confluent-kafka", "kafka-python@2.0.2", "kafka-python@2.2.15"]
_CLIENTS += ["kafka-python", "aiokafka", "franz-go", "sarama", "kafka-perf-test"]
_SETTINGS = {
    "producer.acks": ["0", "1", "all"],
    f"producer.{IDEMPOTENCE}": ["true", "false"],
    f"producer.{IN_FLIGHT}": ["1", "3", "5", "9"],
    f"producer.{CODEC}": ["gzip", "zstd"],
    "producer.retries": ["0", "3"],
    "consumer.check.crcs": ["true", "false"],
    "consumer.isolation.level": ["read_committed", "read_uncommitted"],
}


@seed(1)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=80)
@given(st.lists(st.sampled_from(_CLIENTS), min_size=2, max_size=4, unique=True), st.data())
def test_the_default_never_refuses_a_study_or_skips_a_client_that_runs_without_it(clients, data):
    keys = [LATENCY]
    for key in data.draw(st.lists(st.sampled_from(list(_SETTINGS)), max_size=3, unique=True)):
        owner = data.draw(st.sampled_from(["", *(f"per_client.{client}." for client in clients)]))
        keys.append(f"{owner}{key}: {data.draw(st.sampled_from(_SETTINGS[key]))}")
    text = one_scenario(", ".join(keys), f"[{', '.join(clients)}]")
    try:
        before = entries(text, overrides=["defaults.match=false"])
    except InputError:
        return
    after = entries(text)
    assert [name for name in clients if after[name].skip and not before[name].skip] == []


def test_matched_clients_take_the_gzip_level_that_all_of_them_have():
    keys, level = f"kind: produce, match: true, producer.{CODEC}: gzip", "compression.gzip.level"
    study = load(one_scenario(keys, EIGHT))
    assert (in_force(study, level), study.scenarios[0].agreed["produce"][level]) == (["9"] * 8, "9")
    assert in_force(load(one_scenario(keys)), level) == ["-1"] * 2


def test_a_common_value_never_caps_what_the_study_sets():
    study = load(one_scenario("kind: produce, match: true, producer.batch.size: 2MiB"))
    assert in_force(study, "batch.size") == in_force(study, "max.request.size") == ["2097152"] * 2


def test_a_stock_tool_that_checks_no_crcs_takes_the_others_along_where_they_can():
    study = load(one_scenario("kind: consume", "[java, kafka-perf-test]"))
    assert in_force(study, "check.crcs", "consume") == ["false"] * 2
    scenario = load(one_scenario("kind: consume", "[sarama, kafka-perf-test]")).scenarios[0]
    assert scenario.unmatched_between("kafka-perf-test", "sarama") == ["check.crcs false against true"]


def test_where_no_value_suits_all_the_scenario_names_the_difference():
    def differences(codec, clients):
        text = one_scenario(
            f"kind: produce, match: true, producer.{CODEC}: {codec}", f"[{', '.join(clients)}]"
        )
        return load(text).scenarios[0].unmatched_between(*clients)

    assert "compression.gzip.level 9 against -1" in differences("gzip", ["aiokafka", "java@3.7.2"])
    assert "compression.lz4.level 9 (high compression) against 9" in differences("lz4", ["aiokafka", "java"])
    assert "buffer.memory aiokafka's own against 33554432" in differences("none", ["aiokafka", "java"])
    assert differences("gzip", ["confluent-kafka", "java"]) == [
        "batches in flight 5 per broker and 1 per partition against 5 per partition"
    ]


def test_a_library_with_one_request_in_flight_lowers_no_other_and_the_scenario_says_so():
    study = load(one_scenario("kind: produce, match: true", "[java, confluent-kafka, kafka-go]"))
    assert in_force(study, IN_FLIGHT) == ["5", "5", "1"]
    differences = study.scenarios[0].unmatched_between("kafka-go", "confluent-kafka")
    assert {f"{IN_FLIGHT} 1 against 5", "batches in flight 1 per partition against 5 per broker"} <= {
        *differences
    }


def test_with_one_partition_five_requests_are_five_batches_in_every_library():
    keys = f"kind: produce, match: true, partitions: 1, producer.{IDEMPOTENCE}: false"
    assert load(one_scenario(keys)).scenarios[0].unmatched == ()


def test_franz_go_keeps_its_requests_in_flight_where_another_client_costs_it_idempotence():
    study = load(one_scenario("kind: produce", "[franz-go, kafka-go]"))
    assert (in_force(study, IDEMPOTENCE)[0], in_force(study, IN_FLIGHT)[0]) == ("false", "5")
    assert "In s franz-go keeps its 5 requests in flight without idempotence." in study.notes
    by_choice = load(one_scenario(f"kind: produce, producer.{IDEMPOTENCE}: false", "[franz-go, kafka-go]"))
    assert in_force(by_choice, IN_FLIGHT)[0] == "1"


@seed(1)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from(needs.LIBRARIES), min_size=2, max_size=4, unique=True),
    st.sampled_from(["true", "guarantees"]),
)
def test_no_client_has_a_lower_cap_beside_others_than_alone(clients, match):
    text = one_scenario(f"{LATENCY}, match: {match}", f"[{', '.join(clients)}]")
    together, alone = load(text), load(text, clients=clients[:1])
    for role, known in JAVA_SETTINGS.items():
        for name in (name for name, setting in known.items() if setting.is_cap):
            ours, own = (as_number(in_force(study, name, role)[0] or "") for study in (together, alone))
            assert ours == own or ours > own, name


def test_the_dry_run_shows_what_was_agreed_and_what_was_not():
    load(
        one_scenario(
            "kind: produce, per_client: {java.producer.acks: 1, sarama.producer.acks: 0}", "[java, sarama]"
        )
    )
    lines = list(describe_proposal(propose(Invocation(study="study.yaml"), 1, "process")))
    assert lines[1:5] == [
        "  the clients are measured in turns",
        "  a trial that is not over after 9 min is ended",
        f"  agreed for every producer: {IDEMPOTENCE}=false {CODEC}=none",
        "  not matched: the producer's acks is 1 for java; 0 for sarama",
    ]


def test_a_commit_after_each_poll_gives_every_library_one_poll_size():
    found = entries(one_scenario("kind: consume, commit: sync", "[aiokafka, franz-go, sarama]"))
    assert found["aiokafka"].settings["consume"]["max_poll_records"] == "500"
    assert (found["franz-go"].options["poll_batch"], found["sarama"].skip) == (500, None)


def test_a_library_that_batches_in_another_way_is_named():
    (scenario,) = load(one_scenario("kind: produce, match: true", "[java, sarama, kafkajs]")).scenarios
    (values,) = (each.values for each in scenario.unmatched if each.setting == "batching")
    assert values == {"java": "by partition", "sarama": "by broker", "kafkajs": "the harness's"}
