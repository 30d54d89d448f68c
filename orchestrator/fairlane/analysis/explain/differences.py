"""The settings in which two clients differ, each as a change to the one that is behind."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from fairlane.analysis.candidates import Edit, as_written
from fairlane.analysis.explain.changes import Change, touches_promise
from fairlane.analysis.explain.gaps import Gap
from fairlane.analysis.settings import is_noise
from fairlane.clients import Library
from fairlane.clients.harness_values import harness_values_of
from fairlane.clients.java_terms import JAVA_SETTINGS, as_number
from fairlane.clients.translation import Translation, in_own_terms
from fairlane.model.kinds import kind_of
from fairlane.model.workload import Role

_BUILT_IN = "builtin.features"  # librdkafka reports it among its settings, but it only tells of the build


def differing_settings(gap: Gap) -> list[Change]:
    changes: list[Change] = []
    for role in _roles(gap):
        is_kin = _share_names(gap, role)
        found = _by_own_names(gap, role) if is_kin else chain(_by_java_names(gap, role), _resets(gap, role))
        owner = "the consumer's " if role == "consume" and kind_of(gap.scenario.workload).is_followed else ""
        changes += (replace(change, label=owner + change.label) for change in found)
    return _with_commit(gap, [*changes, *_options(gap, changes), *_outstanding(gap), *_pods(gap)])


def _pods(gap: Gap) -> Iterator[Change]:
    """Named, and never tried: a larger pod is no fix."""
    ours, theirs = (", ".join(pod.text for pod in side.entry.pods) for side in (gap.behind, gap.ahead))
    if ours != theirs:
        yield Change(_label("pod", ours, theirs))


def _outstanding(gap: Gap) -> Iterator[Change]:
    ours, theirs = (side.entry.outstanding_in(gap.scenario.workload) for side in (gap.behind, gap.ahead))
    library = gap.behind.library("produce")
    if ours != theirs:
        label = _label("outstanding", str(ours or "unlimited"), str(theirs or "unlimited"))
        can_follow = not theirs or (library and "outstanding" in library.features)
        yield Change(label, outstanding=theirs if can_follow else None)


def _with_commit(gap: Gap, changes: list[Change]) -> list[Change]:
    """Another way to commit is one change, with all the settings that follow from it."""
    ours, theirs = (side.entry.commit_in(gap.scenario.workload) for side in (gap.behind, gap.ahead))
    if ours == theirs or not (library := gap.behind.library("consume")):
        return changes
    policies, label = library.settings.consume.commit, _label("commit", ours, theirs)
    values = {**dict.fromkeys(policies.get(ours, {})), **policies.get(theirs, {})}
    others = [each for each in changes if not any(edit.name in values for edit in each.edits)]
    if theirs == "auto" and theirs not in policies:
        return [*others, Change(label, is_promise=True)]
    edits = tuple(Edit("consume", name, value) for name, value in values.items())
    return [*others, Change(label, edits, is_promise=True, commit=theirs)]


def are_kin(gap: Gap) -> bool:
    """Their libraries take the same settings, so that one can be given all of the other's."""
    return all(_share_names(gap, role) for role in _roles(gap))


def are_one_program(gap: Gap) -> bool:
    return all(_is_same_release(gap, role) for role in _roles(gap))


def _roles(gap: Gap) -> tuple[Role, ...]:
    return kind_of(gap.scenario.workload).roles


def _is_same_release(gap: Gap, role: Role) -> bool:
    ours, theirs = gap.behind.client(role), gap.ahead.client(role)
    return (ours.library, ours.release) == (theirs.library, theirs.release)


def _share_names(gap: Gap, role: Role) -> bool:
    if gap.behind.client(role).library == gap.ahead.client(role).library:
        return True
    ours, theirs = gap.behind.library(role), gap.ahead.library(role)
    return bool(ours and theirs and ours.settings.of(role).rules and ours.settings == theirs.settings)


def _label(name: str, ours: str | None, theirs: str | None) -> str:
    return f"{name} {ours or 'unset'} against {theirs or 'unset'}"


def _setting_label(gap: Gap, role: Role, name: str, ours: str | None, theirs: str | None) -> str:
    shown = (
        value and harness_values_of(side.client(role), side.entry, role).label(name, value)
        for side, value in ((gap.behind, ours), (gap.ahead, theirs))
    )
    return _label(name, *shown)


def _by_own_names(gap: Gap, role: Role) -> Iterator[Change]:
    ours, theirs = gap.behind.effective(role), gap.ahead.effective(role)
    given, their_given = gap.behind.given(role), gap.ahead.given(role)
    # Within one release, whatever else differs follows from what was given.
    has_same_defaults = _is_same_release(gap, role) and gap.behind.cell.versions == gap.ahead.cell.versions
    names = given.keys() | their_given.keys() | (set() if has_same_defaults else ours.keys() & theirs.keys())
    for name in sorted(names - {_BUILT_IN}):
        if ours.get(name) == theirs.get(name) or is_noise(name, theirs.get(name, "")):
            continue
        value = their_given.get(name, None if has_same_defaults else theirs.get(name))
        yield Change(
            _setting_label(gap, role, name, ours.get(name), theirs.get(name)),
            (Edit(role, name, value, then=theirs.get(name)),),
            is_promise=touches_promise(gap.behind, role, {name: theirs.get(name)}),
        )


def _by_java_names(gap: Gap, role: Role) -> Iterator[Change]:
    library, version = gap.behind.library(role), gap.behind.client(role).version
    for name, setting in JAVA_SETTINGS[role].items():
        ours, theirs = (side.cell.common.get((role, name)) for side in (gap.behind, gap.ahead))
        if ours is None or theirs is None or ours == theirs:
            continue
        is_plain = theirs in (*setting.choices, "true", "false") or as_number(theirs) is not None
        own = in_own_terms(library, version, role, name, theirs) if library and is_plain else Translation()
        edits = [Edit(role, each, value) for each, value in own.settings.items()]
        edits += [Edit(None, each, value) for each, value in own.options.items()]
        yield Change(
            _setting_label(gap, role, name, ours, theirs),
            tuple(edits),
            touches_promise(gap.behind, role, own.settings),
        )


def _resets(gap: Gap, role: Role) -> Iterator[Change]:
    if not (library := gap.behind.library(role)):
        return
    known = library.settings
    spoken_for = _set_by_fairlane(library, role, gap) | {
        own
        for name in JAVA_SETTINGS[role]
        if (role, name) in gap.ahead.cell.common
        for own in known.native_names(role, name)
    }
    for name, value in gap.behind.given(role).items():
        if name not in spoken_for:
            default = library.unless_set(role).get(name)
            yield Change(
                f"{name} {value}, which {gap.ahead.name} lacks",
                (Edit(role, name, None, then=default),),
                is_promise=touches_promise(gap.behind, role, {name: default}),
                is_reset=True,
            )


def _set_by_fairlane(library: Library, role: Role, gap: Gap) -> set[str | None]:
    workload, role_map, given = gap.scenario.workload, library.settings.of(role), gap.behind.given(role)
    pinned = (role_map.match if workload.match else {}) | role_map.commit.get(
        gap.behind.entry.commit_in(workload), {}
    )
    partitioner = library.settings.partitioner
    return {name for name, value in pinned.items() if given.get(name) == value} | {
        partitioner.setting if partitioner and workload.partitioner != "library" else None
    }


def _options(gap: Gap, known: list[Change]) -> Iterator[Change]:
    role = _roles(gap)[0]
    ours, theirs = gap.behind.library(role), gap.ahead.library(role)
    if not ours or not theirs:
        return
    covered = {edit.name for change in known for edit in change.edits if edit.role is None}
    for name, spec in ours.options.items():
        is_shared = _share_names(gap, role) and name in theirs.options
        value = gap.behind.entry.options.get(name)
        target = gap.ahead.entry.options.get(name) if is_shared else spec.default
        stands_for_setting = any(rule.option == name for rule in ours.settings.consume.rules.values())
        if stands_for_setting and ("consume" not in _roles(gap) or not is_shared):
            continue
        if value != target and name not in covered and (is_shared or spec.use in ("job", "command")):
            shown = [None if each is None else as_written(each) for each in (value, target)]
            label = _label(f"option {name}", *shown) + ("" if is_shared else ", its default")
            yield Change(label, (Edit(None, name, target),), is_reset=not is_shared)
