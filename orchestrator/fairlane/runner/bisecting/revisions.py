"""Turns a proposed run into a bisection: its client, its scenario, and the revisions from good to bad."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fairlane.clients import load_library
from fairlane.clients.settings_map import release_numbers
from fairlane.common.errors import InputError
from fairlane.common.redaction import holds_token
from fairlane.model.bisection import Bisection, Revision
from fairlane.model.manifest import LEAST_PROOF_ROUNDS
from fairlane.model.source import Source
from fairlane.model.study import Client, Entry, Study
from fairlane.runner.planning.create import Proposal, builder, propose
from fairlane.runtimes.base import Say
from fairlane.runtimes.builds import list_releases
from fairlane.runtimes.git import Repository
from fairlane.study.syntax.units import parse_budget

_SHORT_HASH = 10
_LONGEST_SUBJECT = 100


def as_bisection(proposal: Proposal, say: Say) -> Proposal:
    study, asked = proposal.study, proposal.invocation
    assert asked.good
    assert asked.bad
    client, entry = _subject(study)
    if client.source:
        revisions = _commits(client.source, asked.good, asked.bad, say)
    else:
        revisions = list(_releases(proposal, client, asked.good, asked.bad, say))
    bisection = Bisection(
        client=client, entry=entry, revisions=tuple(revisions), budget_s=parse_budget(asked.budget or "2h")
    )
    (scenario,) = study.scenarios
    in_turns = scenario.with_workload(interleave=scenario.may_take_turns or scenario.workload.interleave)
    changes = {"claims": (), "gate": {}, "absolute_gate": {}, "sheets": {}, "rounds": LEAST_PROOF_ROUNDS}
    study = study.model_copy(update=changes | {"scenarios": (in_turns.model_copy(update={"unmatched": ()}),)})
    return replace(proposal, study=bisection.study_of(study, 0, -1), bisection=bisection)


def _subject(study: Study) -> tuple[Client, Entry]:
    scenario, *others = study.scenarios
    if others:
        raise InputError(f"bisect follows one scenario's figure. Choose one, as with --only {scenario.id}.")
    if scenario.broker.external:
        raise InputError("bisect cannot tell its load ahead, so it runs only on fairlane's own broker.")
    pairs = [(study.client(entry.client), entry) for entry in scenario.running]
    pairs = [(client, entry) for client, entry in pairs if client.source] or pairs
    if len({(client.library, client.source and client.source.location) for client, _ in pairs}) != 1:
        raise InputError(f"bisect follows one client. Choose one, as with --clients {study.clients[0].name}.")
    return pairs[0]


def _commits(source: Source, good: str, bad: str, say: Say) -> list[Revision]:
    if source.is_package:
        raise InputError("A built package has no history. Give the client a git repository as its `source`.")
    repository = Repository(source, say)
    if not (history := repository.history(repository.commit_of(good), repository.commit_of(bad))):
        raise InputError(
            f"--good {good} must be an ancestor of --bad {bad}. Give the older commit as --good."
        )
    return [
        Revision(
            name=id_[:_SHORT_HASH], commit=id_, subject="" if holds_token(text) else text[:_LONGEST_SUBJECT]
        )
        for id_, text in history
    ]


def _releases(proposal: Proposal, client: Client, good: str, bad: str, say: Say) -> Iterator[Revision]:
    library, asked = load_library(client.library), proposal.invocation
    if not library.releases:
        raise InputError(
            f"{library.name} cannot list its releases. Give the client a git repository as `source`."
        )
    good, bad = (each.removeprefix("v") for each in (good, bad))
    for flag, version in (("--good", good), ("--bad", bad)):
        if not re.fullmatch(r"\d+\.[\w.+-]+", version):
            raise InputError(
                f"{flag} takes a release of {library.name}, such as {library.default_version}. "
                "For commits, give the client a git repository as its `source`."
            )
    if release_numbers(good) >= release_numbers(bad):
        raise InputError(f"--good {good} must be older than --bad {bad}. Give the older release as --good.")
    with builder(proposal, say) as (runtime, scratch):
        listed = list_releases(runtime, library, scratch)
    stable = sorted((each for each in listed if re.fullmatch(r"\d+(\.\d+)*", each)), key=release_numbers)
    between = [
        each for each in stable if release_numbers(good) < release_numbers(each) < release_numbers(bad)
    ]
    for version in (good, *between, bad):
        overrides = (*asked.overrides, f"clients.{client.name}.version={version}")
        study = propose(
            asked.model_copy(update={"overrides": overrides}), proposal.seed, proposal.runtime
        ).study
        entry = next(each for each in study.scenarios[0].entries if each.client == client.name)
        if entry.skip and version in (good, bad):
            raise InputError(f"{library.name} {version} cannot run this scenario: {entry.skip}.")
        yield Revision(name=version, entry=entry)
