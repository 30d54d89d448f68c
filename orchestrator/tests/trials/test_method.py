"""What the method promises, on a real broker."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.request

import pytest
from confluent_kafka import Producer

from fairlane.common.sizes import MIB
from fairlane.host.proc import pinned_thread
from fairlane.kafka.reference import read_last
from fairlane.model.saturation import fills_broker
from fairlane.model.workload import Workload
from fairlane.protocol.messages import Measure
from fairlane.trials.topics import fresh_topics
from fairlane.trials.workers.worker import Worker
from studies import CONSUME, LATENCY, PRODUCE, faulty_client

pytestmark = pytest.mark.broker
PYTHON = ["confluent-kafka"]


def test_a_paced_trial_times_every_record(run):
    (trial,) = run(PYTHON, PRODUCE | {"rate": 2000, "duration": "2s", "producer": {"linger.ms": 50}})
    assert (trial.figures["messages"], trial.figures["msgs_per_s"]) == (4000, pytest.approx(2000))
    assert "rate-not-reached" not in trial.flags
    # A record waits for half of the linger on average, however quick the host is.
    assert trial.figures["ack_p50_ms"] > 15
    assert "saturated_ack_p99_ms" not in trial.figures


def test_a_rate_beyond_the_client_is_flagged_and_gives_no_latency(run):
    (trial,) = run(PYTHON, PRODUCE | {"rate": "50000k", "producer": {"buffer.memory": "4MiB"}})
    assert trial.status == "ok"
    assert "rate-not-reached" in trial.flags
    assert "ack_p99_ms" not in trial.figures
    assert "never sent" in trial.unavailable["ack_p99_ms"]


def test_with_acks_0_the_broker_does_the_counting(run, tmp_path):
    liar = {"liar": faulty_client(tmp_path, "drops-most-records")}
    (trial,) = run(liar, PRODUCE | {"rate": 1000, "duration": "3s", "producer": {"acks": 0}})
    assert trial.figures["msgs_per_s"] == pytest.approx(100, rel=0.3)
    assert "rate-not-reached" in trial.flags
    assert "acks=0" in trial.unavailable["ack_p99_ms"]


def test_a_consumer_that_falls_behind_has_not_held_the_rate(run, tmp_path):
    slow = {"slow": faulty_client(tmp_path, "consumes-slowly")}
    (trial,) = run(slow, LATENCY | {"rate": 300, "duration": "1s", "consumer": {"max.poll.records": 10}})
    assert trial.flags["rate-not-reached"].startswith("the consumer reached")
    assert trial.figures["msgs_per_s"] < 260


def pause_the_producer_in_the_window(monkeypatch):
    send = Worker.send

    def send_and_pause(worker, message):
        send(worker, message)
        if isinstance(message, Measure) and worker.role == "produce":
            pid = min(worker.sample(quick=True).threads)
            threading.Timer(0.5, os.kill, (pid, signal.SIGSTOP)).start()
            threading.Timer(1.7, os.kill, (pid, signal.SIGCONT)).start()

    monkeypatch.setattr(Worker, "send", send_and_pause)


def test_records_due_during_a_pause_show_their_wait(run, monkeypatch):
    pause_the_producer_in_the_window(monkeypatch)
    (trial,) = run(PYTHON, LATENCY | {"duration": "3s"})
    assert trial.figures["e2e_p99_ms"] > 1000
    assert "stopped" in trial.flags["noisy-host"]


def test_a_pause_spoils_an_unpaced_trial(run, monkeypatch):
    pause_the_producer_in_the_window(monkeypatch)
    (trial,) = run(PYTHON, PRODUCE | {"duration": "3s"})
    assert (trial.status, trial.blame, trial.figures) == ("failed", "host", {})
    assert trial.voids_attempt


def test_a_pause_of_the_orchestrator_is_the_hosts_fault(run, monkeypatch):
    send, pausers = Worker.send, []

    def send_and_pause(worker, message):
        send(worker, message)
        if isinstance(message, Measure):
            script = f"kill -STOP {os.getpid()}; sleep 1.5; kill -CONT {os.getpid()}"
            pausers.append(subprocess.Popen(["sh", "-c", script]))

    monkeypatch.setattr(Worker, "send", send_and_pause)
    (trial,) = run(PYTHON, PRODUCE | {"rate": 100, "duration": "5s"})
    assert [pauser.wait() for pauser in pausers] == [0]
    assert (trial.status, trial.blame, trial.voids_attempt) == ("failed", "host", True)
    assert "was paused" in trial.reason


@pytest.mark.parametrize("side", ["client", "broker"])
def test_foreign_load_is_the_hosts_and_not_the_brokers(run, process_broker, side):
    with pinned_thread(getattr(process_broker.run_context.cpus, side)):
        hog = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        (trial,) = run(PYTHON, PRODUCE | {"rate": 0.5, "duration": "2s", "warmup": "0.1s"})
    finally:
        hog.kill()
        hog.wait()
    assert "noisy-host" in trial.flags
    assert not fills_broker(trial)
    assert trial.cpu_sets[side].foreign > 0.1


def test_topics_roll_so_that_storage_never_ends_a_window(run, process_broker):
    storage = process_broker.cluster.spec.storage_size
    process_broker.cluster.settle()
    before = process_broker.cluster.storage_used()  # what other tests have committed, say
    used, over = [], threading.Event()

    def watch():
        while not over.wait(0.1):
            used.append(process_broker.cluster.storage_used())

    watcher = threading.Thread(target=watch)
    watcher.start()
    (trial,) = run(PYTHON, PRODUCE | {"message_size": "64KiB", "warmup": {"messages": 2 * storage // 65536}})
    over.set()
    watcher.join()
    assert trial.status == "ok"
    assert before + storage // 8 < max(used) < storage
    process_broker.cluster.settle()
    assert process_broker.cluster.storage_used() < before + 16 * MIB


def test_passes_add_up_to_the_duration_and_the_last_is_cut(run):
    (trial,) = run(PYTHON, CONSUME | {"prefill": "256MiB", "message_size": 512, "duration": "0.2s"})
    assert trial.status == "ok"
    assert 0.19 <= trial.figures["window_s"] < 2
    assert trial.figures["messages"] < 256 * MIB / 512


def test_a_topic_setting_that_the_broker_refuses_costs_that_block_alone(run):
    trials = run(PYTHON, PRODUCE | {"name": "bad", "topic": {"cleanup.policy": "shred"}}, PRODUCE)
    outcomes = {trial.scenario: trial for trial in trials}
    assert "cleanup.policy" in outcomes["bad"].reason
    assert not outcomes["bad"].voids_attempt
    assert outcomes["produce"].status == "ok"


def test_the_metrics_agent_only_reads(process_broker):
    request = {"type": "exec", "mbean": "java.lang:type=Memory", "operation": "gc"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    address = f"http://127.0.0.1:{process_broker.cluster.nodes[0].metrics_port}/jolokia/"
    with opener.open(address, json.dumps(request).encode()) as answer:
        assert json.load(answer)["status"] == 403


def test_records_from_before_and_after_a_step_of_the_wall_clock_are_kept(process_broker):
    cluster, day_ms, now_ms = process_broker.cluster, 86_400_000, int(time.time() * 1000)
    with fresh_topics(process_broker.run_context, cluster, Workload(kind="consume", partitions=2)) as topics:
        producer = Producer({"bootstrap.servers": cluster.connection.bootstrap})
        for partition, days in enumerate([-9, 9]):
            producer.produce(topics[0], b"kept", partition=partition, timestamp=now_ms + days * day_ms)
        producer.flush(10)
        time.sleep(1)  # several retention checks
        assert len(read_last(cluster.connection, cluster.admin.end_offsets(topics, 2), 1)) == 2
