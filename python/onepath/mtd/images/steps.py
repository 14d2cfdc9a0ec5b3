"""The M-step: from the sums of one draw of the copies, the move of each parameter."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import fft, ndimage

from onepath._arguments import Floats
from onepath.mtd.images.noise import FLOOR, ImageNoise, within
from onepath.mtd.images.passes import Filters, Sums
from onepath.mtd.placement import share_of_information
from onepath.mtd.prior import best_spectrum

_CONJUGATE_STEPS = 4
_MOST_DENSE = 1024
#: The share of the innovations' variance that one step of the noise model may take away.
_MOST_GAIN = 0.7


@dataclass(frozen=True, eq=False)
class Draw:
    """A model, and what one pass tells about it. A prior is a variance for each 2-D cosine.

    What concerns a signal is for one class: see `for_each_class`.
    """

    filters: Filters
    sums: Sums

    @property
    def classes(self) -> list["Draw"]:
        return self._several or [self]

    def for_each_class(self, method: Callable[..., Floats], *arrays: Floats) -> Floats:
        """The arrays and the result have the shape of the signal."""
        if not self._several:
            return method(self, *arrays)
        return np.array([method(*each) for each in zip(self._several, *arrays, strict=True)])

    @cached_property
    def share(self) -> float:
        """See ``share_of_information``."""
        if self._several:
            return min(float(self.filters.model.shares @ [each.share for each in self._several]), 1)
        clarity, density = self.filters.clarity, (self.sums.copies + 0.5) / self.sums.pixels
        return share_of_information(clarity, density / math.sqrt(self.filters.variants.count))

    @property
    def certainty(self) -> float:
        """The typical posterior probability of a copy's class."""
        return math.exp(-self.sums.surprise / (self.sums.copies + 1))

    @cached_property
    def information(self) -> Floats:
        """On each cosine of the signal, if positions were known."""
        down, across = (
            _cosine_overlaps(extent, reach // 2)
            for extent, reach in zip(self.filters.variants.size, self._precision.shape, strict=True)
        )
        return np.asarray(down @ self._precision @ across.T)

    @cached_property
    def innovation_sd(self) -> float:
        ratio = self.sums.energy / self.sums.pixels
        return max(self.filters.model.noise.sigma * math.sqrt(ratio), FLOOR)

    @property
    def merit(self) -> float:
        """Where copies are clear: the log-likelihood of the data together with their places.

        The classes are summed over, or a fit would lose by telling similar ones apart.
        """
        pixels, copies = self.sums.pixels, self.sums.copies + 1e-9
        choices = math.e * pixels * self.filters.variants.count / copies
        labels = float(self.sums.counts @ np.log(self.filters.model.shares)) + self.sums.surprise
        return -pixels * math.log(self.innovation_sd) - copies * math.log(choices) + labels

    def signal_step(self, prior: Floats) -> Floats:
        """Generalised least squares, by conjugate gradients among the cosines.

        In coloured noise the edge of a disc is dear, and a step blind to it overshoots.
        """
        gradient = _cosines(self.filters.unwhitened(self.sums.windows))
        gradient -= _cosines(self.filters.model.signal) / prior
        diagonal = self.information + 1 / prior
        if self._precision.size == 1:
            return _pixels(gradient / diagonal)
        support = self.filters.variants.support
        step, direction, last = np.zeros_like(gradient), np.zeros_like(gradient), math.inf
        for _ in range(_CONJUGATE_STEPS):
            scaled = gradient / diagonal
            size = float(np.vdot(gradient, scaled)) + 1e-300
            direction, last = scaled + size / last * direction, size
            bent = ndimage.correlate(_pixels(direction) * support, self._precision, mode="constant")
            bent = _cosines(bent * support) + direction / prior
            length = size / (np.vdot(direction, bent) + 1e-300)
            step += length * direction
            gradient -= length * bent
        return _pixels(step)

    def variance(self, prior: Floats) -> Floats:
        """Of each pixel of the signal, if positions were known."""
        down, across = map(_cosine_matrix, prior.shape)
        if (
            self._precision.size == 1 or prior.size > _MOST_DENSE
        ):  # the cosines are nearly independent
            return np.asarray((down**2).T @ (1 / (self.information + 1 / prior)) @ across**2)
        basis = np.kron(down, across)
        impulses = np.eye(prior.size).reshape(-1, *prior.shape)
        curvature = ndimage.correlate(impulses, self._precision[None], mode="constant")
        curvature = curvature.reshape(basis.shape) + basis.T / prior.ravel() @ basis
        return np.asarray(np.linalg.inv(curvature).diagonal().reshape(prior.shape))

    def activity_step(self) -> float:
        """In ln λ: to where cells expect as many copies without the data as with it.

        Both counts are given the same neighbours, so their sampling noise cancels, and the law's
        mean count, which has no closed form, is not needed.
        """
        sums = self.sums
        ratio = (sums.expected + 0.5) / (sums.expected_a_priori + 0.5)
        gain = min((sums.expected_a_priori + 1e-9) / (sums.prior_slope + 1e-9), 8)
        return min(max(gain * math.log(ratio), -2), 1)

    def shares_step(self) -> Floats:
        """In their logarithms."""
        counts = self.sums.counts + 0.5
        return np.asarray(np.log(counts / counts.sum() / self.filters.model.shares))

    @cached_property
    def noise(self) -> ImageNoise:
        """One Newton step, with the curvature from a sample of the pixels."""
        noise, sums = self.filters.model.noise, self.sums
        slope = sums.lagged * noise.sigma / sums.pixels
        step = np.linalg.solve(self._past, slope) * min(sums.pixels / (20 * len(slope) + 1), 1)
        gain = float(step @ slope) / self.innovation_sd**2
        step *= _MOST_GAIN / max(gain, _MOST_GAIN)
        variance = max(self.innovation_sd**2 * (1 - min(gain, _MOST_GAIN)), FLOOR**2)
        return ImageNoise(noise.phi + step, math.sqrt(variance))

    def lowest_noise(self, *, doubt: float) -> ImageNoise:
        """The order that BIC prefers, if the evidence counts only `1 / doubt`."""
        if self.sums.variance < (10 * FLOOR) ** 2:  # too faint for its colour to matter
            return ImageNoise(np.empty(0), math.sqrt(self.sums.variance))
        phi, pixels, candidates = self.noise.phi, self.sums.pixels, []
        for order in range(self.noise.order + 1):
            kept = within(order, self.noise.order)
            lower = np.zeros_like(phi)
            lower[kept] = np.linalg.solve(self._past[np.ix_(kept, kept)], self._past[kept] @ phi)
            variance = self.noise.sigma**2 + (lower - phi) @ self._past @ (lower - phi)
            variance = np.minimum(variance, self.sums.variance)
            cost = pixels * math.log(variance) / doubt + kept.sum() * math.log(pixels)
            candidates.append((cost, order, ImageNoise(lower[kept], math.sqrt(variance))))
        return min(candidates)[2]

    def learned_prior(self, signal: Floats, prior: Floats, portion: float) -> Floats:
        """For all the data, of which the pass saw a `portion`. `signal` is a fit under `prior`."""
        noise = portion / (self.share * self.information + 1e-12)
        present = _cosines(signal)
        observed = present * np.minimum(1 + noise / prior, 4)
        return best_spectrum(present, observed, noise, present.shape)

    @cached_property
    def _several(self) -> list["Draw"]:
        count = len(self.filters.model.shares)
        indices = range(count if count > 1 else 0)
        return [Draw(self.filters.of_class(k), self.sums.of_class(k)) for k in indices]

    @cached_property
    def _past(self) -> Floats:
        """The sample may miss rare, large residuals. The exact sums bound it from below."""
        gram = self.sums.gram
        ridge = self.innovation_sd**2 / 20 + max(self.sums.variance - 1.2 * gram[0, 0], 0)
        return np.asarray(gram[1:, 1:] + ridge * np.eye(len(gram) - 1))

    @cached_property
    def _precision(self) -> Floats:
        """The kernel of the curvature in the signal: the copies times the whitener's overlaps."""
        whitener = self.filters.whitener
        rows, columns = whitener.shape
        padded = np.zeros((2 * rows - 1, 2 * columns - 1))
        padded[:rows, :columns] = whitener
        origin = (-(rows // 2), -(columns // 2))
        overlaps = ndimage.convolve(padded, whitener[::-1, ::-1], mode="constant", origin=origin)
        return np.asarray(overlaps * max(self.sums.seen.max(), 1))


def _cosines(image: Floats) -> Floats:
    return _cosine_matrix(len(image)) @ image @ _cosine_matrix(image.shape[1]).T


def _pixels(cosines: Floats) -> Floats:
    return _cosine_matrix(len(cosines)).T @ cosines @ _cosine_matrix(cosines.shape[1])


@cache
def _cosine_matrix(extent: int) -> Floats:
    return np.asarray(fft.dct(np.eye(extent), axis=0, norm="ortho"))


@cache
def _cosine_overlaps(extent: int, reach: int) -> Floats:
    """Each cosine's product with itself at the lags from −reach to reach."""
    padded = np.pad(_cosine_matrix(extent), ((0, 0), (0, reach)))
    return np.transpose(
        [np.vecdot(padded, np.roll(padded, lag, 1)) for lag in range(-reach, reach + 1)]
    )
