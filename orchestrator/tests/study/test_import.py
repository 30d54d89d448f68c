from pathlib import Path

import pytest

from runs import fairlane
from study_files import load

WORKLOAD = """name: two topics
topics: 2
partitionsPerTopic: 4
messageSize: 512
payloadFile: "payload/some.data"
keyDistributor: "KEY_ROUND_ROBIN"
subscriptionsPerTopic: 3
consumerPerSubscription: 2
producersPerTopic: 5
producerRate: {rate}
consumerBacklogSizeGB: 1
testDurationMinutes: 4
novelty: 1
"""
DRIVER = """name: {name}
driverClass: io.openmessaging.benchmark.driver.kafka.KafkaBenchmarkDriver
replicationFactor: 3
topicConfig: |
  min.insync.replicas=2
commonConfig: |
  bootstrap.servers=HUSH:9092
  sasl.jaas.config=x required password="HUSH";
producerConfig: |
  acks=all
  linger.ms={linger}
consumerConfig: |
  enable.auto.commit=true
  max.partition.fetch.bytes=2097152
"""


def imported(**files):
    for name, text in files.items():
        Path(name).write_text(text)
    done = fairlane("import", *files)
    assert "HUSH" not in done.stdout + done.stderr
    return load(done.stdout.encode()), done.stderr


def test_a_workload_with_its_driver():
    study, left = imported(w=WORKLOAD.format(rate=7000), d=DRIVER.format(name="safe", linger=2))
    (scenario,) = study.scenarios
    wanted = {"kind": "latency", "topics": 2, "partitions": 4, "instances": 10, "groups": 3, "consumers": 2}
    wanted |= {"rate": 7000, "duration_s": 240, "commit": "auto", "replication": 3}
    assert scenario.workload.model_dump(include=set(wanted)) == wanted
    assert (scenario.broker.nodes, scenario.workload.keys.count, scenario.workload.warmup.seconds) == (
        3,
        10_000,
        60,
    )
    assert scenario.entries[0].settings["produce"] == {"acks": "all", "linger.ms": "2"}
    for key in ("payloadFile", "consumerBacklogSizeGB", "novelty", "bootstrap.servers", "sasl.jaas.config"):
        assert key in left


def test_rates_choose_the_kind_and_drivers_become_cases():
    drivers = {name: DRIVER.format(name=name, linger=1) for name in ("a", "b")}
    study, _ = imported(search=WORKLOAD.format(rate=0), flat=WORKLOAD.format(rate=10_000_000), **drivers)
    kinds = {scenario.id: scenario.workload.kind for scenario in study.scenarios}
    assert kinds == {
        "two topics/a": "capacity",
        "two topics/b": "capacity",
        "two topics-2/a": "produce",
        "two topics-2/b": "produce",
    }


def test_command_lines_in_a_script():
    Path("p.properties").write_text("acks=0\nbatch.size=4096\nsasl.password=HUSH")
    script = """#!/bin/sh
# kafka-producer-perf-test.sh --num-records 1
docker exec k bin/kafka-producer-perf-test.sh --topic t --num-records=201000 --warmup-records 1000 \\
  --record-size 200 --throughput -1 --producer-props acks=1 bootstrap.servers=HUSH:9092 \\
  --producer.config p.properties 2>&1 | tee log
kafka-producer-perf-test --num-records 5000 --throughput 1000 --record-size $SIZE --transactional-id x
"""
    study, left = imported(run=script)
    burst, paced = study.scenarios
    assert (burst.workload.messages, burst.workload.payload.size, burst.workload.warmup.messages) == (
        200_000,
        200,
        1000,
    )
    assert burst.entries[0].settings["produce"] == {"acks": "1", "batch.size": "4096"}
    assert (paced.workload.rate, paced.workload.duration_s) == (1000, 5)
    for flag in ("--topic", "--record-size", "--transactional-id", "sasl.password"):
        assert flag in left


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("hello", "cannot be imported"),
        ("topics: many", "file:1: topics: 'many' is not a whole number"),
        (DRIVER.format(name="a", linger=1), "needs a workload"),
        ("kafka-producer-perf-test --topic 'x", "not closed"),
    ],
)
def test_what_cannot_be_imported(text, said):
    Path("file").write_text(text)
    assert said in fairlane("import", "file", expect=2).stderr
