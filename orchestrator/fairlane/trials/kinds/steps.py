"""Judges one step of a capacity search, and says which side held it back. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from fairlane.common.text import format_figure
from fairlane.model.metrics import METRICS
from fairlane.model.saturation import bottlenecks, first_of
from fairlane.model.trial import CpuSetUsage, ProcessName, Step, ThreadUsage

_SHORTFALL = 0.01
_END_SHARE = 0.2
_RETENTION = "the broker keeps too little for a backlog at this rate; raise `storage_size`"

MissedBecause = Literal["eviction", "retention", "backlog"]


@dataclass(frozen=True)
class StepReadings:
    rate: float
    is_hold: bool
    # Seconds, and the records that were due but not acknowledged; or acknowledged but not received.
    producer_lag: Sequence[tuple[float, float]]
    consumer_lag: Sequence[tuple[float, float]]
    granularity: float  # the records by which a lag moves even when all is well
    latencies: Mapping[str, float]
    threads: Sequence[ThreadUsage]
    cpu_sets: Mapping[str, CpuSetUsage]
    traffic: Mapping[str, float]
    was_cut: bool = False  # its backlog grew too large to go on
    missed_because: MissedBecause | None = None  # why some of its records never reached the consumer


def growth(lag: Sequence[tuple[float, float]], granularity: float = 0) -> float:
    """Records a second, between the least lag at the start and at the end: a short pause moves neither."""
    count = max(1, round(len(lag) * _END_SHARE))
    if len(lag) < 2:
        return 0.0
    first, last = lag[:count], lag[-count:]
    gained = min(behind for _, behind in last) - min(behind for _, behind in first)
    return gained / (last[0][0] - first[0][0]) if gained > granularity else 0.0


def judge(evidence: StepReadings, limit: Mapping[str, float]) -> Step:
    rate = evidence.rate
    achieved = max(0.0, rate - growth(evidence.producer_lag, evidence.granularity))
    lagging = growth(evidence.consumer_lag, evidence.granularity)
    step = Step(rate=rate, achieved=achieved, is_hold=evidence.is_hold, figures=dict(evidence.latencies))
    over = [name for name, bound in limit.items() if evidence.latencies.get(name, bound + 1) > bound]
    side: ProcessName
    if evidence.missed_because == "retention":  # what it deleted would pass for the consumer's lag
        failure = "retention deleted records that the consumer had yet to read"
        return step.model_copy(update={"failure": failure, "limited_by": "broker", "evidence": _RETENTION})
    if evidence.missed_because == "eviction":
        side, failure = "consumer", "the consumer was put out of its group"
    elif achieved < (1 - _SHORTFALL) * rate:
        side, failure = "producer", f"only {format_figure(achieved)} messages a second were acknowledged"
    elif lagging > _SHORTFALL * rate:
        side, failure = "consumer", f"the consumer fell behind by {format_figure(lagging)} messages a second"
    elif over:
        side, failure = _slow_side(over[0], evidence.latencies), _excess(over[0], evidence.latencies, limit)
    elif evidence.was_cut or evidence.missed_because:
        is_producers = evidence.producer_lag[-1][1] > evidence.consumer_lag[-1][1]
        side, failure = "producer" if is_producers else "consumer", "a stall left a backlog of seconds"
    else:
        return step
    limited_by, text = _blame(side, evidence)
    return step.model_copy(update={"failure": failure, "limited_by": limited_by, "evidence": text})


def _excess(name: str, latencies: Mapping[str, float], limit: Mapping[str, float]) -> str:
    if name not in latencies:
        return f"{METRICS[name].label} could not be measured"
    return f"{METRICS[name].label} was {latencies[name]:,.4g} ms, over the limit of {limit[name]:,.10g}"


def _slow_side(name: str, latencies: Mapping[str, float]) -> ProcessName:
    """Whether most of the time went by before the acknowledgement, or after it."""
    percentile = "p50" if "p50" in name else "p99"
    before = latencies.get(f"ack_{percentile}_ms", latencies.get("send_delay_p99_ms", 0))
    is_after = name.startswith("e2e") and 2 * before < latencies.get(f"e2e_{percentile}_ms", 0)
    return "consumer" if is_after else "producer"


def _blame(side: ProcessName, evidence: StepReadings) -> tuple[ProcessName | None, str]:
    """`side` is where the records waited. That may be for the broker."""
    own, broker = (
        first_of(bottlenecks(process, evidence.threads, evidence.cpu_sets, evidence.traffic))
        for process in (side, "broker")
    )
    if own:
        return side, f"{own}{f', and {broker}' if broker else ''}"
    if broker:
        return "broker", broker
    if side == "consumer":
        return side, "the consumer lagged with CPU to spare, which points to its settings"
    if (
        evidence.latencies.get("ack_p50_ms") is not None
        and growth(evidence.producer_lag) > _SHORTFALL * evidence.rate
    ):
        return (
            "broker",
            "the producer waited for answers with CPU to spare, as under a quota or with few in flight",
        )
    return None, "nothing was saturated"
