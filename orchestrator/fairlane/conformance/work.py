"""Whole trials, which hold a harness's counts against the broker's as every run does."""

from collections.abc import Iterator
from dataclasses import replace

from fairlane.conformance.checker import Checker, Keys, Result
from fairlane.trials.context import TrialContext
from fairlane.trials.kinds.ceiling import run_ceiling
from fairlane.trials.outcome import Outcome
from fairlane.trials.prefill import FilledTopics
from fairlane.trials.trial import ClientTrial

_SPREAD = {"instances": 2, "topics": 2, "partitions": 3, "keys": 1000}
_BURST = 2001


def run(checker: Checker) -> Iterator[Result]:
    library = checker.subject.library
    quick_fetch = {"consumer": checker.subject.honoured("consume", {"fetch.max.wait.ms": "50"})}
    if "produce" in checker.roles:
        yield _trial(checker, "produce", {"kind": "produce", **_SPREAD}, "all that it acknowledged is stored")
    if "consume" in checker.roles:
        scenario = {"kind": "consume", **_SPREAD, **quick_fetch}
        yield _trial(checker, "consume", scenario, "each pass holds every record once, in order")
    if checker.every_role["kind"] == "latency":
        scenario = {**checker.every_role, "stamp": "header", **quick_fetch}
        yield _trial(checker, "header stamps", scenario | _SPREAD, "every record arrives and is timed")
        if "groups" in library.features:
            groups = {"groups": 2, "consumers": 2, "commit": "sync"}
            yield _trial(checker, "groups", scenario | groups, "each group gets every record, and commits")
    if "bursts" in library.features:
        scenario = {"kind": "produce", "instances": 2, "messages": _BURST}
        yield _trial(checker, "bursts", scenario, f"it sends exactly {_BURST:,} records")
    for role in checker.roles if library.null_client else ():
        with checker.context({"kind": role}) as context:
            outcome = run_ceiling(context)
            if outcome.status == "ok" and (context.stored() or not outcome.results.figures["msgs_per_s"]):
                outcome = Outcome("failed", "it must count records, and send none to the broker")
        yield Result.of(f"null client, {role}", outcome, "it runs without a broker")


def with_prefill(context: TrialContext) -> TrialContext:
    if not context.kind.is_prefilled:
        return context
    filled = FilledTopics(context.topics, context.workload, context.pool)
    filled.write(context.cluster, context.run_context.cpus.client)
    return replace(context, filled=filled)


def _trial(checker: Checker, check: str, scenario: Keys, shown: str) -> Result:
    with checker.context(scenario) as context:
        return Result.of(check, ClientTrial(with_prefill(context)).run_alone(), shown)
