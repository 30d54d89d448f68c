import contextlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairlane.common.errors import InputError
from fairlane.study import builtin_studies, load_study
from fairlane.study.syntax.keys import READERS, SECTIONS
from study_files import load, one_scenario, refusal


def test_all_mistakes_are_listed_at_once_with_file_line_key_and_fix():
    lines = refusal("""
        roundz: 3
        clients: [java, confluent-kafak]
        scenarios:
          - name: a
            kind: latency
            producer: {linger.msec: 5}
            sweep: {partitions: [1, many, 3]}
          - name: b
            kind: produce
            duration: 1s
            duration: 2s
        claims:
          - {id: C, of: java b, metric: msg_per_s, above: 1}
    """).splitlines()
    expected = [
        ("study.yaml:1: roundz:", "did you mean 'rounds'?"),
        ("study.yaml:2: clients.confluent-kafak:", "did you mean 'confluent-kafka'?"),
        ("study.yaml:4: rate:", "needs a rate"),
        ("study.yaml:6: producer.linger.msec:", "did you mean 'linger.ms'?"),
        ("study.yaml:7: partitions:", "'many' is not a whole number"),
        ("study.yaml:11: duration:", "given twice, first at study.yaml:10"),
        ("study.yaml:13: claims.metric:", "did you mean 'msgs_per_s'?"),
    ]
    assert len(lines) == len(expected)
    for line, (start, fix) in zip(lines, expected, strict=True):
        assert line.startswith(start)
        assert fix in line


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("partitions: 1", "kind: is missing"),
        ("kind: soak", "choose from produce, consume, latency, capacity"),
        ("kind: capacity, rate: 1k", "does nothing in a capacity scenario"),
        ("kind: produce, limit: {e2e_p99_ms: 5}", "does not measure e2e_p99_ms"),
        ("kind: latency, rate: 1k, goal: msgs_per_s", "does not measure msgs_per_s"),
        ("kind: capacity, goal: e2e_p99_ms", "can only be its `limit`"),
        ("kind: produce, goal: cheap", "choose from"),
        ("kind: latncy, limit: {e2e_p99_ms: 5}", "choose from"),
        ("kind: capacity, limit: {e2e_p98_ms: 5}", "did you mean 'e2e_p99_ms'?"),
        ("kind: produce, groups: 2", "does nothing in a produce scenario"),
        ("kind: produce, messages: 1k, duration: 1s", "in place of duration"),
        ("kind: produce, replication: 3", "raise broker.nodes"),
        ("kind: produce, topic: {min.insync.replicas: 2}", "more than the 1 replicas"),
        ("kind: produce, instances: {want: 9, at_most: 3}", "6 per core"),
        ("kind: consume, groups: 2", "for fan-out use latency"),
        ("kind: consume, prefill: 2GiB, broker.nodes: 3", "raise broker.storage_size"),
        ("kind: latency, rate: 1k, groups: 0, commit: sync", "does nothing with no groups"),
        ("kind: latency, rate: 1k, groups: 100, consumers: 100", "limit of 1,000"),
        ("kind: latency, rate: 1k, consumer_client: jav", "did you mean 'java'?"),
        ("kind: latency, rate: 1k, broker.external: absent.properties", "is not a file"),
        ("kind: produce, broker.external.allow_unpaced: true", "needs broker.external.properties"),
        ("kind: produce, duration: 10", "write it like 500ms, 10s"),
        ("kind: produce, linger.ms: 5", "did you mean 'producer.linger.ms'?"),
        ("kind: produce, producer: {fetch.min.bytes: 1}", "move it under consumer"),
        ("kind: produce, producer: {debug: all}", "goes under native.producer"),
        ("kind: produce, producer: {acks: 1}, producer.acks: 0", "given twice"),
        ("kind: produce, producer: {acks: 1, enable.idempotence: true}", "idempotence needs acks: all"),
        ("kind: produce, producer: {retries: 0, enable.idempotence: true}", "needs retries above 0"),
        (
            "kind: produce, match: true, producer.max.in.flight.requests.per.connection: 6",
            "allows 5 requests",
        ),
        ("kind: produce, producer: {delivery.timeout.ms: 1s}", "raise it to 30005"),
        ("kind: produce, producer: {buffer.memory: 1MiB, batch.size: 2MiB}", "cannot hold one batch"),
        ("kind: produce, consumer: {check.crcs: true}", "does nothing in a produce scenario"),
        ("kind: consume, rate: 1k", "does nothing in a consume scenario"),
        ("kind: consume, sweep: {producer.linger.ms: [0, 5]}", "does nothing in a consume scenario"),
        ("kind: consume, consumer: {enable.auto.commit: true}", "choose from false"),
        ("kind: consume, native.consumer.enable.auto.commit: true", "alike for every client"),
        ("kind: consume, instances: 7", "7 consumers cannot split 6 partitions"),
        ("kind: consume, prefill: 3.7GiB", "raise broker.storage_size"),
        ("kind: consume, prefill: 1KiB", "leave a partition empty"),
        ("kind: produce, instances: 3, partitions: 16 / instances", "does not divide"),
        ("kind: latency, rate: 1k, message_size: 15", "stamp: header"),
        ("kind: produce, message_size: 1MB", "max.request.size of confluent-kafka"),
        ("kind: produce, topic: {max.message.bytes: 1000}", "refuse every message"),
        ("kind: produce, message_size: 1GiB", "give 1 bytes to 16MiB"),
        ("kind: produce, keys: {count: 1m}", "use at most 128,070 keys"),
        ("kind: produce, keys: {distribution: zipf}", "needs keys.count"),
        ("kind: produce, topics: 20, instances: 20, partitions: 1000", "limit of 10,000"),
        ("kind: produce, instances: 1001", "give 1 to 1,000"),
        ("kind: produce, payload: {file: absent.jsonl}", "is not a file"),
        ("kind: produce, broker: {version: 3.6.2}", "3.7.0 or later"),
        ("kind: produce, broker: {version: 4.3}", "all three parts"),
        ("kind: produce, clients: [jav]", "did you mean 'java'?"),
        ("kind: produce, per_client: {jav: {}}", "did you mean 'java'?"),
        ("kind: produce, per_client: {java: {partitions: 1}}", "belongs in a scenario"),
        ("kind: produce, options: {jvm_flag: []}", "did you mean 'jvm_flags'?"),
        ("kind: consume, per_client.confluent-kafka.options.poll_batch: 0", "give 1 to"),
        ("kind: produce, sweep: {partitions: []}", "takes a list"),
        ("kind: produce, sweep: {partitions: [1, 1]}", "listed twice"),
        ('kind: produce, cases: {"a\\e[2J": {}}', "cases.a\\x1b[2J: holds a control character"),
    ],
)
def test_a_mistake_in_a_scenario_is_reported_once(keys, said):
    message = refusal(one_scenario(keys))
    assert message.startswith("study.yaml:3: ")
    assert said in message
    assert "\n" not in message


@pytest.mark.parametrize(
    ("top", "said"),
    [
        ("version: 2\nnovelty: 1", "reads study format 1"),
        ("rounds: 0", "give 1 to 1,000"),
        ("cpus: {broker: 3-1, client: 4}", "not a list of CPUs"),
        ("gate: {msgs_per_s: 15}", "write it like 15%"),
        ("gate: {e2e_p99_ms: 200}", "write it like 15% or 20ms"),
        ("gate: {e2e_p99_ms: 20MB}", "write it like 20ms"),
        ("gate: {rss_mb: [5%, 10%]}", "one limit of each sort"),
        ("claims: [{id: C, of: java s, above: 5ms}]", "not a value of msgs_per_s"),
        ("gate: {msgs_per_s: 100%}", "never fall by 100%"),
        ("gate: {window_s: 5%}", "not a metric that can get better or worse"),
        ("claims: [{id: C, of: rust s, above: 1}]", "no client 'rust'"),
        ("claims: [{id: C, of: java t, above: 1}]", "no scenario 't'"),
        ("claims: [{id: C, of: java s, over: java, above: 1}]", "same as `of`"),
        ("claims: [{id: C, of: java s}]", "needs a bound"),
        ("claims: [{id: C, of: java s, above: 2, below: 1}]", "swap the bounds"),
        ("---\nname: second", "one study"),
        ("name: !!python/name:os.getcwd x", "no YAML tags"),
        ("broker:\n\theap: 1GiB", "not tabs"),
        ("name: &a [*a]", "no finished anchor"),
    ],
)
def test_a_mistake_at_the_top_is_reported_once(top, said):
    message = refusal(one_scenario("kind: produce", top=top))
    assert message.startswith(("study.yaml:4: ", "study.yaml:5: "))
    assert said in message
    assert "\n" not in message


@pytest.mark.parametrize(
    ("clients", "said"),
    [
        ("[java, java]", "given twice"),
        ("[]", "give 1 to 50"),
        ("[java@]", "not a version"),
        ("{a: {extends: b}, b: {extends: a}}", "a > b > a"),
        ("{a: {library: ./absent}}", "library.yaml"),
        ("{java: {kinds: [consume]}}", "no client runs this produce scenario"),
        ("{java: {options: {poll_batch: 1}}}", "unknown option"),
    ],
)
def test_a_mistake_in_the_clients(clients, said):
    assert said in refusal(one_scenario("kind: produce", clients))


@pytest.mark.parametrize(
    "own", ["producer.linger.ms: 1", "native.producer.queue.buffering.max.ms: 1", "producer: null"]
)
def test_a_client_may_not_override_a_swept_setting(own):
    text = one_scenario("kind: produce, sweep: {producer.linger.ms: [0, 5]}", f"{{librdkafka: {{{own}}}}}")
    assert "overrides the swept producer.linger.ms for librdkafka" in refusal(text)


@pytest.mark.parametrize(
    "keys",
    [
        "producer.bootstrap.servers: VALUE",
        "native.producer.metadata.broker.list: VALUE",
        "native.producer.bootstrap_servers: VALUE",
        "native.producer.sasl.jaas.config: VALUE",
        "native.producer.sasl.password: VALUE",
        "native.producer.ssl.key.pem: VALUE",
        "per_client.java.options.jvm_flags: [-Djavax.net.ssl.keyStorePassword=VALUE]",
        "broker.settings.ssl.keystore.password: VALUE",
        "broker.settings.advertised.listeners: VALUE",
        "broker.settings.log.dirs: VALUE",
    ],
)
def test_addresses_and_secrets_are_refused_and_not_repeated(keys):
    message = refusal(one_scenario(f"kind: produce, {keys}"))
    assert "remove" in message
    assert "VALUE" not in message


def test_a_large_message_passes_once_the_limit_is_raised():
    text = one_scenario("kind: produce, message_size: 4MiB, producer.max.request.size: 8MiB")
    assert [entry.skip for entry in load(text).scenarios[0].entries] == [None, None]


def test_a_librarys_own_settings_are_not_held_to_javas_defaults():
    text = one_scenario("kind: produce, match: false, native.producer.max.in.flight: 100", "[librdkafka]")
    assert load(text).scenarios[0].entries[0].settings["produce"] == {"max.in.flight": "100"}


_ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(30)
)
_VALUES = str(list(range(1, 101)))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("- java\n", "expected keys with values"),
        (b"name: caf\xe9\n", "save the file as UTF-8"),
        ("#" * 300_000, "limit of 256 KiB"),
        ("[" * 100_000, "limit of 16 levels"),
        (_ALIASES, "limit of 20,000 values"),
        (one_scenario(f"sweep: {{partitions: {_VALUES}, rate: {_VALUES}, keys: {_VALUES}}}"), "1,000,000"),
        (
            one_scenario(f"kind: produce, sweep: {{partitions: {_VALUES}}}", top="rounds: 101"),
            "20,200 trials",
        ),
    ],
    ids=range(9),
)
def test_a_file_beyond_the_limits_is_refused(text, said):
    assert said in refusal(text)


def test_an_absent_study_suggests_a_built_in_one():
    with pytest.raises(InputError, match="did you mean 'quick'"):
        load_study("quik")


_KEYS = st.sampled_from([*READERS, *sorted(SECTIONS), "per_client", "java", "sweep", "cases", "want", "name"])
_WORDS = st.sampled_from(
    ["null", "1", "-1", "0.5", "1KiB", "2s", "true", "java", "latency", "auto", "1e99", '""']
)
_NODES = st.recursive(
    _WORDS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(_KEYS, inner, max_size=3).map(
            lambda pairs: "{" + ", ".join(f"{key}: {value}" for key, value in pairs.items()) + "}"
        )
    ),
    max_leaves=6,
)
_TOPS = st.sampled_from(["broker", "defaults", "cpus", "gate", "claims", "clients", "scenarios", "rounds"])
fuzz = settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])


def assert_loads_or_names_a_place(text, **arguments):
    with contextlib.suppress(InputError):
        assert load(text, **arguments).scenarios
        return
    assert all(line.startswith(("study.yaml", "--set")) for line in refusal(text, **arguments).split("\n"))


@fuzz
@given(
    _KEYS,
    _NODES,
    _TOPS,
    _NODES,
    st.sampled_from(["produce", "consume", "latency, rate: 1k", "capacity"]),
    st.booleans(),
)
def test_any_shape_loads_or_is_refused(key, value, top, top_value, kind, with_top):
    text = one_scenario(f"kind: {kind}, {key}: {value}")
    assert_loads_or_names_a_place(text, overrides=[f"{top}={top_value}"] * with_top)


@fuzz
@given(st.integers(0, 700), st.integers(0, 9), st.text("{}[]:,&*!|>'\"\\%-?#\t\n \0aU1é", max_size=4))
def test_any_damage_loads_or_is_refused(start, length, insert):
    text = Path(builtin_studies()["upgrade"]).read_text()[200:].partition("clients")
    whole = "".join(text[1:])
    assert_loads_or_names_a_place((whole[:start] + insert + whole[start + length :]).encode())


@pytest.mark.parametrize("clients", ["[kafka-python@2.0.1]", "{kafka-python: {version: 2.0.1}}"])
def test_a_version_that_the_harness_cannot_drive_is_refused(clients):
    assert "choose 2.0.2 or later" in refusal(one_scenario("kind: produce", clients))
