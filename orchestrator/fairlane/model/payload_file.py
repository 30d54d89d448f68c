"""A user's own payloads: one message a line, sent byte for byte."""

from codecs import BOM_UTF8


def payload_lines(content: bytes) -> list[bytes]:
    lines = (line.removesuffix(b"\r") for line in content.removeprefix(BOM_UTF8).split(b"\n"))
    return [line for line in lines if line]
