"""Splits an attached container's stream into its standard output and error."""

import struct

_HEADER = struct.Struct(">BxxxI")  # which stream, and the length of what follows
_STANDARD_OUTPUT = 1


class Demultiplexer:
    """Takes the stream in pieces of any size. The SDK's own reader blocks until a frame is whole."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> tuple[bytes, bytes]:
        self._pending += data
        output, errors = bytearray(), bytearray()
        while len(self._pending) >= _HEADER.size:
            stream, length = _HEADER.unpack_from(self._pending)
            end = _HEADER.size + length
            if len(self._pending) < end:
                break
            (output if stream == _STANDARD_OUTPUT else errors).extend(self._pending[_HEADER.size : end])
            del self._pending[:end]
        return bytes(output), bytes(errors)
