"""A slow harness slanders its library: each against its vendor's tool or a bare loop, in pairs."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support import figures, run_study, show_ratio
from fairlane.clients import load_library
from fairlane.runtimes import open_runtime
from fairlane.runtimes.builds import Build, ensure_build, library_recipe

_PAIRS = int(os.environ.get("PAIRS") or 10)
_NODE = ("kafkajs", "confluent-kafka-javascript", "platformatic-kafka")
_TARGETS = {
    **dict.fromkeys(("java", "librdkafka"), 1.0),
    **dict.fromkeys(("rust-rdkafka", "franz-go", "sarama", "confluent-kafka-go", "kafka-go"), 0.95),
    **dict.fromkeys(("confluent-kafka", "kafka-python", "aiokafka", *_NODE), 0.9),
}
_STOCK_TOOLS = {"java": "kafka-perf-test", "librdkafka": "rdkafka-performance"}
# Large batches, so that the client's CPU is the limit and a harness's cost can show.
_PLAIN_PRODUCER = {
    "acks": 1,
    "enable.idempotence": False,
    "linger.ms": 5,
    "batch.size": "128KiB",
    "compression.type": "none",
}
_PRODUCER = _PLAIN_PRODUCER | {"buffer.memory": "32MiB"}
# What the stock consumers force on themselves is set for both sides.
_CONSUMER = {"check.crcs": False, "fetch.max.wait.ms": 50}
_JAVA_CONSUMER = {"receive.buffer.bytes": "2MiB"}
_RDKAFKA_CONSUMER = {"queued.min.messages": 1_000_000, "fetch.queue.backoff.ms": 1}
# By message size. A slower library gets a topic that it can still read in a second or two.
_PREFILL = {"100": "256MiB", "1KiB": "1GiB"}
_SMALLER_PREFILL = {
    "franz-go": {"100": "128MiB", "1KiB": "512MiB"},
    "sarama": {"100": "128MiB", "1KiB": "512MiB"},
    "aiokafka": {"100": "32MiB", "1KiB": "128MiB"},
    "kafka-python": {"100": "8MiB", "1KiB": "64MiB"},
    "confluent-kafka-go": {"100": "64MiB", "1KiB": "384MiB"},
    "kafka-go": {"100": "64MiB", "1KiB": "384MiB"},
    **{name: {"100": "24MiB", "1KiB": "160MiB"} for name in _NODE},
}
# Without these the library's own cap or backoff would be the limit, and not its CPU.
_NATIVE = {
    "kafka-go": {"producer": {"BatchSize": 1200}},
    "confluent-kafka-go": {"consumer": _RDKAFKA_CONSUMER},
    "confluent-kafka-javascript": {"consumer": _RDKAFKA_CONSUMER},
}


def build_of(name: str) -> Build:
    library = load_library(name)
    options = {option: spec.default for option, spec in library.options.items() if spec.default is not None}
    return ensure_build(
        open_runtime("process", "bench", print),
        library_recipe(library, library.default_version, options),
        print,
    )


def bare_library(name: str, scratch: Path) -> str:
    """A bare loop on the very build that the harness uses."""
    library = load_library(name)
    description = {
        "name": f"bare-{name}",
        "default_version": library.default_version,
        "toolchain": library.toolchain,
        "build": [],
        "hashed": False,
        "threads": [dict(library.threads)],
        "settings": library.settings.model_dump(mode="json", exclude_defaults=True),
    }
    if library.toolchain == "go":
        *script, program = library.build
        description |= {
            "source": str(library.source),
            "build": [*script, f"bare/{program}"],
            "run": library.run,
        }
    elif library.toolchain == "node":
        description["run"] = ["node", str(build_of(name).source / f"dist/bare/{library.run[-1]}.js")]
    elif library.toolchain == "rust":
        description["run"] = [str(build_of(name).path / "bare")]
    else:
        loop = Path(__file__).with_name("bare") / f"on_{name.replace('-', '_')}.py"
        description["run"] = [str(build_of(name).path / "venv/bin/python"), "-E", str(loop)]
    (scratch / name).mkdir()
    (scratch / name / "library.yaml").write_text(json.dumps(description))
    return str(scratch / name)


def scenarios_of(name: str) -> list[dict[str, object]]:
    common: dict[str, object] = {"clients": [f"{name}-baseline", name], "duration": "1.5s"}
    producer, consume = _PRODUCER, {"kind": "consume", "consumer": _CONSUMER | _JAVA_CONSUMER}
    if name in _SMALLER_PREFILL:
        common |= {"warmup": "2s" if name in _NODE else "0.5s", "duration": "3s"}
        producer, consume = _PLAIN_PRODUCER, {"kind": "consume", "consumer": {"fetch.max.wait.ms": 50}}
    elif name != "java":
        common["warmup"] = "0.5s"
        consume = {"kind": "consume", "consumer": _CONSUMER, "native": {"consumer": _RDKAFKA_CONSUMER}}
    # The stock producers name no partition.
    partitioner = "library" if name in _STOCK_TOOLS else "round-robin"
    produce = {"kind": "produce", "producer": producer, "partitioner": partitioner}
    for kind, side in ((produce, "producer"), (consume, "consumer")):
        kind |= {"native": {side: _NATIVE[name][side]}} if side in _NATIVE.get(name, ()) else {}
    return [
        common | kind | {"name": f"{name} {kind['kind']} {size}", "message_size": size} | more
        for size, prefill in _SMALLER_PREFILL.get(name, _PREFILL).items()
        for kind, more in ((produce, {}), (consume, {"prefill": prefill}))
    ]


def chosen_libraries() -> list[str]:
    names = (os.environ.get("LIBRARY") or ",".join(_TARGETS)).split(",")
    if unknown := [name for name in names if name not in _TARGETS]:
        sys.exit(f"LIBRARY={unknown[0]} has no benchmark. Choose from {', '.join(_TARGETS)}.")
    return names


def measure() -> Iterator[bool]:
    names = chosen_libraries()
    with TemporaryDirectory() as scratch:
        clients = {}
        for name in names:
            clients[f"{name}-baseline"] = {
                "library": _STOCK_TOOLS.get(name) or bare_library(name, Path(scratch))
            }
            clients[name] = {"library": name}
        scenarios = [scenario for name in names for scenario in scenarios_of(name)]
        run = run_study("harnesses", {"rounds": _PAIRS, "clients": clients, "scenarios": scenarios})
    for scenario in run.manifest.study.scenarios:
        baseline, harness = (entry.client for entry in scenario.entries)
        rates, costs = (
            [
                figures(run.trials, metric, scenario=scenario.id, client=client)
                for client in (harness, baseline)
            ]
            for metric in ("msgs_per_s", "cpu_s_per_million")
        )
        yield show_ratio(f"{scenario.name}: throughput", rates[0], rates[1], _TARGETS[harness])
        yield show_ratio(f"{scenario.name}: messages a CPU second", costs[1], costs[0], _TARGETS[harness])
