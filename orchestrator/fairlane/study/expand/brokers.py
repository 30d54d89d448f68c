"""A scenario's cluster, and whether its workload may run there."""

from collections.abc import Sequence
from pathlib import Path

from fairlane.connection.cluster_file import read_cluster_file
from fairlane.connection.settings import describe_unused
from fairlane.model.kinds import kind_of
from fairlane.model.study import Broker, External, Scenario
from fairlane.model.workload import Network, Workload
from fairlane.study.context import Context
from fairlane.study.expand.host_fit import fitted, per_core
from fairlane.study.expand.variants import Variant

_USUAL = Broker()
_USUAL_TOKEN_LIFE_S = 3600.0
_PROPERTIES = "broker.external.properties"


def read_broker(variant: Variant, context: Context) -> Broker:
    if variant.section("broker.external"):
        return Broker(external=_external(variant, context))
    has_tokens = variant.get("broker.login", "none") == "oauth"
    return Broker(
        version=variant.get("broker.version", _USUAL.version),
        heap=fitted(variant, "broker.heap", _USUAL.heap, context),
        storage=variant.get("broker.storage", _USUAL.storage),
        storage_size=fitted(variant, "broker.storage_size", _USUAL.storage_size, context),
        settings=variant.section("broker.settings"),
        warmup_s=variant.get("broker.warmup", None),
        nodes=int(per_core(variant, "broker.nodes", _USUAL.nodes, context)),
        tls=variant.get("broker.tls", _USUAL.tls),
        token_life_s=variant.get("broker.token_life", _USUAL_TOKEN_LIFE_S) if has_tokens else None,
    )


def read_network(variant: Variant, broker: Broker) -> Network | None:
    network = Network(
        rtt_ms=variant.get("network.rtt", 0),
        jitter_ms=variant.get("network.jitter", 0),
        bandwidth=variant.get("network.bandwidth", None),
    )
    if 2 * network.jitter_ms > network.rtt_ms:
        variant.blame(("network.jitter", "network.rtt"), "can be at most half of network.rtt; lower it")
    if network == Network():
        return None
    if broker.external:
        variant.blame(
            ("network.rtt", "network.bandwidth"), "an existing cluster has a network of its own; remove this"
        )
    return network


def with_links(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Scenarios on loopback share a broker that has a link, so a sweep from 0 ms needs no second start."""
    linked = [each.broker for each in scenarios if each.workload.network]
    return [
        each.model_copy(update={"broker": each.broker.model_copy(update={"link": each.broker in linked})})
        for each in scenarios
    ]


def _external(variant: Variant, context: Context) -> External:
    found, value = External(properties=""), variant.value(_PROPERTIES)
    if value is None:
        paths = tuple(f"broker.external.{name}" for name in variant.section("broker.external"))
        variant.blame(paths, f"needs {_PROPERTIES}; add it, like `properties: client.properties`")
    elif not value.is_bad:
        with context.mistakes.at(value.place, _PROPERTIES):
            found = _described(
                variant,
                context.path(value.parsed, value.place, is_settings_file=True, is_cluster_file=True),
                context,
            )
    if unused := sorted(name for name in variant.section("broker") if not name.startswith("external")):
        context.note(variant.id, f"An existing cluster takes no broker.{', broker.'.join(unused)}.")
    given = variant.section("broker.external")
    return found.model_copy(update={name: given[name] for name in given.keys() - {"properties"}})


def _described(variant: Variant, path: Path, context: Context) -> External:
    if path not in context.cluster_files:
        connection, ignored = read_cluster_file(path)
        external = External(properties=str(path), protocol=connection.protocol, security=connection.security)
        context.cluster_files[path] = external, describe_unused(ignored)
    external, ignored_names = context.cluster_files[path]
    if ignored_names:
        context.note(variant.id, f"Ignored in {path.name}: {ignored_names}.")
    return external


def check_cluster_takes(variant: Variant, workload: Workload, broker: Broker) -> None:
    if not broker.may_run_unpaced and workload.rate is None and not kind_of(workload).needs_rate:
        alternative = "give it a rate" if kind_of(workload).roles == ("produce",) else "use kind: latency"
        variant.blame(
            ("kind",),
            f"this {workload.kind} scenario would load an existing cluster as hard as it can; "
            f"{alternative}, or set broker.external.allow_unpaced: true",
        )
    if broker.external and workload.capacity_share:
        variant.blame(
            ("rate",),
            "a share of capacity needs the broker's CPU time, which an existing cluster does not show; "
            "give a fixed rate",
        )
    if workload.replication is None:
        return
    if not broker.external and workload.replication > broker.nodes:
        variant.blame(
            ("replication",), f"needs {workload.replication} nodes; raise broker.nodes, or lower it"
        )
    paths = ("topic.min.insync.replicas", "broker.settings.min.insync.replicas")
    least = variant.get(paths[0], variant.get(paths[1], "1"))
    if least.isdecimal() and int(least) > workload.replication:
        variant.blame(
            paths, f"is more than the {workload.replication} replicas; lower it, or raise replication"
        )
