"""Why a trial gives no figures."""

from typing import Literal


class TrialError(Exception):
    """The trial could not finish."""

    status: Literal["failed", "invalid"] = "failed"


class EmptyWindowError(TrialError):
    """Nothing went wrong, but nothing arrived in the window either."""


class DisturbedError(TrialError):
    """Something outside the trial disturbed it, so its block runs again."""


class InvalidError(TrialError):
    """The trial failed a check: a fast wrong answer is no answer."""

    status = "invalid"
