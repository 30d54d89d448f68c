"""How far the search of `tune` has got, and what it chose. The run's own rounds are its proof."""

from fairlane.model.base import Frozen
from fairlane.model.workload import Role

WIDEST_BLOCK = 4
LEAST_PROOF_ROUNDS = 4
# Of each client: one as it is, a block of candidates, and both sides of the proof.
LEAST_TRIALS = 1 + WIDEST_BLOCK + 2 * LEAST_PROOF_ROUNDS


class Finalist(Frozen):
    """One client's best candidate in one scenario."""

    scenario: str
    client: str
    candidates: int = 0  # the trials that the search gave to other settings
    settings: dict[Role, dict[str, str]] = {}  # only what it changes
    replaced: dict[Role, dict[str, str]] = {}  # the values before, where the client reported them
    is_trimmed: bool = True  # False if time ran out before each setting was shown to matter
    why_none: str | None = None  # why there is no candidate


class Tuning(Frozen):
    budget_s: float
    steps: dict[str, int] = {}  # by scenario, those begun; each is a block of candidates for every client
    finalists: tuple[Finalist, ...] = ()
    tuned_names: dict[str, str] = {}  # by client, the name under which its finalists run in the rounds
    is_searched: bool = False
