"""Reads the buffer sizes of another program's socket from the kernel, as `ss --memory` does."""

import socket
import struct
from typing import NamedTuple

# From linux/sock_diag.h and linux/inet_diag.h.
_NETLINK_SOCK_DIAG, _BY_FAMILY, _REQUEST, _MEMORY = 4, 20, 1, 7
_ANY = 0xFFFFFFFF
_HEADER = struct.Struct("=IHH8x")
_ATTRIBUTE = struct.Struct("=HH")
_FIRST_ATTRIBUTE = _HEADER.size + 72


class Buffers(NamedTuple):
    """As they were asked for. Linux keeps twice as much."""

    send: int
    receive: int


def buffers_of_peer(connection: socket.socket) -> Buffers | None:
    """None where the kernel does not tell, as in a sandbox that has no sock_diag."""
    (host, port), (own_host, own_port) = connection.getpeername(), connection.getsockname()
    query = (
        struct.pack("=BBBxI", socket.AF_INET, socket.IPPROTO_TCP, 1 << (_MEMORY - 1), _ANY)
        + struct.pack(">HH16s16s", port, own_port, socket.inet_aton(host), socket.inet_aton(own_host))
        + struct.pack("=III", 0, _ANY, _ANY)
    )
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(_HEADER.pack(_HEADER.size + len(query), _BY_FAMILY, _REQUEST) + query)
            answer = kernel.recv(8192)
    except OSError:
        return None
    at = _FIRST_ATTRIBUTE if _HEADER.unpack_from(answer)[1] == _BY_FAMILY else len(answer)
    while at < len(answer):
        length, kind = _ATTRIBUTE.unpack_from(answer, at)
        if kind == _MEMORY:
            _, receive, _, send = struct.unpack_from("=4I", answer, at + _ATTRIBUTE.size)
            return Buffers(send // 2, receive // 2)
        at += (length + 3) & ~3
    return None
