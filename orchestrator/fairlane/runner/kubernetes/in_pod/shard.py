"""Runs one shard, or goes on with what an earlier pod left of it."""

import gzip
import os
import secrets
import sys
import traceback
from importlib.metadata import version

from fairlane import __version__
from fairlane.common.errors import Exit, FairlaneError, InputError
from fairlane.common.files import cache_dir
from fairlane.host.facts import host_id, read_host_facts
from fairlane.host.layout import plan_cpus
from fairlane.host.proc import pin_self
from fairlane.host.topology import read_topology
from fairlane.model.manifest import Host
from fairlane.model.trial import Trial
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.reading import read_manifest
from fairlane.results.writing import writing_to
from fairlane.runner.kubernetes.deployment import AT_WORK, JOB_ID, PLAN, RESULTS, Deployment
from fairlane.runner.kubernetes.in_pod import claims
from fairlane.runner.kubernetes.in_pod.memory import guarding_memory
from fairlane.runner.kubernetes.libraries import check_image
from fairlane.runner.planning.create import Proposal, create_run
from fairlane.runner.session import note_host, work_on
from fairlane.runtimes.inventory import find_damage, write_inventory


class _PodLog:
    def __init__(self, folder: RunFolder) -> None:
        self._journal = Journal(folder)
        self._earlier_events = len(self._journal.read())
        self._is_at_work = False

    def say(self, line: str, trial: Trial | None = None) -> None:
        print(line, flush=True)

    def show(self, doing: str, done: int, total: int, left_s: float) -> None:
        """Only the end of the preflight, for which `run` waits. Each trial's line says the rest."""
        if self._is_at_work:
            return
        if any(each.event == "ready" for each in self._journal.read()[self._earlier_events :]):
            self._is_at_work = True
            self.say(AT_WORK)


def run_shard(deployment: Deployment, index: int, job_id: str) -> None:
    whole, topology, folder = deployment.manifest, read_topology(), RunFolder(RESULTS / str(index + 1))
    if whole.fairlane_version != __version__:
        raise InputError(
            f"The image holds fairlane {version('fairlane')}, not {whole.fairlane_version}. Run `make image`."
        )
    check_image(deployment.libraries)
    paid_for = deployment.target.pod_cpus
    with claims.shard(RESULTS, index), claims.cpus(RESULTS, host_id(whole.seed), topology, paid_for) as cpus:
        if deployment.loads_existing_cluster:
            claims.only_start(RESULTS, job_id)
        pin_self(cpus)
        has_own_cpus = len(topology.cpus) <= paid_for
        host = Host(facts=read_host_facts(), cpus=plan_cpus(read_topology()), has_own_cpus=has_own_cpus)
        # Unpacking an image touches every file, which would have each block hash them all again.
        for build in (each for each in (cache_dir() / "builds").glob("*/") if not find_damage(each)):
            write_inventory(build)
        log = _PodLog(folder)
        if not folder.manifest.exists():
            shard = deployment.shards[index]
            proposal = Proposal(
                whole.invocation, whole.study, host.cpus, host.facts, whole.seed, "process", shard=shard
            )
            # A rename never replaces a folder with content, also on a volume whose locks do not work.
            draft = create_run(proposal, RESULTS / f"starting-{secrets.token_hex(6)}", log.say)
            with writing_to(folder.path):
                draft.path.rename(folder.path)
        note_host(folder, read_manifest(folder), host)
        with guarding_memory():
            work_on(folder, log, is_unattended=True)


def main() -> int:
    """The Job tries again after HOST_UNFIT, and not after a failed preflight or bad input."""
    try:
        run_shard(
            Deployment.model_validate_json(gzip.decompress(PLAN.read_bytes())),
            int(os.environ["JOB_COMPLETION_INDEX"]),
            os.environ[JOB_ID],
        )
    except FairlaneError as error:
        print(error, file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except Exception:
        traceback.print_exc()
        return Exit.HOST_UNFIT
    return Exit.OK  # a failed trial is a result, and no reason to run the shard again


if __name__ == "__main__":
    sys.exit(main())
