"""A user's payload sample reaches no other local user, from a file or from the broker."""

import json
import socket
import stat
import struct
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

import needs
from fairlane.clients import builtin_libraries
from fairlane.kafka.admin import Admin
from fairlane.runner.planning.create import create_run
from fairlane.runtimes import open_runtime
from runs import fairlane
from shared_broker import new_run_id, proposal_for, shared_broker
from studies import BRIEF, CONSUME, PRODUCE, SMALL_BROKER, faulty_client, write_study

pytestmark = pytest.mark.broker
SAMPLE = "".join(f'{{"patient": "private-{number:04}", "note": "{"x" * 200}"}}\n' for number in range(50))
LIBRARIES = [*builtin_libraries(), "java@3.7.2"]


def study_of_sample(folder, clients, scenarios, **more):
    (folder / "sample.jsonl").write_text(SAMPLE)
    return write_study(
        folder, clients, scenarios, defaults=BRIEF | {"payload": {"file": "sample.jsonl"}}, **more
    )


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    needs.program("javac")
    study, run_id = (
        study_of_sample(tmp_path_factory.mktemp("sample"), ["confluent-kafka"], [PRODUCE]),
        new_run_id(),
    )
    with shared_broker(open_runtime("process", run_id, print), run_id, study) as shared:
        yield shared


def process_of(broker):
    [process] = [
        each
        for each in psutil.Process().children()
        if broker.run_context.run_id in each.cmdline()[-1] and "kafka.Kafka" in each.cmdline()
    ]
    return process


def mechanisms_asked_by(port):
    """A SaslHandshake. A listener that needs no login answers with an error and no mechanism."""
    request = struct.pack(">hhihh", 17, 1, 7, -1, 5) + b"PLAIN"
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as answer:
            (size,) = struct.unpack(">i", answer.read(4))
            _, error, count = struct.unpack_from(">ihi", answer.read(size))
    return 0 if error else count


def test_every_kafka_listener_asks_for_the_login(broker):
    listening = {each.laddr for each in process_of(broker).net_connections() if each.status == "LISTEN"}
    assert {address.ip for address in listening} == {"127.0.0.1"}
    ports = {address.port for address in listening} - {broker.cluster.nodes[0].metrics_port}
    assert [mechanisms_asked_by(port) for port in ports] == [1, 1]
    right = broker.cluster.connection
    assert Admin(right).describe(timeout_s=60)
    for wrong in (replace(right, password="a-guess"), replace(right, protocol="PLAINTEXT", mechanism="")):
        assert Admin(wrong).describe(timeout_s=1) is None


def test_the_metrics_agent_runs_no_operation(broker):
    """One of them would dump the heap, with the sample and the login."""
    agent = HTTPConnection("127.0.0.1", broker.cluster.nodes[0].metrics_port, timeout=60)
    request = {"type": "exec", "mbean": "java.lang:type=Memory", "operation": "gc"}
    agent.request("POST", "/jolokia/", json.dumps(request))
    assert json.load(agent.getresponse())["status"] == 403
    agent.close()


def test_the_login_is_in_no_result_and_on_no_command_line(broker, tmp_path):
    clients = {"chatty": faulty_client(tmp_path, "logs-its-settings")}
    [trial] = broker.run(study_of_sample(tmp_path, clients, [PRODUCE]))
    assert trial.status == "ok", trial.reason
    files = [path for path in broker.run_context.folder.path.rglob("*") if path.is_file()]
    written = "".join(path.read_text() for path in files) + trial.model_dump_json()
    process = process_of(broker)
    assert "'sasl.password': '[hidden]'" in written
    assert broker.cluster.connection.password not in written + str([process.cmdline(), process.environ()])


def test_the_sample_is_in_no_file_that_others_can_read(broker, tmp_path):
    study = study_of_sample(tmp_path, ["confluent-kafka"], [PRODUCE])
    assert [trial.status for trial in broker.run(study)] == ["ok"]
    [pool] = broker.run_context.scratch.glob("*.pool")
    assert b"private-0007" in pool.read_bytes()
    storage = Path(process_of(broker).environ()["FAIRLANE_STORAGE"])
    run = create_run(proposal_for(study), tmp_path / "run", print)
    for path in (broker.run_context.scratch, pool, storage, *storage.iterdir(), run.path, run.logs):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


@pytest.mark.lengthy
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_logs_in(broker, tmp_path, library):
    needs.compiler_of(library.partition("@")[0])
    trials = broker.run(study_of_sample(tmp_path, [library], [PRODUCE, CONSUME]))
    assert [(trial.status, trial.reason) for trial in trials] == [("ok", None)] * 2


@pytest.mark.lengthy
def test_nodes_log_in_to_one_another_over_tls(run, runtime, tmp_path):
    cluster = SMALL_BROKER | {"nodes": 2, "tls": True, "heap": "256MiB"}
    study = study_of_sample(tmp_path, ["confluent-kafka"], [PRODUCE], broker=cluster)
    fairlane("run", study, "--out", run.path, "--runtime", runtime)
    assert [trial.status for trial in run.stored().trials] == ["ok"]


def test_a_library_that_cannot_log_in_is_skipped_with_the_reason(tmp_path):
    mine = faulty_client(tmp_path, "none")
    file = Path(mine["library"], "library.yaml")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"settings": {}}))
    [scenario] = proposal_for(study_of_sample(tmp_path, {"mine": mine}, [PRODUCE])).study.scenarios
    assert "cannot log in, which keeps the payload sample" in scenario.entries[0].skip
