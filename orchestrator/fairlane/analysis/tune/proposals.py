"""Optuna proposes the next settings. Equal seeds and scores give equal proposals, so a resume is a replay."""

import math
import random
from collections.abc import Mapping, Sequence

import optuna

from fairlane.analysis.tune.scores import Score
from fairlane.clients.java_terms import as_number, is_same
from fairlane.model.workload import Role

Setting = tuple[Role, str]
Values = Mapping[Setting, str]

_RANDOM_TRIALS = 5

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Proposer:
    def __init__(self, space: Mapping[Setting, Sequence[str]], seed: str) -> None:
        self._space = space
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, multivariate=True, seed=random.Random(seed).getrandbits(32)
        )
        self._study = optuna.create_study(direction="maximize", sampler=sampler)

    def ask(self) -> tuple[optuna.Trial, dict[Setting, str]]:
        trial = self._study.ask()
        return trial, {each: _draw(trial, " ".join(each), options) for each, options in self._space.items()}

    def ask_for(self, values: Values) -> optuna.Trial:
        """For a point that is known already. Optuna sees the nearest one of the space."""
        places = {
            " ".join(each): nearest(options, values.get(each, "")) for each, options in self._space.items()
        }
        self._study.enqueue_trial(places)
        return self.ask()[0]

    def tell(self, trial: optuna.Trial, score: Score) -> None:
        trial.set_constraint("limit", score.excess)
        self._study.tell(trial, score.goal)

    def withdraw(self, trial: optuna.Trial) -> None:
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)


def nearest(options: Sequence[str], value: str) -> int:
    """The place of the option that is most like a value."""

    def distance(option: str) -> float:
        ours, theirs = as_number(value), as_number(option)
        if ours is None or theirs is None or min(ours, theirs) < 0:
            return 0.0 if is_same(option, value) else math.inf
        return abs(math.log1p(ours) - math.log1p(theirs))

    return min(range(len(options)), key=lambda place: distance(options[place]))


def _draw(trial: optuna.Trial, name: str, options: Sequence[str]) -> str:
    if all(as_number(each) is not None for each in options):
        return options[trial.suggest_int(name, 0, len(options) - 1)]
    return options[trial.suggest_categorical(name, range(len(options)))]
