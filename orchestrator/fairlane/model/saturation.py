"""The one rule for when a side had no time to spare. Searches, verdicts and explanations all ask it."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Literal, NamedTuple

from fairlane.model.trial import ENDED_THREADS, CpuSetUsage, ProcessName, ThreadUsage, Trial

SATURATED = 0.9  # of a core, a CPU set or a pool of threads
_OWN_PART = 0.5  # of a full CPU set; with less, it was the host that filled it
# A broker's thread adds up its idle time only when it wakes, at least every 0.3 s.
_SHORTEST_IDLE_SHARE_S = 1.0
_POOLS = {"network_idle_share": "busiest network thread was", "handler_idle_share": "request handlers were"}

PARTS = ("thread", "cpu", "pool")  # the most telling first
Side = Literal["client", ProcessName]  # a client is its producer and its consumer


class Bottleneck(NamedTuple):
    part: str  # one of PARTS
    subject: str  # with its verb
    measure: str = "busy"

    def text(self, share: float) -> str:
        return f"{self.subject} {share:.0%} {self.measure}" if self.measure else self.subject


# Runs of 0.1.0 hold this as a flag.
_FLAGGED = Bottleneck("cpu", "the broker had no time to spare", "")


def bottlenecks(
    side: Side,
    threads: Sequence[ThreadUsage],
    cpu_sets: Mapping[str, CpuSetUsage],
    figures: Mapping[str, float],
    *,
    is_flagged: bool = False,
) -> dict[Bottleneck, float]:
    """Each with how busy it was, in the order of PARTS."""
    processes = ("producer", "consumer") if side == "client" else (side,)
    found = {
        Bottleneck(
            "thread", f"the {each.owner}'s {each.role} thread {each.thread} was saturated, at", "of a core"
        ): each.cores
        for each in threads
        if each.process in processes and each.cores >= SATURATED and _holds_up_work(each)
    }
    owner = "broker" if side == "broker" else "client"
    cpus = cpu_sets.get(owner)
    if cpus and cpus.busy >= SATURATED and cpus.own >= _OWN_PART:
        found[Bottleneck("cpu", f"the {owner}'s CPUs were")] = cpus.busy
    if side != "broker":
        return found
    # A thread that waits for a CPU which other programs hold is not idle either.
    is_crowded = cpus and cpus.busy - cpus.own >= 1 - SATURATED
    has_idle_shares = not is_crowded and figures.get("window_s", inf) >= _SHORTEST_IDLE_SHARE_S
    for name, pool in _POOLS.items():
        if has_idle_shares and (busy := 1 - figures.get(name, 1)) >= SATURATED:
            found[Bottleneck("pool", f"the broker's {pool}")] = busy
    if is_flagged and not (cpus and (has_idle_shares or cpus.busy >= SATURATED)):
        found[_FLAGGED] = 1
    return found


def bottlenecks_in(trial: Trial, side: Side) -> dict[Bottleneck, float]:
    is_flagged = "broker-bound" in trial.flags
    return bottlenecks(side, trial.threads, trial.cpu_sets, trial.figures, is_flagged=is_flagged)


def first_of(found: Mapping[Bottleneck, float]) -> str | None:
    return next((each.text(share) for each, share in found.items()), None)


def fills_broker(trial: Trial) -> bool:
    step = trial.limiting_step
    return bool(bottlenecks_in(trial, "broker")) or (step is not None and step.limited_by == "broker")


def _holds_up_work(thread: ThreadUsage) -> bool:
    """Work does not queue behind a JIT or a concurrent collector, and ended threads are a sum of many."""
    return thread.role not in ("jit", "gc") and thread.thread != ENDED_THREADS
