"""What a client takes from its `properties`, and the migration sheet that goes with it."""

from dataclasses import dataclass, replace
from pathlib import Path

from fairlane.clients.agreement import GUARANTEES
from fairlane.clients.translation import why_not_honoured
from fairlane.connection.settings import describe_unused
from fairlane.model.sheet import Sheet
from fairlane.study.context import EVERY_SCENARIO, Context
from fairlane.study.expand.service_file import settings_in, written_for
from fairlane.study.expand.service_reading import read_service_file
from fairlane.study.migration import Release, sheet_of
from fairlane.study.syntax import values
from fairlane.study.syntax.keys import SIDES
from fairlane.study.syntax.layers import Layer, LayerReader, is_under


@dataclass(frozen=True)
class Service:
    path: Path
    release: Release  # that is given the file
    layer: Layer
    sheet: Sheet


def read_service(path: Path, release: Release, context: Context) -> Service | None:
    """None if the file has mistakes, which are recorded."""
    file = read_service_file(path, release.library)
    pairs, unused = settings_in(file, release.library)
    if unused:
        context.note(EVERY_SCENARIO, f"Ignored in {path.name}: {describe_unused(unused)}.")
    if implied := [f"{pair.key}={values.text(pair.value)}" for pair in pairs if not pair.place.line]:
        context.note(EVERY_SCENARIO, f"{file.dialect} adds to {path.name}: {', '.join(implied)}.")
    layer = LayerReader(context.mistakes, ()).read_client(pairs, ())
    if any(value.is_bad for value in layer.values()):
        return None
    author = written_for(file, release.library)
    source = release if author.name == release.library.name else Release(author, author.default_version)
    return Service(path, release, layer, sheet_of(file, path.name, source, release))


def without_what_it_lacks(service: Service, client: str, context: Context) -> Service:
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
