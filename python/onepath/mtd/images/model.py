"""The parameters that a fit of an image estimates."""

from dataclasses import dataclass, field

import numpy as np

from onepath._arguments import Floats
from onepath.mtd.images.noise import ImageNoise


@dataclass(frozen=True, eq=False)
class Model:
    """image = baseline + copies of `signal`, placed with `activity`, + noise."""

    signal: Floats
    baseline: float
    activity: float
    noise: ImageNoise
    shares: Floats = field(default_factory=lambda: np.ones(1))  #: of the classes
