"""What held a figure back, from evidence that holds for any library."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal, cast

from fairlane.analysis.bottlenecks.application import Cycle, outstanding_share, work_share
from fairlane.analysis.bottlenecks.network import bandwidth_share, fills_relay, requests_in_flight
from fairlane.analysis.bottlenecks.waiting import (
    connection_share,
    queued_ms,
    requests_allowed,
    serial_requests_per_s,
    stall_share,
)
from fairlane.analysis.cells import figures_of
from fairlane.analysis.numbers import number
from fairlane.model.explanation import LimitKind
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import CPU
from fairlane.model.saturation import PARTS, SATURATED, bottlenecks_in
from fairlane.model.trial import Series, Trial

ReadSeries = Callable[[Trial], Series | None]

_HEAVY_GC = 0.25  # of the window
_NEAR_CEILING = 0.8
_BUSY_CONNECTION = 0.75  # of the time; most of the rest goes into handing each request from thread to thread
_FULL_LINK = 0.85
_APPLICATIONS_PART = 0.75
_MOST_OF_CYCLE = 0.5
_THROTTLED = 0.75  # of the periods
_STALLED = 0.2  # of the window
_CROWDED = 0.2  # of a CPU set, lost to steal and foreign load
_TAKEN_OVER = 0.5  # the same, of a set that was not even full
_SIDES: tuple[Literal["client", "broker"], ...] = ("client", "broker")


@dataclass(frozen=True)
class Limit:
    kind: LimitKind
    text: str


def limit_of(trials: Sequence[Trial], series: ReadSeries = lambda _: None) -> Limit:
    """For one client in one scenario. Evidence counts when it holds in more than half of the rounds."""
    if cause := next((each.flags["out-of-memory"] for each in trials if "out-of-memory" in each.flags), None):
        return Limit("out-of-memory", _sentence(cause))
    good = [trial for trial in trials if trial.status == "ok"]
    if not good:
        return Limit("unknown", "No trial succeeded.")
    if of_service := _evictions(good) or _quota(good):
        return of_service
    if not kind_of(good[0].workload).measures(CPU, has_rate=True):
        return Limit("unknown", "No limit is named under faults.")
    if kind_of(good[0].workload).searches_rate:
        return _host(good) or _of_search(good)
    host = _host(good)
    if kept_up := _asked_rate(good):
        queueing = _queueing(good)
        if host:
            return Limit("host" if queueing else "rate", f"{kept_up.text} {host.text}")
        return queueing or kept_up
    # A rate that is near a ceiling which arithmetic gives would be no higher on idle CPUs.
    if ceiling := _full_link(good) or _waits(good, _APPLICATIONS_PART) or _work(good):
        return ceiling
    client = _harness(good) or _gc(good) or next(_saturated(good, "client"), None)
    broker = next(_saturated(good, "broker"), None)
    stalls = _stalls(good, series)
    if not client and not broker:
        client = _outstanding(good, has_stalls=stalls is not None)
    broker = broker or (None if client else _connection(good))
    if host:
        own = client or broker
        return Limit("host", f"{host.text} {own.text}") if own else host
    if not client and (relay := _full_relay(good)):
        return relay
    if not client and not broker and (waiting := _round_trips(good) or stalls):
        return waiting
    if not client and (serial := _serial_requests(good)):
        return Limit(serial.kind, f"{serial.text} {broker.text}") if broker else serial
    if client and broker:
        return Limit("unknown", f"Both sides were at a limit. {client.text} {broker.text}")
    if limit := client or broker:
        return limit
    if not any(trial.threads or trial.cpu_sets for trial in good):
        return Limit("unknown", "No CPU use was recorded.")
    if not any("broker" in trial.cpu_sets for trial in good) and "broker_cores" in good[0].unavailable:
        return Limit(
            "unknown", "The client had CPU to spare in most rounds, and the cluster could not be seen."
        )
    return Limit(
        "unknown", "No thread or CPU set was saturated in most rounds, so the client may have been waiting."
    )


def symptoms_of(trials: Sequence[Trial], series: ReadSeries) -> set[LimitKind]:
    """Every limit for which there is evidence, also where another decides or none does."""
    good = [trial for trial in trials if trial.is_measured]
    found = [limit_of(trials, series)]
    if good:
        signs = (_asked_rate, _gc, _serial_requests)
        found += filter(None, [sign(good) for sign in signs])
        found += (limit for side in _SIDES for limit in _saturated(good, side))
    return {limit.kind for limit in found}


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _evictions(trials: Sequence[Trial]) -> Limit | None:
    """Only where its own work put it out of its group, which the flag's cause then tells after a colon."""
    causes = [cause for trial in trials if ": " in (cause := trial.flags.get("evicted", ""))]
    return Limit("application", _sentence(causes[0])) if 2 * len(causes) > len(trials) else None


def _quota(trials: Sequence[Trial]) -> Limit | None:
    share = _mostly_at_least([trial.figures.get("throttled_share", 0) for trial in trials], _THROTTLED)
    if share is None or (not trials[0].faults and _asked_rate(trials)):
        return None
    return Limit("quota", f"A pod used up its CPU quota in {share:.0%} of the periods.")


def _asked_rate(trials: Sequence[Trial]) -> Limit | None:
    rate = trials[0].workload.rate
    if rate and _in_most(["rate-not-reached" not in trial.flags for trial in trials]):
        return Limit("rate", f"The producer kept up with the asked rate of {number(rate, 'msg/s')}.")
    return None


def _queueing(trials: Sequence[Trial]) -> Limit | None:
    if not (kept_up := _asked_rate(trials)) or not (waited := _mostly(list(map(queued_ms, trials)))):
        return None
    text = f"At p99 its records queued for {number(waited, 'ms')} beyond linger, to be acknowledged."
    broker = next(_saturated(trials, "broker"), None)
    return Limit("queueing", " ".join([kept_up.text, text, *([broker.text] if broker else [])]))


def _work(trials: Sequence[Trial]) -> Limit | None:
    if share := _mostly_at_least(list(map(work_share, trials)), _APPLICATIONS_PART):
        text = f"The application's work on each record took {min(share, 1):.0%} of the consumer's time."
        return Limit("application", text)
    return None


def _outstanding(trials: Sequence[Trial], *, has_stalls: bool) -> Limit | None:
    cycles = list(filter(None, map(Cycle.of, trials)))
    if not cycles or not _mostly_at_least(list(map(outstanding_share, trials)), _APPLICATIONS_PART):
        return None
    if waits := _waits(trials, _MOST_OF_CYCLE):
        return waits
    each = number(median(cycle.ms for cycle in cycles), "ms")
    text = f"{_how_it_waited(trials[0])}, and a record took {each} on average."
    return None if has_stalls else Limit("application", text)


def _waits(trials: Sequence[Trial], least_share: float) -> Limit | None:
    """Linger and round trips, where the application lets only so many records wait for them."""
    cycles = [cycle for cycle in map(Cycle.of, trials) if cycle and cycle.waiting_share >= least_share]
    if 2 * len(cycles) <= len(trials):
        return None
    linger_ms = median(cycle.linger_ms for cycle in cycles)
    round_trip_ms = median(cycle.round_trip_ms for cycle in cycles)
    waits = {"a linger": linger_ms, "a round trip": round_trip_ms}
    spent = " and ".join(f"{name} of {number(ms, 'ms')}" for name, ms in waits.items() if ms)
    records = trials[0].entry.outstanding_in(trials[0].workload) * trials[0].workload.instances
    most = number(1000 * records / (linger_ms + round_trip_ms), "msg/s")
    return Limit(
        "linger" if linger_ms > round_trip_ms else "application",
        f"{_how_it_waited(trials[0])}, and each took {spent}. That allows about {most}.",
    )


def _how_it_waited(trial: Trial) -> str:
    most = trial.entry.outstanding_in(trial.workload)
    waited = "for each send" if most == 1 else f"with {most:,} records unacknowledged"
    return f"The application waited {waited}"


def _stalls(trials: Sequence[Trial], series: ReadSeries) -> Limit | None:
    share = _mostly_at_least([stall_share(series(trial)) for trial in trials], _STALLED)
    if share is None:
        return None
    return Limit("stalls", f"It stood still for {share:.0%} of the window, with CPU to spare.")


def _full_link(trials: Sequence[Trial]) -> Limit | None:
    if share := _mostly_at_least(list(map(bandwidth_share, trials)), _FULL_LINK):
        return Limit("bandwidth", f"Its records took {min(share, 1):.0%} of the link's bandwidth.")
    return None


def _full_relay(trials: Sequence[Trial]) -> Limit | None:
    if _in_most(list(map(fills_relay, trials))):
        return Limit("relay", "The relay that stands in for the network had no CPU time to spare.")
    return None


def _round_trips(trials: Sequence[Trial]) -> Limit | None:
    """A connection with as many requests in flight as it may have, and no side at work."""
    if not trials[0].workload.round_trip_s:
        return None
    least = _BUSY_CONNECTION * requests_allowed(trials[0])
    if not (in_flight := _mostly_at_least(list(map(requests_in_flight, trials)), least)):
        return None
    rtt = number(median(trial.figures["rtt_ms"] for trial in trials), "ms")
    return Limit(
        "round-trips",
        f"It had CPU to spare, and a connection carried {in_flight:.1f} requests in a round trip of {rtt}.",
    )


def _serial_requests(trials: Sequence[Trial]) -> Limit | None:
    if not (each := _mostly(list(map(serial_requests_per_s, trials)))):
        return None
    return Limit(
        "one-request-at-a-time",
        f"It sent {number(each)} requests a second on a connection, of one batch each, "
        "and a broker serves a connection's requests one at a time.",
    )


def _connection(trials: Sequence[Trial]) -> Limit | None:
    if not (share := _mostly_at_least(list(map(connection_share, trials)), _BUSY_CONNECTION)):
        return None
    return Limit(
        "broker-thread",
        f"The broker worked on a connection's requests {min(share, 1):.0%} of the time, and serves them "
        "one at a time. More cores would not help, but more producers would.",
    )


def _of_search(trials: Sequence[Trial]) -> Limit:
    steps = [step for trial in trials if (step := trial.limiting_step)]
    if not steps:
        return Limit("unknown", "No rate failed.")
    ((side, rounds),) = Counter(step.limited_by for step in steps).most_common(1)
    step = next(step for step in steps if step.limited_by == side)
    example = f"At {number(step.rate, 'msg/s')} {step.failure}: {step.evidence}."
    if side is None or 2 * rounds <= len(trials):
        return Limit("unknown", f"No one side was the limit in most rounds. {example}")
    return Limit(side, f"The {side} was the limit in {rounds} of {len(trials)} rounds. {example}")


def _harness(trials: Sequence[Trial]) -> Limit | None:
    # The harness-bound flag starts at a fifth of the ceiling: a doubt, but no proof of the limit.
    share = _mostly_at_least([figures_of(trial).get("ceiling_share", 0) for trial in trials], _NEAR_CEILING)
    if share is None:
        return None
    return Limit("harness", f"The rate was {share:.0%} of what the harness reaches with no client behind it.")


def _gc(trials: Sequence[Trial]) -> Limit | None:
    share = _mostly_at_least([figures_of(trial).get("gc_share", 0) for trial in trials], _HEAVY_GC)
    return (
        None
        if share is None
        else Limit("gc", f"Garbage collection paused the client for {share:.0%} of the window.")
    )


def _saturated(trials: Sequence[Trial], side: Literal["client", "broker"]) -> Iterator[Limit]:
    by_round = [bottlenecks_in(trial, side) for trial in trials]
    for each in sorted(
        {key: None for found in by_round for key in found}, key=lambda key: PARTS.index(key.part)
    ):
        if share := _mostly([found.get(each, 0) for found in by_round]):
            kind = cast(LimitKind, f"{side}-{'cpu' if each.part == 'cpu' else 'thread'}")
            yield Limit(kind, _sentence(each.text(share)))


def _host(trials: Sequence[Trial]) -> Limit | None:
    losses = [f"{lost:.0%} of the {side}'s CPUs" for side in _SIDES if (lost := _lost_share(trials, side))]
    if not losses:
        return None
    return Limit("host", f"The host was busy: work outside the trial took {' and '.join(losses)}.")


def _lost_share(trials: Sequence[Trial], side: Literal["client", "broker"]) -> float | None:
    """What other programs and the hypervisor took of a CPU set, if that is enough to hold a trial back."""
    losses = []
    for usage in (trial.cpu_sets.get(side) for trial in trials):
        lost = usage.lost if usage else 0
        losses.append(lost if usage and (usage.busy >= SATURATED or lost >= _TAKEN_OVER) else 0)
    return _mostly_at_least(losses, _CROWDED)


def _mostly_at_least(values: Sequence[float], threshold: float) -> float | None:
    """The median, if more than half of the values reach the threshold."""
    return median(values) if _in_most([value >= threshold for value in values]) else None


def _mostly(values: Sequence[float]) -> float | None:
    return median(values) if _in_most([value > 0 for value in values]) else None


def _in_most(holds: Sequence[bool]) -> bool:
    return 2 * sum(holds) > len(holds)
