"""Conditions that make one side's figure a bound: in which rounds, in which direction and by how much."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fairlane.analysis.bottlenecks.network import buffer_overruns, fills_relay
from fairlane.analysis.cells import Cell
from fairlane.clients.java_terms import NAGLE
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import CPU, LATENCIES, METRICS, THROUGHPUTS, metrics_of
from fairlane.model.saturation import fills_broker
from fairlane.model.trial import Trial

Direction = Literal["high", "low"]

BROKER_BOUND, RATE_NOT_REACHED, PACED = "broker-bound", "rate-not-reached", "paced"
UNKNOWN = math.inf

_SPEEDS = metrics_of("throughput", "capacity", "duration", "latency")
_WAITS = metrics_of("duration", "latency")  # a small loss of speed can multiply these
_CPU_COSTS = metrics_of("cpu")
_LEAST_LOSS = 0.05  # of a CPU set; a noisy-host flag with less has another cause, such as swap
_LOSS_THAT_MAKES_A_TAIL = 0.1
_MOST_LOSS = 0.9  # the scheduler leaves a runnable client its turn, however busy the CPU
_MOSTLY = 0.5
_SMALL_PART_OF_A_TAIL = 0.1
_BLURRED = math.log(1.25)  # a host that takes most of the time from both sides can hide a gap of this size


@dataclass(frozen=True)
class Condition:
    name: str
    cause: str
    advice: str
    hides: Direction  # without the condition, the figure could be this way from the measured one
    reach: dict[int, float]  # by round: how far, as the log of a factor, or UNKNOWN

    @property
    def text(self) -> str:
        return f"{self.cause}; {self.advice}"


def conditions_of(cell: Cell, metric: str, other: Cell | None = None) -> list[Condition]:
    """`other` ran in the same rounds. What cost both the same does not move their ratio."""
    found = (
        *_cold(cell, metric),
        *_paced(cell, metric),
        *([_broker_bound(cell, metric)] if metric in _SPEEDS else []),
        *(_of_relay(cell, metric) if metric in _SPEEDS and cell.workload.network else ()),
        *_did_less_work(cell, metric),
        *_harness_bound(cell, metric, other),
        *_noisy_host(cell, metric, other),
        *_throttled(cell, metric),
        *_not_converged(cell, metric),
        *_memory_of_fairlane(cell, metric),
        *_records_missing(cell, metric),
    )
    return [condition for condition in found if condition.reach]


def fell_behind(cell: Cell, metric: str) -> Condition | None:
    """The rounds in which a client did not hold its fixed rate. They may have lost their latencies."""

    def is_behind(trial: Trial) -> bool:
        is_lost = metric in LATENCIES and metric in trial.unavailable and metric in cell.figures
        return is_lost or RATE_NOT_REACHED in trial.flags

    if not cell.workload.rate or not (reach := _unknown_where(cell, is_behind)):
        return None
    cause = f"{cell.client} could not hold the rate {_when(cell, reach)}"
    return Condition(RATE_NOT_REACHED, cause, "lower `rate`, or use a capacity scenario", "low", reach)


def overloads_of(cell: Cell, metric: str) -> list[Condition]:
    """The rounds in which a fixed rate was too much, for the broker or for the client."""
    found = (_broker_bound(cell, metric), fell_behind(cell, metric))
    return [condition for condition in found if condition and condition.reach]


def _cold(cell: Cell, metric: str) -> Iterator[Condition]:
    # Whoever fixes the warm-up asks for the figure at that point.
    if metric in (*_SPEEDS, *_CPU_COSTS) and cell.workload.warmup.is_auto:
        reach = _unknown_where(cell, lambda trial: "cold" in trial.flags)
        cause = f"{cell.client} was still cold {_when(cell, reach)}"
        yield Condition("cold", cause, "set a longer `warmup`, or give it more cores", _good(metric), reach)


def _paced(cell: Cell, metric: str) -> Iterator[Condition]:
    if metric in THROUGHPUTS and cell.workload.rate:
        reach = _unknown_where(cell, lambda trial: RATE_NOT_REACHED not in trial.flags)
        cause = "throughput at a fixed rate only restates the rate"
        yield Condition(PACED, cause, "measure it in a scenario without `rate`", "high", reach)


def _broker_bound(cell: Cell, metric: str) -> Condition:
    reach = _unknown_where(cell, fills_broker)
    cause = f"{cell.client} filled the broker {_when(cell, reach)}"
    other_way = "lower `rate`" if cell.workload.rate else "compare `cpu_s_per_million`"
    return Condition(BROKER_BOUND, cause, f"give the broker more cores, or {other_way}", _good(metric), reach)


def _of_relay(cell: Cell, metric: str) -> Iterator[Condition]:
    """A relay ends TCP on both sides, so it flatters what a real network would hold back."""
    good = _good(metric)
    bad: Direction = "low" if good == "high" else "high"
    reach = _unknown_where(cell, fills_relay)
    cause = f"the network's relay was a limit for {cell.client} {_when(cell, reach)}"
    yield Condition("relay-bound", cause, "give the broker more cores, which the relay shares", good, reach)

    overruns = {trial.round: dict(buffer_overruns(trial, cell.broker)) for trial in cell.measured}
    reach = {
        round_: UNKNOWN if metric in _WAITS else math.log(max(factors.values()))
        for round_, factors in overruns.items()
        if factors
    }
    names = " and ".join(dict.fromkeys(name for factors in overruns.values() for name in factors))
    cause = (
        f"on a real network a socket buffer would have held {cell.client} back {_when(cell, reach)}, "
        "which the relay hides"
    )
    yield Condition("socket-buffers", cause, f"raise {names}, or use your own cluster", bad, reach)

    reach = _unknown_where(cell, lambda trial: any(NAGLE in worker.common for worker in trial.workers))
    cause = f"{cell.client} uses {NAGLE}, whose delay the relay hides"
    yield Condition("nagle", cause, "turn it off, or use your own cluster", bad, reach)


def _did_less_work(cell: Cell, metric: str) -> Iterator[Condition]:
    """A client that falls behind sends fewer records, in fuller batches. Both save CPU."""
    if metric in _CPU_COSTS and (behind := fell_behind(cell, metric)):
        yield replace(behind, hides="high")


def _harness_bound(cell: Cell, metric: str, other: Cell | None) -> Iterator[Condition]:
    if cell.workload.rate or metric not in (*metrics_of("throughput", "capacity", "duration"), CPU):
        return
    theirs = _by_round(other, lambda trial: trial.figures.get("ceiling_share", 0))
    reach = {}
    for trial in cell.measured:
        if "harness-bound" in trial.flags:
            share = trial.figures.get("ceiling_share", 1)
            # A harness that is most of the cost also hides a difference when it is so for both.
            reach[trial.round] = _cost(share, theirs.get(trial.round, 0) if share < _MOSTLY else 0)
    cause = f"{cell.client} ran close to its harness's ceiling {_when(cell, reach)}"
    yield Condition("harness-bound", cause, "use larger messages", _good(metric), reach)


def _noisy_host(cell: Cell, metric: str, other: Cell | None) -> Iterator[Condition]:
    if metric not in _SPEEDS:
        return
    their_loss = _by_round(other, _lost_share)
    is_theirs_noisy = _by_round(other, lambda trial: "noisy-host" in trial.flags)
    reach = {}
    for trial in cell.measured:
        loss, theirs = _lost_share(trial), their_loss.get(trial.round, 0)
        # Clients that took turns are not flagged for a loss that they shared.
        if "noisy-host" not in trial.flags and not (trial.workload.interleave and loss >= _LEAST_LOSS):
            continue
        if loss < _LEAST_LOSS:
            reach[trial.round] = 0 if is_theirs_noisy.get(trial.round) else UNKNOWN
        elif metric in _WAITS and loss - theirs >= _LOSS_THAT_MAKES_A_TAIL:
            reach[trial.round] = UNKNOWN
        else:
            reach[trial.round] = max(_cost(min(loss, _MOST_LOSS), theirs), _BLURRED if loss >= _MOSTLY else 0)
    cause = f"the host took time from {cell.client} {_when(cell, reach)}"
    yield Condition("noisy-host", cause, "run it on a quiet host", _good(metric), reach)


def _throttled(cell: Cell, metric: str) -> Iterator[Condition]:
    """A quota stops every thread at once, and hits a client with more threads harder. It never cancels."""
    if metric in (*_SPEEDS, *metrics_of("outage")):
        reach = {trial.round: _cost_of_stops(trial, metric) for trial in cell.measured if _throttled_s(trial)}
        cause = f"a CPU quota throttled {cell.client} {_when(cell, reach)}"
        yield Condition(
            "throttled", cause, "lift the quota, or give the pod CPUs of its own", _good(metric), reach
        )


def _throttled_s(trial: Trial) -> float:
    return max((cpus.throttled_s or 0 for cpus in trial.cpu_sets.values()), default=0)


def _cost_of_stops(trial: Trial, metric: str) -> float:
    """Brief stops cost a rate their share of the window, and a wait at most their whole length."""
    stopped_s, window_s = _throttled_s(trial), trial.phases_s.get("window")
    if not window_s or (share := stopped_s / window_s) >= _LEAST_LOSS:
        return UNKNOWN
    if metric in metrics_of("throughput", "duration"):
        return _cost(share, 0)
    # They barely move a percentile if they hold up few of the messages beyond it. A capacity has its p99.
    percentile = LATENCIES[metric][1] if metric in LATENCIES else 99 if metric == "max_rate" else 100
    if share <= _SMALL_PART_OF_A_TAIL * (1 - percentile / 100):
        return _cost(share, 0)
    waited_ms = 0 if metric == "max_rate" else trial.figures.get(metric)
    return _cost(1000 * stopped_s / waited_ms, 0) if waited_ms else UNKNOWN


def _not_converged(cell: Cell, metric: str) -> Iterator[Condition]:
    if metric != "max_rate":
        return
    reach = {}
    for trial in cell.measured:
        if "not-converged" in trial.flags and (held := trial.figures.get(metric)):
            failed = trial.limiting_step
            reach[trial.round] = math.log(failed.rate / held) if failed and failed.rate > held else UNKNOWN
    cause = f"the search found only a lower bound for {cell.client} {_when(cell, reach)}"
    yield Condition("not-converged", cause, "use longer steps (`duration`), or a quiet host", "high", reach)


def _memory_of_fairlane(cell: Cell, metric: str) -> Iterator[Condition]:
    if metric not in metrics_of("memory"):
        return
    cause = f"the memory of {cell.client} is mostly a heap that fairlane fixes and pre-touches"
    advice = "to learn what it needs, sweep -Xmx in `jvm_flags` and compare throughput"
    yield Condition("fixed-heap", cause, advice, "low", _unknown_where(cell, _has_pretouched_heap))
    if cell.workload.payload.source != "file":
        each = cell.workload.payload.least_pool_bytes
        pools_mb = each * (len(kind_of(cell.workload).roles) if metric == "rss_mb" else 1) / 1e6
        reach = _unknown_where(cell, lambda trial: _MOSTLY < pools_mb / (trial.figures.get(metric) or 1) <= 1)
        cause = f"the memory of {cell.client} is mostly fairlane's pool of payloads"
        yield Condition("payload-pool", cause, "use more `instances`", "low", reach)


def _records_missing(cell: Cell, metric: str) -> Iterator[Condition]:
    """A client that gives up on a record never waits for it. Only `recovery_ms` counts such a record."""
    if metric in (*LATENCIES, "stall_ms", "pause_ms", "handover_ms"):
        counts = ("lost", "failed_sends", "unknown_sends", "skipped_records")
        reach = _unknown_where(cell, lambda trial: any(trial.figures.get(name) for name in counts))
        cause = f"records of {cell.client} never arrived {_when(cell, reach)}"
        yield Condition("records-missing", cause, "compare `recovery_ms`, which counts them", "high", reach)


def _has_pretouched_heap(trial: Trial) -> bool:
    """By the flags that its JVMs report, or else by the option that fairlane's JVM launcher takes."""
    reported = [worker.versions["jvm_flags"] for worker in trial.workers if "jvm_flags" in worker.versions]
    if reported:
        return any(flags.rfind("+AlwaysPreTouch") > flags.rfind("-AlwaysPreTouch") for flags in reported)
    return any("jvm_flags" in entry.options for entry in (trial.entry, trial.entry.of("consume")))


def _lost_share(trial: Trial) -> float:
    return max((cpus.lost for cpus in trial.cpu_sets.values()), default=0)


def _cost(share: float, their_share: float) -> float:
    """The most that losing this share of the time can cost, beyond what the other side lost."""
    if share <= their_share:
        return 0.0
    return math.log((1 - their_share) / (1 - share)) if share < 1 else UNKNOWN


def _good(metric: str) -> Direction:
    return METRICS[metric].good or "low"


def _unknown_where(cell: Cell, holds: Callable[[Trial], bool]) -> dict[int, float]:
    return {trial.round: UNKNOWN for trial in cell.measured if holds(trial)}


def _by_round(cell: Cell | None, reading: Callable[[Trial], float]) -> dict[int, float]:
    trials: Sequence[Trial] = cell.measured if cell else ()
    return {trial.round: reading(trial) for trial in trials}


def _when(cell: Cell, reach: dict[int, float]) -> str:
    return f"in {len(reach)} of {len(cell.measured)} rounds of {cell.scenario}"
