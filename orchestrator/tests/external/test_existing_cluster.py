"""Runs against a secured broker that fairlane knows only by a client.properties file."""

import os
import signal
import socket
import subprocess
import time

import psutil
import pytest
from confluent_kafka.admin import NewTopic

import container_engine
import needs
from fairlane.kafka.certificates import Authority
from fairlane.results.journal import Journal
from key_stores import KEY_PASSWORD, STORE_PASSWORD, write_stores
from runs import COMMAND, Run, fairlane, until
from secured_broker import PASSWORD, secured_broker
from studies import CONSUME, LATENCY, PRODUCE, faulty_client, write_study

pytestmark = pytest.mark.broker
TELLING = PASSWORD[-6:]  # the same however the rest is escaped
PACED = PRODUCE | {"rate": 500}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    needs.program("javac")
    with secured_broker(tmp_path_factory.mktemp("secured")) as broker:
        for future in broker.admin.create_topics(
            [NewTopic(name, 1) for name in ("orders", "fairlane-theirs")]
        ).values():
            future.result(20)
        yield broker


@pytest.fixture(autouse=True)
def other_topics_stay(cluster):
    yield
    until(lambda: cluster.topics() == {"orders", "fairlane-theirs"}, timeout_s=10)


def study_on(properties, clients, *scenarios, **external):
    broker = {"external": {"properties": properties.name, **external}}
    return write_study(properties.parent, clients, scenarios, broker=broker)


def run_watching_for(secrets, study, *flags):
    """Fails if one shows in a command line or in the run's folder."""
    run = Run(study.parent / "run")
    output = study.with_name("output")
    with output.open("w") as file:
        process = subprocess.Popen(
            [*COMMAND, "run", study, "--out", run.path, *flags], stdout=file, stderr=file
        )
    seen = set()
    while process.poll() is None:
        seen |= {" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"])}
        if "docker" in flags and run.folder.manifest.exists():
            seen |= set(map(str, run.containers()))
        time.sleep(0.3)
    assert process.returncode == 0, output.read_text()
    texts = [path.read_text(errors="replace") for path in (output, *run.path.rglob("*")) if path.is_file()]
    assert [secret for secret in secrets for text in (*texts, *seen) if secret in text] == []
    assert run.leftovers() == []
    return run.stored()


@pytest.mark.lengthy
def test_every_library_runs_over_sasl_ssl_and_no_password_is_left(cluster, tmp_path):
    needs.program("cargo")
    needs.program("go")
    clients = {name: {} for name in (*needs.LIBRARIES, "kafka-perf-test", "rdkafka-performance")}
    clients["chatty"] = faulty_client(tmp_path, "logs-its-settings")
    file = cluster.login_file(tmp_path, mechanism="SCRAM-SHA-512")
    in_group = LATENCY | {"clients": needs.LIBRARIES, "commit": "async"}
    stored = run_watching_for(
        [TELLING],
        study_on(file, clients, PRODUCE, in_group, CONSUME | {"clients": ["java"]}, allow_unpaced=True),
    )

    assert [trial.status for trial in stored.trials] == ["ok"] * (2 * len(needs.LIBRARIES) + 4)
    produced = [
        each for each in stored.trials if each.scenario == PRODUCE["name"] and each.client in needs.LIBRARIES
    ]
    assert all("hash" in each.verified for each in produced)
    for trial in stored.trials:
        assert "127.0.0.1" not in str(trial.workers[0].effective)
        assert {"broker_cores", "requests_per_s"} <= trial.unavailable.keys() - trial.figures.keys()
    assert any("[hidden]" in log.read_text() for log in stored.folder.logs.glob("*.log"))
    assert "an existing cluster over SASL_SSL" in stored.folder.report.read_text()


@pytest.mark.parametrize(
    "runtime",
    [
        pytest.param("process", marks=pytest.mark.tools),
        pytest.param("docker", marks=[pytest.mark.containers, pytest.mark.lengthy]),
    ],
)
def test_mutual_tls_from_java_key_stores(cluster, tmp_path, runtime):
    if runtime == "docker":
        container_engine.require_engine()
    _, key = write_stores(tmp_path, cluster.authority)
    file = cluster.file(
        *(
            tmp_path,
            "MUTUAL",
            "ssl.truststore.location=trust.p12",
            f"ssl.truststore.password={STORE_PASSWORD}",
        ),
        *(
            "ssl.keystore.location=client.jks",
            f"ssl.keystore.password={STORE_PASSWORD}",
            f"ssl.key.password={KEY_PASSWORD}",
        ),
    )
    secrets = [STORE_PASSWORD, KEY_PASSWORD, key.splitlines()[2]]
    clients = ["java", "confluent-kafka", *["aiokafka", "sarama"] * (runtime == "process")]
    stored = run_watching_for(secrets, study_on(file, clients, PACED), "--runtime", runtime)
    assert [trial.status for trial in stored.trials] == ["ok"] * len(clients)


def test_without_allow_unpaced_even_a_jvm_warms_up_at_the_rate(cluster, tmp_path):
    file = cluster.login_file(tmp_path, user="bob", listener="LOGIN")
    study = study_on(file, ["java"], PACED | {"rate": 20, "warmup": "auto"}, prefix="team")
    stored = run_watching_for([TELLING], study)
    series = stored.series(stored.trials[0])
    assert sum(rate for _, rate in series.rate) / len(series.rate) < 21


def test_rights_to_the_prefix_are_all_that_a_run_needs(cluster, tmp_path):
    scenarios = LATENCY, LATENCY | {"name": "group", "commit": "sync"}
    study = study_on(cluster.login_file(tmp_path, user="bob"), ["confluent-kafka"], *scenarios, prefix="team")
    assert [trial.status for trial in run_watching_for([TELLING], study).trials] == ["ok", "ok"]


def test_no_trial_starts_once_the_records_that_landed_reach_the_total_cap(cluster, tmp_path):
    # The plan takes an unpaced producer at max_bytes_per_s, so it fits. The first trial alone writes more.
    caps = {"allow_unpaced": True, "max_bytes_per_s": 1000, "max_total_bytes": 100_000}
    scenario = PRODUCE | {"message_size": 40, "warmup": "0s"}
    study = study_on(cluster.login_file(tmp_path), ["confluent-kafka"], scenario, **caps)
    run = Run(tmp_path / "run")
    stopped = fairlane("run", study, "--rounds", 3, "--out", run.path, expect=2)
    assert "more, and so pass broker.external.max_total_bytes" in stopped.stderr
    (trial,) = run.stored().trials
    moved = Journal(run.folder).moved_bytes()
    assert moved >= trial.figures["messages"] * (40 + 160) > 100_000
    assert "max_total_bytes" in fairlane("resume", run.path, expect=2).stderr
    assert (Journal(run.folder).moved_bytes(), len(run.stored().trials)) == (moved, 1)


def test_each_refusal_is_named_within_15_seconds(cluster, tmp_path):
    def refusal(file):
        began = time.monotonic()
        said = fairlane("run", study_on(file, ["java"], PACED), "--out", tmp_path / "run", expect=3).stderr
        assert time.monotonic() - began < 15
        assert "client.properties" in said
        assert TELLING not in said
        assert not (tmp_path / "run").exists()
        return said

    assert "authentication failed" in refusal(cluster.login_file(tmp_path, password=f"wrong-{TELLING}"))
    assert "cannot create topics" in refusal(cluster.login_file(tmp_path, user="bob"))
    assert "wants a client certificate" in refusal(cluster.file(tmp_path, "MUTUAL", "ssl.ca.location=ca.pem"))
    (tmp_path / "other.pem").write_text(Authority().certificate)
    assert "not trusted" in refusal(cluster.file(tmp_path, "TLS", "ssl.ca.location=other.pem"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        (tmp_path / "client.properties").write_text(f"bootstrap.servers=127.0.0.1:{silent.getsockname()[1]}")
        assert "unreachable" in refusal(tmp_path / "client.properties")


def test_clean_deletes_what_a_killed_run_journalled_and_nothing_else(cluster, tmp_path):
    study = study_on(cluster.login_file(tmp_path), ["confluent-kafka"], PACED | {"duration": "5m"})
    run = Run(tmp_path / "run")
    process = subprocess.Popen([*COMMAND, "run", study, "--out", run.path], stderr=subprocess.DEVNULL)
    (topic,) = until(lambda: cluster.topics() - {"orders", "fairlane-theirs"})
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    assert topic.startswith(f"fairlane-{run.run_id}-")
    with run.folder.journal.open("a") as journal:
        journal.write('{"event": "topic", "at": "", "name": "orders"}\n')
    assert f"Removed topic {topic}" in fairlane("clean", run.path).stderr


@pytest.mark.lengthy
def test_a_search_finds_a_quota(cluster, tmp_path):
    cluster.set_quota(1000 * 1040)
    search = {"name": "search", "kind": "capacity", "duration": "2s", "hold": "2s", "warmup": "2s"}
    small_queue = {"producer": {"buffer.memory": "1MiB"}, "limit": {"e2e_p99_ms": 200}}
    study = study_on(
        cluster.login_file(tmp_path, user="slow"),
        ["confluent-kafka"],
        search | small_queue,
        allow_unpaced=True,
    )
    stored = run_watching_for([TELLING], study)
    (trial,) = stored.trials
    # Steps this short let a burst through. The benchmark holds longer ones to 10%.
    assert 100 < trial.figures["max_rate"] < 2000
    assert trial.figures["max_rate"] == trial.steps[-1].rate
    assert trial.steps[-1].is_hold
    assert "delivery" in trial.verified
    assert "Latency against rate" in stored.folder.report.read_text()
    assert (
        fairlane("export", stored.folder.path, "--table", "steps").stdout.count("\n") == len(trial.steps) + 1
    )
