"""The settings that change what a client promises. Neither `explain` nor `tune` offers such a change."""

from collections.abc import Mapping

from fairlane.clients.java_terms import CODEC, IDEMPOTENCE, IN_FLIGHT, MOST_IN_FLIGHT, as_number
from fairlane.clients.library import Library
from fairlane.clients.reading_back import in_java_terms
from fairlane.clients.refusals import client_refusal
from fairlane.clients.settings_map import SettingsMap
from fairlane.model.workload import Role

GUARANTEES = ("acks", IDEMPOTENCE, "retries", "check.crcs", "isolation.level", "enable.auto.commit")
# The first bounds the retries, and the others decide where a record goes or where reading starts.
NEVER_TUNED = (*GUARANTEES, "delivery.timeout.ms", "partitioner.ignore.keys", "auto.offset.reset")
NEVER_TUNED_REASON = "it changes what the client promises, so it is never tuned; remove it"


def changes_promise(
    library: Library, role: Role, before: Mapping[str, str], values: Mapping[str, str | None]
) -> bool:
    """By meaning, whatever the library calls them. A value of None is the library's default."""
    after = {name: value for name, value in {**before, **values}.items() if value is not None}
    old, new = (in_java_terms(library, role, settings) for settings in (before, after))
    if any(old.get(name) != new.get(name) for name in (*GUARANTEES, CODEC)):
        return True
    # Idempotence bounds the requests in flight, so a client cannot have the one without the other.
    rule, own = library.settings.rule(role, IN_FLIGHT), library.settings.native_names(role, IN_FLIGHT)
    asked = as_number(values.get(own[0]) or "") if own else None
    if rule is None or asked is None or old.get(IDEMPOTENCE) != "true":
        return False
    return bool(rule.idempotent_only) or asked > MOST_IN_FLIGHT


def why_never_tuned(settings: SettingsMap, role: Role, own_name: str) -> str | None:
    name, role_map = settings.main_name(own_name), settings.of(role)
    refused = {own for each in NEVER_TUNED for own in settings.native_names(role, each)}
    refused |= {*role_map.connection, *(own for policy in role_map.commit.values() for own in policy)}
    is_partitioner = settings.partitioner is not None and name == settings.partitioner.setting
    if name in refused or name in NEVER_TUNED or is_partitioner or "commit" in name.lower():
        return NEVER_TUNED_REASON
    return client_refusal(name)
