"""How quickly `explain` reads a large run, and whether `--verify` finds planted and published causes."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.render import REPEATS, SMALL, generate
from bench.support import FAIRLANE, run_study, show
from fairlane.results.follow_ups import FollowUps
from fairlane.results.reading import StoredRun

_TIMERS = {"reconnect.backoff.ms": 60, "reconnect.backoff.max.ms": 2000, "retry.backoff.ms": 120}
_LIBRDKAFKA = _TIMERS | {
    "retry.backoff.max.ms": 1200,
    "broker.address.ttl": 2000,
    "socket.max.fails": 2,
    "socket.keepalive.enable": True,
    "socket.connection.setup.timeout.ms": 20000,
    "topic.metadata.refresh.interval.ms": 200000,
    "metadata.max.age.ms": 800000,
}
_FIVE_MORE = {
    "api.version.request.timeout.ms": 9000,
    "connections.max.idle.ms": 500000,
    "log.connection.close": False,
    "socket.timeout.ms": 50000,
    "topic.metadata.propagation.max.ms": 20000,
}
_JAVA = _TIMERS | {
    "retry.backoff.max.ms": 1200,
    "connections.max.idle.ms": 500000,
    "metadata.max.age.ms": 200000,
    "metrics.num.samples": 3,
    "metrics.sample.window.ms": 20000,
    "request.timeout.ms": 25000,
    "socket.connection.setup.timeout.ms": 9000,
}
_SARAMA = {
    "Net.DialTimeout": 20000,
    "Net.ReadTimeout": 25000,
    "Net.WriteTimeout": 25000,
    "Net.KeepAlive": 20000,
    "Metadata.Retry.Max": 4,
    "Metadata.Retry.Backoff": 300,
    "Metadata.RefreshFrequency": 500000,
    "Producer.Retry.Max": 4,
    "Producer.Timeout": 9000,
    "Producer.Retry.Backoff": 120,
}
# Library, kind, the harmful setting, for which no library has a hypothesis, and the harmless ones.
_PLANTED = (
    ("confluent-kafka", "produce", {"batch.num.messages": 2}, _LIBRDKAFKA | _FIVE_MORE),
    ("confluent-kafka", "consume", {"queued.max.messages.kbytes": 2000}, _LIBRDKAFKA),
    ("java", "produce", {"max.request.size": 2000}, _JAVA),
    ("java", "consume", {"fetch.max.bytes": 1000}, _JAVA),
    ("sarama", "produce", {"Producer.Flush.MaxMessages": 1}, _SARAMA),
)
_PLAIN = {"acks": 1, "enable.idempotence": False, "batch.size": "16KiB"}
_PRODUCE = {"clients": ["java", "librdkafka"], "partitioner": "round-robin", "producer": _PLAIN}
# Each scenario, with the setting that the published study found.
_PUBLISHED = {
    "batch.size": {"name": "produce", "kind": "produce", **_PRODUCE},
    "fetch.queue.backoff.ms": {
        "name": "consume",
        "kind": "consume",
        "message_size": 100,
        "prefill": "256MiB",
        "clients": ["java", "rust-rdkafka"],  # the C harness empties the queue too quickly to stall
    },
    "max.in.flight.requests.per.connection": {
        "name": "latency",
        "kind": "latency",
        "rate": "20k",
        **_PRODUCE,
        "producer": _PLAIN | {"linger.ms": 0},
    },
}


def _seconds_to_explain(run: Path) -> float:
    started = time.monotonic()
    subprocess.run([*FAIRLANE, "explain", run], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


def _confirmed(run: StoredRun) -> dict[str, list[str]]:
    """By scenario, the settings that `--verify` confirms."""
    command = [*FAIRLANE, "explain", run.folder.path, "--verify", "--budget", "1h", "--json"]
    found: dict[str, list[str]] = {}
    for finding in json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout):
        if finding["status"] == "confirmed":
            found.setdefault(finding["scenario"], []).extend(finding["settings"])
            print(f"{finding['scenario']}: {finding['text']}", flush=True)
    return found


def speed() -> Iterator[bool]:
    with TemporaryDirectory() as scratch:
        run = generate(Path(scratch) / "run", SMALL)
        yield show(
            "explain on 1,512 trials", median(_seconds_to_explain(run) for _ in range(REPEATS)), 3, "s"
        )


def planted() -> Iterator[bool]:
    clients, scenarios = {}, []
    for library, kind, harmful, harmless in _PLANTED:
        (name,) = harmful
        clients |= {library: {"library": library}, name: {"library": library}}
        clients[name]["native"] = {f"{kind}r": harmless | harmful}
        scenario = {"name": name, "kind": kind, "clients": [library, name], "duration": "1s"}
        scenario["warmup"] = "2s" if library == "java" else "0.5s"
        scenarios.append(scenario | ({"prefill": "128MiB"} if kind == "consume" else {}))
    run = run_study(
        "planted", {"rounds": 4, "broker": {"warmup": "15s"}, "clients": clients, "scenarios": scenarios}
    )
    confirmed, trials = _confirmed(run), FollowUps(run.folder).trials()
    for name in (scenario.id for scenario in run.manifest.study.scenarios):
        yield show(f"{name}: settings wrong or missing", len({name} ^ {*confirmed.get(name, ())}), 0, "")
        looks = [each for each in trials if each.scenario == name and each.purpose == "measure"]
        yield show(f"{name}: search trials", sum(each.stage != "confirm" for each in looks), 12, "")


def published() -> Iterator[bool]:
    study = {"rounds": 4, "clients": ["java", "librdkafka", "rust-rdkafka"], "defaults": {"duration": "3s"}}
    confirmed = _confirmed(run_study("published", study | {"scenarios": list(_PUBLISHED.values())}))
    for name, scenario in _PUBLISHED.items():
        yield show(
            f"{scenario['name']}: {name} missing", name not in confirmed.get(scenario["name"], ()), 0, ""
        )


def measure() -> Iterator[bool]:
    for part in (speed, planted, published):
        yield from part()
