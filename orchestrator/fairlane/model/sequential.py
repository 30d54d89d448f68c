"""The rule by which a run adds rounds where the noise is. It is fixed before the first trial.

These are repeated confidence intervals (Jennison and Turnbull, 1989). As with Haybittle and Peto's bounds,
each look spends a little of the 5%, and the last round gets the rest.
"""

from fairlane.model.base import Frozen

ERROR_RATE = 0.05
MOST_ROUNDS = 72


class Stop(Frozen):
    """One client's last round in one scenario."""

    rounds: int
    is_early: bool = False  # its own figures ended it, at a look


Stops = dict[str, dict[str, Stop]]  # by scenario id and client


class Sequential(Frozen):
    precision: float | None = None  # as a share: an interval that reaches no further is sharp enough
    budget_s: float | None = None
    usual_rounds: int  # for what is compared with nothing, and for audits
    most_rounds: int
    looks: tuple[int, ...] = (4, 6, 9, 14, 21, 32, 48)  # the rounds after which figures can end a comparison
    error_rate_a_look: float = 0.005
    judged_rounds: int = 0  # after each of these, it has been decided who goes on
    stops: Stops = {}

    def stop_of(self, scenario_id: str, client: str) -> Stop | None:
        return self.stops.get(scenario_id, {}).get(client)

    def error_rate(self, stop: Stop) -> float:
        """Of the intervals that end with this round. Over all looks they add up to no more than 5%."""
        if stop.is_early:
            return self.error_rate_a_look
        return ERROR_RATE - self.error_rate_a_look * sum(look < stop.rounds for look in self.looks)

    def with_stops(self, stops: Stops) -> "Sequential":
        """An earlier stop stands."""
        merged = {name: stops.get(name, {}) | self.stops.get(name, {}) for name in self.stops | stops}
        return self.model_copy(update={"stops": merged})
