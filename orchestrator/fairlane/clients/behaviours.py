"""What each library really does, as `fairlane clients table` finds out."""

from functools import cache
from typing import Literal

from pydantic import TypeAdapter

from fairlane.clients.data_files import SHARED, Strict

Question = Literal[
    "aborted", "zombie", "leader", "order", "corruption", "expiry", "cooperative", "kip-848", "keys"
]
QUESTIONS: dict[Question, str] = {
    "aborted": "hides aborted records",
    "zombie": "fences a zombie",
    "leader": "keeps acknowledged records when a leader dies",
    "order": "keeps order through retries",
    "corruption": "notices a corrupt batch",
    "expiry": "survives a token's expiry",
    "cooperative": "rebalances cooperatively",
    "kip-848": "speaks KIP-848",
    "keys": "puts keys where Java does, by default",
}
Answer = Literal["yes", "no", "unsupported", "unknown"]  # the last if the experiment itself went wrong


class Finding(Strict):
    library: str
    version: str
    question: Question
    answer: Answer
    seen: str
    cause: str = ""  # of a `no`, in the library's source
    command: str


FINDINGS = TypeAdapter(list[Finding])


@cache
def stored_findings() -> list[Finding]:
    """Of the built-in libraries at their default versions."""
    return FINDINGS.validate_json((SHARED / "behaviours.json").read_bytes())


def answers_of(library: str, version: str) -> dict[Question, Answer]:
    """Empty unless that very version was tested."""
    own = (each for each in stored_findings() if (each.library, each.version) == (library, version))
    return {each.question: each.answer for each in own}
