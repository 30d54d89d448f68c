"""The longest that a trial and its phases may take. Trials keep to these, and the dry run counts them."""

from fairlane.model.kinds import LONGEST_CATCH_UP_S, MOST_TURNS, MOST_WALL_FACTOR, kind_of
from fairlane.model.workload import Workload
from fairlane.study.limits import LONGEST_AUTO_WARMUP_S

LONGEST_JOIN_S = 120.0
LONGEST_FLUSH_S = 180.0  # for a producer's queue that has to be empty before the trial can go on

_HELLO_S, _HELLO_S_AN_INSTANCE = 30, 0.25
_HOLDBACKS_A_TURN = 5  # in its ramp, after its window, and in its drain


def longest_trial_s(workload: Workload, nodes: int = 3, holdback_s: float = 0.0) -> float:
    """Of one client's own work, without the prefill. A trial that reaches it fails.

    `holdback_s` is how long the client's settings let a record wait: its linger and its fetch wait.
    """
    start_s = longest_hello_s(workload) + (LONGEST_JOIN_S if workload.groups else 0)
    ending_s = LONGEST_FLUSH_S + 2 * LONGEST_CATCH_UP_S + MOST_TURNS * _HOLDBACKS_A_TURN * holdback_s
    return start_s + longest_warmup_s(workload) + kind_of(workload).longest_window_s(nodes) + ending_s


def longest_hello_s(workload: Workload) -> int:
    instances = workload.instances + workload.topics * workload.groups * workload.consumers
    return _HELLO_S + int(instances * _HELLO_S_AN_INSTANCE)


def longest_warmup_s(workload: Workload) -> float:
    """An automatic one includes its cold windows."""
    warmup = workload.warmup
    if warmup.seconds is not None:
        return warmup.seconds * (MOST_WALL_FACTOR if kind_of(workload).is_prefilled else 1)
    if warmup.messages is not None:
        return kind_of(workload).longest_count_s(warmup.messages)
    return LONGEST_AUTO_WARMUP_S
