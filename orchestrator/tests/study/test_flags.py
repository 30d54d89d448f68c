import pytest

from study_files import load, refusal

STUDY = """
clients: [java@3.9.1, confluent-kafka]
defaults: {match: false, duration: 5s, prefill: 64MiB, producer.linger.ms: 1}
scenarios:
  - {name: batch, kind: produce, sweep: {producer.batch.size: [1KiB, 2KiB], partitions: [1]}}
  - {name: read, kind: consume, duration: 9s, clients: [confluent-kafka], cases: {one: {partitions: 1}}}
claims:
  - {id: C, of: confluent-kafka read/one, above: 1}
"""


def ids(**arguments):
    return [scenario.id for scenario in load(STUDY, **arguments).scenarios]


def test_set_reaches_every_part_of_a_study():
    study = load(
        STUDY,
        overrides=[
            "rounds=2",
            "broker.settings.num.io.threads=4",
            "defaults.producer.linger.ms=7",
            "defaults.prefill.compression.type=lz4",
            "clients.java@3.9.1.options.jvm_flags=[-Xmx1g]",
            "scenarios.batch.producer.acks=0",
            "scenarios.batch.sweep.producer.batch.size=[4KiB]",
            "scenarios.read.cases.one.partitions=2",
            "gate.msgs_per_s=5%",
        ],
    )
    batch, read = study.scenarios
    assert (study.rounds, study.gate, batch.id) == (2, {"msgs_per_s": 0.05}, "batch/4KiB/1")
    assert batch.broker.settings == {"num.io.threads": "4"}
    assert batch.entries[0].settings["produce"] == {"linger.ms": "7", "acks": "0", "batch.size": "4096"}
    assert batch.entries[0].options["jvm_flags"] == ["-Xmx1g"]
    assert (read.workload.partitions, read.workload.prefill.size, read.workload.prefill.codec) == (
        2,
        2**26,
        "lz4",
    )


def test_set_says_where_it_changed_nothing():
    study = load(STUDY, overrides=["defaults.duration=1s"])
    assert [scenario.workload.duration_s for scenario in study.scenarios] == [1, 1, 9]
    assert study.notes == ("--set does not change duration in read, which sets its own.",)
    every = load(STUDY, overrides=["scenarios.*.duration=1s"])
    assert ([scenario.workload.duration_s for scenario in every.scenarios], every.notes) == ([1, 1, 1], ())


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"overrides": ["rounds"]}, "--set: rounds: write KEY=VALUE"),
        ({"overrides": ["defaults.duraton=1s"]}, "--set: duraton: unknown key; did you mean 'duration'?"),
        ({"overrides": ["duration=1s"]}, "did you mean 'defaults.duration'?"),
        ({"overrides": ["scenarios.bach.rate=1"]}, "did you mean 'batch'?"),
        ({"overrides": ["clients.rust.version=1"]}, "there is no client 'rust'"),
        ({"overrides": ["defaults.rate=[1"]}, "--set: defaults.rate: not valid YAML"),
        ({"only": ["batch", "reed*"]}, "--only: no scenario matches 'reed*'"),
        ({"clients": ["jaba"]}, "--clients: there is no client 'jaba'"),
        ({"clients": ["java@3.9.1"], "only": ["read"]}, "none of these clients runs"),
        ({"rounds": 0}, "--rounds: '0' is beyond the limits"),
    ],
)
def test_a_bad_flag_is_named(arguments, said):
    assert said in refusal(STUDY, **arguments)


def test_only_takes_an_id_a_name_or_a_glob():
    assert ids(only=["batch"]) == ["batch/1KiB/1", "batch/2KiB/1"]
    assert ids(only=["read/one", "*/2KiB"]) == ["batch/2KiB/1", "read/one"]


def test_a_claim_outlives_the_filters():
    study = load(STUDY, clients=["java@3.9.1"])
    assert [client.name for client in study.clients] == ["java@3.9.1"]
    assert [scenario.name for scenario in study.scenarios] == ["batch", "batch"]
    assert study.claims[0].of.scenario == "read/one"


def test_clients_sets_the_order_and_can_add_a_library():
    study = load(STUDY, clients=["librdkafka@2.16.0", "java@3.9.1"])
    assert [(client.library, client.version) for client in study.clients] == [
        ("librdkafka", "2.16.0"),
        ("java", "3.9.1"),
    ]
    assert study.scenarios[0].entries[0].client == "librdkafka@2.16.0"
