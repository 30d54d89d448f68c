"""Rewrites a service's settings from the names and units that users write to those of the settings maps."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from fairlane.clients import Library
from fairlane.clients.java_terms import as_text
from fairlane.clients.usage import ApiSection, UsersName
from fairlane.common.errors import BadValueError, Place
from fairlane.connection.settings import Setting, SettingsFile, implied


def in_maps_terms(file: SettingsFile, libraries: Sequence[Library]) -> SettingsFile:
    """Of the libraries that have a name, the first decides what it means."""
    if file.dialect not in ("plain", "librdkafka"):
        return file
    for block in (library.usage.block for library in libraries):
        if block and any(each.name.startswith(f"{block.key}.") for each in file.settings):
            file = _with_block_read(file, block)
    owners: dict[str, Library] = {}
    for library in reversed(libraries):
        owners |= dict.fromkeys([*library.settings.all_names(), *library.usage.names], library)
    is_structured = file.syntax == "YAML or JSON"
    settings = [
        _rewritten(each, owners[each.name], is_structured) if each.name in owners else each
        for each in file.settings
    ]
    return replace(file, settings=settings)


def _rewritten(setting: Setting, library: Library, is_structured: bool) -> Setting:
    usage, known = library.usage, library.settings
    renamed = None if setting.name in known.aliases else usage.names.get(setting.name)
    name = renamed.to if renamed else setting.name
    default = (known.consume.defaults | known.produce.defaults).get(name)

    def resolve(text: str) -> str:
        value = setting.resolve(text)
        if value and usage.is_go_duration(name):
            value = milliseconds(value, could_be_unmarshalled=is_structured)
        if usage.zero_is_default and value == "0" and default is not None:
            return default
        return renamed.maps_value(value) if renamed else value

    return replace(setting, name=name, resolve=resolve)


def _with_block_read(file: SettingsFile, block: ApiSection) -> SettingsFile:
    """From weakest to strongest: the block's defaults, its keys, and the keys outside it."""
    place, inside, outside = Place(file.settings[0].pair.place.source), [], []
    for each in file.settings:
        if each.name.startswith(f"{block.key}."):
            name = each.name.removeprefix(f"{block.key}.").partition("[")[0]
            inside.append(_renamed(each, block.names[name]) if name in block.names else each)
        else:
            outside.append(each)
    roles = {each.role for each in inside}
    defaults = [
        each
        for role, values in block.defaults.items()
        if roles & {role, None}
        for each in implied(place, role, values)
    ]
    return replace(
        file, dialect="librdkafka", settings=[*defaults, *inside, *outside], block=f"{block.key} block"
    )


def _renamed(setting: Setting, name: UsersName) -> Setting:
    return replace(setting, name=name.to, resolve=lambda text: name.maps_value(setting.resolve(text)))


_NS_IN_MS = 1_000_000
_UNITS = {"ns": 1, "us": 1000, "µs": 1000, "μs": 1000} | {
    unit: ms * _NS_IN_MS for unit, ms in {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}.items()
}
_NUMBER = r"[0-9]{1,19}(?:\.[0-9]{0,9})?|\.[0-9]{1,9}"
_PART = re.compile(rf"({_NUMBER})({'|'.join(_UNITS)})")


def milliseconds(text: str, *, could_be_unmarshalled: bool) -> str:
    """A bare number is taken only where its unit is clear.

    No service waits a whole million of milliseconds, so that is nanoseconds. In a file that Go cannot
    unmarshal, a smaller one is milliseconds, as everywhere else in fairlane.
    """
    if re.fullmatch(_NUMBER, text):
        number = Fraction(text)
        if number % _NS_IN_MS == 0:
            return str(number // _NS_IN_MS)
        if could_be_unmarshalled or number > _NS_IN_MS:
            raise BadValueError(
                f"Go reads {text} as nanoseconds, but a service may take it for milliseconds; "
                f"write {text}ns or {text}ms"
            )
        return text
    parts = _PART.findall(text[:100])
    if not parts or "".join(map("".join, parts)) != text:
        raise BadValueError("takes a Go duration; write it like 15ms or 1m30s, with no quotes or comment")
    return as_text(float(sum(Fraction(number) * _UNITS[unit] for number, unit in parts) / _NS_IN_MS))
