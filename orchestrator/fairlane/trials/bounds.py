"""The longest that a trial and its phases may take. Trials keep to these, and the dry run counts them."""

from fairlane.model.faults import CALM_S, LONGEST_OUTAGE_S
from fairlane.model.workload import MOST_TURNS, Workload
from fairlane.study.limits import LONGEST_AUTO_WARMUP_S, LONGEST_CATCH_UP_S, LONGEST_DRAIN_S
from fairlane.trials.kinds.search import MOST_STEPS

LONGEST_JOIN_S = 120.0
LONGEST_FLUSH_S = 180.0  # for a producer's queue that has to be empty before the trial can go on
# On a tiny topic the rests between a consumer's passes would outlast the passes a hundred times over.
MOST_WALL_FACTOR = 4

_HELLO_S, _HELLO_S_AN_INSTANCE = 30, 0.25
_WINDOWS = 3  # one can be cold, and one spoilt by a waiting client
_BETWEEN_STEPS_S = 15.0
_BATCH_FRAMING = 70
_HOLDBACKS_A_TURN = 5  # in its ramp, after its window, and in its drain
# Far below any client that works at all.
_LEAST_RECORDS_PER_S, _LEAST_BYTES_PER_S = 1000, 10e6


def longest_trial_s(workload: Workload, nodes: int = 3, holdback_s: float = 0.0) -> float:
    """Of one client's own work, without the prefill. A trial that reaches it fails.

    `holdback_s` is how long the client's settings let a record wait: its linger and its fetch wait.
    """
    start_s = longest_hello_s(workload) + (LONGEST_JOIN_S if workload.groups else 0)
    ending_s = LONGEST_FLUSH_S + 2 * LONGEST_CATCH_UP_S + MOST_TURNS * _HOLDBACKS_A_TURN * holdback_s
    return start_s + longest_warmup_s(workload) + _longest_window_s(workload, nodes) + ending_s


def longest_hello_s(workload: Workload) -> int:
    instances = workload.instances + workload.topics * workload.groups * workload.consumers
    return _HELLO_S + int(instances * _HELLO_S_AN_INSTANCE)


def longest_warmup_s(workload: Workload) -> float:
    """An automatic one includes its cold windows."""
    warmup = workload.warmup
    if warmup.seconds is not None:
        return warmup.seconds * (MOST_WALL_FACTOR if workload.kind == "consume" else 1)
    if warmup.messages is not None:
        return longest_count_s(workload, warmup.messages)
    return LONGEST_AUTO_WARMUP_S


def longest_count_s(workload: Workload, messages: int) -> float:
    """For a burst, a single pass or a warm-up of so many messages."""
    rate = workload.drain.rate if workload.drain else workload.rate
    waits_s = workload.work.seconds + workload.round_trip_s / (workload.outstanding or _LEAST_RECORDS_PER_S)
    each_s = 1 / _LEAST_RECORDS_PER_S + workload.payload.mean_size / _LEAST_BYTES_PER_S
    each_s += 2 * (waits_s + link_s(workload, workload.fan_out)) + (1 / rate if rate else 0)
    return LONGEST_DRAIN_S + messages * each_s


def link_s(workload: Workload, records: float) -> float:
    """How long the link's bandwidth needs for so many records, uncompressed."""
    bandwidth = workload.network.bandwidth if workload.network else None
    return records * wire_size(workload) / bandwidth if bandwidth else 0.0


def wire_size(workload: Workload) -> float:
    """Of a record that travels in a batch of its own."""
    return workload.payload.mean_size + workload.headers.bytes + _BATCH_FRAMING


def _longest_window_s(workload: Workload, nodes: int) -> float:
    if workload.faults:
        return _longest_faults_s(workload, nodes)
    if workload.kind == "capacity":  # each step can be tried twice
        return 2 * MOST_STEPS * (max(workload.duration_s, workload.hold_s) + _BETWEEN_STEPS_S)
    if workload.drain:
        size = workload.drain.backlog * workload.payload.mean_size
        return LONGEST_DRAIN_S + size / _LEAST_BYTES_PER_S
    if workload.messages:
        return longest_count_s(workload, workload.messages)
    if workload.kind == "consume":
        return (MOST_WALL_FACTOR + _WINDOWS - 1) * workload.duration_s
    return _WINDOWS * max(workload.duration_s, 1 / (workload.rate or 1))


def _longest_faults_s(workload: Workload, nodes: int) -> float:
    over_s = 0.0
    for fault in workload.faults:
        outages = nodes if fault.do == "rolling-restart" else int(fault.hits_broker)
        over_s = max(over_s, fault.at_s) + outages * (fault.down_s + 2 * LONGEST_OUTAGE_S)
    settled_s = over_s + LONGEST_OUTAGE_S + LONGEST_CATCH_UP_S + CALM_S
    load_s = max(workload.duration_s, settled_s)
    audit_s = load_s * (workload.rate or 0) * workload.payload.mean_size / _LEAST_BYTES_PER_S
    return load_s + min(load_s, audit_s)
