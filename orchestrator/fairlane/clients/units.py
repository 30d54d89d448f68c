"""The unit of each setting that is a time, where its name does not tell."""

from fairlane.clients.java_terms import JAVA_SETTINGS
from fairlane.clients.library import Library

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
