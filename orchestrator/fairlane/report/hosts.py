"""The hosts of a run that was merged from shards."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from fairlane.common.text import counted
from fairlane.model.manifest import Manifest
from fairlane.report import provenance
from fairlane.report.findings import Section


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
        name: f"{provenance.describe_host(host.facts)}{owning[host.has_own_cpus]}"
        for name, host in manifest.hosts.items()
    }


def by_host(section: Section) -> list[OnHost]:
    """The headline figure. Empty for a scenario that ran on one host."""
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    for cell in section.cells:
        for trial in sorted(cell.measured, key=lambda trial: trial.host or ""):
            figures[cell.client, trial.host or ""].append(trial.figures[section.headline])
    if len({host for _, host in figures}) < 2:
        return []
    return [
        OnHost(*key, len(values), median(values), min(values), max(values)) for key, values in figures.items()
    ]
