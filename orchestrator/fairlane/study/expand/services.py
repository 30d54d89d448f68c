"""What a client takes from its `properties`, and the migration sheet that goes with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairlane.clients import builtin_libraries, load_library
from fairlane.clients.agreement import GUARANTEES
from fairlane.clients.translation import why_not_honoured
from fairlane.common.errors import Place
from fairlane.connection.settings import SettingsFile, describe_unused
from fairlane.model.study import Sheet
from fairlane.study.context import EVERY_SCENARIO, Context
from fairlane.study.expand.service_file import names_known, read_service_file, settings_in
from fairlane.study.migration import Release, sheet_of
from fairlane.study.syntax import values
from fairlane.study.syntax.keys import SIDES
from fairlane.study.syntax.layers import Layer, LayerReader, is_under


@dataclass(frozen=True)
class ServiceSettings:
    path: Path
    release: Release  # that is given the file
    layer: Layer
    file: SettingsFile


def read_service(path: Path, release: Release, context: Context) -> ServiceSettings | None:
    """None if the file has mistakes, which are recorded."""
    file = read_service_file(path, release.library)
    pairs, unused = settings_in(file, release.library)
    if unused:
        context.note(EVERY_SCENARIO, f"Ignored in {path.name}: {describe_unused(unused)}.")
    if implied := [f"{pair.key}={values.text(pair.value)}" for pair in pairs if not pair.place.line]:
        adder = f"Its {file.block}" if file.block else file.dialect
        context.note(EVERY_SCENARIO, f"{adder} adds to {path.name}: {', '.join(implied)}.")
    layer = LayerReader(context.mistakes, ()).read_client(pairs, ())
    if any(value.is_bad for value in layer.values()):
        return None
    return ServiceSettings(path, release, layer, file)


def sheets_of(
    services: Mapping[str, ServiceSettings], releases: Sequence[Release], context: Context
) -> dict[str, Sheet]:
    """By client. `releases` are those of all the study's clients, in its order."""
    sheets = {}
    for client, service in services.items():
        path = service.path
        sharing = [each.release for each in services.values() if each.path.resolve() == path.resolve()]
        if source := _written_for(service.file, [*sharing, *releases]):
            with context.mistakes.at(Place(str(path)), f"clients.{client}.properties"):
                sheets[client] = sheet_of(service.file, path.name, source, service.release)
        else:
            context.note(
                EVERY_SCENARIO,
                f"{path.name} has no migration sheet, since its names fit several libraries and none of this "
                "study's clients. `fairlane translate --from LIBRARY` makes one.",
            )
    return sheets


def _written_for(file: SettingsFile, clients: Sequence[Release]) -> Release | None:
    """The client that knows most of the file's names, unless they are plainly another library's."""
    client = max(clients, key=lambda each: names_known(file, each.library))
    counts = [
        (names_known(file, each), each) for each in map(load_library, builtin_libraries()) if each.hashed
    ]
    most = max(count for count, _ in counts)
    if most == 0 or names_known(file, client.library) > most / 2:
        return client
    best = [each for count, each in counts if count == most]
    originals = (each for each in best if each.settings.java_names or each.name == file.dialect)
    found = best[0] if len(best) == 1 else next(originals, None)
    return Release(found.at(found.default_version), found.default_version) if found else None


def without_what_it_lacks(service: ServiceSettings, client: str, context: Context) -> ServiceSettings:
    """For a file that several clients share. One that lacks a guarantee of the file's is still skipped."""
    library, version, lacking = service.release.library, service.release.version, {}
    for role, side in SIDES.items():
        for key, value in service.layer.items():
            name = key.path.removeprefix(f"{side}.")
            is_tuning = is_under(key.path, side) and name not in GUARANTEES[role]
            if is_tuning and (reason := why_not_honoured(library, version, role, name, str(value.parsed))):
                lacking[key] = f"{key}={value.parsed} ({reason})"
    if lacking:
        listed = ", ".join(lacking.values())
        context.note(EVERY_SCENARIO, f"{client} runs without these keys of {service.path.name}: {listed}.")
    return replace(service, layer={key: value for key, value in service.layer.items() if key not in lacking})
