import hashlib
from pathlib import Path

import pytest

from fairlane.common.sizes import GIB, MIB
from fairlane.model.kinds import kind_of
from fairlane.model.study import Study
from fairlane.model.workload import Keys, Prefill, Warmup
from fairlane.study import HostSize
from study_files import entries, load, one_scenario

DESIGN = """
name: batch-size
clients:
  java: {}
  rust: {library: rust-rdkafka}
  rust-tuned:
    extends: rust
    kinds: [consume, latency]
    native: {consumer: {fetch.queue.backoff.ms: 10}}
    options: {poll_batch: 50}
broker: {version: 3.7.2, heap: 1GiB, settings: {num.io.threads: 16, socket.send.buffer.bytes: 1MiB}}
cpus: {broker: "0-6,16-22", orchestrator: 7, client: "8-15"}
defaults: {match: false, warmup: auto, duration: 2m, message_size: 1 kB}
scenarios:
  - name: batch
    kind: produce
    producer: {acks: 1, linger.ms: 5}
    sweep: {producer.batch.size: [16KiB, 1 MB], partitions: [1, 6]}
  - name: steady
    kind: latency
    rate: 10k
    cases: {eager: {producer.linger.ms: 0}, patient: {producer.linger.ms: 5}}
    per_client: {rust: {native: {producer: {max.in.flight: 5}}}}
claims:
  - {id: A1, of: rust batch/16KiB/6, over: java, below: 0.8, published: 0.42, needs: {memory: 8GiB}}
  - {id: A2, of: java steady/eager, over: steady/patient, metric: e2e_p50_ms, below: 1}
gate: {msgs_per_s: 15%, e2e_p99_ms: 0.3}
"""


def test_ids_are_name_case_then_swept_values_as_typed():
    study = load(DESIGN)
    assert [scenario.id for scenario in study.scenarios] == [
        *("batch/16KiB/1", "batch/16KiB/6", "batch/1MB/1", "batch/1MB/6"),
        *("steady/eager", "steady/patient"),
    ]
    assert study.scenario("batch/1MB/6").swept == {"producer.batch.size": "1 MB", "partitions": "6"}
    assert study.scenario("batch/1MB/6").entries[0].settings == {
        "produce": {"acks": "1", "linger.ms": "5", "batch.size": "1000000"}
    }


def test_top_level_values_are_read():
    study = load(DESIGN)
    scenario = study.scenarios[0]
    assert (study.rounds, study.gate) == (6, {"msgs_per_s": 0.15, "e2e_p99_ms": 0.3})
    assert (study.cpus.orchestrator, len(study.cpus.broker)) == ({7}, 14)
    assert (scenario.workload.duration_s, scenario.workload.payload.size) == (120, 1000)
    assert scenario.broker.settings == {"num.io.threads": "16", "socket.send.buffer.bytes": "1048576"}
    assert Study.model_validate_json(study.model_dump_json()) == study


def test_over_inherits_the_part_that_it_omits():
    first, second = load(DESIGN).claims
    assert (first.over.client, first.over.scenario) == ("java", "batch/16KiB/6")
    assert (first.published, first.needs) == (0.42, {"memory": 8 * GIB})
    assert (second.over.client, second.over.scenario) == ("java", "steady/patient")


def test_extends_inherits_library_and_per_client_and_kinds_exclude():
    study = load(DESIGN)
    assert [entry.client for entry in study.scenarios[0].entries] == ["java", "rust"]
    java, rust, tuned = study.scenario("steady/eager").entries
    assert tuned.settings == {
        "produce": {"linger.ms": "0", "max.in.flight": "5"},
        "consume": {"fetch.queue.backoff.ms": "10"},
    }
    assert (rust.options["poll_batch"], tuned.options["poll_batch"]) == (500, 50)
    assert java.settings["produce"] == {"linger.ms": "0"}


def test_later_wins():
    found = entries("""
        clients: {a: {library: java}, b: {extends: a, producer: {linger.ms: 4}}, c: {extends: b}}
        defaults: {match: false, producer: {linger.ms: 1, retries: 1, batch.size: 1, acks: 1}}
        scenarios:
          - name: s
            kind: produce
            producer: {linger.ms: 2, retries: 2, batch.size: 2}
            cases: {one: {producer.linger.ms: 3, producer.retries: 3}}
            sweep: {producer.retries: [9]}
            per_client: {c: {producer.linger.ms: 5}}
    """)
    assert found["a"].settings["produce"] == {
        "acks": "1",
        "batch.size": "2",
        "linger.ms": "3",
        "retries": "9",
    }
    assert [found[name].settings["produce"]["linger.ms"] for name in "bc"] == ["4", "5"]


def test_later_wins_across_spellings():
    found = entries(
        one_scenario(
            "kind: produce, match: false, producer: {linger.ms: 1}, per_client.b.producer.linger.ms: 3",
            "{a: {library: librdkafka, native.producer.queue.buffering.max.ms: 2}, b: {extends: a}}",
        )
    )
    assert found["a"].settings["produce"] == {"queue.buffering.max.ms": "2"}
    assert found["b"].settings["produce"] == {"linger.ms": "3"}


@pytest.mark.parametrize(("typed", "left"), [("null", {}), ("{acks: null}", {}), ("", {"acks": "1"})])
def test_null_unsets_but_an_empty_section_does_not(typed, left):
    text = one_scenario(
        f"kind: produce, producer: {typed} ", top="defaults: {match: false, producer: {acks: 1}}"
    )
    assert entries(text)["java"].settings["produce"] == left


def test_null_unsets_under_match_which_also_picks_round_robin():
    scenario = load(one_scenario("kind: produce, match: true, producer.batch.size: null")).scenarios[0]
    assert scenario.workload.partitioner == "round-robin"
    for entry in scenario.entries:
        assert "batch.size" not in entry.settings["produce"]
        assert entry.settings["produce"]["enable.idempotence"] == "true"


def test_what_a_library_cannot_honour_skips_it_with_the_reason():
    found = entries(one_scenario("kind: produce, producer: {max.block.ms: 10}"))
    assert found["java"].skip is None
    assert "max.block.ms=10" in found["confluent-kafka"].skip
    found = entries(one_scenario("kind: consume, options: {poll_batch: 7}"))
    assert found["java"].skip == "java has no option poll_batch"
    assert found["confluent-kafka"].options == {"poll_batch": 7, "api": "poll"}


def test_defaults_that_do_not_apply_to_a_kind_are_unused():
    top = "defaults: {rate: 1k, prefill: 1TiB, consumer: {check.crcs: true}}"
    study = load(one_scenario("kind: produce", top=top))
    assert list(study.scenarios[0].entries[0].settings) == ["produce"]
    assert study.scenarios[0].workload.rate == 1000
    assert "paced by the rate in defaults" in study.notes[0]
    assert load(one_scenario("kind: consume", top="defaults: {rate: 1k}")).scenarios[0].workload.rate is None


def test_prefill_takes_the_producers_batch_size_and_codec():
    keys = "kind: consume, producer: {batch.size: 1MiB, compression.type: lz4}, prefill: "
    assert load(one_scenario(keys + "64MiB")).scenarios[0].workload.prefill == Prefill(
        size=64 * MIB, batch_size=MIB, codec="lz4"
    )
    assert load(one_scenario(keys + "{compression.type: zstd}")).scenarios[0].workload.prefill.codec == "zstd"


def test_broker_kind_and_maps_can_be_swept():
    study = load(
        one_scenario(
            "sweep: {kind: [produce, consume], broker.version: [3.7.2, 4.3.1], warmup: [{messages: 1k}]}, "
            "keys: 10, broker: {warmup: 2s}",
            top="broker: {heap: 2GiB, warmup: auto}",
        )
    )
    scenario = study.scenario("s/consume/3.7.2/1k")
    assert (scenario.broker.version, scenario.broker.heap, scenario.broker.warmup_s) == ("3.7.2", 2 * GIB, 2)
    assert (scenario.workload.warmup, scenario.workload.keys) == (Warmup(messages=1000), Keys(count=10))


def test_totals_are_divided_among_instances():
    keys = "kind: produce, topics: instances, partitions: 16 / instances, sweep: {instances: [1, 8]}"
    scenario = load(one_scenario(f"{keys}, producer.buffer.memory: 256MiB/instances")).scenario("s/8")
    java, python = (entry.settings["produce"] for entry in scenario.entries)
    assert (scenario.workload.topics, scenario.workload.partitions) == (8, 2)
    assert (java["buffer.memory"], python["queue.buffering.max.kbytes"]) == (str(32 * MIB), "32768")


def test_sizes_fit_the_host_and_say_so():
    text = one_scenario(
        "kind: consume, prefill: {want: 8GiB, at_most: 50% of storage}",
        top="broker: {storage_size: {want: 16GiB, at_most: 25% of memory}}",
    )
    small = load(text, host=HostSize(1, 1, 8 * GIB))
    assert (small.scenarios[0].broker.storage_size, small.scenarios[0].workload.prefill.size) == (
        2 * GIB,
        GIB,
    )
    assert "broker.storage_size is 2GiB, not 16GiB" in small.notes[0]
    large = load(text, host=HostSize(8, 7, 64 * GIB))
    assert (large.scenarios[0].broker.storage_size, large.notes) == (16 * GIB, ())


def test_a_scenario_that_needs_more_than_the_host_has_is_skipped():
    text = one_scenario("kind: produce, needs: {client_cores: 4}")
    assert "4 client cores, and this host has 2" in entries(text, host=HostSize(2, 1, GIB))["java"].skip
    assert entries(text, host=HostSize(4, 1, GIB))["java"].skip is None


def test_payload_file_is_hashed_and_stamped_in_a_header():
    content = b'\xef\xbb\xbf{"a": 1}\r\n\r\nxy'
    Path("samples.jsonl").write_bytes(content)
    workload = (
        load(one_scenario("kind: latency, rate: 1k, payload: {file: samples.jsonl}")).scenarios[0].workload
    )
    assert (workload.payload.size, workload.stamp) == (8, "header")
    assert workload.payload.file == str(Path("samples.jsonl").resolve())
    assert workload.payload.file_sha256 == hashlib.sha256(content).hexdigest()


def test_a_library_folder_is_relative_to_the_study():
    Path("mine").mkdir()
    Path("mine/library.yaml").write_text(
        "name: mine\ndefault_version: 1.10\ntoolchain: python\nbuild: ['true']\nrun: [python3, x.py]\n"
    )
    study = load(one_scenario("kind: produce, match: true", "{m: {library: ./mine}}"))
    assert (study.clients[0].library, study.clients[0].version) == (str(Path("mine").resolve()), "1.10")
    assert (study.scenarios[0].entries[0].settings, study.scenarios[0].entries[0].skip) == (
        {"produce": {}},
        None,
    )


@pytest.mark.parametrize("name", ["<script>", "=1+1", "a|b", "ทดสอบ", "two words", "a.b", "[x]", "no", "007"])
def test_a_name_can_be_any_text(name):
    study = load(
        f"""
        name: "{name}"
        clients: {{java: , "{name}": {{library: java}}}}
        scenarios:
          - {{name: "{name}", kind: produce, per_client: {{"{name}": {{producer: {{acks: 0}}}}}}}}
        claims: [{{id: "{name}", of: "{name} {name}", over: java, above: 1}}]
        """,
        only=[name],
        overrides=[f"scenarios.{name}.duration=1s"],
    )
    scenario = study.scenario(name)
    assert (study.name, study.claims[0].of.client, scenario.workload.duration_s) == (name, name, 1)
    assert scenario.entries[1].settings["produce"]["acks"] == "0"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"---\n{text}---\n".encode(),
        lambda text: text.replace(": ", ":\xa0").replace("  ", "\xa0\xa0").encode(),
    ],
)
def test_a_study_reads_alike_however_it_is_saved(save):
    assert load(save(DESIGN)) == load(DESIGN)


@pytest.mark.parametrize("typed", ["all", "-1", '"-1"', "ALL"])
def test_acks_all_has_several_spellings(typed):
    assert entries(one_scenario(f"kind: produce, match: false, producer.acks: {typed}"))["java"].settings[
        "produce"
    ] == {"acks": "all"}


@pytest.mark.parametrize(
    ("metric", "typed", "value"),
    [
        ("e2e_p99_ms", "20ms", 20),
        ("e2e_p99_ms", "1.5 s", 1500),
        ("e2e_p50_ms", "500us", 0.5),
        ("msgs_per_s", "50k", 50_000),
        ("msgs_per_s", "50000", 50_000),
        ("max_rate", "1.2M msg/s", 1_200_000),
        ("mb_per_s", "1 GB/s", 1000),
        ("rss_mb", "200MiB", 209.7152),
        ("cpu_s_per_million", "4500ms", 4.5),
    ],
)
def test_a_gate_and_a_claim_take_the_same_units(metric, typed, value):
    claim = f"{{id: C, of: java s, metric: {metric}, below: {typed}}}"
    top = f"gate: {{{metric}: [10%, {typed}]}}\nclaims: [{claim}]"
    study = load(one_scenario("kind: produce", top=top))
    assert (study.gate, study.absolute_gate, study.claims[0].below) == ({metric: 0.1}, {metric: value}, value)


def test_a_goal_and_a_limit_in_defaults_go_where_they_can_be_measured():
    top = "defaults: {rate: 1k, goal: cpu_s_per_million, limit: {e2e_p99_ms: 0.05s, rss_mb: 1GB}}"
    scenarios = load(one_scenario("sweep: {kind: [produce, consume, latency, capacity]}", top=top)).scenarios
    workloads = [scenario.workload for scenario in scenarios]
    assert {workload.goal for workload in workloads} == {"cpu_s_per_million"}
    assert [workload.limit for workload in workloads] == [{"rss_mb": 1000}] * 2 + [
        {"e2e_p99_ms": 50, "rss_mb": 1000}
    ] * 2
    assert [kind_of(workload).search_limit for workload in workloads] == [{}, {}, {}, {"e2e_p99_ms": 50}]


def test_a_throughput_gate_on_paced_scenarios_alone_is_noted_before_the_run():
    gate = "gate: {msgs_per_s: 15%, ack_p99_ms: 30%}"
    (note,) = load(one_scenario("kind: produce, rate: 1k", top=gate)).notes
    assert note.startswith("gate.msgs_per_s cannot be judged")
    assert load(one_scenario("kind: produce, sweep: {rate: [1k, null]}", top=gate)).notes == ()
