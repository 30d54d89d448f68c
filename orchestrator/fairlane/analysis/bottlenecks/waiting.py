"""Signs in one trial that a client was waiting: for its own timers, for the connection, or in a queue."""

from itertools import groupby
from statistics import quantiles

from fairlane.clients.java_terms import IN_FLIGHT, IN_FLIGHT_PER_PARTITION, as_number
from fairlane.model.kinds import kind_of
from fairlane.model.trial import Series, Trial

_IDLE_RATE = 0.05  # of the rate while it moves
_LEAST_STALL_S = 0.3
_LEAST_STEPS = 5
_SMALL_REQUEST_BATCHES = 1.5
_BACK_TO_BACK_PER_S = 1000
_LEAST_NETWORK_BUSY = 0.25
_LEAST_SERVING = 0.5  # of the time
_LONG_QUEUE_MS = 20
_QUEUE_OVER_QUICKEST = 10


def stall_share(series: Series | None) -> float:
    """The share of the window in long stretches with next to no messages."""
    points = [point for point in series.rate if point[0] > series.window_start_s] if series else []
    if len(points) < _LEAST_STEPS:
        return 0.0
    step_s = (points[-1][0] - points[0][0]) / (len(points) - 1)
    rates = [rate for _, rate in points]
    idle = _IDLE_RATE * quantiles(rates, n=20, method="inclusive")[-1]
    stalls = (len(list(steps)) for is_idle, steps in groupby(rates, lambda rate: rate <= idle) if is_idle)
    return sum(steps for steps in stalls if (steps + 0.5) * step_s >= _LEAST_STALL_S) / len(points)


def serial_requests_per_s(trial: Trial) -> float:
    """Requests a second on each connection; 0 unless the producer is limited by one batch a request."""
    nodes = len({thread.node for thread in trial.threads if thread.process == "broker"}) or 1
    each = trial.figures.get("requests_per_s", 0) / trial.workload.instances / nodes
    network_busy = 1 - trial.figures.get("network_idle_share", 1)
    is_serial = (
        0 < trial.figures.get("batches_per_request", 0) < _SMALL_REQUEST_BATCHES
        and each >= _BACK_TO_BACK_PER_S
        and network_busy >= _LEAST_NETWORK_BUSY
        and not 0 < connection_share(trial, with_waits=True) < _LEAST_SERVING
    )
    return each if is_serial else 0.0


def linger_ms(trial: Trial) -> float:
    settings = next((worker.common for worker in trial.workers if worker.role == "produce"), {})
    return as_number(settings.get("linger.ms", "")) or 0.0


def queued_ms(trial: Trial) -> float:
    """The p99 wait for an acknowledgement, less linger, jitter and late sends; 0 unless it shows a queue."""
    if "ack_p99_ms" not in trial.figures or not trial.workers:
        return 0.0
    jitter_ms = trial.workload.network.jitter_ms if trial.workload.network else 0
    known_ms = linger_ms(trial) + jitter_ms + trial.figures.get("send_delay_p99_ms", 0)
    waited_ms = trial.figures["ack_p99_ms"] - known_ms
    quickest_ms = max(
        trial.percentiles_ms.get("ack", (0,))[0] - linger_ms(trial), trial.figures.get("rtt_ms", 0)
    )
    return waited_ms if waited_ms >= max(_LONG_QUEUE_MS, _QUEUE_OVER_QUICKEST * quickest_ms) else 0.0


def requests_allowed(trial: Trial) -> float:
    """The lowest cap on a connection's requests in flight. A consumer has one fetch at a time."""
    if kind_of(trial.workload).measures_consumer or not trial.workers:
        return 1
    caps = (as_number(trial.workers[0].common.get(name, "")) for name in (IN_FLIGHT, IN_FLIGHT_PER_PARTITION))
    return min(filter(None, caps), default=1)


def connection_share(trial: Trial, *, with_waits: bool = False) -> float:
    """The share of the time in which a broker works on each connection's requests.

    It serves them one at a time, on a network thread and a handler in turn, so neither shows the limit.
    `with_waits` adds the time in which these threads waited for a CPU.
    """
    serving = [
        each for each in trial.threads if each.process == "broker" and each.thread.startswith("data-plane")
    ]
    workload, nodes = trial.workload, len({each.node for each in serving}) or 1
    if "consume" in kind_of(workload).roles or (workload.replication or 1) > 1:  # others share these threads
        return 0.0
    window_s = trial.figures.get("window_s", 0) if with_waits else 0
    waiting = sum(each.wait_s for each in serving) / window_s if window_s else 0
    return (
        (sum(each.cores for each in serving) + waiting) / workload.instances / min(nodes, workload.partitions)
    )
