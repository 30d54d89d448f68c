"""The study's `gate`: how much worse than the baseline a client may be, and how bad outright."""

from dataclasses import dataclass, field

from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import BadValueError
from fairlane.model.metrics import COUNTS, JUDGED, METRICS, Metric
from fairlane.study.syntax import units, values
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.tree import Node, is_null

_MOST_PERCENT = 100  # by which a figure can fall


@dataclass
class GateLimits:
    shares: dict[str, float] = field(default_factory=dict)
    absolute: dict[str, float] = field(default_factory=dict)


def read_gate(node: Node, mistakes: Mistakes) -> GateLimits:
    gate = GateLimits()
    for pair in values.pairs(node, "{msgs_per_s: 15%}"):
        with mistakes.at(pair.place, f"gate.{pair.key}"):
            if pair.key not in (known := (*JUDGED, *COUNTS)):
                raise BadValueError(f"not a metric that can get better or worse; {suggest(pair.key, known)}")
            for item in [] if is_null(pair.value) else values.list_of(lambda each: each)(pair.value):
                _add(gate, METRICS[pair.key], item)
    return gate


def _add(gate: GateLimits, metric: Metric, node: Node) -> None:
    if metric.name in COUNTS:
        gate.absolute[metric.name] = values.count(0, 10**12)(node)
        return
    typed = values.text(node)
    is_share = _is_share(typed, metric)
    limits = gate.shares if is_share else gate.absolute
    if metric.name in limits:
        raise BadValueError(f"takes one limit of each sort, like [15%, {units.example_of(metric)}]")
    limits[metric.name] = _share(typed, metric) if is_share else values.figure(metric)(node)


def _is_share(typed: str, metric: Metric) -> bool:
    if not typed.strip()[-1:].isdigit():
        return "%" in typed
    bare = units.parse_figure(typed, metric)
    if bare >= 1 and (metric.good == "low" or bare <= _MOST_PERCENT):
        raise BadValueError(
            f"{quoted(typed)} could be a percentage or a value; "
            f"write it like 15% or {units.example_of(metric)}"
        )
    return bare < 1


def _share(typed: str, metric: Metric) -> float:
    share = units.parse_share(typed)
    if share <= 0:
        raise BadValueError("give the share by which it may get worse, above 0, like 15%")
    if share >= 1 and metric.good == "high":
        raise BadValueError("it can never fall by 100% or more; give a smaller share")
    return share
