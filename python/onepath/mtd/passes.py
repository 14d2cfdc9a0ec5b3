"""Passes over a recording. Everything that decides sees only the sums that they return."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from onepath import _core
from onepath._arguments import Floats
from onepath.mtd.model import Model
from onepath.mtd.noise import Noise, recentred
from onepath.mtd.recording import Recording


@dataclass(frozen=True, eq=False)
class Sums:
    """Expectations under the posterior of the placements; see ``PosteriorSums`` in the C++.

    Sums of disjoint stretches of data add. Fields have a leading axis where blocks were asked for.
    """

    length: int
    log_likelihood: Floats
    copies: Floats
    certainty: Floats
    overlaps: Floats
    window: Floats
    cross: Floats
    products: Floats  #: Σ d dᵀ with d = (z[t], …, z[t−p], 1) and z measured from the baseline

    @property
    def observed(self) -> Floats:
        return self.products[..., -1, -1]

    @property
    def information_share(self) -> float:
        """Roughly the share of the information on the signal that survives unknown positions.

        It is the mean posterior probability of a copy's true position, Σγ² / Σγ.
        """
        return float(np.clip(self.certainty / self.copies, 1e-4, 1))


@dataclass(frozen=True, eq=False)
class Passes:
    """Runs passes over one recording, for models with a noise order of up to `memory`."""

    recording: Recording
    memory: int
    threads: int
    on_pass: Callable[[], None] = lambda: None

    @cached_property
    def products(self) -> Floats:
        return self._products(1, self.recording.core.length)[0]

    @property
    def observed(self) -> int:
        """The number of samples that are present, and whose last `memory` are too."""
        return round(self.products[-1, -1])

    @property
    def mean(self) -> float:
        return float(self.products[0, -1] / self.observed)

    def noise(self, order: int) -> Noise:
        """The noise model that explains the data with no copies at all."""
        return Noise.fit(recentred(self.products, self.mean) / self.observed, order)

    @property
    def noise_floor(self) -> float:
        """White noise this faint is assumed present, so that noise-free data has a likelihood."""
        return float(1e-6 * np.sqrt(self.recording.gap))

    def expect(self, model: Model, *, margin: int = 0, blocks: int | None = None) -> Sums:
        """The E-step. `margin` widens ``Sums.window`` to each side of the copy."""
        self.on_pass()
        length, *fields = _core.posterior_sums(
            self.recording.core,
            model.for_core(),
            memory=self.memory,
            margin=margin,
            blocks=blocks or 1,
            verify=False,
            threads=self.threads,
        )
        if blocks is None:
            length, products = self.recording.core.length, self.products
            fields = [field[0] for field in fields]
        else:
            products = self._products(blocks, length)
        kept = np.array([*range(model.noise.order + 1), -1])
        products = recentred(products[..., kept[:, None], kept], model.baseline)
        floor = self.noise_floor * np.linalg.norm(model.noise.whitener) / model.noise.sigma
        log_likelihood, copies, certainty, overlaps, window, cross = fields
        log_likelihood = log_likelihood - products[..., -1, -1] * floor**2 / 2
        return Sums(length, log_likelihood, copies, certainty, overlaps, window, cross, products)

    def _products(self, blocks: int, length: int) -> Floats:
        core = self.recording.core
        products = _core.lagged_products(core, self.memory, blocks, length, self.threads)
        lags = np.arange(self.memory + 1)
        products[:, lags, lags] += products[:, -1, -1, None] * self.noise_floor**2
        return products
