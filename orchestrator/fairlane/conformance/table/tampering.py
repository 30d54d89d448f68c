"""Relays that spoil one request or one batch. Each change keeps the length, so nothing needs parsing."""

import time
from itertools import count

from fairlane.conformance.relay import FETCH, PRODUCE, Relay

DOOMED = b"x" * 200

_REFUSED_EVERY = 8
_HELD_BACK_S = 0.02


class CorruptingRelay(Relay):
    """Changes one byte of each fetched record whose value is DOOMED."""

    corrupted = 0

    def rewritten(self, kind: int, answer: bytes) -> bytes:
        if kind != FETCH or DOOMED not in answer:
            return super().rewritten(kind, answer)
        self.corrupted += 1
        return answer.replace(DOOMED, b"y" + DOOMED[1:])


class RefusingRelay(Relay):
    """Has the broker refuse some Produce requests, as for a topic that it does not know yet.

    That calls for a retry, and the requests behind such a one are stored meanwhile.
    """

    def __init__(self, broker: str, topic: str, topic_id: bytes) -> None:
        super().__init__(broker)
        self.refused = 0
        self._requests = count(1)
        self._strangers = {name: name[:-1] + bytes([name[-1] ^ 1]) for name in (topic.encode(), topic_id)}

    def passed_on(self, kind: int, request: bytes) -> bytes:
        if kind == PRODUCE and next(self._requests) % _REFUSED_EVERY == 0:
            self.refused += 1
            # The last, since a request's header can hold the name too.
            for name, stranger in self._strangers.items():
                request = stranger.join(request.rsplit(name, 1))
        return request

    def rewritten(self, kind: int, answer: bytes) -> bytes:
        if kind != PRODUCE:
            return super().rewritten(kind, answer)
        for name, stranger in self._strangers.items():
            if stranger in answer:
                time.sleep(_HELD_BACK_S)  # so that later requests are sent first
                answer = answer.replace(stranger, name)
        return answer
