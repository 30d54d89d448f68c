"""Tells a settings file's dialect, and has that dialect's reader read it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairlane.common.errors import BadValueError, Place
from fairlane.connection.deployment import Part, describe_deployment, parts_of
from fairlane.connection.env_file import env_document, is_env_file
from fairlane.connection.files import read_text_file
from fairlane.connection.formats import Document, conf_document, properties_documents, yaml_documents
from fairlane.connection.frameworks import is_connects, is_streams, read_connect, read_streams
from fairlane.connection.names import is_client_setting
from fairlane.connection.plain import is_librdkafkas, read_plain
from fairlane.connection.quarkus import depends_on_quarkus
from fairlane.connection.settings import HOW_TO_GIVE, SettingsFile, Syntax
from fairlane.connection.spring import is_springs, read_spring
from fairlane.connection.variables import Variables

_YAML_SUFFIXES = (".yml", ".yaml", ".json")
# Read as properties, nested keys would lose their parents.
_NESTED = re.compile(r"\A\s*\{|^[\w.-]+:[ \t]*\n[ \t]+[\w.-]+:(\s|\Z)", re.MULTILINE)
_ABOUT_KAFKA = re.compile(r"kafka|producer|consumer|bootstrap", re.IGNORECASE)


def read_settings_file(path: Path) -> SettingsFile:
    """Raises BadValueError."""
    syntax, documents = _parse(read_text_file(path), path.name, path)
    if syntax == "YAML or JSON" and (what := describe_deployment(documents)):
        return _read_only_part(what, list(parts_of(documents, path.parent)), path)
    return _read_dialect(syntax, documents, path, is_whole_file=True)


def _parse(text: str, name: str, path: Path) -> tuple[Syntax, list[Document]]:
    suffix, source = Path(name).suffix.lower(), str(path)
    refuse_source_file(suffix, source)
    if suffix in _YAML_SUFFIXES or _NESTED.search(text):
        return "YAML or JSON", yaml_documents(text, source)
    if is_env_file(text, name):
        return "environment variables", [env_document(text, source)]
    refuse_blocks(text, source)
    if is_librdkafkas(text, suffix):
        return "name=value lines", [conf_document(text, source)]
    return "Java properties", properties_documents(text, source)


def _read_dialect(syntax: Syntax, documents: list[Document], path: Path, is_whole_file: bool) -> SettingsFile:
    pairs, place = [pair for document in documents for pair in document], Place(str(path))
    # A file of variables has had its references filled in.
    resolve = str if syntax == "environment variables" else Variables(pairs, path.parent).resolve
    if syntax == "name=value lines":
        file = read_plain(pairs, resolve, "librdkafka")
    elif is_springs(documents):
        file = read_spring(documents, path if is_whole_file else None, _profile_documents)
    elif is_connects(pairs):
        file = read_connect(pairs, Variables(pairs, path.parent, only_providers=True).resolve, place)
    else:
        file = read_streams(pairs, resolve, place) if is_streams(pairs) else read_plain(pairs, resolve)
    return replace(file, syntax=syntax)


def _profile_documents(path: Path) -> list[Document]:
    return _parse(read_text_file(path), path.name, path)[1]


def _read_only_part(what: str, parts: Sequence[Part], path: Path) -> SettingsFile:
    choices = [(part, file) for part in parts if (file := _read_part(part, path)) and _is_a_clients(file)]
    if len(choices) > 1:
        titles = ", ".join(part.title for part, _ in choices)
        raise BadValueError(
            f"this is {what} with Kafka settings in {len(choices)} places: {titles}; "
            "save the one that you mean as a file of its own",
            Place(str(path)),
        )
    for part in [part for part, _ in choices] or parts:
        if part.why_incomplete:
            raise BadValueError(str(part.why_incomplete), part.why_incomplete.place or Place(str(path)))
    if not choices:
        raise BadValueError(
            f"no setting was read. This seems to be {what}, where fairlane reads only settings files in a "
            f"ConfigMap, a client's own names and SPRING_KAFKA_ variables; {HOW_TO_GIVE}",
            Place(str(path)),
        )
    part, file = choices[0]
    return replace(file, also_read=part.also_read, part=part.title)


def _read_part(part: Part, path: Path) -> SettingsFile | None:
    if part.file is None:
        return _read_dialect("environment variables", [part.variables], path, is_whole_file=False)
    try:
        text = "\n" * part.file.place.line + part.file.text  # so that lines count as in the manifest
        return _read_dialect(*_parse(text, part.file.key, path), path, is_whole_file=False)
    except BadValueError:
        if _ABOUT_KAFKA.search(part.file.key + part.file.text) and part.file.key.endswith(
            (".properties", ".env", *_YAML_SUFFIXES)
        ):
            raise
        return None  # another program's file, such as a logger's


def _is_a_clients(file: SettingsFile) -> bool:
    return any(is_client_setting(each.name) for each in file.settings) or depends_on_quarkus(file)


_SUFFIXES = {
    "Python source code": ".py",
    "JavaScript source code": ".js .mjs .cjs .jsx",
    "TypeScript source code": ".ts .mts .cts .tsx",
    "Java source code": ".java",
    "Go source code": ".go",
    "Rust source code": ".rs",
    "source code": ".c .cc .cpp .h .cs .kt .kts .scala .groovy .clj .rb .php .ex .exs .tf",
    "XML": ".xml",
}
# A line of closing brackets, unless it continues the line above.
_END_OF_BLOCK = re.compile(r"(?<!\\\n)(?<!\\ \n)^[ \t]*[})\]][})\];, \t]*$", re.MULTILINE)


def refuse_source_file(suffix: str, source: str) -> None:
    """Read line by line, some of the settings in a program would count and others not."""
    for what, suffixes in _SUFFIXES.items():
        if suffix in suffixes.split():
            raise _refusal(what, source)


def refuse_blocks(text: str, source: str) -> None:
    if _END_OF_BLOCK.search(text):
        raise _refusal("source code, or a format with blocks such as HOCON", source)


def _refusal(what: str, source: str) -> BadValueError:
    return BadValueError(f"no setting was read. This seems to be {what}; {HOW_TO_GIVE}", Place(source))
