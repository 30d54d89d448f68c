"""One short trial through the relay, and all that could be seen of it from outside."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isclose
from statistics import median
from typing import Any

from fairlane.clients import in_java_terms
from fairlane.clients.java_terms import IN_FLIGHT_PER_PARTITION, MOST_IN_FLIGHT, as_number
from fairlane.conformance.broker_view import Batch, RequestLog, stored_batches
from fairlane.conformance.checker import Checker, Keys
from fairlane.conformance.relay import Relay, SeenRequests
from fairlane.conformance.work import with_prefill
from fairlane.model.workload import Role
from fairlane.study.syntax.keys import SIDES
from fairlane.trials.context import TrialContext
from fairlane.trials.outcome import Outcome
from fairlane.trials.trial import Preflight

Verdict = tuple[bool, str]  # whether it is in force, and what was seen
_LEAST_INEXACT = 10


@dataclass(frozen=True)
class Probe:
    role: Role
    scenario: Keys
    checked: dict[str, str]  # settings that must take effect
    helping: dict[str, str] = field(default_factory=dict)  # those that only make an effect show
    reported: tuple[str, ...] = ()  # settings whose reported value must be true, whoever chose it
    stalls: bool = False


@dataclass
class Seen:
    checker: Checker
    probe: Probe
    context: TrialContext
    given: dict[str, str]
    outcome: Outcome
    log: RequestLog
    traffic: SeenRequests

    @property
    def reported(self) -> dict[str, str]:
        return self.outcome.evidence.workers[0].common

    @cached_property
    def batches(self) -> list[Batch]:
        return stored_batches(self.context.cluster.connection.bootstrap, self.context.topics[0], 0)

    def in_requests(self, kind: str, wanted: object, read: Callable[[Any], list[object]]) -> Verdict:
        found = [str(value) for request in self.log.requests(kind) for value in read(request)]
        text = f"the request log shows {', '.join(sorted(set(found))) or 'no such request'}"
        if (number := as_number(str(wanted))) is None or number < _LEAST_INEXACT:
            return set(found) == {str(wanted)}, text
        # kafka-go adds an answer's framing to a size, and derives a wait from a deadline.
        usual = median(as_number(value) or 0 for value in found or ["0"])
        return isclose(usual, number, rel_tol=0.001), text

    def in_fetches(self, field: str, wanted: object) -> Verdict:
        return self.in_requests("FETCH", wanted, lambda request: [request.get(field)])


@contextmanager
def observe(checker: Checker, probe: Probe) -> Iterator[Seen]:
    """Its topic lasts until the block ends."""
    role, given = probe.role, checker.subject.honoured(probe.role, probe.helping | probe.checked)
    scenario = {"kind": role, "payload": "text", "match": False, SIDES[role]: given, **probe.scenario}
    if probe.stalls:
        scenario["warmup"] = "1.5s"  # the stall is over before the window
    with checker.context(scenario) as empty:
        context, log = with_prefill(empty), RequestLog(checker.run_context.folder.broker_log)
        library, own = context.harness.library, context.entry.settings[role]
        promised = as_number(in_java_terms(library, role, own).get(IN_FLIGHT_PER_PARTITION, "")) or 1
        stall_for = int(min(promised, MOST_IN_FLIGHT)) if probe.stalls else 0
        with Relay(context.cluster.connection.bootstrap, stall_for) as relay:
            outcome = Preflight(through(relay, context)).run_alone()
        yield Seen(checker, probe, context, given, outcome, log, relay.traffic)


def through(relay: Relay, context: TrialContext) -> TrialContext:
    address = {context.harness.library.settings.bootstrap: relay.bootstrap}
    settings = {role: own | address for role, own in context.entry.settings.items()}
    return replace(context, entry=context.entry.model_copy(update={"settings": settings}))
