"""A client's `source`: a folder, a built package, or a commit of a git repository."""

import re
from pathlib import Path
from urllib.parse import unquote

from fairlane.clients import Library
from fairlane.clients.languages import LANGUAGES
from fairlane.clients.spelling import quoted
from fairlane.common.errors import BadValueError
from fairlane.common.redaction import without_login
from fairlane.model.source import Source
from fairlane.study.context import Context
from fairlane.study.syntax import values
from fairlane.study.syntax.tree import Node, Pairs, Scalar

_GIT_KEYS = ("git", "ref")
_URL = re.compile(r"[^/]+:")  # with a scheme, or like git@host:path


def read_source(node: Node, library: Library, context: Context) -> Source:
    if "source" not in library.features:
        raise BadValueError(f"{library.name} is built only from its releases; remove the source")
    language = LANGUAGES[library.toolchain]
    source = _of_git(node, context) if isinstance(node, Pairs) else _of_path(node, context)
    if source.location.endswith(language.packages) if source.is_package else language.builds_folders:
        return source
    taken = [
        *(["a folder"] if language.builds_folders else []),
        *(f"a {end} file" for end in language.packages),
    ]
    raise BadValueError(f"{library.name} is built from {' or '.join(taken)}; give one")


def _of_path(node: Node, context: Context) -> Source:
    if _URL.match(values.unjudged_prose(node)):
        raise BadValueError("write a repository like {git: URL, ref: main}")
    path = _existing(node, context)
    return Source(location=str(path), is_package=path.is_file())


def _existing(node: Node, context: Context) -> Path:
    path = context.path(typed := values.text(node), node.place, is_source=True)
    if not (path.is_dir() or path.is_file()):
        raise BadValueError(f"there is no file or folder {quoted(typed)}; correct the path")
    return path.resolve()


def _of_git(node: Pairs, context: Context) -> Source:
    for pair in node:
        if pair.key not in _GIT_KEYS:
            raise BadValueError(f"{quoted(pair.key)} is an {values.unknown_key(pair.key, _GIT_KEYS)}")
    if (repository := node.get("git")) is None:
        raise BadValueError("needs git; write it like {git: URL, ref: main}")
    ref = values.text(given) if (given := node.get("ref")) else "HEAD"
    if not _URL.match(typed := values.unjudged_prose(repository)):
        return Source(location=str(_existing(repository, context)), ref=ref)
    location, login = values.text(Scalar(repository.place, without_login(typed))), None
    if location != typed:
        user, _, password = typed.partition("://")[2].rpartition("@")[0].partition(":")
        login = unquote(user), unquote(password)
    return Source(location=location, ref=ref, login=login)
