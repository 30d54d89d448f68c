"""`fairlane clients table`: each experiment on each library, with one start of each broker."""

import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import groupby

from fairlane.clients import builtin_libraries, load_library
from fairlane.clients.behaviours import QUESTIONS, Finding, Question
from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import InputError
from fairlane.conformance.checker import CheckedLibrary, Checker
from fairlane.conformance.site import Site, open_site
from fairlane.conformance.table.experiments import EXPERIMENTS
from fairlane.runtimes.base import Say

_SIDE_BY_SIDE = 3


def find_out(refs: Sequence[str], only: Sequence[str], runtime_name: str, say: Say) -> list[Finding]:
    for name in only:
        if name not in QUESTIONS:
            raise InputError(f"--only: there is no experiment {quoted(name)}; {suggest(name, QUESTIONS)}")
    refs = refs or [name for name in builtin_libraries() if load_library(name).hashed]
    subjects = [CheckedLibrary.find(ref) for ref in dict.fromkeys(refs)]
    questions = [name for name in EXPERIMENTS if not only or name in only]
    found: dict[Question, list[Finding]] = {}
    with open_site(runtime_name, say) as site:
        for subject in subjects:
            site.build(subject)
        for setup, own in groupby(questions, lambda name: EXPERIMENTS[name].setup):
            with site.checker(subjects[0], setup.scenario, logs_requests=setup.logs_requests) as checker:
                checkers = [replace(checker, subject=subject) for subject in subjects]
                found |= {name: _ask_all(site, name, checkers) for name in own}
    return [found[name][index] for index in range(len(subjects)) for name in QUESTIONS if name in found]


def _ask_all(site: Site, question: Question, checkers: Sequence[Checker]) -> list[Finding]:
    if not EXPERIMENTS[question].mostly_waits:
        return [_ask(site, question, checker) for checker in checkers]
    with ThreadPoolExecutor(_SIDE_BY_SIDE) as threads:
        return list(threads.map(partial(_ask, site, question), checkers))


def _ask(site: Site, question: Question, checker: Checker) -> Finding:
    subject, (answer, seen) = checker.subject, EXPERIMENTS[question].run(checker)
    library = subject.library
    site.say(f"{library.name} {QUESTIONS[question]}: {answer} ({seen})")
    site.keeps_logs |= answer == "unknown"
    return Finding(
        library=library.name,
        version=subject.version,
        question=question,
        answer=answer,
        seen=seen.partition(". Its log is")[0],
        cause=library.usage.causes.get(question, "") if answer == "no" else "",
        command=f"fairlane clients table {shlex.quote(f'{subject.ref}@{subject.version}')} --only {question}",
    )
