"""Stands between a client and the broker on loopback, to see what the broker's log cannot show."""

import re
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import NamedTuple, Self

from fairlane.common.clock import wait_until

# Kafka's numbers for its kinds of request.
PRODUCE, FETCH, JOIN_GROUP, CONSUMER_GROUP_HEARTBEAT = 0, 1, 11, 68
_METADATA, _FIND_COORDINATOR, _API_VERSIONS = 3, 10, 18

_STALLED_ANSWER = 4  # some libraries send one request at a time until the first is answered
_BACKLOG_S, _STALL_S, _LONGEST_STALL_S = 0.3, 0.8, 4.0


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


@dataclass
class SeenRequests:
    largest: dict[int, int] = field(default_factory=dict)  # bytes, for each kind of request that was sent
    buffers: dict[int, Buffers | None] = field(default_factory=dict)  # of the first socket that carried it
    # At the end of the stall:
    in_flight: int = 0  # Produce requests on the fullest connection
    bytes_in_flight: int = 0  # of the Produce requests on all connections


class _Request(NamedTuple):
    correlation_id: bytes
    kind: int
    size: int


class Relay(ThreadingTCPServer):
    """With `stall_for`, it once holds back the answers to Produce, at least until that many are awaited.

    With `hidden`, the broker seems not to know that kind of request.
    """

    daemon_threads = True

    def __init__(self, broker: str, stall_for: int = 0, hidden: int | None = None) -> None:
        host, _, port = broker.rpartition(":")
        super().__init__((host, 0), _Connection)
        self.broker, self.stall_for, self.hidden = (host, int(port)), stall_for, hidden
        self.bootstrap = f"{host}:{self.server_address[1]}"
        self.traffic = SeenRequests()
        self.awaited: list[deque[_Request]] = []  # for each connection
        self._stall_lock, self._produce_answers = threading.Lock(), 0

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def hold_back(self) -> None:
        """Before each answer to Produce. One connection's stall holds back the answers on all."""
        with self._stall_lock:
            self._produce_answers += 1
            if self._produce_answers == _STALLED_ANSWER - 1:
                time.sleep(_BACKLOG_S)  # so that the next request is full, even if it is the only one
            elif self._produce_answers == _STALLED_ANSWER:
                self._stall()

    def _stall(self) -> None:
        wait_until(lambda: sum(map(len, self._awaited_sizes())) >= self.stall_for, _LONGEST_STALL_S, 0.01)
        time.sleep(_STALL_S)
        sizes = self._awaited_sizes()
        self.traffic.in_flight, self.traffic.bytes_in_flight = max(map(len, sizes)), sum(map(sum, sizes))

    def _awaited_sizes(self) -> list[list[int]]:
        return [[each.size for each in queue.copy() if each.kind == PRODUCE] for queue in self.awaited]

    def passed_on(self, kind: int, request: bytes) -> bytes:
        return request

    def rewritten(self, kind: int, answer: bytes) -> bytes:
        """Each change keeps the length, so that no version of an answer needs parsing."""
        if kind in (_METADATA, _FIND_COORDINATOR):
            host, port = self.broker[0].encode(), self.broker[1]
            return answer.replace(host + port.to_bytes(4), host + self.server_address[1].to_bytes(4))
        if kind == _API_VERSIONS and self.hidden is not None:
            # An entry is a kind with its lowest and highest version. No library knows kind 0x7f7f.
            return re.sub(
                re.escape(self.hidden.to_bytes(2)) + rb"(?=\0\0\0.\0)", b"\x7f\x7f", answer, count=1
            )
        return answer


class _Connection(BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        self._awaited: deque[_Request] = deque()
        self.server.awaited.append(self._awaited)
        traffic = self.server.traffic
        with suppress(OSError), socket.create_connection(self.server.broker) as broker:
            for each in (broker, self.request):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_answers, args=(broker,), daemon=True).start()
            try:
                for request in _messages(self.request):
                    kind = int.from_bytes(request[4:6])
                    traffic.largest[kind] = max(len(request), traffic.largest.get(kind, 0))
                    if kind not in traffic.buffers:
                        traffic.buffers[kind] = buffers_of_peer(self.request)
                    self._awaited.append(_Request(request[8:12], kind, len(request)))
                    broker.sendall(self.server.passed_on(kind, request))
            finally:
                broker.shutdown(socket.SHUT_RDWR)

    def _pass_answers(self, broker: socket.socket) -> None:
        with suppress(OSError):
            for answer in _messages(broker):
                while self._awaited[0].correlation_id != answer[4:8]:  # acks=0 gets no answer
                    self._awaited.popleft()
                kind = self._awaited[0].kind
                if kind == PRODUCE and self.server.stall_for:
                    self.server.hold_back()
                self._awaited.popleft()
                self.request.sendall(self.server.rewritten(kind, answer))
            self.request.shutdown(socket.SHUT_RDWR)


def _messages(connection: socket.socket) -> Iterator[bytes]:
    """Each with its length in front."""
    with connection.makefile("rb") as stream:
        while len(length := stream.read(4)) == 4:
            yield length + stream.read(int.from_bytes(length))
