"""What the user wrote differently runs differently, or the study says that it does not."""

from pathlib import Path

import pytest

from study_files import load, one_scenario, refusal

TODAY = "{today: {library: kafka-python, properties: s.properties}}"
TUNED = "{producer.linger.ms: 20, producer.compression.type: lz4}"


@pytest.fixture(autouse=True)
def service_file(empty_folder):
    Path("s.properties").write_text("linger.ms=5\ncompression.type=gzip\n")


def tuning(study):
    producers = (scenario.entries[0].settings["produce"] for scenario in study.scenarios)
    return [(each.get("linger_ms"), each.get("compression_type")) for each in producers]


def test_a_case_beats_a_services_file():
    study = load(one_scenario(f"kind: latency, rate: 3000, cases: {{now: {{}}, tuned: {TUNED}}}", TODAY))
    assert (tuning(study), study.notes) == ([("5", "gzip"), ("20", "lz4")], ())


@pytest.mark.parametrize(
    ("keys", "flags", "linger"),
    [
        ("", [], "5"),
        ("", ["defaults.producer.linger.ms=20"], "20"),
        ("", ["defaults.producer={linger.ms: 20}"], "20"),
        ("", ["scenarios.*.producer.linger.ms=20"], "20"),
        ("producer.linger.ms: 20", [], "20"),
        ("producer.linger.ms: 20", ["defaults.producer.linger.ms=9"], "20"),
        ("producer.linger.ms: null", [], None),
        ("cases: {one: {native.producer.linger_ms: 20}}", [], "20"),
        ("sweep: {producer.linger.ms: [20]}", [], "20"),
    ],
)
def test_a_services_file_beats_only_the_defaults(keys, flags, linger):
    text = one_scenario(f"kind: produce, {keys}", TODAY, "defaults: {producer: {linger.ms: 1}}")
    assert tuning(load(text, overrides=flags)) == [(linger, "gzip")]


def test_a_case_beats_the_librarys_own_spelling_in_the_defaults():
    top = "defaults: {native.producer.linger_ms: 1}"
    study = load(one_scenario(f"kind: produce, cases: {{now: {{}}, tuned: {TUNED}}}", "[kafka-python]", top))
    assert tuning(study) == [("1", "none"), ("20", "lz4")]


@pytest.mark.parametrize("own", ["producer.linger.ms", "native.producer.queue.buffering.max.ms"])
def test_a_client_that_would_make_two_cases_the_same_is_refused(own):
    keys = "kind: produce, cases: {now: {}, tuned: {producer.linger.ms: 20}}"
    text = one_scenario(keys, f"{{java: , librdkafka: {{{own}: 5}}}}")
    assert f"study.yaml:1: {own}: makes the cases now and tuned the same for librdkafka" in refusal(text)
    assert load(text, clients=["java"]).notes == ()


def test_a_client_that_overrides_part_of_a_case_or_a_flag_is_named():
    clients = "{java: {producer.linger.ms: 5}}"
    study = load(one_scenario(f"kind: produce, cases: {{now: {{}}, tuned: {TUNED}}}", clients))
    assert study.notes == ("Despite the case tuned of s, java takes producer.linger.ms from study.yaml:1.",)
    study = load(one_scenario("kind: produce", clients), overrides=["defaults.producer.linger.ms=20"])
    assert study.notes == ("Despite --set, java takes producer.linger.ms from study.yaml:1.",)


@pytest.mark.parametrize(
    ("keys", "ids"),
    [
        ("sweep: {producer.compression.gzip.level: [1, 9]}", "s/1 and s/9"),
        ("sweep: {producer.batch.size: [16KiB, 16384, 1]}", "s/16KiB and s/16384"),
        ("cases: {a: {}, b: {producer.enable.idempotence: true}}", "s/a and s/b"),
        ("cases: {a: {partitions: 1}, b: {partitions: 2}}, sweep: {partitions: [3]}", "s/a/3 and s/b/3"),
        ("cases: {a: {topic: {x: 1, y: 2}}, b: {topic: {y: 2, x: 1}}}", "s/a and s/b"),
    ],
)
def test_variants_that_come_out_the_same_are_named(keys, ids):
    (note,) = load(one_scenario(f"kind: produce, {keys}")).notes
    assert note.startswith(f"{ids} run as the same thing for java, confluent-kafka")


@pytest.mark.parametrize("second", ["{}", "{per_client.java.producer.linger.ms: 9}", "{description: again}"])
def test_a_repeat_or_a_case_for_another_client_is_no_surprise(second):
    assert load(one_scenario(f"kind: produce, cases: {{a: {{}}, b: {second}}}")).notes == ()


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        (
            "kind: produce, sweep: {broker.settings.log.segment.bytes: [8MiB, 1GiB]}",
            "set topic.segment.bytes",
        ),
        ("kind: consume, broker.settings.log.retention.hours: 1", "set topic.retention.ms"),
        ("kind: consume, sweep: {partitioner: [library, murmur2]}", "partitioner does nothing in s"),
    ],
)
def test_a_key_that_the_topics_override_is_named(keys, note):
    assert note in " ".join(load(one_scenario(keys)).notes)
