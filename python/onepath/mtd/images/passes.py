"""Passes over tiles. Everything that decides sees only the sums that they return."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, special

from onepath import _core
from onepath._arguments import Floats, Integers, Size
from onepath.mtd.images.blemishes import Pixels
from onepath.mtd.images.model import Model
from onepath.mtd.images.noise import FLOOR
from onepath.mtd.images.variants import Variants, stacked

#: A filter with more taps than this is quicker by FFT.
_MOST_DIRECT_TAPS = 640


@dataclass(frozen=True, eq=False)
class Sums:
    """See ``ImageSums`` in the C++. The first three have an entry for each tile.

    `seen` and `surroundings` have an axis of classes if the signal has.
    """

    observed: Floats
    residual: Floats
    power: Floats
    energy: float
    expected: float  #: copies, by the posterior
    expected_a_priori: float
    prior_slope: float
    surprise: float
    lagged: Floats
    gram: Floats
    windows: Floats
    seen: Floats
    surroundings: Floats

    @cached_property
    def pixels(self) -> float:
        return max(float(self.observed.sum()), 1.0)

    @property
    def variance(self) -> float:
        return max(float(self.power.sum()) / self.pixels, FLOOR**2)

    @property
    def loudness(self) -> Floats:
        """The noise's deviation in each large tile. Below a quarter of the data's, it is that."""
        large = self.observed > 500
        return np.asarray(np.sqrt(self.power[large] / self.observed[large]).clip(min=0.25))

    @cached_property
    def counts(self) -> Floats:
        """The copies of each class. Those that are partly observed count in part."""
        return np.array([seen.mean() for seen in stacked(self.seen)])

    @cached_property
    def copies(self) -> float:
        return float(self.counts.sum())

    def of_class(self, index: int) -> "Sums":
        windows = np.split(self.windows, len(self.seen))[index]
        return replace(self, windows=windows, seen=self.seen[index], surprise=0.0)


@dataclass(frozen=True, eq=False)
class Filters:
    """A model in the form that a pass takes, in which the innovations have variance 1."""

    model: Model
    variants: Variants

    @cached_property
    def whitener(self) -> Floats:
        return self.model.noise.whitener / self.model.noise.sigma

    @cached_property
    def support(self) -> Size:
        return tuple(np.add(self.variants.size, self.whitener.shape) - 1)

    @cached_property
    def forms(self) -> Floats:
        return self.variants.of(self.model.signal)

    @cached_property
    def whitened(self) -> Floats:
        if self.whitener.size == 1:
            return self.forms * self.whitener
        return np.ascontiguousarray(
            fft.irfft2(self._whitened_spectra, self._circle)[
                :, : self.support[0], : self.support[1]
            ]
        )

    @cached_property
    def weights(self) -> Floats:
        """Each form's chance, over what it would be if all were equally likely."""
        return np.repeat(self.model.shares * len(self.model.shares), self.variants.count)

    @cached_property
    def clarities(self) -> Floats:
        """For each class, a copy's energy over the noise's variance."""
        classes = np.split(self.whitened, len(self.model.shares))
        return np.array([np.vdot(forms, forms) / len(forms) for forms in classes])

    @property
    def clarity(self) -> float:
        return float(self.model.shares @ self.clarities)

    def of_class(self, index: int) -> "Filters":
        alone = replace(self.model, signal=self.model.signal[index], shares=np.ones(1))
        return Filters(alone, self.variants)

    def matches(self, pixels: Pixels, baseline: float, sites: Integers) -> tuple[Floats, Floats]:
        """Σ e u and Σ u² over the observed pixels, for each site and each whitened form u."""
        noise, (rows, columns) = self.model.noise, self.support
        whitened = noise.whiten(pixels - np.float32(baseline)) / noise.sigma
        padded = np.pad(whitened, ((rows, rows), (columns, columns)), constant_values=np.nan)
        corners = np.add(sites, (rows, columns - noise.order))
        windows = sliding_window_view(padded, self.support)[tuple(corners.T)]
        windows = windows.reshape(-1, rows * columns)
        forms = self.whitened.reshape(len(self.whitened), -1).T
        return np.nan_to_num(windows) @ forms, ~np.isnan(windows) @ forms**2

    def chances(self, matches: Floats, energies: Floats) -> Floats:
        """That a copy is of each class, from what `matches` gives for its site."""
        forms = special.softmax(matches - energies / 2 + np.log(self.weights), axis=1)
        return np.asarray(
            forms.reshape(-1, len(self.model.shares), self.variants.count).sum(axis=2)
        )

    def unwhitened(self, windows: Floats) -> Floats:
        """The adjoint of the map from the signal to `whitened`."""
        if self.whitener.size == 1:
            return self.variants.gathered(windows * self.whitener)
        spectra = fft.rfft2(windows, self._circle) * self._whitener_spectrum.conj()
        rows, columns = self.variants.size
        return self.variants.gathered(fft.irfft2(spectra, self._circle)[:, :rows, :columns])

    def sample(
        self,
        pixels: Pixels,
        baseline: float,
        chain: _core.HardCore,
        *,
        sweeps: int = 1,
        kept: int = 0,
        margin: Size = (0, 0),
    ) -> dict[str, NDArray[Any]]:
        direct = math.prod(self.support) <= _MOST_DIRECT_TAPS
        ratios = None if direct else self._log2_ratios(pixels, baseline)
        return _core.sample_copies(
            pixels, self.for_core, baseline, chain, sweeps, kept, margin, ratios
        )

    @cached_property
    def for_core(self) -> tuple[Floats, Floats, Floats, Floats, float, Floats]:
        overlaps = np.empty(0)
        if self.whitener.size > 1:  # between neighbours, the mean variant stands in for each
            mean = (self._whitened_spectra * self.weights[:, None, None]).mean(axis=0)
            lags = (np.arange(1 - extent, extent) for extent in self.support)
            overlaps = fft.irfft2(np.abs(mean) ** 2, self._circle)[np.ix_(*lags)]
        model = self.model
        return self.whitener, self.forms, self.whitened, overlaps, model.activity, model.shares

    @cached_property
    def _circle(self) -> Size:
        return tuple(fft.next_fast_len(2 * extent - 1, real=True) for extent in self.support)

    @cached_property
    def _whitener_spectrum(self) -> NDArray[Any]:
        return np.asarray(fft.rfft2(self.whitener, self._circle))

    @cached_property
    def _whitened_spectra(self) -> NDArray[Any]:
        return np.asarray(fft.rfft2(self.forms, self._circle) * self._whitener_spectrum)

    def _log2_ratios(self, pixels: Pixels, baseline: float) -> Pixels:
        """As the core's, by FFT: for each variant u, Σ (e − u/2) u over the observed pixels."""
        innovations = _core.innovations(pixels, self.whitener, baseline)
        observed, order = innovations == innovations, self.model.noise.order
        rows, columns = np.add(pixels.shape, self.variants.size) - 1
        circle = [fft.next_fast_len(n + 2 * order, real=True) for n in (rows, columns)]
        data = fft.rfft2(np.stack((np.where(observed, innovations, 0), observed)), circle)
        for index, form in enumerate(self.whitened[:, ::-1, ::-1]):
            taps = (np.stack((form, -(form**2) / 2)) / math.log(2)).astype(np.float32)
            spectra = fft.fft(fft.rfft(taps, circle[1]), circle[0], axis=1) * data
            ratios = fft.irfft2(spectra[0] + spectra[1], circle)[
                order : order + rows, order : order + columns
            ]
            ratios += math.log2(self.weights[index])
            if index == 0:
                peak, total = ratios, np.ones_like(ratios)
                continue
            larger, smaller = ratios > peak, np.exp2(-np.minimum(np.abs(ratios - peak), 60))
            peak, total = (
                np.maximum(peak, ratios),
                np.where(larger, total * smaller + 1, total + smaller),
            )
        return np.asarray(peak + np.log2(total / np.float32(len(self.whitened))))


def new_chain(pixels: Pixels, size: Size, seed: int) -> _core.HardCore:
    return _core.HardCore(tuple(np.add(pixels.shape, size) - 1), size, seed)


def added(parts: list[dict[str, NDArray[Any]]], filters: Filters, margin: Size = (0, 0)) -> Sums:
    totals = np.transpose([part["totals"] for part in parts])
    observed, residual, power = totals[:3]
    energy, expected, a_priori, slope, surprise = totals[3:].sum(axis=1)
    order, taps = filters.model.noise.order, filters.whitener.size

    def total(name: str) -> Floats:
        return np.asarray(sum(part[name] for part in parts))

    gram = np.average([part["gram"] for part in parts], axis=0, weights=observed + 1e-9)
    classes = filters.model.signal.shape[:-2]
    around = np.add(filters.variants.size, np.multiply(2, margin)) if all(margin) else (0,)
    return Sums(
        observed,
        residual,
        power,
        energy,
        expected,
        a_priori,
        slope,
        surprise,
        lagged=total("lagged")[order + 1 :],
        gram=gram.reshape(taps, taps)[order:, order:],
        windows=total("windows").reshape(-1, *filters.support),
        seen=total("seen").reshape(*classes, *filters.support),
        surroundings=total("surroundings").reshape(*classes, *around),
    )
