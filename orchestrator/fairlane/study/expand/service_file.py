"""A client's `properties`: the settings of a real service, taken as if the study had named them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairlane.clients import Library, builtin_libraries, load_library
from fairlane.clients.java_terms import CODEC, JAVA_SETTINGS, as_number
from fairlane.clients.reading_back import read_back
from fairlane.clients.refusals import client_refusal
from fairlane.common.errors import BadValueError, Place
from fairlane.connection.names import is_client_setting, resembles_client_setting
from fairlane.connection.quarkus import refuse_quarkus_tuning
from fairlane.connection.reading import read_settings_file
from fairlane.connection.settings import HOW_TO_GIVE, Setting, SettingsFile, Unused, describe_unused
from fairlane.model.workload import Role
from fairlane.study.expand.users_terms import in_maps_terms
from fairlane.study.syntax.keys import READERS, SIDES
from fairlane.study.syntax.tree import Pair, Scalar

ROLES: tuple[Role, ...] = ("produce", "consume")
_DECIDED_BY_SCENARIO = ("enable.auto.commit", "auto.offset.reset", "group.id", "group_id")
# Why a key is not used.
OF_CONNECTION = "the connection comes from `broker`"
OF_SCENARIO = "the scenario decides it"
UNKNOWN = "not among the settings that fairlane carries over"
NO_COUNTERPART = "it has no counterpart in {}"


@dataclass(frozen=True)
class Use:
    """One setting, as a key of the study."""

    setting: Setting
    role: Role
    meaning: str  # equal for all spellings of one setting
    key: str
    value: str

    @property
    def is_native(self) -> bool:
        return self.key.startswith("native.")

    @property
    def pair(self) -> Pair:
        place = self.setting.pair.place
        return Pair(place, self.key, Scalar(place, self.value))


def settings_in(
    file: SettingsFile, library: Library, wanted: Sequence[Role] = ROLES
) -> tuple[list[Pair], list[Unused]]:
    """Study keys such as producer.acks, and every key of the file that none stands for."""
    uses, unused = uses_in(file, library, wanted)
    return [use.pair for use in uses], unused


def names_known(file: SettingsFile, library: Library) -> int:
    """How many of the file's settings are in this library's own names."""
    if file.dialect not in ("plain", "librdkafka"):  # a framework's, on the Java client
        return len(file.settings) if library.settings.java_names else 0
    spelling = _Spelling(library)
    return sum(spelling.knows(each.name) for each in file.settings)


def uses_in(
    file: SettingsFile, library: Library, wanted: Sequence[Role] = ROLES, source: Library | None = None
) -> tuple[list[Use], list[Unused]]:
    """`source` is the library that the file was written for, if that is known."""
    reader = _ServiceFileReader(file, library, source)
    winners: dict[tuple[Role, str], Use] = {}
    reasons: dict[Setting, str] = {}
    for setting in file.settings:
        found = reader.uses_of(setting, [role for role in wanted if setting.role in (None, role)])
        reasons[setting] = found if isinstance(found, str) else "another key overrides it"
        winners |= {} if isinstance(found, str) else {(use.role, use.meaning): use for use in found}
    used = {use.setting for use in winners.values()}
    left = (each for each in file.settings if each not in used and not each.is_implied)
    return list(winners.values()), file.unused + [Unused(each.pair, reasons[each]) for each in left]


class _Spelling:
    """One library's names, and what they mean in Java's."""

    def __init__(self, library: Library) -> None:
        self.library, self._map = library, library.settings
        self._names = {role: self._map.own_names(role) for role in ROLES}

    def has(self, role: Role, name: str) -> bool:
        return self._map.main_name(name) in self._names[role]

    def knows(self, name: str) -> bool:
        return any(self.has(role, name) for role in ROLES)

    def is_fixed(self, name: str) -> bool:
        return name in self._map.consume.connection

    def java_names(self, role: Role, name: str) -> list[str]:
        main = self._map.main_name(name)
        return [each for each in JAVA_SETTINGS[role] if self._map.native_names(role, each)[:1] == (main,)]

    def in_java_terms(self, role: Role, setting: Setting, java_name: str) -> str:
        if self._map.java_names and not JAVA_SETTINGS[role][java_name].is_list:
            return setting.value
        self.check_value(role, setting, java_name)
        return self._read_back(role, setting)[java_name]

    def is_special(self, role: Role, setting: Setting, java_name: str) -> bool:
        rule = self._map.rule(role, java_name)
        return rule is not None and setting.value.lower() in (*rule.back, *self._map.unset)

    def is_custom(self, role: Role, setting: Setting, java_name: str) -> bool:
        """Such as an assignor of the service's own, which no harness has."""
        java = JAVA_SETTINGS[role][java_name]
        return java.is_list and self._read_back(role, setting)[java_name] not in java.choices

    def check_value(self, role: Role, setting: Setting, java_name: str) -> None:
        java = JAVA_SETTINGS[role][java_name]
        if self.is_special(role, setting, java_name):
            return
        if java.type in ("choice", "switch") and not java.codec:
            choices = java.choices or ("true", "false")
            if self._read_back(role, setting)[java_name] not in choices:
                raise setting.mistake(f"its value must stand for one of {', '.join(choices)}, with no quotes")
        elif as_number(setting.value) is None:
            raise setting.mistake("takes a plain number, with no unit, quotes or comment")

    def _read_back(self, role: Role, setting: Setting) -> dict[str, str]:
        return read_back(self.library, role, {self._map.main_name(setting.name): setting.value})


def _spellings(file: SettingsFile, own: _Spelling, source: Library | None) -> list[_Spelling]:
    """In the order in which a name is looked up."""
    java = _Spelling(load_library("java"))
    if file.dialect not in ("plain", "librdkafka"):
        return [java]
    others = [own, *(_Spelling(load_library(name)) for name in builtin_libraries())]
    known = [*others, java] if file.dialect == "librdkafka" else [java, *others]
    # Libraries give some names different meanings, so the one that knows most of the file decides.
    known.sort(key=lambda each: -sum(each.knows(one.name) for one in file.settings))
    if source is None:
        return known
    return [own if source.settings == own.library.settings else _Spelling(source), *known]


class _ServiceFileReader:
    def __init__(self, file: SettingsFile, library: Library, source: Library | None) -> None:
        self._own = _Spelling(library)
        self._spellings = _spellings(file, self._own, source)
        self._codec = next(filter(None, map(self._codec_in, reversed(file.settings))), "none")

    def uses_of(self, setting: Setting, roles: Sequence[Role]) -> list[Use] | str:
        """Or why there is none."""
        if client_refusal(setting.name):
            return OF_CONNECTION
        spelling = self._spelling_of(setting) or self._own
        if setting.name in _DECIDED_BY_SCENARIO or spelling.is_fixed(setting.name):
            return OF_SCENARIO
        if not (roles := [role for role in roles if spelling.has(role, setting.name)]):
            return UNKNOWN
        if not setting.value:
            return "it has no value"
        uses = [use for role in roles if (use := self._use(setting, role, spelling))]
        # A key for both roles goes to those in which the library has it.
        had = [use for use in uses if use.is_native or self._has_rule(use.role, use.meaning)]
        return had or uses or NO_COUNTERPART.format(self._own.library.name)

    def _spelling_of(self, setting: Setting) -> _Spelling | None:
        return next((each for each in self._spellings if each.knows(setting.name)), None)

    def _codec_in(self, setting: Setting) -> str | None:
        spelling = self._spelling_of(setting)
        if spelling and setting.role != "consume" and CODEC in spelling.java_names("produce", setting.name):
            return setting.value and spelling.in_java_terms("produce", setting, CODEC).lower()
        return None

    def _has_rule(self, role: Role, java_name: str) -> bool:
        return self._own.library.settings.rule(role, java_name) is not None

    def _use(self, setting: Setting, role: Role, spelling: _Spelling) -> Use | None:
        theirs = spelling.library.settings.partitioner
        if theirs and setting.name == theirs.setting and theirs != self._own.library.settings.partitioner:
            return None  # two libraries can share this name, and none of its values
        names = spelling.java_names(role, setting.name)
        if len(names) > 1:  # one level for all codecs
            names = [name for name in names if JAVA_SETTINGS[role][name].codec == self._codec]
        java_name, own = next(iter(names), None), self._own
        if java_name and spelling.is_custom(role, setting, java_name):
            return None
        if own.has(role, setting.name) and not self._needs_translating(setting, role, spelling, java_name):
            if java_name and self._has_rule(role, java_name):
                own.check_value(role, setting, java_name)
            meaning = java_name or own.library.settings.main_name(setting.name)
            return Use(setting, role, meaning, f"native.{SIDES[role]}.{setting.name}", setting.value)
        if java_name is None:
            return None
        key, value = f"{SIDES[role]}.{java_name}", spelling.in_java_terms(role, setting, java_name)
        if spelling.library.settings.java_names or _is_javas(key, setting, value):
            return Use(setting, role, java_name, key, value)
        return None

    def _needs_translating(
        self, setting: Setting, role: Role, spelling: _Spelling, java_name: str | None
    ) -> bool:
        own = self._own
        if java_name is None or not self._has_rule(role, java_name):
            return False
        if own.library.settings.java_names:
            return True
        # A value such as 0 for "no limit" is the library's own, though the name is Java's too.
        is_own_value = not _is_javas(f"{SIDES[role]}.{java_name}", setting, setting.value)
        return spelling is not own and not (is_own_value and own.is_special(role, setting, java_name))


def _is_javas(key: str, setting: Setting, value: str) -> bool:
    try:
        READERS[key](Scalar(setting.pair.place, value))
    except BadValueError:
        return False
    return True


_MOST_LISTED = 8


def read_service_file(path: Path, library: Library, source: Library | None = None) -> SettingsFile:
    """`source` is the library that the file was written for, if that is known. Raises BadValueError."""
    file = read_settings_file(path)
    if not file.settings and not file.unused:
        raise BadValueError("holds no setting; give it one, such as linger.ms=5", Place(str(path)))
    refuse_quarkus_tuning(file)
    file = in_maps_terms(file, [source or library, *map(load_library, builtin_libraries())])
    uses, unused = uses_in(file, library, source=source)
    if not uses and not _leaves_defaults_on_purpose(file, unused):
        raise BadValueError(_why_nothing_was_read(file, unused), Place(str(path)))
    return file


def _leaves_defaults_on_purpose(file: SettingsFile, unused: list[Unused]) -> bool:
    """True for a client's file, such as one with only an address, if no unread key looks like tuning."""
    understood = {each.pair for each in file.settings if is_client_setting(each.name)}
    missed = (each.pair for each in unused if each.pair not in understood)
    return bool(understood) and not any(resembles_client_setting(pair.key) for pair in missed)


def _why_nothing_was_read(file: SettingsFile, unused: list[Unused]) -> str:
    likely = [each for each in unused if resembles_client_setting(each.pair.key)] or unused
    listed = likely[:_MOST_LISTED]
    if file.syntax == "environment variables":
        reason = "only the service's code knows their meaning; fairlane reads SPRING_KAFKA_ variables"
        listed = [Unused(each.pair, reason) if each.reason == UNKNOWN else each for each in listed]
    what = f"a {file.dialect} file" if file.dialect not in ("plain", "librdkafka") else file.syntax
    more = f", and {len(likely) - len(listed)} more" if len(likely) > len(listed) else ""
    return (
        f"no setting was read. This seems to be {what}, with {describe_unused(listed)}{more}; {HOW_TO_GIVE}"
    )
