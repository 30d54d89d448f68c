"""Makes a migration sheet from a service's settings file and two libraries' settings maps."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import get_args

from fairlane.clients import Library, in_java_terms, load_library, split_version
from fairlane.clients.agreement import GUARANTEES
from fairlane.clients.behaviours import QUESTIONS, answers_of
from fairlane.clients.client_settings import ClientSettings
from fairlane.clients.harness_values import without_harness
from fairlane.clients.java_terms import IDEMPOTENCE, JAVA_SETTINGS, contradictions
from fairlane.clients.settings_map import Changes, RoleMap
from fairlane.clients.translation import Request, honours, why_not_honoured
from fairlane.clients.usage import Ability
from fairlane.common.errors import BadValueError, InputError, Place
from fairlane.connection.settings import SettingsFile, Unused, by_reason
from fairlane.model.study import RoleSheet, Sheet, Shift
from fairlane.model.workload import Role
from fairlane.study.expand import service_file
from fairlane.study.expand.service_file import ROLES, Use, read_service_file, uses_in
from fairlane.study.syntax import values
from fairlane.study.syntax.keys import reader_of
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.tree import Scalar

_PARTITIONER = "partitioner"
_REASONS = {
    service_file.OF_CONNECTION: "part of the connection; carry it over by hand",
    service_file.OF_SCENARIO: "about the group and its offsets; carry it over by hand",
    service_file.UNKNOWN: "not in fairlane's settings maps; carry it over by hand",
}
_IN_WORDS = {"2147483647": "unlimited"}


@dataclass(frozen=True)
class Release:
    library: Library  # with the settings map of this version
    version: str

    def __str__(self) -> str:
        return f"{self.library.name} {self.version}"

    def has(self, ability: Ability) -> str:
        return self.library.usage.has(ability, self.version)

    def by_api(self) -> dict[str, "Release"]:
        if (block := self.library.usage.block) is None:
            return {"": self}
        changes = Changes(**{role: RoleMap(defaults=values) for role, values in block.defaults.items()})
        library = replace(self.library, settings=self.library.settings.changed_by(changes))
        return {
            f"without a {block.key} block": self,
            f"with a {block.key} block": replace(self, library=library),
        }


def translate_file(path: Path, source: str, target: str) -> Sheet:
    """The libraries are NAME, NAME@VERSION or a folder. Raises InputError."""
    mistakes = Mistakes()
    with mistakes.at(Place(str(path)), ""):
        old, new = _release(source, "--from"), _release(target, "--to")
        file = read_service_file(path, old.library, old.library)
        return sheet_of(file, path.name, old, new)
    raise mistakes.error()


def sheet_of(file: SettingsFile, name: str, source: Release, target: Release) -> Sheet:
    """Raises BadValueError."""
    source, target = (replace(each, library=without_harness(each.library)) for each in (source, target))
    before, _ = uses_in(file, source.library, source=source.library)
    after, unused = uses_in(file, target.library, source=source.library)
    roles, carried = [], []
    for role in ROLES:
        if role in source.library.roles and role in target.library.roles:
            moves = {api: _Move(role, *pair, before, after) for api, pair in _apis(file, source, target)}
            roles.append(_merged({api: move.sheet() for api, move in moves.items()}))
            carried += [use.setting.pair for move in moves.values() if (use := move.chosen_partitioner)]
    lacking = service_file.NO_COUNTERPART.format(target.library.name)
    reasons = _REASONS | {lacking: f"no equivalent that fairlane knows in {target.library.name}"}
    left_out = (
        Unused(each.pair, reasons.get(each.reason, each.reason))
        for each in unused
        if each.pair not in carried
    )
    return Sheet(
        file=f"{name} ({file.part})" if file.part else name,
        source=str(source),
        target=str(target),
        roles=tuple(roles),
        notes=tuple(_notes(target)),
        abilities={each: (source.has(each), target.has(each)) for each in get_args(Ability)},
        behaviours=_behaviours(source, target),
        left_out=by_reason(left_out),
    )


def _behaviours(source: Release, target: Release) -> dict[str, tuple[str, str]]:
    old, new = (answers_of(each.library.name, each.version) for each in (source, target))
    return {QUESTIONS[name]: (old[name], new[name]) for name in old if new.get(name, old[name]) != old[name]}


def _apis(file: SettingsFile, source: Release, target: Release) -> list[tuple[str, tuple[Release, Release]]]:
    """Each way in which the two libraries can be called, with the words that tell it from the others."""
    # A file with a block has settled its own side, and holds the block's defaults.
    olds, news = {"": source} if file.block else source.by_api(), target.by_api()
    if olds.keys() == news.keys():
        return [(api, (olds[api], news[api])) for api in olds]
    pairs = product(olds, news)
    return [(" and ".join(filter(None, (old, new))), (olds[old], news[new])) for old, new in pairs]


def _merged(by_api: Mapping[str, RoleSheet]) -> RoleSheet:
    """The APIs take the same settings, and differ in their defaults."""
    sheets = list(by_api.values())
    common = [each for each in sheets[0].shifts if all(each in other.shifts for other in sheets)]
    own = [
        each.model_copy(update={"only": api})
        for api, sheet in by_api.items()
        for each in sheet.shifts
        if each not in common
    ]
    return sheets[0].model_copy(update={"shifts": (*common, *own)})


def _notes(target: Release) -> Iterator[str]:
    if block := target.library.usage.block:
        yield f"{target.library.name} {block.help}."


def _release(typed: str, flag: str) -> Release:
    name, version = split_version(typed)
    try:
        library = load_library(str(Path(name).resolve()) if "/" in name else name)
        version = values.version(Scalar(Place(flag), version)) if version else library.default_version
    except (InputError, BadValueError) as error:
        raise BadValueError(str(error), Place(flag)) from None
    if refusal := library.version_refusal(version):
        raise BadValueError(refusal, Place(flag))
    return Release(library.at(version), version)


class _Move:
    """One role of a service, from one library to the other."""

    def __init__(
        self, role: Role, source: Release, target: Release, before: Sequence[Use], after: Sequence[Use]
    ) -> None:
        self._role, self._source, self._target = role, source, target
        self._uses = [use for use in after if use.role == role]
        old_uses = [use for use in before if use.role == role and _is_valid(use)]
        self._before = _in_force(self._party(source, old_uses, {}))
        self._native: dict[str, str] = {}
        self.chosen_partitioner: Use | None = None
        if role == "produce":
            self._carry_partitioner(old_uses)

    def sheet(self) -> RoleSheet:
        client, lost = self._carried()
        cautions = (
            *client.translation.warnings,
            *_problems(client),
            *_own_cautions(self._role, self._source, self._target),
            *_own_cautions(self._role, self._target, self._source),
        )
        return RoleSheet(
            role=self._role,
            settings=self._target.library.usage.as_users_write(client.translation.settings),
            no_equivalent={use.setting.pair.label: reason for use, reason in lost},
            shifts=tuple(self._shifts(client)),
            cautions=cautions,
        )

    def _carry_partitioner(self, old_uses: Sequence[Use]) -> None:
        """A file that chooses one gets the same hash, where the new library has it."""
        theirs = self._source.library.settings.partitioner
        chosen = next((use for use in old_uses if theirs and use.meaning == theirs.setting), None)
        same = _same_hash(self._target, self._before.get(_PARTITIONER, ""))
        if chosen and same is not None and not any(use.setting is chosen.setting for use in self._uses):
            self.chosen_partitioner, self._native = chosen, same

    def _party(self, release: Release, uses: Sequence[Use], also: dict[str, str]) -> ClientSettings:
        java = {use.meaning: _checked(use) for use in uses if not use.is_native}
        native = also | {use.setting.name: _checked(use) for use in uses if use.is_native}
        return ClientSettings(
            str(release), release.library, release.version, Request(self._role, java, native)
        )

    def _carried(self) -> tuple[ClientSettings, list[tuple[Use, str]]]:
        """The new client with all of the file that it accepts together, and why each other key is not."""
        lost = [(use, reason) for use in self._uses if (reason := self._why_lacking(use))]
        kept = [use for use in self._uses if not self._why_lacking(use)]
        while problems := _problems(self._settled(kept)):
            for use in reversed(kept):
                rest = [other for other in kept if other is not use]
                if len(left := _problems(self._settled(rest))) < len(problems):
                    lost.append((use, next(each for each in problems if each not in left)))
                    kept = rest
                    break
            else:
                break
        return self._settled(kept), lost

    def _settled(self, uses: Sequence[Use]) -> ClientSettings:
        """A service without idempotence can have settings that the new library's default would refuse."""
        client = self._party(self._target, uses, self._native)
        was_off = self._before.get(IDEMPOTENCE) == "false" and IDEMPOTENCE not in client.asked
        if was_off and client.in_force(IDEMPOTENCE) == "true":
            without = client.given(IDEMPOTENCE, "false")
            if without.clashes < client.clashes:
                return without
        return client

    def _why_lacking(self, use: Use) -> str | None:
        library, version = self._target.library, self._target.version
        if use.is_native:
            return None
        if (rule := library.settings.rule(self._role, use.meaning)) and rule.option:
            return "it has no such setting; your code takes as many records as it wants"
        return why_not_honoured(library, version, self._role, use.meaning, _checked(use))

    def _shifts(self, client: ClientSettings) -> Iterator[Shift]:
        """Each `keep` holds together with those before it."""
        after, first = _in_force(client), (_PARTITIONER, *GUARANTEES[self._role])
        fixed = {name for name, setting in JAVA_SETTINGS[self._role].items() if len(setting.choices) == 1}
        for name in dict.fromkeys((*first, *JAVA_SETTINGS[self._role], *after)):
            old, new = (_in_words(name, terms.get(name)) for terms in (self._before, after))
            if old is None or new is None or old == new or name in fixed:
                continue
            earlier = client.translation.settings
            client = self._keeping(client, name, self._before[name])
            keep = {
                own: value for own, value in client.translation.settings.items() if earlier.get(own) != value
            }
            is_kept = _in_words(name, _in_force(client).get(name)) == old
            lines = self._target.library.usage.as_users_write(keep) if is_kept else None
            yield Shift(setting=name, before=old, after=new, keep=lines)

    def _keeping(self, client: ClientSettings, name: str, value: str) -> ClientSettings:
        if name == _PARTITIONER:
            native = {**client.request.native, **(_same_hash(self._target, value) or {})}
            return replace(client, request=replace(client.request, native=native))
        if name not in JAVA_SETTINGS[self._role]:
            return client
        for spelling in (value, *(number for number, word in _IN_WORDS.items() if word == value)):
            if client.can_take(name, spelling):
                return client.given(name, spelling)
        return client


def _checked(use: Use) -> str:
    try:
        read = reader_of(use.key)
        assert read
        return str(read(use.pair.value))
    except BadValueError as error:
        raise use.setting.mistake(str(error)) from None


def _is_valid(use: Use) -> bool:
    """A file in Java's names can hold a value that only the new library takes, such as 0 for no limit."""
    with suppress(BadValueError):
        return bool(_checked(use))
    return False


def _problems(client: ClientSettings) -> list[str]:
    """Why the library would refuse these settings."""
    follows_java = client.library.settings.java_names
    found = contradictions(client.request.role, client.asked) if follows_java else ()
    return [*client.translation.obstacles, *(each.text for each in found)]


def _in_force(client: ClientSettings) -> Mapping[str, str]:
    library, role = client.library, client.request.role
    usual = {
        name: setting.default
        for name, setting in JAVA_SETTINGS[role].items()
        if library.settings.java_names
        and name not in library.settings.of(role).defaults
        and honours(library, client.version, role, name, setting.default)
    }
    return in_java_terms(library, role, usual | client.translation.settings)


def _in_words(name: str, value: str | None) -> str | None:
    if value == "-1" and name.endswith(".buffer.bytes"):
        return "the system's"
    return None if value is None else _IN_WORDS.get(value, value)


def _same_hash(release: Release, method: str) -> dict[str, str] | None:
    """The settings that hash keys this way. None if the library has none."""
    known = release.library.settings
    if known.partitioner is None:
        return None
    setting = known.partitioner.setting
    if method == "murmur2" and known.has_murmur2(release.version):
        return {setting: known.partitioner.murmur2} if setting and known.partitioner.murmur2 else {}
    own = next((value for value, meaning in known.partitioner.back.items() if meaning == method), None)
    return {setting: own} if setting and own else None


def _own_cautions(role: Role, release: Release, other: Release) -> Iterator[str]:
    shared = other.library.settings.of(role).cautions
    for text in release.library.settings.of(role).cautions:
        if text not in shared:
            yield f"{release.library.name} {text}"
