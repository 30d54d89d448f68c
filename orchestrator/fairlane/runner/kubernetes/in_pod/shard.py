"""Runs one shard, or goes on with what an earlier pod left of it."""

import gzip
import os
import shutil
import sys
import time
from importlib.metadata import version

from fairlane.host.facts import read_host_facts
from fairlane.host.layout import plan_cpus
from fairlane.host.proc import pin_self
from fairlane.host.topology import Topology, read_topology
from fairlane.model.errors import Exit, FairlaneError, InputError
from fairlane.model.manifest import Host
from fairlane.model.paths import cache_dir
from fairlane.results.folder import RunFolder
from fairlane.results.lock import running_pid
from fairlane.results.reading import read_manifest
from fairlane.runner.create import Proposal, create_run
from fairlane.runner.kubernetes.deployment import PLAN, RESULTS, Deployment
from fairlane.runner.session import note_host, work_on
from fairlane.runtimes.inventory import find_damage, write_inventory


class _PodLog:
    def say(self, line: str) -> None:
        print(line, flush=True)

    def show(self, doing: str, done: int, total: int, left_s: float) -> None:
        """Each trial's line says as much."""


def cpus_to_use(topology: Topology, paid_for: int, index: int) -> frozenset[int]:
    """Under a quota a pod sees all of its node's CPUs. On as many as it pays for, it stays within the quota.

    They are whole cores, and not those of the next shard if that is on the same node.
    """
    cpus = [cpu for core in topology.cores for cpu in sorted(core.cpus)]
    first = index % max(1, len(cpus) // paid_for) * paid_for
    return frozenset(cpus[first : first + paid_for])


def run_shard(deployment: Deployment, index: int) -> None:
    whole, log, topology = deployment.manifest, _PodLog(), read_topology()
    if whole.fairlane_version != version("fairlane"):
        raise InputError(
            f"The image holds fairlane {version('fairlane')}, not {whole.fairlane_version}. Run `make image`."
        )
    has_own_cpus = len(topology.cpus) <= deployment.target.pod_cpus
    pin_self(cpus_to_use(topology, deployment.target.pod_cpus, index))
    host = Host(facts=read_host_facts(), cpus=plan_cpus(read_topology()), has_own_cpus=has_own_cpus)
    # Unpacking an image touches every file, which would have each block hash them all again.
    for build in (each for each in (cache_dir() / "builds").glob("*/") if not find_damage(each)):
        write_inventory(build)

    folder = RunFolder(RESULTS / str(index + 1))
    while running_pid(folder) is not None:  # an index can run twice
        time.sleep(5)
    if not folder.manifest.exists():
        shutil.rmtree(folder.path, ignore_errors=True)
        shard = deployment.shards[index]
        proposal = Proposal(
            whole.invocation, whole.study, host.cpus, host.facts, whole.seed, "process", shard=shard
        )
        create_run(proposal, folder.path, log.say)
    note_host(folder, read_manifest(folder), host)
    work_on(folder, log)


def main() -> int:
    try:
        run_shard(
            Deployment.model_validate_json(gzip.decompress(PLAN.read_bytes())),
            int(os.environ["JOB_COMPLETION_INDEX"]),
        )
    except FairlaneError as error:
        print(error, file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return Exit.OK  # a failed trial is a result, and no reason to run the shard again


if __name__ == "__main__":
    sys.exit(main())
