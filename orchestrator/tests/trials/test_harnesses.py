"""Every built-in harness, on a real broker."""

import pytest

import container_engine
import needs
from fairlane.clients import load_library
from fairlane.common.errors import InputError
from fairlane.model.cpus import format_cpus
from fairlane.model.trial import ENDED_THREADS
from studies import BRIEF, CONSUME, LATENCY, PRODUCE, write_study

pytestmark = pytest.mark.broker
ONE_A_TOOLCHAIN = {load_library(name).toolchain: name for name in needs.LIBRARIES}.values()
# The others do their networking on the application's threads, or on unnamed ones.
NETWORK_THREADS = {
    "java": "kafka-producer-",
    "confluent-kafka": "rdk:broker1",
    "rust-rdkafka": "rdk:broker1",
    "librdkafka": "rdk:broker1",
    "kafka-python": "kafka-io",
}


@pytest.fixture
def library(request):
    needs.compiler_of(request.param)
    return request.param


def by_scenario(trials):
    assert [trial.reason for trial in trials if trial.status != "ok"] == []
    return {trial.scenario: trial for trial in trials}


@pytest.mark.parametrize(
    ("runtime", "library"),
    [
        *(pytest.param("process", *each.values, marks=each.marks) for each in needs.libraries()),
        pytest.param("docker", "confluent-kafka", marks=pytest.mark.containers),
        *(
            pytest.param("docker", library, marks=[pytest.mark.containers, pytest.mark.lengthy])
            for library in ONE_A_TOOLCHAIN
        ),
    ],
    indirect=["library"],
)
def test_the_three_kinds_are_verified_on_both_runtimes(request, runtime, library, tmp_path, monkeypatch):
    broker = request.getfixturevalue(f"{runtime}_broker")
    if runtime == "docker" and load_library(library).toolchain == "node":
        container_engine.use_this_hosts_node(monkeypatch, tmp_path)
    trials = by_scenario(broker.run(write_study(tmp_path, [library], [PRODUCE, CONSUME, LATENCY])))
    produce, consume, latency = trials["produce"], trials["consume"], trials["latency"]

    assert set(produce.verified) == {"hash", "pinning", "counts", "read-back"}
    assert set(consume.verified) == {"hash", "pinning", "counts", "digest"}
    assert set(latency.verified) == {"hash", "pinning", "counts", "read-back", "delivery"}
    cpus = broker.run_context.cpus
    for trial in trials.values():
        assert (trial.client_cpus, trial.broker_cpus) == (format_cpus(cpus.client), format_cpus(cpus.broker))
        assert trial.figures["mb_per_s"] == pytest.approx(trial.figures["msgs_per_s"] * 1024 / 1e6, rel=0.2)
        assert trial.figures["requests_per_s"] > 0
        assert trial.figures["ceiling_share"] > 0
    threads = {(thread.process, thread.thread, thread.role) for thread in produce.threads}
    assert library not in NETWORK_THREADS or ("producer", NETWORK_THREADS[library], "network") in threads
    assert ("broker", "data-plane-kafk", "network") in threads
    # The broker's counters are read one after another, which shows in so short a window.
    assert produce.figures["wire_bytes_per_msg"] == pytest.approx(1040, rel=0.2)
    assert "saturated_ack_p99_ms" in produce.figures
    assert "ack_p99_ms" not in produce.figures
    assert (
        0 < latency.figures["e2e_p50_ms"] <= latency.figures["e2e_p99_ms"] <= latency.figures["e2e_p999_ms"]
    )


@pytest.mark.parametrize(
    "library",
    needs.libraries(
        [*needs.DEMO_LIBRARIES, "rust-rdkafka", "librdkafka", "franz-go"],
        basic=["confluent-kafka"],
    ),
    indirect=True,
)
def test_instances_keys_codecs_and_own_payloads(run, library, tmp_path):
    samples = tmp_path / "samples.jsonl"
    samples.write_text("".join(f'{{"n": {n}, "pad": "{"x" * (n % 90)}"}}\r\n' for n in range(5000)))
    varied = {
        "instances": 2,
        "topics": 2,
        "partitions": 3,
        "keys": {"count": 100},
        "payload": {"file": str(samples)},
    }
    trials = by_scenario(
        run(
            [library],
            PRODUCE
            | varied
            | {"match": True, "producer": {"compression.type": "zstd", "buffer.memory": "2MiB"}},
            CONSUME | varied | {"prefill": {"size": "2MiB", "compression.type": "lz4"}},
            LATENCY | varied,
        )
    )
    produce = trials["produce"]
    plain_size = produce.figures["mb_per_s"] * 1e6 / produce.figures["msgs_per_s"]
    assert produce.figures["wire_bytes_per_msg"] < plain_size / 2
    common = produce.workers[0].common
    assert (common["acks"], common["enable.idempotence"], common["batch.size"]) == ("all", "true", "16384")
    assert trials["latency"].workload.stamp == "header"


def test_a_setting_that_the_library_does_not_know_fails_with_its_name(run):
    (trial,) = run({"confluent-kafka": {"native": {"producer": {"no.such.setting": 1}}}}, PRODUCE)
    assert (trial.status, trial.blame, trial.figures) == ("failed", "client", {})
    assert "no.such.setting" in trial.reason


def test_librdkafka_sends_one_batch_a_request_and_java_several(run):
    scenario = PRODUCE | {"match": True, "warmup": "2s", "duration": "2s", "producer": {"acks": 1}}
    batches = {
        trial.client: trial.figures["batches_per_request"]
        for trial in run(["java", "confluent-kafka"], scenario)
    }
    assert batches["confluent-kafka"] == pytest.approx(1, abs=0.1)
    assert batches["java"] > 2


@pytest.mark.parametrize("library", ["java", "confluent-kafka"])
def test_threads_add_up_to_their_process(run, library):
    (trial,) = run([library], PRODUCE | {"duration": "3s"})
    for process in ("producer", "broker"):
        rows = [row for row in trial.threads if row.process == process and row.thread != ENDED_THREADS]
        assert sum(row.cores for row in rows) == pytest.approx(trial.figures[f"{process}_cores"], rel=0.02)


@pytest.mark.lengthy
def test_another_version_is_the_one_that_runs(run):
    trials = run(["java@3.9.1", "confluent-kafka@2.12.1"], PRODUCE)
    workers = {trial.client: trial.workers[0] for trial in trials if trial.status == "ok"}
    assert workers["java@3.9.1"].versions["library"] == "3.9.1"
    assert workers["java@3.9.1"].common["linger.ms"] == "0"
    assert workers["confluent-kafka@2.12.1"].versions["librdkafka"] == "2.12.1"


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "client", ["kafka-python@2.2.15", "aiokafka@0.12.0", "franz-go@1.21.5", "sarama@1.46.3"]
)
def test_an_older_version_with_fewer_settings_runs_matched(run, client):
    trials = by_scenario(run([client], PRODUCE, CONSUME, LATENCY, defaults=BRIEF | {"match": True}))
    assert trials["produce"].workers[0].versions["library"] == client.partition("@")[2]


@pytest.mark.tools
def test_a_go_version_that_does_not_exist_is_the_studys_mistake(run):
    needs.program("go")
    with pytest.raises(InputError, match=r"Version 1\.19\.99 does not seem to exist"):
        run(["franz-go@1.19.99"], PRODUCE)


def test_a_profile_is_kept_and_flagged(run, process_broker):
    (trial,) = run({"java": {"options": {"profile": True}}}, PRODUCE)
    assert "profiled" in trial.flags
    (recording,) = (process_broker.run_context.folder.logs / trial.files).glob("*.jfr")
    assert recording.read_bytes().startswith(b"FLR")
