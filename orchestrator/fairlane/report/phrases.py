"""Figures, workloads and commands in words. All of it is plain text; the templates escape it."""

import glob
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from fairlane.analysis import Comparison
from fairlane.analysis.cells import Cell
from fairlane.analysis.numbers import bound_text, number, ratio_text
from fairlane.common.sizes import format_size
from fairlane.common.text import counted, listed
from fairlane.model.kinds import kind_of
from fairlane.model.manifest import Manifest
from fairlane.model.metrics import BY_PROCESS, CPU, METRICS
from fairlane.model.study import Broker, Entry, Scenario
from fairlane.model.workload import Keys, Network, Warmup, Workload
from fairlane.report.findings import Spread, is_number

MISSING = "\N{EN DASH}"


def figure(value: float | None, metric: str, *, unit: bool = True) -> str:
    if value is None or not is_number(value):
        return MISSING
    if metric.endswith("_share"):
        return percent(value)
    if METRICS[metric].is_whole and value == int(value):
        return f"{int(value):,}"
    # The unit decides how the digits are written (1,320 ms, but 1.32k msg/s), even where it is left off.
    text = number(value, METRICS[metric].unit)
    return text if unit else text.removesuffix(METRICS[metric].unit).rstrip()


def span(spread: Spread, metric: str) -> str:
    return f"{figure(spread.min, metric, unit=False)} to {figure(spread.max, metric, unit=False)}"


def percent(share: float) -> str:
    return number(share * 100, "%").replace(" ", "")


def ratio(row: Comparison) -> str:
    return MISSING if row.ratio is None else ratio_text(row.ratio, row.low, row.high, row.metric)


def standing(outcome: str) -> str:
    return {"pass": "holds the limit", "regression": "misses the limit"}.get(outcome, "limit not decided")


def figure_name(metric: str, workload: Workload) -> str:
    basis = " a million messages" if metric == CPU and not workload.rate else ""
    return METRICS[metric].words.topic + basis + ", producer plus consumer" * kind_of(workload).sums(metric)


def by_process(cell: Cell, metric: str) -> dict[str, str]:
    """The parts of a figure that is a sum. Empty for any other, and for a run that stored only the sum."""
    parts = BY_PROCESS[metric] if kind_of(cell.workload).sums(metric) else {}
    return {name: figure(cell.typical(part), part) for name, part in parts.items() if part in cell.figures}


def limits(workload: Workload) -> str:
    """Such as "p99 latency within 50 ms"."""
    return listed(
        f"{'total ' * kind_of(workload).sums(name)}{METRICS[name].words.topic} "
        f"{'of' if METRICS[name].good == 'high' else 'within'} {bound_text(bound, METRICS[name].unit)}"
        for name, bound in workload.limit.items()
    )


def metric_title(metric: str) -> str:
    """Such as "throughput (msg/s)"."""
    described = METRICS[metric]
    return f"{described.label} ({described.unit})" if described.unit else described.label


def some(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def step(old: str, new: str) -> str:
    return f"from {old or '(empty)'} to {new or '(empty)'}"


def sentence_case(text: str) -> str:
    """Leaves "p99" and the rest of the text as they are."""
    return text if text[1:2].isdigit() else text[:1].upper() + text[1:]


def pairs(values: Mapping[str, object], between: str = "=") -> str:
    return ", ".join(f"{name}{between}{value}" for name, value in values.items())


size = partial(format_size, spaced=True)


def conditions(scenario: Scenario, unequal: Iterable[str] = (), of_harness: Sequence[str] = ()) -> list[str]:
    """`unequal` names the guarantees in which its clients differed, and `of_harness` what a harness chose."""
    workload, broker = scenario.workload, scenario.broker
    topics = f"{counted(workload.topics, 'topic')} of " if workload.topics > 1 else ""
    parts = [
        workload.kind,
        workload.goal and f"goal: {METRICS[workload.goal].label}",
        workload.limit and f"limit: {limits(workload)}",
        _payload(workload),
        workload.keys and _keys(workload.keys),
        workload.rate and f"paced at {number(workload.rate, 'msg/s')}",
        workload.is_rate_lowered and f"lowered from {number(workload.wanted_rate, 'msg/s')} to fit the host",
        topics + counted(workload.partitions, "partition"),
        workload.instances > 1 and counted(workload.instances, "instance"),
        *application(scenario),
        workload.groups and _groups(scenario),
        *(fault.text for fault in workload.faults),
        (consumer := next((entry.consumer for entry in scenario.entries if entry.consumer), None))
        and f"consumed by {consumer.client}",
        _prefill(workload) if kind_of(workload).measures_consumer else f"{workload.partitioner} partitioner",
        _matching(scenario, unequal),
        of_harness and f"chosen by a harness, not its library: {', '.join(of_harness)}",
        any(scenario.agreed.values())
        and f"agreed: {'; '.join(map(pairs, filter(None, scenario.agreed.values())))}",
        f"{kind_of(workload).window_words} after {_warmup(workload.warmup)}",
        (len(scenario.entries) > 1 or scenario.turns_with) and f"clients measured {scenario.how_measured}",
        workload.topic_settings and f"topic: {pairs(workload.topic_settings)}",
        cluster(broker),
        workload.network and network(workload.network),
        (workload.replication or 1) > 1 and f"{workload.replication} replicas",
        broker.settings and f"broker: {pairs(broker.settings)}",
    ]
    return [part for part in parts if isinstance(part, str)]


def _matching(scenario: Scenario, unequal: Iterable[str]) -> str:
    left = dict.fromkeys((*unequal, *(each.setting for each in scenario.unmatched)))
    exceptions = f", except {listed(left)}" if left else ""
    if scenario.workload.match:
        return f"settings matched to Java's{exceptions}"
    if scenario.workload.match_guarantees:
        return f"equal guarantees and codec{exceptions}; otherwise each library's defaults unless set"
    return "each library's defaults unless set"


def cluster(broker: Broker) -> str:
    if broker.external:
        return f"an existing cluster over {broker.external.protocol}"
    nodes = f", {broker.nodes} nodes" if broker.nodes > 1 else ""
    return f"Kafka {broker.version} on {broker.storage}{nodes}{', TLS' if broker.tls else ''}"


def network(link: Network) -> str:
    jitter = f" ± {link.jitter_ms} ms" if link.jitter_ms else ""
    bandwidth = f" and {link.bandwidth / 1e6:g} MB/s each way" if link.bandwidth else ""
    return f"a round trip of {link.rtt_ms} ms{jitter}{bandwidth}, through a relay"


def application(scenario: Scenario) -> Iterator[str]:
    workload = scenario.workload
    if drain := workload.drain:
        records, rate = counted(drain.backlog, "record"), number(drain.rate, "msg/s")
        yield (
            f"a backlog of {records}, and {rate} coming in" if drain.rate else f"backlogs of up to {records}"
        )
    if workload.transaction:
        yield workload.transaction.text
    if names := workload.headers.names:
        yield f"{counted(len(names), 'header')} of {size(workload.headers.bytes)} in all"
    if work_s := workload.work.seconds:
        yield f"{1000 * work_s:g} ms of {'sleep' if workload.work.sleep_ns else 'work'} on each record"
    if workload.static_members:
        yield "static members"
    yield from _by_client(scenario, lambda entry: _outstanding(entry.outstanding_in(workload)), "by")
    yield from _by_client(scenario, lambda entry: listed(f"pods of {pod.text}" for pod in entry.pods), "for")


def _by_client(scenario: Scenario, describe: Callable[[Entry], str], joint: str) -> Iterator[str]:
    clients: dict[str, list[str]] = {}
    for entry in scenario.entries:
        clients.setdefault(describe(entry), []).append(entry.client)
    for what, names in clients.items():
        if what:
            yield what + (f" {joint} {listed(names)}" if len(clients) > 1 else "")


def _outstanding(most: int) -> str:
    return {0: "", 1: "synchronous sends"}.get(most, f"at most {most:,} unacknowledged records")


def _keys(keys: Keys) -> str:
    return (
        f"{counted(keys.count, 'key')}, {f'from the field {keys.field}' if keys.field else keys.distribution}"
    )


def _groups(scenario: Scenario) -> str:
    workload = scenario.workload
    ways = {entry.client: entry.commit_in(workload).replace("none", "no") for entry in scenario.entries}
    commits = listed(f"{way} commits by {client}" for client, way in ways.items())
    if len(set(ways.values())) == 1:
        commits = f"{ways.popitem()[1]} commits"
    groups, members = counted(workload.groups, "group"), counted(workload.consumers, "consumer")
    return f"{groups} of {members} on each topic, {commits}"


def _payload(workload: Workload) -> str:
    payload = workload.payload
    if payload.source == "file":
        return f"values from a file, up to {size(payload.size)}"
    if spread := payload.spread:
        return f"{payload.source} values of {size(spread.p50)} at the median and {size(spread.p99)} at p99"
    return f"{size(payload.size)} {payload.source} values"


def _prefill(workload: Workload) -> str:
    prefill = workload.prefill
    codec = "uncompressed" if prefill.codec == "none" else prefill.codec
    amount = size(prefill.size) if kind_of(workload).is_prefilled else "the backlog"
    return f"{amount} in {codec} batches of {size(prefill.batch_size)}"


def _warmup(warmup: Warmup) -> str:
    if warmup.seconds is not None:
        return f"{warmup.seconds:g} s of warm-up"
    if warmup.messages is not None:
        return counted(warmup.messages, "warm-up message")
    return "automatic warm-up"


def rerun_command(manifest: Manifest, scenario_id: str | None = None) -> str:
    """The command that repeats the run, or one scenario of it."""
    typed = manifest.invocation
    words = ["fairlane", typed.command, f"./{typed.study}" if typed.study.startswith("-") else typed.study]
    if typed.clients:
        words += ["--clients", ",".join(typed.clients)]
    for pattern in typed.only if scenario_id is None else [glob.escape(scenario_id)]:
        words += ["--only", pattern]
    if typed.rounds is not None:
        words += ["--rounds", str(typed.rounds)]
    if typed.budget and (scenario_id is None or typed.command == "tune"):
        words += ["--budget", typed.budget]
    if typed.good and typed.bad:
        words += ["--good", typed.good, "--bad", typed.bad]
    if typed.precision:
        words += ["--precision", typed.precision]
    if typed.fit_to:
        words += ["--fit-to", typed.fit_to]
    if scenario_id is None and (
        shard := manifest.shard.title if manifest.shard else manifest.shards and f"N/{manifest.shards}"
    ):
        words += ["--shard", shard]
    for override in typed.overrides:
        words += ["--set", override]
    return shlex.join([*words, "--seed", str(manifest.seed), "--runtime", manifest.runtime])
