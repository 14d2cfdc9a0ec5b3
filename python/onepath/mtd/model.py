"""The parameters that a fit estimates."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from onepath._arguments import Floats
from onepath.mtd.noise import Noise

#: The activity stays within these bounds: beyond them the likelihood is flat.
ACTIVITY_RANGE = (1e-12, 0.95)


@dataclass(frozen=True, eq=False)
class Model:
    """data = baseline + copies of `signal`, placed with `activity`, + noise."""

    signal: Floats
    baseline: float
    activity: float
    noise: Noise
    shares: Floats = field(default_factory=lambda: np.ones(1))  #: of the classes

    @property
    def size(self) -> int:
        return len(self.signal)

    @property
    def whitened_signal(self) -> Floats:
        return np.convolve(self.signal, self.noise.whitener)

    def for_core(self) -> tuple[Floats, float, float, float, Floats]:
        return self.signal, self.activity, self.noise.sigma, self.baseline, self.noise.phi

    def vector(self) -> Floats:
        """Unconstrained coordinates: signal, baseline, log odds of the activity, ln σ, φ."""
        log_odds = math.log(self.activity / (1 - self.activity))
        scalars = (self.baseline, log_odds, math.log(self.noise.sigma))
        return np.concatenate((self.signal, scalars, self.noise.phi))

    def moved(self, step: Floats) -> "Model":
        """The model at ``vector() + step``."""
        baseline, log_odds, log_sigma = step[self.size : self.size + 3]
        activity = self.activity
        if log_odds:
            odds = activity / (1 - activity) * math.exp(log_odds)
            activity = bounded_activity(odds / (1 + odds))
        noise = Noise(
            self.noise.phi + step[self.size + 3 :], self.noise.sigma * math.exp(log_sigma)
        )
        return Model(self.signal + step[: self.size], self.baseline + baseline, activity, noise)

    def step_length(self, step: Floats) -> float:
        """How large a move is, where 1 changes the model beyond recognition."""
        change = np.linalg.norm(step[: self.size]) / (np.linalg.norm(self.signal) + 1e-300)
        return float(max(change, np.abs(step[self.size + 1 :]).max()))


@dataclass(frozen=True)
class Known:
    """The parameters that a fit holds fixed."""

    baseline: float | None = None
    activity: float | None = None
    noise: Noise | None = None

    def imposed_on(self, model: Model) -> Model:
        return replace(model, **{k: v for k, v in vars(self).items() if v is not None})

    def free(self, model: Model) -> Floats:
        """1 for each coordinate of the model's vector that may move, else 0."""
        mask = np.ones(model.size + 3 + model.noise.order)
        mask[model.size] = self.baseline is None
        mask[model.size + 1] = self.activity is None
        mask[model.size + 2 :] = self.noise is None
        return mask


def bounded_activity(activity: float) -> float:
    return min(max(activity, ACTIVITY_RANGE[0]), ACTIVITY_RANGE[1])
