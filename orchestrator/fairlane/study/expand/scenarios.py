"""The study's `scenarios`, expanded and resolved for each client."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairlane.clients.spelling import quoted, suggest
from fairlane.model.kinds import KINDS, kind_of
from fairlane.model.study import Broker, Scenario
from fairlane.model.workload import Workload
from fairlane.study import limits
from fairlane.study.context import Context
from fairlane.study.expand.brokers import read_broker
from fairlane.study.expand.client_list import ClientList, ClientSpec
from fairlane.study.expand.entries import EntryReader
from fairlane.study.expand.matching import Readers, with_entries
from fairlane.study.expand.pods import with_pods
from fairlane.study.expand.search_plan import search_plan
from fairlane.study.expand.turns import with_turns
from fairlane.study.expand.variants import Outline, Variant, expand, read_outline
from fairlane.study.expand.workloads import read_workload
from fairlane.study.syntax import values
from fairlane.study.syntax.fitting import unmet_needs
from fairlane.study.syntax.layers import Layer, LayerReader
from fairlane.study.syntax.tree import Items, Node, Pairs
from fairlane.study.validate.cautions import note_cautions
from fairlane.study.validate.cleanup import check_cleanup
from fairlane.study.validate.faults import check_faults
from fairlane.study.validate.relevance import check_keys_apply, check_options_exist
from fairlane.study.validate.sameness import Planned, check_variants_differ

# By id. None stands for a scenario with a mistake, which claims can still name.
Scenarios = dict[str, Scenario | None]


def read_scenarios(root: Pairs, clients: ClientList, chosen: Sequence[str], context: Context) -> Scenarios:
    mistakes = context.mistakes
    reader = LayerReader(mistakes, clients.names)
    defaults = _defaults(root, reader, context)
    outlines = _outlines(root.get("scenarios"), reader, context)
    _check_count(outlines, clients, context)
    layers = [defaults, *(outline.layer for outline in outlines)]
    for outline in outlines:
        layers += [
            choice.layer for choices in (outline.cases, *outline.sweeps.values()) for choice in choices
        ]
    check_options_exist(clients.specs, layers, context)
    scenarios: Scenarios = {}
    for outline in outlines:
        variants = list(expand(outline, defaults, mistakes))
        check_keys_apply(variants, context)
        planned: list[Planned] = []
        for variant in variants:
            if variant.id in context.variants:
                first = context.variants[variant.id].outline.place
                mistakes.add(outline.place, "name", f"{quoted(variant.id)} is already at {first}; rename one")
            context.variants[variant.id] = variant
            scenarios[variant.id] = _ScenarioResolver(variant, clients, chosen, context).scenario(planned)
        check_variants_differ(planned, context)
    return scenarios


def _defaults(root: Pairs, reader: LayerReader, context: Context) -> Layer:
    layer = reader.read(pair for pair in root if pair.key == "broker")
    if node := root.get("defaults"):
        with context.mistakes.at(node.place, "defaults"):
            layer |= reader.read(values.pairs(node, "{duration: 10s}"))
    return layer


def _outlines(node: Node | None, reader: LayerReader, context: Context) -> list[Outline]:
    if node is None:
        return []
    if not isinstance(node, Items) or not node.items:
        context.mistakes.add(node.place, "scenarios", "write a list, each item starting `- name: ...`")
        return []
    outlines: dict[str, Outline] = {}
    for item in node.items:
        if not isinstance(item, Pairs):
            context.mistakes.add(item.place, "scenarios", "write each like {name: mine, kind: produce}")
            continue
        outline = read_outline(item, reader, context.mistakes)
        if first := outlines.get(outline.name):
            context.mistakes.add(
                item.place, "name", f"{quoted(outline.name)} is already at {first.place}; rename one"
            )
        outlines[f"{outline.name}\n{len(outlines)}" if first else outline.name] = outline
    return list(outlines.values())


def _check_count(outlines: list[Outline], clients: ClientList, context: Context) -> None:
    """Before anything is expanded: a few short sweeps can multiply to billions."""
    count = sum(outline.variant_count for outline in outlines)
    if count > limits.SCENARIOS or count * len(clients.names) > limits.TRIALS:
        largest = max(outlines, key=lambda outline: outline.variant_count)
        passed = (
            f"and the limit is {limits.SCENARIOS:,}"
            if count > limits.SCENARIOS
            else f"which {len(clients.names)} clients make {count * len(clients.names):,} trials a round, "
            f"and the limit is {limits.TRIALS:,} in all"
        )
        text = f"cases and sweeps multiply to {min(count, 10**18):,} scenarios, {passed}; sweep fewer values"
        context.mistakes.add(largest.place, "sweep", text)
        raise context.mistakes.error()


@dataclass(frozen=True)
class _ScenarioResolver:
    variant: Variant
    clients: ClientList
    chosen: Sequence[str]
    context: Context

    def scenario(self, planned: list[Planned]) -> Scenario | None:
        """`planned` gains each client that will run it."""
        variant, context = self.variant, self.context
        if (kind := variant.get("kind", None)) is None:
            first, *others, last = KINDS
            variant.blame(("kind",), f"is missing; add `kind: {first}`, {', '.join(others)} or {last}")
            return None
        broker = read_broker(variant, context)
        workload = read_workload(variant, kind, broker, context)
        if workload.payload.source == "file" and not broker.external:
            broker = broker.model_copy(update={"login": True})
        if workload.faults and broker.nodes > 1:
            broker = broker.model_copy(update={"restartable": True})
        if unmet := unmet_needs(variant.section("needs"), context.host):
            context.note(variant.id, f"{variant.id} is skipped: {unmet}.")
        if not (readers := self._readers(workload, broker)):
            return None
        consumers = [each["consume"] for each in readers if "consume" in each]
        committers = [reader.name for reader in consumers if reader.asked_commit != "none"]
        if committers and not workload.groups:
            workload = read_workload(variant, kind, broker, context, has_committer=True)
            readers = self._readers(workload, broker)
            if not workload.groups and any(
                each.asked_commit != variant.get("commit", "none") for each in consumers
            ):
                context.note(variant.id, f"With no groups, no client commits in {variant.outline.name}.")
        scenario = Scenario(
            id=variant.id,
            name=variant.outline.name,
            description=variant.get("description", ""),
            case=variant.case.label if variant.case else None,
            swept={key: choice.label for key, choice in variant.swept.items()},
            workload=workload,
            broker=broker,
            entries=(),
        )
        scenario = with_entries(scenario, readers, self.chosen, unmet, context)
        scenario = with_pods(scenario, variant, context)
        scenario = with_turns(scenario, variant, readers, self.chosen, context)
        if context.is_tuning:
            plan = search_plan(scenario, variant, readers, self.chosen, context)
            scenario = scenario.model_copy(update={"search": plan})
        planned += (
            Planned(variant, scenario, entry, each)
            for entry, each in zip(scenario.entries, readers, strict=True)
            if not entry.skip and entry.client in self.chosen
        )
        check_cleanup(variant, scenario, context)
        check_faults(variant, scenario, context)
        note_cautions(scenario, {spec.client.name: spec.client for spec in self.clients.specs}, context)
        return scenario

    def _readers(self, workload: Workload, broker: Broker) -> list[Readers]:
        readers = {
            spec.client.name: EntryReader(spec, self.variant, workload, broker, self.context)
            for spec in self.clients.specs
        }
        other = self._consumer_client() if kind_of(workload).takes("consumer_client") else None
        consuming: Readers = {"consume": readers[other.client.name]} if other else {}
        return [
            {**dict.fromkeys(kind_of(workload).roles, readers[spec.client.name]), **consuming}
            for spec in self._taking_part(workload.kind)
        ]

    def _consumer_client(self) -> ClientSpec | None:
        name, names = self.variant.get("consumer_client", None), self.clients.names
        if name is not None and name not in names:
            self.variant.blame(
                ("consumer_client",), f"the study has no client {quoted(name)}; {suggest(name, names)}"
            )
        return next((spec for spec in self.clients.specs if spec.client.name == name), None)

    def _taking_part(self, kind: str) -> list[ClientSpec]:
        names, specs = self.clients.names, self.clients.specs
        chosen = self.variant.get("clients", names)
        unknown = [name for name in chosen if name not in names]
        for name in unknown:
            self.variant.blame(
                ("clients",), f"the study has no client {quoted(name)}; {suggest(name, names)}"
            )
        taking_part = [spec for spec in specs if spec.client.name in chosen and kind in spec.kinds]
        if not taking_part and not unknown and len(specs) == len(names) > 0:
            self.variant.blame(
                ("clients", "kind"), f"no client runs this {kind} scenario; check their `kinds`"
            )
        return taking_part
