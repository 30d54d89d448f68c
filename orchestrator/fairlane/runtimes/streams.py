"""What pipes and an engine's sockets have in common."""

import os
import select

WRITE_TIMEOUT_S = 5.0
CHUNK = 1 << 18


def write_all(descriptor: int, data: bytes) -> None:
    """To a non-blocking descriptor."""
    rest = memoryview(data)
    writable = select.poll()
    writable.register(descriptor, select.POLLOUT)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            if not writable.poll(WRITE_TIMEOUT_S * 1000):
                raise TimeoutError(f"it read no input for {WRITE_TIMEOUT_S:g} s") from None
