"""The moments that the model gives to patches."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from onepath._arguments import Seed, Size, motif, non_negative_number, spelled
from onepath.mtd import gaps
from onepath.mtd.copies import Copies
from onepath.mtd.folds import Folds
from onepath.mtd.lags import Averages
from onepath.mtd.shift_moments import autocorrelations
from onepath.mtd.simulation import given_activity, simulate
from onepath.mtd.tensors import MomentSource, checked_lags, checked_order

#: For Monte Carlo in 2-D, in copies: the image's side, and the margin that its edges disturb.
_SIDE, _MARGIN = 256, 4


@dataclass(eq=False, repr=False)
class PopulationMoments(MomentSource):
    """What ``population_moments`` returns."""

    size: Size
    order: int
    averages: Averages

    def __repr__(self) -> str:
        return f"Population moments to order {self.order}, of patches of {spelled(self.size)}"

    @property
    def _folds(self) -> Folds:
        return Folds.empty(self.averages.lags)

    def _averages(self, level: float | None, variance: float = 0.0) -> Averages:
        return self.averages.about(self.averages.mean if level is None else level).with_noise(
            -variance
        )


def population_moments(
    signal: ArrayLike,
    *,
    activity: float | None = None,
    coverage: float | None = None,
    sigma: float = 0.0,
    order: int = 3,
    rng: Seed = 0,
    threads: int | None = None,
) -> PopulationMoments:
    """The moments (5) and (6) of a patch, under the stationary law and white noise.

    They are exact in 1-D. In 2-D they come from a simulation of 256² patches, which `rng` seeds.
    The other arguments are as for ``simulate``.

    >>> from onepath import mtd
    >>> mtd.population_moments([1, 2, 3, 4], activity=0.3).tensor(2)[0].round(4).tolist()
    [4.7368, 3.3474, 2.3905, 2.0365]
    """
    signal, order = motif("signal", signal), checked_order(order)
    lags, variance = checked_lags(signal.shape), non_negative_number("sigma", sigma) ** 2
    activity = given_activity(activity, coverage, signal.shape)
    if signal.ndim == 1:
        density = gaps.density(activity, len(signal))
        clean = (
            Copies(lags).evaluate(signal, density, gaps.neighbours(activity, len(signal))).moments
        )
    else:
        rows, columns = (_MARGIN * extent for extent in signal.shape)
        shape = tuple((_SIDE + 2 * _MARGIN) * extent for extent in signal.shape)
        image = simulate(signal, shape, activity=activity, rng=rng, threads=threads).data
        found = autocorrelations(image[rows:-rows, columns:-columns], signal.shape, threads=threads)
        clean = found._averages(0.0)
    return PopulationMoments(signal.shape, order, clean.with_noise(variance))
