"""Carries settings from Java's names to a library's own, by meaning."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from fairlane.clients.java_terms import (
    CODEC,
    GROUP_PROTOCOL,
    IDEMPOTENCE,
    JAVA_SETTINGS,
    SESSION,
    as_number,
    as_text,
    implied,
    java_would_use,
)
from fairlane.clients.library import Library
from fairlane.clients.reading_back import by_main_name, given, in_java_terms, read_back
from fairlane.clients.settings_map import Rule, is_from
from fairlane.model.workload import Role


@dataclass(frozen=True)
class Request:
    """What a study asks of one client in one role. A value of None unsets, also under `match`."""

    role: Role
    java: Mapping[str, str | None] = field(default_factory=dict)
    native: Mapping[str, str | None] = field(default_factory=dict)
    match: bool = False
    murmur2: bool = False
    in_group: bool = True
    record_size: int = 0  # of the largest, with its framing


@dataclass
class Translation:
    settings: dict[str, str] = field(default_factory=dict)
    options: dict[str, int] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)  # why the library cannot run this
    warnings: list[str] = field(default_factory=list)


def translate(library: Library, version: str, request: Request) -> Translation:
    library, role, result = library.at(version), request.role, Translation()
    named = given(request.java)
    asked = asked_in_java_terms(library, request)
    used = java_would_use(role, asked)
    pinned = _pins(request, used) if request.match else implied(role, asked)
    protocol = used.get(GROUP_PROTOCOL) if request.in_group else None
    for name, value in (pinned | named).items():
        setting = JAVA_SETTINGS[role][name]
        if setting.codec not in (None, used.get(CODEC)) or not setting.acts_in(protocol):
            continue
        obstacle = _obstacle(library, version, library.settings.rule(role, name), value)
        if obstacle is None:
            _write(library, role, name, value, result)
        elif name in named:
            result.obstacles.append(f"{library.name} {version} cannot honour {name}={value}: {obstacle}")
    if request.match:
        result.settings |= library.settings.of(role).match
    if request.murmur2:
        _hash_by_murmur2(library, version, result)
    _make_room(library, request, result)
    _meet_needs(library, version, request, result)
    _raise_to_floors(library, version, request, result)
    _lay_native_over(library, request.native, result)
    if protocol == "consumer":
        _leave_to_broker(library, asked, result)
    result.obstacles += (f"{library.name} {version} {text}" for text in _clashes(library, request, result))
    return result


def honours(library: Library, version: str, role: Role, name: str, value: str) -> bool:
    return why_not_honoured(library, version, role, name, value) is None


def why_not_honoured(library: Library, version: str, role: Role, name: str, value: str) -> str | None:
    return _obstacle(library, version, library.at(version).settings.rule(role, name), value)


def in_own_terms(library: Library, version: str, role: Role, name: str, value: str) -> Translation:
    """One Java setting alone. It is empty if the library cannot be made to act so."""
    library, result = library.at(version), Translation()
    rule = library.settings.rule(role, name)
    if rule and not rule.record_only and honours(library, version, role, name, value):
        _write(library, role, name, value, result)
    return result


def asked_in_java_terms(library: Library, request: Request) -> dict[str, str]:
    """Only what the study set, whether by Java's name or by the library's."""
    return given(request.java) | read_back(library, request.role, by_main_name(library, request.native))


def _pins(request: Request, used: Mapping[str, str]) -> dict[str, str]:
    settings = JAVA_SETTINGS[request.role]
    return {name: used[name] for name in settings if settings[name].matched and name not in request.java}


def _obstacle(library: Library, version: str, rule: Rule | None, value: str) -> str | None:
    if rule is None or (rule.option and rule.option not in library.options):
        return "it has no such setting"
    if value == rule.fixed:
        return None
    if not is_from(version, rule.since):
        return f"the setting came with {rule.since}"
    if rule.fixed is not None:
        return f"it always acts as with {rule.fixed}"
    if value in rule.values:
        return None
    if rule.only and value not in rule.only:
        return f"it takes only {', '.join(rule.only)}"
    number = as_number(value) or 0
    if rule.whole and number != int(number):
        return "it takes only whole numbers"
    if rule.range and not rule.range[0] <= number <= (math.inf if rule.clamp else rule.range[1]):
        return f"it takes {as_text(rule.range[0])} to {as_text(rule.range[1])}"
    return None


def _write(library: Library, role: Role, name: str, value: str, result: Translation) -> None:
    rule = library.settings.rule(role, name) or Rule()
    if value in rule.values:
        value = rule.values[value]
    elif rule.clamp and rule.range and float(value) > rule.range[1]:
        most = as_text(rule.range[1])
        result.warnings.append(f"{library.name} gets {name}={most}, the most that it takes, and not {value}")
        value = most
    elif rule.unit > 1:
        value = str(math.ceil(float(value) / rule.unit))
    if rule.option:
        result.options[rule.option] = int(value)
    result.settings |= dict.fromkeys(library.settings.native_names(role, name), value)


def _hash_by_murmur2(library: Library, version: str, result: Translation) -> None:
    partitioner = library.settings.partitioner
    if partitioner is None or not library.settings.has_murmur2(version):
        result.obstacles.append(f"{library.name} cannot partition by murmur2")
    elif partitioner.setting and partitioner.murmur2:
        result.settings[partitioner.setting] = partitioner.murmur2


def _make_room(library: Library, request: Request, result: Translation) -> None:
    """Deals with the library's second settings, which would cap or refuse a translated one."""
    role_map = library.settings.of(request.role)
    native = by_main_name(library, request.native)
    in_force = role_map.defaults | result.settings | native
    chosen = {own for name in request.java for own in library.settings.native_names(request.role, name)}
    for name, rule in role_map.rules.items():
        other = rule.capped_by or rule.lowers
        own = next(iter(library.settings.native_names(request.role, name)), "")
        if other is None or own not in result.settings:
            continue
        value, limit = as_number(in_force[own]), as_number(in_force.get(other, ""))
        if value is None or limit is None or (value <= limit if rule.capped_by else value >= limit):
            continue
        if rule.lowers or (request.match and other not in chosen | native.keys()):
            result.settings[other] = in_force[other] = as_text(value)
        else:
            result.warnings.append(
                f"{other}={as_text(limit)} caps {name}={as_text(value)} in {library.name}; "
                "raise max.request.size to lift the cap"
            )


def _meet_needs(library: Library, version: str, request: Request, result: Translation) -> None:
    role_map, native = library.settings.of(request.role), by_main_name(library, request.native)
    for need in role_map.needs:
        in_force = role_map.defaults | result.settings | native
        if need.before and is_from(version, need.before):
            continue
        if all(in_force.get(name) in values for name, values in need.when.items()):
            result.obstacles += (
                f"{library.name} {version} cannot honour {name}={value}: with {', '.join(need.when)} "
                f"it demands {own}={need.then[own]} until {need.before}"
                for name, value in (given(request.java) if need.before else {}).items()
                for own in library.settings.native_names(request.role, name)
                if own in need.then and need.then[own] != in_force.get(own)
            )
            result.settings |= {
                own: value
                for own, value in need.then.items()
                if own in result.settings or value != role_map.defaults.get(own)
            }


def _raise_to_floors(library: Library, version: str, request: Request, result: Translation) -> None:
    """The library would refuse to start, where Java has no such rule or adjusts the setting by itself."""
    role_map, native = library.settings.of(request.role), by_main_name(library, request.native)
    named = {own for name in given(request.java) for own in library.settings.native_names(request.role, name)}
    terms = in_java_terms(library, request.role, result.settings | native) if role_map.floors else {}
    # Under the new group protocol the session is the broker's, and bounds nothing.
    void = () if SESSION in terms else library.settings.native_names("consume", SESSION)
    for name, parts in role_map.floors.items():
        in_force = role_map.defaults | result.settings | native
        floor = sum(as_number(in_force.get(part, part)) or 0 for part in parts if part not in void)
        if (value := as_number(in_force.get(name, ""))) is None or value >= floor:
            continue
        if name in named | native.keys():
            result.obstacles.append(
                f"{library.name} {version} needs {name} to be at least {' + '.join(parts)}; "
                f"raise it to {math.ceil(floor)}"
            )
        else:
            result.settings[name] = str(math.ceil(floor))


def _leave_to_broker(library: Library, asked: Mapping[str, str], result: Translation) -> None:
    """Most libraries would refuse to start with these."""
    for name in (name for name in asked if not JAVA_SETTINGS["consume"][name].acts_in("consumer")):
        result.warnings.append(
            f"{name} is left out, since under {GROUP_PROTOCOL}=consumer the broker sets it"
        )
        for own in library.settings.native_names("consume", name):
            result.settings.pop(own, None)


def _clashes(library: Library, request: Request, result: Translation) -> Iterator[str]:
    """What the library could honour alone, but not with the other settings or with these records."""
    terms, named = in_java_terms(library, request.role, result.settings), given(request.java)
    role_map = library.settings.of(request.role)
    in_force = role_map.defaults | by_main_name(library, result.settings)
    limits = read_back(library, request.role, in_force)
    for name, rule in role_map.rules.items():
        if (
            rule.idempotent_only
            and terms.get(IDEMPOTENCE) == "true"
            and name in named
            and terms.get(name) != named[name]
        ):
            yield f"cannot honour {name}={named[name]}: when idempotent it keeps to {rule.idempotent_only}"
        limit = (limits if rule.record_only else terms).get(name, "")
        if (rule.bounds_record or rule.record_only) and request.record_size > (as_number(limit) or math.inf):
            yield f"refuses a record that is larger than its {name}, {limit} bytes; raise that"


def _lay_native_over(library: Library, native: Mapping[str, str | None], result: Translation) -> None:
    # Under two spellings of one setting, the library would keep whichever it happened to read last.
    for name in native:
        result.settings.pop(library.settings.main_name(name), None)
    result.settings |= given(native)
