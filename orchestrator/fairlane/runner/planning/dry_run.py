"""What a run would do, in words."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

from fairlane.clients import in_java_terms, load_library
from fairlane.clients.harness_values import harness_values_of
from fairlane.clients.java_terms import as_number, java_would_use
from fairlane.common.clock import format_duration
from fairlane.common.sizes import GIB, format_size
from fairlane.model.cpus import format_cpus
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import METRICS
from fairlane.model.study import Entry, External, Scenario, Study
from fairlane.model.workload import Payload, Role, payload_lines
from fairlane.report.phrases import application, network
from fairlane.runner.planning.create import Proposal
from fairlane.runner.planning.estimate import whole_run_s
from fairlane.runner.planning.shards import shard_s
from fairlane.study.syntax.keys import SIDES
from fairlane.trials.bounds import longest_trial_s

_RESULT_BYTES_A_TRIAL = 30_000
_WAITS: dict[Role, str] = {"produce": "linger.ms", "consume": "fetch.max.wait.ms"}


def describe_proposal(proposal: Proposal) -> Iterator[str]:
    study, cpus = proposal.study, proposal.cpus
    trials = study.planned_trials
    for scenario in study.scenarios:
        yield from _scenario_lines(study, scenario)
        yield from _space_lines(scenario)
        yield ""
    counts = {"scenario": len(study.scenarios)}
    counts |= {} if proposal.tuning else {"round": study.rounds, "trial": trials}
    sizes = ", ".join(f"{count} {noun}{'s' if count != 1 else ''}" for noun, count in counts.items())
    yield f"Study {study.name}: {sizes}"
    yield "Clients: " + ", ".join(f"{each.name} ({each.library} {each.origin})" for each in study.clients)
    yield (
        f"CPUs: broker {format_cpus(cpus.broker)}, orchestrator {format_cpus(cpus.orchestrator)}, "
        f"client {format_cpus(cpus.client)} (for latency, producer {format_cpus(cpus.producer)} "
        f"and consumer {format_cpus(cpus.consumer)})"
    )
    own = [scenario.broker for scenario in study.scenarios if not scenario.broker.external]
    for external in dict.fromkeys(scenario.broker.external for scenario in study.scenarios):
        yield from _cluster_lines(external) if external else ()
    if (moved := study.rounds * sum(each.round_bytes for each in study.scenarios)) and not proposal.tuning:
        yield f"The rounds can move {format_size(moved)} there, replicas included"
    for medium in sorted({broker.storage for broker in own}):
        brokers = [broker for broker in own if broker.storage == medium]
        size = max(each.storage_size for each in brokers)
        heap = max(each.heap * each.nodes for each in brokers)
        yield f"Storage: {size / GIB:.3g} GiB of {medium}, beside a broker heap of {heap / GIB:.3g} GiB"
    if not proposal.tuning:
        yield f"Results: about {max(1, round(trials * _RESULT_BYTES_A_TRIAL / 1e6))} MB"
    seconds = (
        proposal.tuning.budget_s
        if proposal.tuning
        else whole_run_s(study, proposal.fitted_cpus, proposal.seed)
    )
    where = " on one host" if proposal.shards else ""
    yield f"Time: about {format_duration(seconds)}{where}, downloads and builds aside"
    if plan := proposal.sequential:
        sharp = f" or within {plan.precision * 100:g}%" if plan.precision else ""
        limit = f", and for at most {format_duration(plan.budget_s)}" if plan.budget_s else ""
        yield (
            f"That is for {study.rounds} rounds of everything. "
            f"Each comparison goes on until it is decided{sharp}, "
            f"for at most {plan.most_rounds} rounds{limit}"
        )
    for shard in proposal.shards:
        own_s = shard_s(study, proposal.seed, shard, proposal.fitted_cpus)
        here = ", which runs here" if shard == proposal.shard else ""
        yield f"Shard {shard.title}{here}: {shard.trials} trials, about {format_duration(own_s)}"
    if proposal.invocation.fit_to:
        yield f"Fitted as by --fit-to {proposal.invocation.fit_to}"
    yield f"Runtime: {proposal.runtime}"
    yield from (f"Note: {note}" for note in study.notes)


def _space_lines(scenario: Scenario) -> Iterator[str]:
    for client, space in scenario.search.spaces.items() if scenario.search else ():
        for role, ranges in space.items():
            yield f"  To tune in the {SIDES[role]} of {client}:"
            yield from (f"    {name}: {', '.join(values)}" for name, values in ranges.items())


def _cluster_lines(external: External) -> Iterator[str]:
    yield (
        f"Existing cluster: {external.properties}, {external.protocol}; topics start with {external.prefix}-"
    )
    per_s, total = format_size(external.max_bytes_per_s), format_size(external.max_total_bytes)
    yield (
        f"Caps: {per_s} a second, {total} in all, "
        f"{external.max_partitions:,} partitions, {external.max_instances:,} instances"
    )
    if external.allow_unpaced:
        yield "What runs unpaced can pass the first cap. The run stops once it reaches the second"


def _scenario_lines(study: Study, scenario: Scenario) -> Iterator[str]:
    workload = scenario.workload
    keys, share, broker = workload.keys, workload.capacity_share, scenario.broker
    facts = [
        workload.kind,
        _payloads(workload.payload),
        keys and keys.field and f"{keys.count:,} keys from {keys.field}",
        f"{workload.topics * workload.partitions} partitions",
        workload.instances > 1 and f"{workload.instances} instances",
        workload.rate and f"{workload.rate:,.10g} msg/s",
        share and f"or {100 * share:g}% of capacity if that is less",
        workload.groups
        and f"{workload.groups} x {workload.consumers} consumers a topic, commit {workload.commit}",
        workload.goal and f"goal {workload.goal}",
        *(f"{name} {METRICS[name].bound_words} {bound:,.10g}" for name, bound in workload.limit.items()),
        *application(scenario),
        *(fault.text for fault in workload.faults),
        workload.messages and f"{workload.messages:,} messages",
        kind_of(workload).takes("duration") and not workload.messages and f"{workload.duration_s:g} s",
        broker.nodes > 1 and f"Kafka {broker.version}, {broker.nodes} nodes",
        workload.network and network(workload.network),
        broker.tls and "TLS",
        f"tokens that last {broker.token_life_s:g} s" if broker.token_life_s else broker.login and "a login",
    ]
    yield f"{scenario.id}: {', '.join(fact for fact in facts if isinstance(fact, str))}"
    if len(scenario.entries) > 1:
        yield f"  the clients are measured {scenario.how_measured}"
    if scenario.running:
        longest_s = max(_longest_s(study, scenario, entry) for entry in scenario.running)
        yield f"  a trial that is not over after {format_duration(longest_s)} is ended"
    for role, agreed in scenario.agreed.items():
        yield f"  agreed for every {role}r: {' '.join(f'{name}={value}' for name, value in agreed.items())}"
    for each in scenario.unmatched:
        yield f"  not matched: the {each.role}r's {each.setting} is {_by_value(each.values)}"
    for entry in scenario.entries:
        yield from (f"  {entry.client} {line}" for line in _entry_lines(study, entry))


def _longest_s(study: Study, scenario: Scenario, entry: Entry) -> float:
    waits_ms = 0.0
    for role, name in _WAITS.items():
        if role in entry.settings:
            client = study.client(entry.of(role).client)
            library = load_library(client.library).at(client.version, entry.of(role).options)
            terms = java_would_use(role, in_java_terms(library, role, entry.settings[role]))
            waits_ms += as_number(terms.get(name, "")) or 0
    return longest_trial_s(scenario.workload, scenario.broker.nodes, waits_ms / 1000)


def _payloads(payload: Payload) -> str:
    if payload.file:
        return _sample(payload.file)
    if payload.spread:
        return f"{payload.source} payloads of {_spread(payload.sizes)}"
    return f"{payload.source} payloads of {payload.size} B"


@cache
def _sample(file: str) -> str:
    sizes = [len(line) for line in payload_lines(Path(file).read_bytes())]
    return f"payloads from {file} ({len(sizes):,} of {_spread(sizes)})"


def _spread(sizes: Sequence[int]) -> str:
    return f"{min(sizes):,} to {max(sizes):,} B, mean {fmean(sizes):,.0f}"


def _by_value(values: Mapping[str, str]) -> str:
    return "; ".join(
        f"{value} for {', '.join(client for client in values if values[client] == value)}"
        for value in dict.fromkeys(values.values())
    )


def _entry_lines(study: Study, entry: Entry) -> Iterator[str]:
    if entry.skip:
        yield f"is skipped: {entry.skip}"
        return
    for role, settings in entry.settings.items():
        chosen = harness_values_of(study.client(entry.of(role).client), entry, role).values
        listed = " ".join(f"{name}={value}" for name, value in sorted(settings.items()) if name not in chosen)
        by = f" ({entry.of(role).client})" if entry.of(role) is not entry else ""
        yield f"{role}r{by}: {listed or 'its own defaults'}"
        if chosen:
            yield f"{role}r, in the harness: " + " ".join(f"{name}={value}" for name, value in chosen.items())
    if commit := entry.of("consume").commit:
        yield f"commit: {commit}"
    if options := " ".join(
        f"{name}={value}" for name, value in entry.options.items() if value not in ([], False)
    ):
        yield f"options: {options}"
