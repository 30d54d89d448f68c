"""What `tune` may change for each client of a scenario: its library's space, as the study narrows it."""

from collections.abc import Iterator, Sequence

from fairlane.clients import in_java_terms
from fairlane.clients.java_terms import CODEC, IDEMPOTENCE, IN_FLIGHT, as_number
from fairlane.clients.promises import changes_promise, why_never_tuned
from fairlane.clients.reading_back import by_main_name
from fairlane.clients.translation import in_own_terms
from fairlane.model.kinds import kind_of
from fairlane.model.manifest import WIDEST_BLOCK
from fairlane.model.study import Entry, Scenario, SearchPlan
from fairlane.model.workload import Role
from fairlane.study.context import Context
from fairlane.study.expand.entries import EntryReader
from fairlane.study.expand.matching import Readers
from fairlane.study.expand.turns import why_no_turns, workers_of
from fairlane.study.expand.variants import Variant
from fairlane.study.expand.workloads import largest_record
from fairlane.study.syntax.keys import SIDES

_Ranges = dict[str, tuple[str, ...]]


def search_plan(
    scenario: Scenario, variant: Variant, readers: Sequence[Readers], chosen: Sequence[str], context: Context
) -> SearchPlan:
    """`readers` are those of the scenario's entries."""
    running = [
        (entry, each)
        for entry, each in zip(scenario.entries, readers, strict=True)
        if not entry.skip and entry.client in chosen
    ]
    widths = (
        width
        for width in range(WIDEST_BLOCK, 1, -1)
        if not any(why_no_turns(scenario, variant, [workers_of(*each)] * width, context) for each in running)
    )
    in_turns = next(widths, None)
    return SearchPlan(
        spaces={entry.client: dict(_space(entry, each)) for entry, each in running},
        width=in_turns or WIDEST_BLOCK,
        in_turns=in_turns is not None,
    )


def _space(entry: Entry, readers: Readers) -> Iterator[tuple[Role, _Ranges]]:
    for role, reader in readers.items():
        # Neither a drain's producer nor another client's consumer is the client that is measured.
        if entry.of(role) is not entry or not kind_of(reader.workload).takes(f"tune.{SIDES[role]}"):
            continue
        asked = dict(_asked(reader, role))
        usual = reader.library.tuning.of(role, follows=kind_of(reader.workload).is_followed)
        ranges = {reader.library.settings.main_name(name): values for name, values in usual.items()}
        ranges |= dict.fromkeys(_held(reader, role, entry, ranges.keys() - asked.keys()), ()) | asked
        usable = {name: _usable(reader, role, entry, name, values) for name, values in ranges.items()}
        if found := {name: values for name, values in usable.items() if values}:
            yield role, found


def _asked(reader: EntryReader, role: Role) -> Iterator[tuple[str, tuple[str, ...]]]:
    """By the library's own names. A setting that is held has no values."""
    library, version, side = reader.library, reader.spec.client.version, SIDES[role]
    for name, value in reader.section(f"tune.{side}").items():
        if value.parsed is None:
            continue
        own_names = library.settings.native_names(role, name)
        translated = (in_own_terms(library, version, role, name, each).settings for each in value.parsed)
        values = tuple(dict.fromkeys(each[own_names[0]] for each in translated if each))
        if value.parsed and not values:
            reader.context.note(
                reader.variant.id, f"{reader.name} takes none of the values of tune.{side}.{name}."
            )
        yield from ((own, values) for own in own_names[:1])
    for name, value in reader.section(f"tune.native.{side}").items():
        if value.parsed and (refusal := why_never_tuned(library.settings, role, name)):
            reader.context.mistakes.add(value.place, f"tune.native.{side}.{name}", refusal)
        elif value.parsed is not None:
            yield library.settings.main_name(name), value.parsed


def _held(reader: EntryReader, role: Role, entry: Entry, free: set[str]) -> Iterator[str]:
    """Settings that are only a matter of speed elsewhere, and part of a promise here."""
    terms = in_java_terms(reader.library, role, entry.settings[role])
    reasons = {}
    if terms.get(IN_FLIGHT) == "1" and terms.get(IDEMPOTENCE) != "true":
        reasons[IN_FLIGHT] = "more would let a retry reorder records"
    if role == "consume" and entry.commit_in(reader.workload) in ("sync", "async"):
        reasons["max.poll.records"] = "it decides how often the consumer commits"
    for name, reason in reasons.items():
        for own in free.intersection(reader.library.settings.native_names(role, name)):
            text = f"{reader.name} keeps its {own}, since {reason}. To try it, name it under `tune`."
            reader.context.note(reader.variant.id, text)
            yield own


def _usable(
    reader: EntryReader, role: Role, entry: Entry, name: str, values: Sequence[str]
) -> tuple[str, ...]:
    library, settings = reader.library, reader.library.settings
    if name in settings.native_names(role, CODEC):  # only a study can have asked for it
        return tuple(values)
    bounds = [
        "max.request.size",
        *(each for each, rule in settings.of(role).rules.items() if rule.bounds_record),
    ]
    least = largest_record(reader.workload) * any(
        name in settings.native_names(role, each) for each in bounds
    )
    given = by_main_name(library, entry.settings[role])
    return tuple(
        value
        for value in values
        if not changes_promise(library, role, given, {name: value})
        and not 0 < (as_number(value) or 0) < least
    )
