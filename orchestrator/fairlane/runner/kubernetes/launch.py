"""From a command line to the folder of a run on Kubernetes. The study is fitted once, to a pod's size."""

import re
import secrets
import sys
from collections.abc import Mapping
from pathlib import Path

from ruamel.yaml import YAML

from fairlane.common.errors import BadValueError, InputError
from fairlane.common.sizes import format_size
from fairlane.host.topology import Core, Topology
from fairlane.model.manifest import HostFacts, Invocation
from fairlane.results.folder import RunFolder
from fairlane.results.starting import start_folder
from fairlane.results.writing import write_whole
from fairlane.runner.kubernetes import objects
from fairlane.runner.kubernetes.cleaning import remember
from fairlane.runner.kubernetes.deployment import Deployment, Target
from fairlane.runner.kubernetes.libraries import libraries_of
from fairlane.runner.planning.create import Proposal, propose_for, unused_folder
from fairlane.runner.planning.dry_run import describe_proposal
from fairlane.runtimes.base import Say
from fairlane.study.syntax.units import parse_size

_BESIDE_THE_BROKER = 2**30  # the rest of its JVM, a client and the orchestrator, at the least
_KEY, _VALUE = r"[\w./-]+", r"[\w.-]*"


def launch(
    invocation: Invocation,
    seed: int | None,
    flags: Mapping[str, object],
    out: Path | None,
    say: Say,
    *,
    dry_run: bool,
) -> RunFolder | None:
    if "image" not in flags:
        raise InputError(
            "--runtime kubernetes needs --image. `make image STUDY=... IMAGE=...` builds one to push."
        )
    target = Target.model_validate(flags)
    _check_nodes(target)
    proposal = _propose(invocation, seed, target)
    libraries = libraries_of(proposal.study, invocation.study, invocation.overrides).sha256
    if dry_run:
        for line in describe_proposal(proposal):
            say(line)
        deployment = _deployment(proposal, target, libraries, None)
        parts = (
            objects.volume(deployment),
            objects.plan(deployment),
            objects.inputs(deployment, is_shown=True),
        )
        YAML().dump_all([*parts, objects.job(deployment)], sys.stdout)
        return None
    from fairlane.runner.kubernetes.cluster import KubernetesApi

    folder, cluster = unused_folder(proposal, out), KubernetesApi(target.context, target.namespace)
    engine = f"Kubernetes {cluster.version()}"
    cluster.check_rights()
    # Later commands must find this cluster, whichever context is current by then.
    target = target.model_copy(update={"context": cluster.context, "namespace": cluster.namespace})
    deployment = _deployment(proposal, target, libraries, engine)
    objects.plan(deployment), objects.inputs(deployment)  # either can be too large
    for note in proposal.study.notes:
        say(f"Note: {note}")
    start_folder(folder, deployment.manifest)
    write_whole(folder.deployment, deployment)
    remember(folder, deployment.name)
    return folder


def _check_nodes(target: Target) -> None:
    for label in (each for each in target.node_selector if not re.fullmatch(f"{_KEY}={_VALUE}", each)):
        raise InputError(f"--node-selector: {label!r} is not one label of a node. Write it as pool=bench.")
    for taint in (each for each in target.tolerate if not re.fullmatch(f"{_KEY}(={_VALUE})?", each)):
        raise InputError(
            f"--tolerate: {taint!r} is not one taint. Write it as dedicated=bench, with no effect."
        )


def _propose(invocation: Invocation, seed: int | None, target: Target) -> Proposal:
    """A cloud's CPU is half a core, so a pod is taken to have half as many cores, and at least two."""
    try:
        memory, cores = parse_size(target.pod_memory), max(2, target.pod_cpus // 2)
    except BadValueError as error:
        raise InputError(f"--pod-memory: {error}") from None
    topology = Topology(
        tuple(Core(0, frozenset(range(first, target.pod_cpus, cores))) for first in range(cores))
    )
    host = HostFacts(
        cpu_model="a pod that has not started",
        logical_cpus=target.pod_cpus,
        cores=cores,
        numa_nodes=1,
        memory_bytes=memory,
        kernel="unknown",
        os="Linux",
    )
    proposal = propose_for(topology, host, invocation, seed, "process", target.parallel)
    if proposal.study.cpus:
        raise InputError(
            "cpus: a pod's CPUs are known only once it runs. Remove the key, or add --set cpus=auto."
        )
    for broker in (scenario.broker for scenario in proposal.study.scenarios):
        needed = (
            broker.heap * broker.nodes
            + broker.storage_size * (broker.storage == "tmpfs")
            + _BESIDE_THE_BROKER
        )
        if broker.external and target.parallel > 1:
            raise InputError(
                "Pods that load one existing cluster together would measure each other. Use --parallel 1."
            )
        if not broker.external and needed > memory:
            raise InputError(
                f"The broker and its storage need a --pod-memory of at least {format_size(needed)}."
            )
    return proposal


def _deployment(
    proposal: Proposal, target: Target, libraries: dict[str, str], engine: str | None
) -> Deployment:
    manifest = proposal.manifest(secrets.token_hex(6), engine=engine, shards=target.parallel)
    return Deployment(
        target=target,
        memory_bytes=proposal.host.memory_bytes,
        manifest=manifest,
        shards=proposal.shards,
        libraries=libraries,
    )
