"""Makes a study from the files of other benchmark tools."""

from collections.abc import Sequence
from pathlib import Path

from fairlane.common.errors import BadValueError, InputError, Place
from fairlane.connection.files import read_text_file
from fairlane.importing import openmessaging, perf_test
from fairlane.importing.draft import Draft
from fairlane.importing.tool_calls import calls_in
from fairlane.study import limits
from fairlane.study.loading import read_study_text
from fairlane.study.syntax.mistakes import Mistakes
from fairlane.study.syntax.tree import Pairs, parse

_EXPECTED = "an OpenMessaging workload or driver, or command lines of Kafka's perf tools"
_UNREAD = "it names a perf tool, but is a comment, prose, or a command with a quote that is not closed"


def import_files(paths: Sequence[Path]) -> Draft:
    draft, mistakes = Draft(), Mistakes()
    sources: list[openmessaging.Source] = []
    for path in paths:
        with mistakes.at(Place(str(path)), ""):
            text = read_text_file(path)
            if len(text) > limits.FILE_BYTES:
                raise BadValueError(f"passes the limit of {limits.FILE_BYTES >> 10} KiB; cut it down")
            if openmessaging.is_its_file(text) and isinstance(
                root := parse(text, str(path), mistakes), Pairs
            ):
                sources.append(openmessaging.Source(path, root, draft))
            else:
                _add_commands(draft, text, path)
    with mistakes.at(Place(", ".join(source.name for source in sources)), ""):
        openmessaging.add_workloads(draft, sources)
    mistakes.raise_if_any()
    if not draft.scenarios:
        raise InputError("\n".join(["Nothing could be imported.", *draft.left_out]))
    read_study_text(draft.as_yaml())
    return draft


def _add_commands(draft: Draft, text: str, path: Path) -> None:
    calls = calls_in(text, path.suffix)
    if not calls.found and not calls.unread_lines:
        raise BadValueError(f"cannot be imported; give {_EXPECTED}")
    perf_test.add_calls(draft, calls.found, path)
    for line in calls.unread_lines:
        draft.leave_out(f"{path.name}:{line}", "this line", _UNREAD)
