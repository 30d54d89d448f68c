"""The conformance kit: whether a harness can be trusted, shown on a real broker."""

from collections.abc import Iterator

from fairlane.conformance import (
    audit,
    batches,
    equal_work,
    protocol,
    service,
    settings,
    timing,
    transactions,
    tuning,
    work,
)
from fairlane.conformance.checker import CheckedLibrary, Checker, Result
from fairlane.conformance.site import open_site
from fairlane.runtimes.base import Say

__all__ = ["CheckedLibrary", "Checker", "Result", "check_library", "run_checks"]


_PARTS = (protocol, work, equal_work, timing, service, audit, settings, batches, transactions, tuning)


def run_checks(checker: Checker) -> Iterator[Result]:
    first = protocol.check_greeting(checker)
    yield first
    if first.outcome != "failed":  # or every other check would wait to fail in the same way
        for part in _PARTS:
            yield from part.run(checker)


def check_library(ref: str, runtime_name: str, say: Say) -> Iterator[Result]:
    """The logs are kept when a check fails."""
    subject = CheckedLibrary.find(ref)
    with (
        open_site(runtime_name, say) as site,
        site.checker(subject, {"kind": subject.library.roles[0]}, logs_requests=True) as checker,
    ):
        for result in run_checks(checker):
            site.keeps_logs |= result.outcome == "failed"
            yield result
