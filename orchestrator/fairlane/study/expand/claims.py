"""The study's `claims`: findings that are stated before the run, so that it can refute them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import BadValueError
from fairlane.model.metrics import METRICS
from fairlane.model.study import Claim, Subject
from fairlane.study.expand.client_list import ClientList
from fairlane.study.expand.scenarios import Scenarios
from fairlane.study.syntax import units, values
from fairlane.study.syntax.fitting import NEEDS
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.tree import Items, Node, Pairs

CLAIM_KEYS = ("id", "text", "of", "over", "metric", "above", "below", "published", "needs")
_EXAMPLE = "{id: C1, of: java batch/16KiB, above: 100k}"
_USUAL_METRIC = Claim.model_fields["metric"].default
_PARTS = ("client", "scenario")
_PARTS_EXAMPLE = "{client: NAME, scenario: ID}"


@dataclass(frozen=True)
class ClaimReader:
    clients: ClientList
    scenarios: Scenarios
    mistakes: Mistakes

    def read_all(self, node: Node) -> tuple[Claim, ...]:
        if not isinstance(node, Items):
            raise BadValueError(f"write a list, each item like {_EXAMPLE}")
        claims = []
        for item in node.items:
            with self.mistakes.at(item.place, "claims"):
                claims.append(self._read(values.pairs(item, _EXAMPLE)))
        return tuple(claim for claim in claims if claim)

    def _read(self, node: Pairs) -> Claim | None:
        fields = values.Fields(node, CLAIM_KEYS, self.mistakes, "claims.")
        claim_id = fields.require("id", values.name, "C1")
        of = fields.require("of", self._of, "CLIENT SCENARIO")
        metric = fields.read("metric", _metric)
        bound = partial(_bound, None if node.get("over") else metric or _USUAL_METRIC)
        read = {
            "text": fields.read("text", values.prose),
            "over": fields.read("over", lambda over: self._over(over, of)) if of else None,
            "metric": metric,
            "above": (above := fields.read("above", bound)),
            "below": (below := fields.read("below", bound)),
            "published": fields.read("published", _published),
            "needs": fields.read("needs", self._needs),
        }
        if not node.get("above") and not node.get("below"):
            raise BadValueError("a claim needs a bound; add `above`, `below` or both")
        if above is not None and below is not None and above >= below:
            raise BadValueError(f"nothing is above {above:g} and below {below:g}; swap the bounds")
        if claim_id is None or of is None:
            return None
        given = {key: value for key, value in read.items() if value is not None}
        return Claim.model_validate({"id": claim_id, "of": of, **given})

    def _of(self, node: Node) -> Subject:
        only_scenario = next(iter(self.scenarios)) if len(self.scenarios) == 1 else None
        return self._subject(node, None, only_scenario)

    def _over(self, node: Node, of: Subject) -> Subject:
        over = self._subject(node, of.client, of.scenario)
        if over == of:
            raise BadValueError("is the same as `of`; name another client or scenario")
        return over

    def _subject(self, node: Node, client: str | None, scenario: str | None) -> Subject:
        """`client` and `scenario` stand in for a part that is left out."""
        if isinstance(node, Pairs):
            named = [values.text(part) for part in values.exact_fields(node, _PARTS, _PARTS_EXAMPLE)]
            return self._checked(*named)
        typed = values.text(node)
        splits = [
            (name, typed[len(name) :].strip()) for name in self.clients.names if typed.startswith(f"{name} ")
        ]
        readings = [
            (name, scenario_id)
            for name, scenario_id in (*splits, (typed, scenario), (client, typed))
            if name is not None and scenario_id is not None
            if name in self.clients.names and scenario_id in self.scenarios
        ]
        if len(set(readings)) > 1:
            raise BadValueError(f"{quoted(typed)} can be read in two ways; write {_PARTS_EXAMPLE}")
        if readings or splits:
            return self._checked(*(readings or splits)[0])
        if " " in typed and typed not in self.scenarios:
            return self._checked(*typed.split(" ", 1))
        if client is None and (typed in self.clients.names or typed in self.scenarios):
            raise BadValueError("names too little; write the client, a space and the scenario's id")
        known = [*self.clients.names, *self.scenarios]
        raise BadValueError(f"the study has no client or scenario {quoted(typed)}; {suggest(typed, known)}")

    def _checked(self, client: str, scenario_id: str) -> Subject:
        if client not in self.clients.names:
            raise BadValueError(
                f"the study has no client {quoted(client)}; {suggest(client, self.clients.names)}"
            )
        if scenario_id not in self.scenarios:
            fix = suggest(scenario_id, self.scenarios)
            raise BadValueError(f"the study has no scenario {quoted(scenario_id)}; {fix}")
        scenario = self.scenarios[scenario_id]
        is_sound = any(spec.client.name == client for spec in self.clients.specs)
        if scenario and is_sound and all(entry.client != client for entry in scenario.entries):
            raise BadValueError(f"{client} does not run {scenario_id}; check `kinds` and `clients`")
        return Subject(client=client, scenario=scenario_id)

    def _needs(self, node: Node) -> dict[str, int]:
        fields = values.Fields(values.pairs(node, "{client_cores: 4}"), NEEDS, self.mistakes, "claims.needs.")
        return {name: least for name, read in NEEDS.items() if (least := fields.read(name, read))}


def _metric(node: Node) -> str:
    typed = values.text(node)
    if typed not in METRICS:
        raise BadValueError(f"there is no metric {quoted(typed)}; {suggest(typed, METRICS)}")
    return typed


def _bound(metric: str | None, node: Node) -> float:
    """Without a metric, it bounds a ratio."""
    typed = values.text(node)
    return units.parse_figure(typed, METRICS[metric]) if metric else units.parse_ratio(typed)


def _published(node: Node) -> float | str:
    with suppress(BadValueError):
        return values.number(node)
    return values.text(node)
