"""`python -m fairlane.remote CHECKOUT STAGE STUDY ARGS` fills STAGE, and prints the study's name there."""

import os
import shlex
import shutil
import sys
from itertools import pairwise
from pathlib import Path

from fairlane.common.errors import FairlaneError, InputError
from fairlane.remote.study_files import product_files, study_files


def stage_upload(checkout: Path, stage: Path, study: str, arguments: str) -> Path:
    own = study_files(study, _overrides(arguments), checkout, _say)
    for place in own.files:
        _say(f"Sending {place}")
    product = {name: checkout / name for name in product_files(checkout, _say)}
    for place, file in (product | own.files).items():
        try:
            _copy_privately(file, stage, place)
        except OSError as error:
            raise InputError(f"Cannot copy {file} for the upload: {error.strerror}.") from error
    return own.study


def _overrides(arguments: str) -> list[str]:
    try:
        words = shlex.split(arguments)
    except ValueError as error:
        raise InputError(f"ARGS cannot be split into words: {error}. Check its quotes.") from error
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--set=") else [word])]
    return [word for flag, word in pairwise(words) if flag == "--set"]


def _copy_privately(file: Path, stage: Path, place: Path) -> None:
    for folder in reversed(place.parents):
        (stage / folder).mkdir(0o700, exist_ok=True)
    copy = Path(shutil.copyfile(file, stage / place))
    original = file.stat()
    copy.chmod(0o700 if original.st_mode & 0o100 else 0o600)
    # make would otherwise install everything anew at each upload.
    os.utime(copy, ns=(original.st_atime_ns, original.st_mtime_ns))


def _say(text: str) -> None:
    print(text, file=sys.stderr)


if __name__ == "__main__":
    try:
        print(stage_upload(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:]))
    except FairlaneError as error:
        _say(str(error))
        sys.exit(error.exit_code)
