"""Where and with what a run was made."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePath
from statistics import median

from fairlane.analysis.numbers import number
from fairlane.common.text import counted, listed
from fairlane.model.cpus import format_cpus
from fairlane.model.manifest import HostFacts, Manifest
from fairlane.model.study import Client, Study
from fairlane.report.findings import Findings, Section
from fairlane.report.phrases import cluster, pairs, size


def host(manifest: Manifest) -> str:
    smallest = f"{len(manifest.hosts)} hosts, the smallest with " if len(manifest.hosts) > 1 else ""
    return smallest + describe_host(manifest.host)


def describe_host(facts: HostFacts) -> str:
    parts = [
        facts.cpu_model,
        f"{counted(facts.cores, 'core')} ({counted(facts.logical_cpus, 'CPU')})",
        size(facts.memory_bytes),
        facts.os,
        f"kernel {facts.kernel}",
    ]
    return ", ".join([*parts, "virtualised"] if facts.virtualised else parts)


def cpu_sets(manifest: Manifest) -> str:
    cpus = manifest.cpus
    sets = {"broker": cpus.broker, "clients": cpus.client, "orchestrator": cpus.orchestrator}
    return "; ".join(f"{name} on {format_cpus(members)}" for name, members in sets.items())


def library_name(client: Client) -> str:
    """Without the path of a user's own library: reports get forwarded."""
    return PurePath(client.library).name


def reported_versions(findings: Findings) -> dict[str, dict[str, str]]:
    """What each client's harness said that it had loaded."""
    seen: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for trial in findings.run.trials:
        for worker in trial.workers:
            for name, version in worker.versions.items():
                seen[trial.entry.of(worker.role).client][name][version] = None
    return {
        client: {name: " or ".join(values) for name, values in seen[client].items()}
        for client in findings.colours
    }


def versions(findings: Findings) -> str:
    """The version numbers alone; flags and the like wait for the end of the page."""
    study, reported = findings.study, reported_versions(findings)
    users = defaultdict(list)
    for client in study.clients:
        loaded = {name: value for name, value in reported[client.name].items() if value[:1].isdigit()}
        library = library_name(client)
        own = loaded.pop("library", None) or loaded.pop(library, client.version)
        own = f"{own} {client.source.title}" if client.source else own
        users[f"{library} {own}" + (f" ({pairs(loaded, ' ')})" if loaded else "")].append(client)
    clients = [
        text + ("" if [user.name for user in sharing] == [sharing[0].library] else f" as {_names(sharing)}")
        for text, sharing in users.items()
    ]
    kafkas = dict.fromkeys(
        "of an existing cluster" if each.broker.external else each.broker.version for each in study.scenarios
    )
    return "; ".join([f"Kafka {listed(kafkas)}", *clients])


def _names(clients: list[Client]) -> str:
    return listed(client.name for client in clients)


def brokers(manifest: Manifest) -> list[str]:
    described = (
        cluster(broker)
        + ("" if broker.external else f", {size(broker.heap)} heap")
        + (f", {pairs(broker.settings)}" if broker.settings else "")
        for broker in (scenario.broker for scenario in manifest.study.scenarios)
    )
    return list(dict.fromkeys(described))


def left_out(manifest: Manifest) -> str:
    own = [scenario for scenario in manifest.study.scenarios if not scenario.broker.external]
    if not own:
        return "Not seen: the cluster's version, settings and CPU, its other load, and the network's."
    relayed = sum(each.workload.network is not None for each in own)
    parts = {
        "a network (loopback)": not relayed,
        "a real network (a relay stands in for it)": relayed == len(own),
        f"a real network (a relay in {counted(relayed, 'scenario')}, else loopback)": 0 < relayed < len(own),
        "a disk (tmpfs)": any(scenario.broker.storage == "tmpfs" for scenario in own),
        "replication (one replica, so acks=all waits for no follower)": all(
            each.workload.replication == 1 for each in own
        ),
    }
    missing = listed(part for part, is_missing in parts.items() if is_missing)
    return f"Left out: {missing}. The figures compare; they are not a cluster's capacity."


@dataclass(frozen=True)
class OnHost:
    client: str
    host: str
    rounds: int
    median: float
    min: float
    max: float


def hosts_note(manifest: Manifest) -> tuple[str, str] | None:
    """A title and its text, where there is anything to say."""
    if manifest.shard:
        return (
            f"Shard {manifest.shard.title}.",
            "It holds a share of the study. `fairlane merge` joins all shards.",
        )
    sentences = []
    if len(manifest.hosts) > 1:
        kinds = len({(each.facts.cpu_model, each.facts.cores) for each in manifest.hosts.values()})
        sentences += [f"They are of {kinds} kinds."] if kinds > 1 else []
        sentences += ["Each ratio compares trials of one host; a median, min or max spans them."]
    if any(host.has_own_cpus is False for host in manifest.hosts.values()):
        sentences += ["Pods shared their CPUs, under a quota."]
    count = len(manifest.hosts)
    return (f"Measured on {counted(count, 'host')}.", " ".join(sentences)) if sentences else None


def described(manifest: Manifest) -> dict[str, str]:
    owning = {True: "; CPUs of its own", False: "; shared CPUs", None: ""}
    return {
        name: f"{describe_host(host.facts)}{owning[host.has_own_cpus]}"
        for name, host in manifest.hosts.items()
    }


def by_host(section: Section) -> list[OnHost]:
    """The headline figure."""
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    for cell in section.cells:
        for trial in sorted(cell.measured, key=lambda trial: trial.host or ""):
            figures[cell.client, trial.host or ""].append(trial.figures[section.headline])
    return [
        OnHost(*key, len(values), median(values), min(values), max(values)) for key, values in figures.items()
    ]


def as_run(study: Study) -> str:
    """A description is written for any host, and a smaller one gets fewer nodes and lower rates."""
    brokers = dict.fromkeys(
        cluster(each.broker) + (", 1 node" if each.broker.nodes == 1 and not each.broker.external else "")
        for each in study.scenarios
    )
    lowered = dict.fromkeys(
        f"{number(each.rate, 'msg/s')} in place of {number(each.wanted_rate)}"
        for each in (scenario.workload for scenario in study.scenarios)
        if each.is_rate_lowered
    )
    return f"This run used {'; '.join(brokers)}." + (
        f" To fit the host it ran at {listed(lowered)}." if lowered else ""
    )
