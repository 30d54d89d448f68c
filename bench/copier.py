"""The Java pipeline against Kafka's own TransactionalMessageCopier, with its settings, on one broker."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from bench.support import save_study, show_ratio
from fairlane.host.proc import pinned_thread
from fairlane.kafka.reference import ReferenceProducer
from fairlane.model.workload import Prefill
from fairlane.runtimes import open_runtime
from fairlane.trials.pool import make_pool
from fairlane.trials.prefill import pool_records
from shared_broker import SharedBroker, new_run_id, shared_broker

_PAIRS = int(os.environ.get("PAIRS") or 6)
_TOOL = "org.apache.kafka.tools.TransactionalMessageCopier"
_WARMUP_S, _WINDOW_S = 25, 8
_RECORDS, _A_TRANSACTION = 3_000_000, 500
_SCENARIO = {
    "name": "copy",
    "kind": "pipeline",
    "payload": "text",  # the tool takes strings
    "message_size": 100,
    "partitions": 1,
    "warmup": f"{_WARMUP_S}s",
    "duration": f"{_WINDOW_S}s",
    "transaction": {"records": _A_TRANSACTION},
    "producer": {"batch.size": 512},  # which the tool fixes
}


def _copier_rate(broker: SharedBroker, number: int) -> float:
    builds = broker.run_context.builds
    tool = next(each for each in builds.harnesses.values() if each.library.name == "kafka-perf-test").build
    jars = [Path(each.fill(("{build}",))[0]) for each in (tool, *builds.brokers.values())]
    command = [
        *("java", "-XX:+UseG1GC", "-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch"),
        *("-cp", f"{jars[0]}/stock/lib/*:{jars[1]}/lib/*", _TOOL),
        *("--broker-list", broker.cluster.connection.bootstrap),
        *("--input-topic", "in", "--input-partition", "0"),
        *("--output-topic", "out", "--consumer-group", f"copier-{number}", "--transactional-id", "copier"),
        *("--transaction-size", str(_A_TRANSACTION), "--group-mode", "--use-group-metadata"),
    ]
    points: list[tuple[float, int]] = []
    with pinned_thread(broker.run_context.cpus.client):
        copier = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with copier:
        for line in copier.stdout or ():
            points.append((time.monotonic(), json.loads(line)["totalProcessed"]))
            if points[-1][0] - points[0][0] > _WARMUP_S + _WINDOW_S:
                break
        copier.kill()
    (start_s, first), *_, (end_s, last) = (each for each in points if each[0] - points[0][0] > _WARMUP_S)
    return (last - first) / (end_s - start_s)


def measure() -> Iterator[bool]:
    stock = {"name": "stock", "kind": "produce", "clients": ["kafka-perf-test"]}  # its build has the tool
    study = {"rounds": 1, "clients": ["java"], "scenarios": [_SCENARIO]}
    with_tool = study | {"clients": ["java", "kafka-perf-test"], "scenarios": [_SCENARIO, stock]}
    path, run_id = save_study("copier", study), new_run_id()
    ours, theirs = [], []
    with shared_broker(
        open_runtime("process", run_id, print), run_id, save_study("copier-tool", with_tool)
    ) as broker:
        broker.cluster.admin.create(["in", "out"], 1, 1, {"retention.bytes": str(2**30)})
        (unmeasured,) = broker.run(path)  # the broker's own JIT has yet to see transactions
        writer = ReferenceProducer(broker.cluster, Prefill(), linger_ms=1000)
        pool = make_pool(unmeasured.workload.payload, None, unmeasured.workload.headers)
        writer.send("in", islice(pool_records(pool, [0]), _RECORDS))
        writer.flush()
        for number in range(_PAIRS):
            for is_ours in (False, True) if number % 2 else (True, False):
                if is_ours:
                    ours.append(broker.run(path)[0].figures["msgs_per_s"])
                else:
                    theirs.append(_copier_rate(broker, number))
    yield show_ratio("the Java pipeline over the copier", ours, theirs, 0.9)
