"""The kinds of trial. Whoever reads a study, estimates a run or writes a report asks here.

How each is carried out is in `trials.kinds`.
"""

from dataclasses import dataclass
from math import ceil, inf
from typing import ClassVar, Literal

from fairlane.common.text import counted
from fairlane.model.metrics import AUDIT, COSTS, LATENCIES, MEMORY, OF_PODS, OF_TRANSACTIONS, THROUGHPUTS
from fairlane.model.workload import CALM_S, GRACE_S, LONGEST_OUTAGE_S, KindName, Role, Workload

TURN_S = 1.0  # of a client that needs no longer
_UNPACED_TURNS, _UNPACED_TURN_S = 3, (2.0, 5.0)  # each costs a ramp and a drain
MOST_TURNS = 20  # in a window; more would cancel little more noise
MOST_STEPS = 12  # of a capacity search, repeats aside
LONGEST_DRAIN_S = 600
LONGEST_CATCH_UP_S = 60.0  # for a producer or a consumer that is behind when its load ends
# On a tiny topic the rests between a consumer's passes would outlast the passes a hundred times over.
MOST_WALL_FACTOR = 4
USUAL_MESSAGES_PER_S = 100_000
PREFLIGHT_RATE = 100.0

_WINDOWS = 3  # one can be cold, and one spoilt by a waiting client
_LEAST_RECORDS_PER_S, _LEAST_BYTES_PER_S = 1000, 10e6  # far below any client that works at all
# Typical times on a cloud VM, for estimates.
_PACED_TURN_COST_S, _UNPACED_TURN_COST_S = 0.6, 2.2
_RESTS_FACTOR = 1.65  # between a consumer's passes
_BETWEEN_STEPS_S, _LONGEST_BETWEEN_STEPS_S = 2.5, 15.0
_AUDIT_S = _BACKLOG_COST_S = 3.0
_USUAL_FAULT_NODES = 3

_PRODUCER = ("native.producer", "outstanding")
_PRODUCER_TUNING = ("tune.producer", "tune.native.producer")
_TUNED_PRODUCER = (*_PRODUCER, *_PRODUCER_TUNING)
_TUNED_CONSUMER = ("consumer", "native.consumer", "tune.consumer", "tune.native.consumer")
_CONSUMER = (*_TUNED_CONSUMER, "groups", "consumers", "commit", "work", "options.api")
_FOLLOWER = (*_CONSUMER, "options.poll_timeout")
_FAULTS = ("faults", "static_members")
_TRANSACTION = ("transaction",)
_PREFILL = ("prefill.batch.size", "prefill.compression.type")
_END_TO_END = tuple(name for name, (histogram, _) in LATENCIES.items() if histogram == "e2e")


@dataclass(frozen=True)
class Kind:
    """A window of `duration` seconds, or of so many `messages`. A kind overrides what differs."""

    workload: Workload

    roles: ClassVar[tuple[Role, ...]]
    keys: ClassVar[tuple[str, ...]]  # of a scenario, beyond those that every kind takes
    own_metrics: ClassVar[tuple[str, ...]] = ()  # likewise
    features: ClassVar[dict[str, str]] = {}  # that a harness needs, each with what it could not do
    needs_rate: ClassVar[bool] = False
    searches_rate: ClassVar[bool] = False  # so each client's other figures are from a rate of its own
    measures_consumer: ClassVar[bool] = False  # unpaced, on records of the reference producer
    is_prefilled: ClassVar[bool] = False  # a block's clients all read one topic, written beforehand
    is_audited: ClassVar[bool] = False  # each record is accounted for, and each member is a process
    has_output: ClassVar[bool] = False  # its consumers send each record on to a second topic
    memory_metric: ClassVar[str] = MEMORY
    activity: ClassVar[str] = "Delivering"  # opens a workload's title
    verb: ClassVar[str] = "delivers"  # ... 280k msg/s

    @classmethod
    def takes(cls, path: str) -> bool:
        """Whether a scenario's key, or one under it, has any effect."""
        of_others = {key for kind in KINDS.values() for key in kind.keys} - set(cls.keys)
        return not any(f"{path}.".startswith(f"{key}.") for key in of_others)

    @classmethod
    def measures(cls, metric: str, *, has_rate: bool) -> bool:
        """Whether it can tell clients apart by this metric. At a fixed rate, throughput cannot."""
        if metric in AUDIT or any(metric in kind.own_metrics for kind in KINDS.values()):
            return metric in cls.own_metrics
        is_paced = has_rate or cls.needs_rate or cls.searches_rate
        return not is_paced if metric in THROUGHPUTS else is_paced or metric not in LATENCIES

    @property
    def is_paced(self) -> bool:
        return self.workload.rate is not None or self.searches_rate

    @property
    def takes_used_workers(self) -> bool:
        """Under `auto`, not where a cold start is part of the figure, nor where reuse is untried or biased.

        A used JVM consumes about 5% faster than a fresh one.
        """
        workload = self.workload
        is_usual = workload.warmup.is_auto and not (workload.messages or workload.groups)
        return workload.reuse == "true" or (
            workload.reuse == "auto" and is_usual and not self.measures_consumer
        )

    @property
    def is_followed(self) -> bool:
        """A consumer reads the records as they are produced."""
        return len(self.roles) > 1

    def sums(self, metric: str) -> bool:
        """Whether the figure is the producer's and the consumer's, added up."""
        return metric in COSTS and self.is_followed

    @property
    def record_stamp(self) -> Literal["none", "prefix", "header"]:
        return self.workload.stamp if "stamp" in self.keys else "none"

    @property
    def readers(self) -> int:
        """How many consumers share one copy of the records."""
        workload = self.workload
        if workload.groups:
            return workload.topics * min(workload.consumers, workload.partitions)
        return 1 if "produce" in self.roles else workload.instances

    @property
    def search_limit(self) -> dict[str, float]:
        """The limits that a search keeps to."""
        limits = self.workload.limit.items() if self.searches_rate else ()
        return {name: bound for name, bound in limits if name in LATENCIES}

    @property
    def judged_limit(self) -> dict[str, float]:
        """The other limits, which are judged after the run."""
        searched = self.search_limit
        return {name: bound for name, bound in self.workload.limit.items() if name not in searched}

    @property
    def headline(self) -> str:
        """The figure that it is about, unless the scenario has a `goal`."""
        return "msgs_per_s"

    @property
    def beside_headline(self) -> tuple[str, ...]:
        """The report shows the first of these that was measured."""
        return ("e2e_p50_ms", "ack_p50_ms", "msgs_per_s") if self.workload.rate else ("mb_per_s",)

    @property
    def why_no_turns(self) -> str | None:
        return (
            "a window of `messages` is timed from the first to the last" if self.workload.messages else None
        )

    @property
    def is_timed(self) -> bool:
        """A shorter `duration` measures the same thing, so a budget may shorten it."""
        return "duration" in self.keys and not self.workload.messages

    @property
    def window_words(self) -> str:
        """They go before "after 5 s of warm-up"."""
        count = self.workload.messages
        return counted(count, "message") if count else f"{self.workload.duration_s:g} s window"

    @property
    def preflight_changes(self) -> dict[str, object]:
        """To its workload, beyond a brief window."""
        return {}

    @property
    def usual_turn_s(self) -> float:
        least_s, most_s = _UNPACED_TURN_S
        return (
            TURN_S
            if self.workload.rate
            else min(max(least_s, self.workload.duration_s / _UNPACED_TURNS), most_s)
        )

    @property
    def usual_window_s(self) -> float:
        """For estimates: from the warm-up's end to the trial's."""
        cost_s = _PACED_TURN_COST_S if self.workload.rate else _UNPACED_TURN_COST_S
        turns = min(ceil(self._measured_s / self.usual_turn_s), MOST_TURNS) if self.workload.interleave else 1
        return self._measured_s + turns * cost_s

    def load_s(self, nodes: int) -> float:
        """How long its load goes on after the warm-up, as caps and storage count. Without its `messages`."""
        return 0 if self.workload.messages else self.workload.duration_s

    def longest_window_s(self, nodes: int) -> float:
        """A trial that takes longer is ended."""
        if self.workload.messages:
            return self.longest_count_s(self.workload.messages)
        return _WINDOWS * max(self.workload.duration_s, 1 / (self.workload.rate or 1))

    def longest_count_s(self, messages: int) -> float:
        """For a burst, a single pass or a warm-up of so many messages."""
        workload, rate = self.workload, self.workload.producer_rate
        waits_s = workload.work.seconds + workload.round_trip_s / (
            workload.outstanding or _LEAST_RECORDS_PER_S
        )
        each_s = 1 / _LEAST_RECORDS_PER_S + workload.payload.mean_size / _LEAST_BYTES_PER_S
        each_s += 2 * (waits_s + workload.link_s(workload.fan_out)) + (1 / rate if rate else 0)
        return LONGEST_DRAIN_S + messages * each_s

    @property
    def _usual_rate(self) -> float:
        work_s = self.workload.work.seconds
        return min(USUAL_MESSAGES_PER_S, self.readers / work_s) if work_s else USUAL_MESSAGES_PER_S

    @property
    def _measured_s(self) -> float:
        return (self.workload.messages or 0) / self._usual_rate or self.workload.duration_s


class Produce(Kind):
    roles = ("produce",)
    keys = (*_TUNED_PRODUCER, *_TRANSACTION, "rate", "duration", "messages")
    own_metrics = OF_TRANSACTIONS
    activity, verb = "Producing", "produces"

    @property
    def headline(self) -> str:
        return "ack_p99_ms" if self.workload.rate else "msgs_per_s"


class Burst(Produce):
    features = {"bursts": "send a fixed number of messages"}


class Consume(Kind):
    roles = ("consume",)
    keys = (*_CONSUMER, *_PREFILL, "prefill.size", "duration", "messages")
    own_metrics = ("peak_rss_mb",)
    measures_consumer = is_prefilled = True
    activity, verb = "Consuming", "consumes"

    @property
    def usual_window_s(self) -> float:
        return self._measured_s * _RESTS_FACTOR

    def longest_window_s(self, nodes: int) -> float:
        if self.workload.messages:
            return super().longest_window_s(nodes)
        return (MOST_WALL_FACTOR + _WINDOWS - 1) * self.workload.duration_s


class Latency(Kind):
    roles = ("produce", "consume")
    keys = (
        *_TUNED_PRODUCER,
        *_FOLLOWER,
        "stamp",
        "consumer_client",
        "rate",
        "duration",
        "messages",
        *_FAULTS,
        *_TRANSACTION,
    )
    own_metrics = (*_END_TO_END, *OF_TRANSACTIONS)
    needs_rate = True
    headline = "e2e_p99_ms"


class Faults(Latency):
    features = {"audit": "report each record's outcome"}
    is_audited = True
    headline = "recovery_ms"
    why_no_turns = "a fault would hit all of them"
    is_timed = False
    preflight_changes = {"faults": ()}

    @classmethod
    def measures(cls, metric: str, *, has_rate: bool) -> bool:
        return metric in (*AUDIT, *LATENCIES, *OF_PODS, "evictions")

    @property
    def beside_headline(self) -> tuple[str, ...]:
        return ("pause_ms", "stall_ms") if self.workload.is_deployed else ("stall_ms",)

    @property
    def usual_window_s(self) -> float:
        return self.load_s(_USUAL_FAULT_NODES) + _AUDIT_S

    def load_s(self, nodes: int) -> float:
        """It outlasts the window until the faults are over."""
        return max(self.workload.duration_s, _usual_faults_s(self.workload, nodes))

    def longest_window_s(self, nodes: int) -> float:
        workload = self.workload
        load_s = max(workload.duration_s, _longest_faults_s(workload, nodes))
        audit_s = load_s * (workload.rate or 0) * workload.payload.mean_size / _LEAST_BYTES_PER_S
        return load_s + min(load_s, audit_s)


def _usual_faults_s(workload: Workload, nodes: int) -> float:
    return max((each.usual_end_s(nodes, workload.consumers) + CALM_S for each in workload.faults), default=0)


def _longest_faults_s(workload: Workload, nodes: int) -> float:
    over_s, members = 0.0, workload.consumers
    for fault in workload.faults:
        each_s = 2 * LONGEST_OUTAGE_S if fault.takes_down else GRACE_S * (fault.do == "stop-consumer")
        over_s = max(over_s, fault.at_s) + fault.steps(nodes, members) * (fault.down_s + each_s)
        members += fault.member_change
    return over_s + LONGEST_OUTAGE_S + LONGEST_CATCH_UP_S + CALM_S


class Capacity(Kind):
    roles = ("produce", "consume")
    keys = (*_TUNED_PRODUCER, *_FOLLOWER, "stamp", "consumer_client", "duration", "hold")
    own_metrics = ("max_rate", *_END_TO_END)
    searches_rate = True
    headline = "max_rate"
    beside_headline = ("e2e_p99_ms",)
    why_no_turns = "each searches for a rate of its own"
    preflight_changes = {"kind": "latency", "rate": PREFLIGHT_RATE}

    @property
    def window_words(self) -> str:
        return f"steps of {self.workload.duration_s:g} s and a hold of {self.workload.hold_s:g} s,"

    @property
    def usual_window_s(self) -> float:
        return MOST_STEPS * (self.workload.duration_s + _BETWEEN_STEPS_S) + self.workload.hold_s

    def load_s(self, nodes: int) -> float:
        return self.workload.duration_s + self.workload.hold_s

    def longest_window_s(self, nodes: int) -> float:
        """Each step can be tried twice."""
        return (
            2 * MOST_STEPS * (max(self.workload.duration_s, self.workload.hold_s) + _LONGEST_BETWEEN_STEPS_S)
        )


class Drain(Kind):
    roles = ("produce", "consume")
    keys: ClassVar[tuple[str, ...]] = (*_PRODUCER, *_FOLLOWER, *_PREFILL, *_FAULTS, "rate", "backlog")
    own_metrics = ("drain_s", "peak_rss_mb")
    measures_consumer = True
    memory_metric = "peak_rss_mb"
    headline = "drain_s"
    beside_headline = ("msgs_per_s",)
    why_no_turns = "each drains a backlog of its own"
    window_words = "until it has caught up,"
    activity, verb = "Catching up on", "consumes"

    @property
    def preflight_changes(self) -> dict[str, object]:
        return {"drain": self.workload.drain and self.workload.drain.model_copy(update={"backlog": 1})}

    @property
    def usual_window_s(self) -> float:
        gain = self._usual_rate - self.workload.producer_rate
        needed_s = self.workload.backlog / gain if gain > 0 else inf
        return _BACKLOG_COST_S + (needed_s if needed_s <= LONGEST_DRAIN_S else self.workload.duration_s)

    def load_s(self, nodes: int) -> float:
        return LONGEST_DRAIN_S

    def longest_window_s(self, nodes: int) -> float:
        return LONGEST_DRAIN_S + self.workload.backlog * self.workload.payload.mean_size / _LEAST_BYTES_PER_S


class DrainUnderFaults(Drain):
    """Its members join with the backlog waiting, as after an outage, so none is warm."""

    keys = (*Drain.keys, "stamp")
    features = Faults.features
    is_audited = True
    window_words = "from joining until it has caught up,"

    @classmethod
    def measures(cls, metric: str, *, has_rate: bool) -> bool:
        of_steady_load = (*LATENCIES, "stall_ms", "recovery_ms")
        return metric == "drain_s" or (
            Faults.measures(metric, has_rate=True) and metric not in of_steady_load
        )

    @property
    def preflight_changes(self) -> dict[str, object]:
        return super().preflight_changes | {"faults": ()}

    @property
    def usual_window_s(self) -> float:
        return max(super().usual_window_s, _usual_faults_s(self.workload, _USUAL_FAULT_NODES)) + _AUDIT_S

    def longest_window_s(self, nodes: int) -> float:
        return 2 * super().longest_window_s(nodes) + _longest_faults_s(self.workload, nodes)


class Pipeline(Kind):
    """Without a rate it drains backlogs. Its figures are those of its members alone."""

    roles = ("produce", "consume")
    keys = (
        *(*_TUNED_CONSUMER, "native.producer", *_PRODUCER_TUNING),
        *(*_FAULTS, *_TRANSACTION, "consumers", "work", "stamp", "rate", "duration", "backlog"),
    )
    features = {"audit": "report each record's outcome", "pipeline": "send what it consumes on"}
    is_audited = has_output = True
    why_no_turns = "each member is a process with a producer of its own"
    activity, verb = "Passing on", "passes on"

    @classmethod
    def measures(cls, metric: str, *, has_rate: bool) -> bool:
        return metric in (*COSTS, *OF_PODS, *OF_TRANSACTIONS, *(_END_TO_END if has_rate else THROUGHPUTS))

    def sums(self, metric: str) -> bool:
        return False

    @property
    def preflight_changes(self) -> dict[str, object]:
        return {"drain": self.workload.drain and self.workload.drain.model_copy(update={"backlog": 100})}

    @property
    def usual_window_s(self) -> float:
        return self.workload.duration_s * _RESTS_FACTOR + _AUDIT_S

    def load_s(self, nodes: int) -> float:
        return MOST_WALL_FACTOR * self.workload.duration_s

    def longest_window_s(self, nodes: int) -> float:
        return self.load_s(nodes) + LONGEST_DRAIN_S


class PacedPipeline(Pipeline):
    headline = "e2e_p99_ms"

    @property
    def preflight_changes(self) -> dict[str, object]:
        return {"faults": ()}

    @property
    def usual_window_s(self) -> float:
        return self.load_s(_USUAL_FAULT_NODES) + _AUDIT_S

    def load_s(self, nodes: int) -> float:
        return Faults(self.workload).load_s(nodes)

    def longest_window_s(self, nodes: int) -> float:
        return 2 * Faults(self.workload).longest_window_s(nodes)


class PipelineUnderFaults(PacedPipeline):
    headline = "recovery_ms"
    beside_headline = ("stall_ms",)
    is_timed = False

    @classmethod
    def measures(cls, metric: str, *, has_rate: bool) -> bool:
        unknown = ("pause_ms", "handover_ms", *set(LATENCIES) - set(_END_TO_END))
        return metric not in unknown and Faults.measures(metric, has_rate=True)


# Those that a study can name.
KINDS: dict[KindName, type[Kind]] = {
    "produce": Produce,
    "consume": Consume,
    "latency": Latency,
    "capacity": Capacity,
    "drain": Drain,
    "pipeline": Pipeline,
}
UNDER_FAULTS: dict[KindName, type[Kind]] = {
    "latency": Faults,
    "drain": DrainUnderFaults,
    "pipeline": PipelineUnderFaults,
}


def kind_of(workload: Workload) -> Kind:
    if workload.faults:
        return UNDER_FAULTS[workload.kind](workload)
    if workload.kind == "pipeline" and workload.rate:
        return PacedPipeline(workload)
    return (Burst if workload.kind == "produce" and workload.messages else KINDS[workload.kind])(workload)
