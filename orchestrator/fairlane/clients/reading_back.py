"""Reads a library's own settings back into Java's names."""

from collections.abc import Iterator, Mapping

from fairlane.clients.java_terms import (
    BATCH_COUNTS,
    BATCHING,
    CODEC,
    IDEMPOTENCE,
    IN_FLIGHT,
    IN_FLIGHT_PER_PARTITION,
    JAVA_SETTINGS,
    NAGLE,
    as_number,
    as_text,
    in_effect,
    rules_out_idempotence,
)
from fairlane.clients.library import Library
from fairlane.clients.settings_map import Rule
from fairlane.model.workload import Role

_SWITCH_SYNONYMS = {"0": "false", "1": "true"}


def in_java_terms(library: Library, role: Role, effective: Mapping[str, str]) -> dict[str, str]:
    """A client's settings in force, in names and values that compare across libraries.

    For any version but the newest, pass `library.at(version)`.
    """
    known = by_main_name(library, effective)
    native = library.unless_set(role) | known
    terms = read_back(library, role, native)
    _let_defaults_yield(terms, read_back(library, role, known))
    for name, rule in library.settings.of(role).rules.items():
        if only := rule.fixed or (terms.get(IDEMPOTENCE) == "true" and rule.idempotent_only):
            terms[name] = only
        limits = [as_number(terms.get(name, "")), as_number(native.get(rule.capped_by or "", ""))]
        if terms.get(IDEMPOTENCE) == "true":
            limits.append(rule.idempotent_max)
        if limits[0] is not None:
            terms[name] = as_text(min(limit for limit in limits if limit is not None))
    codec = terms.get(CODEC)
    terms = {name: value for name, value in terms.items() if JAVA_SETTINGS[role][name].codec in (None, codec)}
    if role == "consume":
        terms = in_effect(terms, in_group=True)
    if role == "produce" and (partitioner := library.settings.partitioner):
        own = native.get(partitioner.setting or "", "murmur2")
        terms["partitioner"] = "murmur2" if own == partitioner.murmur2 else partitioner.back.get(own, own)
    if native.get(library.settings.no_delay or "", "").lower() == "false":
        terms[NAGLE] = "on"
    if role == "produce" and library.settings.batched_by_harness:
        terms[BATCHING] = "the harness's"
    elif "batch.size" in terms and (library.settings.rule(role, "batch.size") or Rule()).shared:
        terms[BATCHING] = "by broker"
    return terms | dict(_how_limits_act(library, role, terms, native))


def read_back(library: Library, role: Role, native: Mapping[str, str]) -> dict[str, str]:
    terms = {}
    for name, setting in JAVA_SETTINGS[role].items():
        if (rule := library.settings.rule(role, name)) is None or rule.fixed is not None:
            continue
        value = native.get(rule.option or library.settings.native_names(role, name)[0])
        if value is None:
            continue
        number = as_number(value)
        value = value.strip().lower() if number is None else as_text(number)
        if setting.is_list:
            value = setting.meaning(value, {own.lower(): java for java, own in rule.values.items()})
        elif value in rule.back:
            value = rule.back[value]
        elif number is not None:
            value = as_text(number * rule.unit)
        terms[name] = (_SWITCH_SYNONYMS if setting.type == "switch" else setting.synonyms).get(value, value)
    return terms


def by_main_name(library: Library, native: Mapping[str, str | None]) -> dict[str, str]:
    known = library.settings
    return {known.main_name(name): value for name, value in given(native).items() if value not in known.unset}


def given(settings: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if value is not None}


def _let_defaults_yield(terms: dict[str, str], known: Mapping[str, str]) -> None:
    """Where idempotence and acks disagree, a library changes the one that was left at its default."""
    if terms.get(IDEMPOTENCE) != "true":
        return
    if IDEMPOTENCE not in known and rules_out_idempotence(known):
        terms[IDEMPOTENCE] = "false"
    elif "acks" in terms and "acks" not in known:
        terms["acks"] = "all"


def _how_limits_act(
    library: Library, role: Role, terms: Mapping[str, str], native: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    for name, value in terms.items():
        rule = library.settings.rule(role, name) or Rule()
        if rule.record_only:
            yield name, "unlimited"
        if name == IN_FLIGHT:
            when = ("always", "idempotent") if terms.get(IDEMPOTENCE) == "true" else ("always",)
            yield IN_FLIGHT_PER_PARTITION, "1" if rule.one_per_partition in when else value
        if name == "batch.size" and terms.get(CODEC, "none") != "none":
            is_like_java = not rule.uncompressed or native.get(rule.compressed_by or "") == "true"
            yield BATCH_COUNTS, "compressed bytes" if is_like_java else "uncompressed bytes"


_BY_MILLISECONDS = {1: "ms", 1000: "s"}


def time_units(library: Library | None) -> dict[str, str]:
    """By the library's own names."""
    if library is None:
        return {}
    known = library.settings
    return {
        own: _BY_MILLISECONDS.get(rule.unit, f"units of {rule.unit} ms")
        for role in JAVA_SETTINGS
        for name, rule in known.of(role).rules.items()
        if name.endswith(".ms")
        for own in known.native_names(role, name)
        if not own.endswith((".ms", "_ms", "Ms"))
    }
