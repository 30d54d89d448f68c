"""Invented runs, for tests and benchmarks only. No figure here was measured."""

import hashlib
import math
import random
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

from fairlane.common.sizes import GIB
from fairlane.model.cpus import CpuLayout
from fairlane.model.kinds import KINDS, kind_of
from fairlane.model.manifest import BuildRecord, HostFacts, Invocation, Manifest
from fairlane.model.study import Claim, Client, Entry, Scenario, Study
from fairlane.model.trial import PERCENTILES, CpuSetUsage, Series, ThreadUsage, Trial, WorkerRecord
from fairlane.model.workload import Workload
from fairlane.results.folder import RunFolder

# Name, kind and sweeps. Together they make nine scenarios; a larger run repeats them under new names.
FAMILIES = (
    ("batch", "produce", {"producer.batch.size": ("16KiB", "128KiB", "1MiB")}),
    ("read", "consume", {}),
    ("steady", "latency", {"producer.linger.ms": ("0", "5"), "rate": ("10k", "50k")}),
    ("defaults", "produce", {}),
)
HOST = HostFacts(
    cpu_model="Invented CPU",
    logical_cpus=8,
    cores=8,
    numa_nodes=1,
    memory_bytes=32 * GIB,
    kernel="6.12.0",
    os="Debian GNU/Linux 13",
    virtualised=False,
    governor="performance",
)
CPUS = CpuLayout(
    broker="0-2",
    orchestrator="3",
    client="4-7",
    producer="4-5",
    consumer="6-7",
    broker_cores=3,
    client_cores=4,
)
WARMUP_S, WINDOW_S = 4.0, 10.0
_TAIL = dict(zip(PERCENTILES, (0.2, 0.7, 1, 1.3, 1.7, 2, 3, 3.8, 6, 7.5, 11, 16), strict=True))
_BROKER_THREADS = (
    *(("data-plane-kafk", "network", 0.25 - 0.02 * index) for index in range(11)),
    ("GC Thread#0", "gc", 0.02),
    ("C2 CompilerThre", "jit", 0.01),
    ("kafka-scheduler", "other", 0.01),
)


def generate_run(
    path: Path,
    *,
    scenarios: int | Sequence[str | Scenario] = 9,
    clients: int | Sequence[str] = ("java", "confluent-kafka", "rust-rdkafka"),
    rounds: int = 6,
    seed: int = 1,
    name: str = "generated",
    noise: float = 0.04,
    speeds: dict[str, float] | None = None,
    failures: float = 0.0,
    flagged: float = 0.0,
    skipped: Sequence[tuple[str, str]] = (),
    finished: int | None = None,
    claims: Sequence[Claim] = (),
    gate: dict[str, float] | None = None,
    absolute_gate: dict[str, float] | None = None,
    overrides: Sequence[str] = (),
    series: bool = True,
    edit: Callable[[Trial], Trial] | None = None,
) -> RunFolder:
    """Write a run of scenarios x clients x rounds trials.

    `scenarios` is a count, or names of produce scenarios, or whole scenarios. `noise` is the standard
    deviation of a figure's log. `speeds` fixes each client's true speed (1 if absent) in every scenario.
    `failures` and `flagged` are shares of the trials, `skipped` holds (scenario id, client) pairs,
    `finished` cuts the run after that many trials, and `edit` may replace a trial before it is written.
    """
    names = [f"client-{index}" for index in range(clients)] if isinstance(clients, int) else list(clients)
    study = Study(
        name=name,
        description="Invented figures, for tests.",
        rounds=rounds,
        clients=tuple(_client(client) for client in names),
        scenarios=tuple(_with_skips(scenario, skipped) for scenario in _scenarios(scenarios, names)),
        claims=tuple(claims),
        gate=gate or {},
        absolute_gate=absolute_gate or {},
    )
    folder = RunFolder(Path(path))
    (folder.path / "series").mkdir(parents=True, exist_ok=True)
    folder.manifest.write_text(_manifest(study, seed, overrides).model_dump_json(indent=1), encoding="utf-8")
    chance = random.Random(seed)
    with folder.trials.open("w", encoding="utf-8") as lines:
        for trial in _plan(study, chance)[:finished]:
            if trial.status == "ok" and chance.random() < failures:
                trial = failed(trial)
            if trial.status == "ok":
                speed = speeds.get(trial.client, 1.0) if speeds is not None else _speed(trial, seed)
                trial = _measured(trial, study.client(trial.client), speed, noise, chance)
                if chance.random() < flagged:
                    flag = chance.choice(("cold", "drifting", "noisy-host", "broker-bound"))
                    trial = trial.model_copy(update={"flags": {flag: "an invented doubt"}})
                if series:
                    folder.series(trial.files).write_text(_series(trial, chance).model_dump_json())
            lines.write((edit(trial) if edit else trial).model_dump_json() + "\n")
    return folder


def failed(trial: Trial, blame: str = "client", reason: str = "the harness exited with status 1") -> Trial:
    emptied = {"figures": {}, "threads": (), "percentiles_ms": {}, "verified": (), "flags": {}}
    return trial.model_copy(update={"status": "failed", "blame": blame, "reason": reason, **emptied})


def scenario_of(name, clients, kind="produce", swept=None, case=None, **workload) -> Scenario:
    swept = swept or {}
    rate = float(swept.get("rate", "10k").replace("k", "e3")) if kind == "latency" else None
    settings = {key.removeprefix("producer."): value for key, value in swept.items() if key != "rate"}
    by_role = {role: settings if role == "produce" else {} for role in KINDS[kind].roles}
    return Scenario(
        id="/".join([name, *([case] if case else []), *swept.values()]),
        name=name,
        case=case,
        swept=swept,
        workload=Workload(kind=kind, rate=rate, **workload),
        entries=tuple(Entry(client=client, settings=by_role) for client in clients),
    )


def _scenarios(wanted, clients) -> list[Scenario]:
    if not isinstance(wanted, int):
        return [scenario_of(item, clients) if isinstance(item, str) else item for item in wanted]
    made = [
        scenario_of(f"{name}-{lap}" if lap else name, clients, kind, dict(zip(sweep, values, strict=True)))
        for lap in range(wanted // 9 + 1)
        for name, kind, sweep in FAMILIES
        for values in product(*sweep.values())
    ]
    return made[:wanted]


def _with_skips(scenario, skipped) -> Scenario:
    entries = tuple(
        entry.model_copy(update={"skip": "it has no equivalent of buffer.memory"})
        if (scenario.id, entry.client) in skipped
        else entry
        for entry in scenario.entries
    )
    return scenario.model_copy(update={"entries": entries})


def _client(name) -> Client:
    versions = {"java": "4.3.1", "confluent-kafka": "2.16.2", "rust-rdkafka": "0.39.0"}
    library, _, version = name.partition("@")
    if library not in versions:
        library, version = "confluent-kafka", ""
    return Client(name=name, library=library, version=version or versions[library])


def _versions(client) -> dict[str, str]:
    if client.library == "java":
        return {"kafka-clients": client.version, "java": "25.0.1"}
    return {client.library: client.version, "librdkafka": "2.12.1"}


def _manifest(study, seed, overrides) -> Manifest:
    built = {(client.library, client.version): _versions(client) for client in study.clients}
    built["broker", "4.3.1"] = {"kafka": "4.3.1", "java": "25.0.1"}
    return Manifest(
        run_id=f"generated{seed}",
        fairlane_version="0.1.0",
        created_at="2026-01-01T00:00:00Z",
        invocation=Invocation(study="generated.yaml", overrides=tuple(overrides)),
        study=study,
        seed=seed,
        runtime="process",
        host=HOST,
        cpus=CPUS,
        builds=tuple(
            BuildRecord(name=name, version=version, key=version, source_sha256="0" * 64, versions=versions)
            for (name, version), versions in built.items()
        ),
    )


def _plan(study, chance) -> list[Trial]:
    trials, block = [], 0
    for round_ in range(1, study.rounds + 1):
        for scenario in chance.sample(study.scenarios, len(study.scenarios)):
            block += 1
            turn = (round_ - 1) % len(scenario.entries)
            for entry in scenario.entries[turn:] + scenario.entries[:turn]:
                place = {"round": round_, "order": len(trials) + 1, "block": block}
                trials.append(
                    Trial(
                        scenario=scenario.id,
                        client=entry.client,
                        status="skipped" if entry.skip else "ok",
                        reason=entry.skip,
                        workload=scenario.workload,
                        entry=entry,
                        **place,
                    )
                )
    return trials


def _speed(trial, seed) -> float:
    return random.Random(f"{seed} {trial.scenario} {trial.client}").lognormvariate(0, 0.4)


def _measured(trial, client, speed, noise, chance) -> Trial:
    def about(value):
        return value * chance.lognormvariate(0, noise)

    workload = trial.workload
    rate = workload.rate or about(300_000 * speed)
    roles = kind_of(workload).roles
    threads = _threads(client, roles, 0.3 if workload.rate else 0.96, chance)
    figures = {
        "warmup_s": WARMUP_S,
        "window_s": WINDOW_S,
        "messages": round(rate * WINDOW_S),
        "msgs_per_s": rate,
        "mb_per_s": rate * workload.payload.size / 1e6,
        "rss_mb": about(620 if client.library == "java" else 110),
        "wire_bytes_per_msg": workload.payload.size + 11 + chance.random(),
        "requests_per_s": about(rate / 60),
        "handler_idle_share": 0.7,
        "network_idle_share": 0.5,
        "startup_ms": about(400),
    }
    for thread in threads:
        figures[f"{thread.process}_cores"] = figures.get(f"{thread.process}_cores", 0) + thread.cores
    worker_cores = figures.get("producer_cores", 0) + figures.get("consumer_cores", 0)
    figures["cpu_s_per_million"] = about(worker_cores / rate * 1e6)
    if client.library == "java":
        figures["gc_share"] = about(0.01)
    percentiles = {}
    if "produce" in roles:
        figures["batches_per_request"] = about(4) if client.library == "java" else 1.0
        figures["records_per_batch"] = about(15)
        medians = {"ack": 1.5, "e2e": 2.0, "delay": 0.05} if workload.rate else {"ack": 60}
        for what, median in medians.items():
            scale = about(median / speed)
            percentiles[what] = tuple(scale * factor for factor in _TAIL.values())
        figures |= _latency_figures(percentiles)
    measured = {
        "started_at": "2026-01-01T00:00:00Z",
        "elapsed_s": WARMUP_S + WINDOW_S + 1.2,
        "phases_s": {"warmup": WARMUP_S, "window": WINDOW_S, "drain": 0.2, "overhead": 1.0},
        "payload_sha256": hashlib.sha256(workload.payload.model_dump_json().encode()).hexdigest(),
        "client_cpus": "4-7",
        "broker_cpus": "0-2",
        "verified": ("hash", "pinning", "counts"),
        "figures": figures,
        "percentiles_ms": percentiles,
        "threads": threads,
        "cpu_sets": {
            "client": CpuSetUsage(busy=worker_cores / 4, softirq=0.02, steal=0, foreign=0.001),
            "broker": CpuSetUsage(busy=figures["broker_cores"] / 3, softirq=0.04, steal=0, foreign=0.002),
        },
        "workers": tuple(_worker(client, role, trial.entry) for role in roles),
        "files": f"{trial.order:05d}",
    }
    return trial.model_copy(update=measured)


def _latency_figures(percentiles) -> dict[str, float]:
    def at(what, percentile):
        return percentiles[what][PERCENTILES.index(percentile)]

    if "e2e" not in percentiles:
        return {"saturated_ack_p99_ms": at("ack", 99)}
    return {
        "ack_p50_ms": at("ack", 50),
        "ack_p99_ms": at("ack", 99),
        "e2e_p50_ms": at("e2e", 50),
        "e2e_p99_ms": at("e2e", 99),
        "e2e_p999_ms": at("e2e", 99.9),
        "send_delay_p99_ms": at("delay", 99),
    }


def _threads(client, roles, load, chance) -> tuple[ThreadUsage, ...]:
    if client.library == "java":
        own = (("java", "application", 0.55), ("kafka-producer-", "network", 1), ("GC Thread#0", "gc", 0.03))
    else:
        own = (("main", "application", 1), ("rdk:broker1", "network", 0.6), ("rdk:main", "other", 0.01))
    rows = [(f"{role}r", *thread) for role in roles for thread in own]
    rows += [("broker", *thread) for thread in _BROKER_THREADS]
    threads = []
    for process, name, role, share in rows:
        cores = share * load * chance.uniform(0.97, 1.03)
        seconds = cores * WINDOW_S
        threads.append(
            ThreadUsage(
                process=process,
                thread=name,
                role=role,
                user_s=0.7 * seconds,
                system_s=0.3 * seconds,
                cores=cores,
                wait_s=0.02 * seconds,
                voluntary_switches=round(900 * seconds),
                involuntary_switches=round(12 * seconds),
            )
        )
    return tuple(threads)


def _worker(client, role, entry) -> WorkerRecord:
    is_java = client.library == "java"
    if role == "produce":
        common = {
            "acks": "all",
            "enable.idempotence": "true" if is_java else "false",
            "linger.ms": "0" if is_java and client.version < "4" else "5",
            "batch.size": "16384" if is_java else "1000000",
            "compression.type": "none",
            "partitioner": "sticky" if is_java else "consistent_random",
        }
    else:
        common = {"check.crcs": "true" if is_java else "false", "enable.auto.commit": "false"}
    common |= entry.settings.get(role, {})
    port = 30000 + sum(entry.client.encode()) % 1000
    effective = common | {"bootstrap.servers": f"127.0.0.1:{port}", "client.id": f"{role}r-{port}"}
    return WorkerRecord(role=role, cpus="4-7", versions=_versions(client), effective=effective, common=common)


def _series(trial, chance) -> Series:
    def points(level, step):
        times = (step * index for index in range(1, round((WARMUP_S + WINDOW_S) / step) + 1))
        return tuple((round(time, 1), round(level(time) * chance.uniform(0.93, 1.07), 3)) for time in times)

    rate = trial.figures["msgs_per_s"]
    p99 = trial.figures.get("e2e_p99_ms") or trial.figures.get("saturated_ack_p99_ms")
    return Series(
        window_start_s=WARMUP_S,
        window_end_s=WARMUP_S + WINDOW_S,
        rate=points(lambda time: rate * (1 - math.exp(-time)), 0.1),
        p99_ms=points(lambda time: p99, 1.0) if p99 else (),
        jit_cores=points(lambda time: 0.5 * math.exp(-time), 1.0) if "gc_share" in trial.figures else (),
    )
