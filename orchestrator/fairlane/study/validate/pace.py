"""A rate that arithmetic puts beyond every client gets a note, or an error if it could give no latency."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fairlane.clients.java_terms import CODEC
from fairlane.common.clock import format_duration
from fairlane.common.text import format_figure
from fairlane.model.kinds import LONGEST_CATCH_UP_S, kind_of
from fairlane.model.study import Scenario
from fairlane.study.context import Context

Producers = Mapping[str, Mapping[str, str]]  # each client's settings, in Java's terms


class _Ceiling(NamedTuple):
    rate: float
    key: str
    cause: str
    fix: str


def check_pace(scenario: Scenario, producers: Producers, context: Context) -> None:
    workload = scenario.workload
    if not workload.rate or workload.capacity_share or not producers:
        return
    ceiling = min(_ceilings(scenario, producers), default=None)
    if ceiling is None or workload.rate <= ceiling.rate:
        return
    text = (
        f"no client can hold {format_figure(workload.rate)} msg/s in {scenario.id}, "
        f"since {ceiling.cause} at most {format_figure(ceiling.rate)}"
    )
    backlog_s = workload.duration_s * (workload.rate / ceiling.rate - 1)
    if backlog_s <= LONGEST_CATCH_UP_S:
        context.note(scenario.id, f"By arithmetic {text}. Each will fall behind.")
        return
    context.variants[scenario.id].blame(
        ("rate", ceiling.key),
        f"{text}. One window's backlog would take {format_duration(backlog_s)} to clear; "
        f"lower the rate, or {ceiling.fix}",
    )


def _ceilings(scenario: Scenario, producers: Producers) -> Iterator[_Ceiling]:
    workload, network = scenario.workload, scenario.workload.network
    if work_s := workload.work.seconds:
        yield _Ceiling(
            kind_of(workload).readers / work_s, "work", "the consumers' `work` allows", "add `consumers`"
        )
    compresses = any(terms.get(CODEC, "none") != "none" for terms in producers.values())
    size = workload.payload.mean_size + workload.headers.bytes
    if network and network.bandwidth and size and (workload.payload.source == "random" or not compresses):
        cause = "the link's `bandwidth` allows"
        yield _Ceiling(network.bandwidth / size, "network.bandwidth", cause, "raise the bandwidth")
    caps = [entry.outstanding_in(workload) for entry in scenario.running]
    if workload.round_trip_s and all(caps) and all(terms.get("acks") != "0" for terms in producers.values()):
        rate = max(caps) * workload.instances / workload.round_trip_s
        yield _Ceiling(rate, "outstanding", "`outstanding` and the round trip allow", "raise `outstanding`")
