"""Reads a service's settings file, and refuses one that would leave a client on defaults by mistake."""

from pathlib import Path

from fairlane.clients import Library, builtin_libraries, load_library
from fairlane.common.errors import BadValueError, Place
from fairlane.connection.names import is_client_setting, resembles_client_setting
from fairlane.connection.quarkus import refuse_quarkus_tuning
from fairlane.connection.reading import read_settings_file
from fairlane.connection.settings import HOW_TO_GIVE, SettingsFile, Unused, describe_unused
from fairlane.study.expand.service_file import UNKNOWN, uses_in
from fairlane.study.expand.users_terms import in_maps_terms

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
