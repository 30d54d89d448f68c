"""Small text files, however an editor saved them."""

import codecs
import re
from pathlib import Path

from fairlane.common.errors import BadValueError, Place
from fairlane.common.redaction import without_credentials
from fairlane.common.sizes import MIB

LARGEST_FILE = 4 * MIB
# Text copied from a web page has no-break spaces, which no parser takes for layout.
_LAYOUT = re.compile(r"^[ \xa0-]+|:\xa0+", re.MULTILINE)


def read_small_file(path: Path) -> bytes:
    shown = without_credentials(str(path))
    try:
        if not path.is_file():
            raise BadValueError(f"{shown} is not a file; check the path")
        if path.stat().st_size > LARGEST_FILE:
            raise BadValueError(f"{shown} passes the limit of {LARGEST_FILE >> 20} MiB; cut it down")
        return path.read_bytes()
    except OSError as error:
        raise BadValueError(f"{shown} cannot be read: {error.strerror}") from None


def read_text_file(path: Path) -> str:
    data = read_small_file(path)
    try:
        text = decode(data, str(path))
    except BadValueError:
        text = decode(data.decode("latin-1").encode(), str(path))  # Java's own encoding for such a file
    if "\0" in text:
        raise BadValueError("this is no text file; give the settings as plain text", Place(str(path)))
    return text


def decode(data: bytes, source: str) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadValueError(
            "this is not UTF-8 or UTF-16; save the file as UTF-8", Place(source, line)
        ) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _LAYOUT.sub(lambda spaces: spaces[0].replace("\xa0", " "), text)
