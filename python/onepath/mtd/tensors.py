"""What all sources of moments share: patches, autocorrelations and the model."""

import math
from abc import ABC, abstractmethod

from onepath._arguments import Floats, Size, non_negative_number, spelled, whole_number
from onepath.mtd.folds import Folds
from onepath.mtd.lags import Averages, Lags, lags_of

_LARGEST_TENSOR = 1 << 30  # bytes
_MOST_TRIPLES = 1 << 22
NO_SAMPLES = "the moments hold no usable sample: none was added, or all were NaN or masked"


class MomentSource(ABC):
    size: Size
    order: int

    def tensor(self, order: int, *, central: bool = False, sigma: float = 0.0) -> Floats:
        """The full moment E[y ⊗ … ⊗ y] of a flattened patch y, with `order` axes.

        If `central`, it is about the mean. What white noise of deviation `sigma` adds is taken
        out: σ²I from the second, and σ² (m ⊗ I and its two rotations) from the third.
        """
        if whole_number("order", order, least=1) > self.order:
            raise ValueError(f"these moments go up to order {self.order}, not {order}")
        check_tensor_fits(math.prod(self.size), order)
        return self._tensor(order, central, non_negative_number("sigma", sigma) ** 2)

    def _tensor(self, order: int, central: bool, variance: float) -> Floats:
        return self._averages(None if central else 0.0, variance).tensor(order)

    @abstractmethod
    def _averages(self, level: float | None, variance: float = 0.0) -> Averages:
        """The tensors' means along their diagonals, about `level` or else about the mean, without
        white noise of this variance."""

    @property
    def samples(self) -> int:
        """How many went into the moments."""
        return self._folds.samples

    @property
    @abstractmethod
    def _folds(self) -> Folds: ...

    def _check_addable(self, other: "MomentSource") -> None:
        if (self.size, self.order) != (other.size, other.order):
            raise ValueError(
                f"moments of size {spelled(self.size)} and order {self.order} cannot be added to "
                f"ones of size {spelled(other.size)} and order {other.order}"
            )


def checked_order(order: int) -> int:
    if whole_number("order", order, least=1) > 3:
        raise ValueError(f"order must be 1, 2 or 3, not {order}")
    return int(order)


def check_tensor_fits(dimension: int, order: int) -> None:
    if (needed := 8 * dimension**order) > _LARGEST_TENSOR:
        raise ValueError(
            f"the order-{order} tensor of patches of {dimension:,} samples takes "
            f"{needed / 2**30:,.2f} GiB, past the limit of 1 GiB; use a lower order, smaller "
            "patches, or mtd.autocorrelations, which keeps only the distinct values"
        )


def checked_lags(size: Size) -> Lags:
    lags = lags_of(size)
    if lags.triple_count > _MOST_TRIPLES:
        raise ValueError(
            f"a window of {spelled(size)} has {lags.triple_count:,} third moments, past the limit "
            f"of {_MOST_TRIPLES:,}; downsample the data, or recover with method='likelihood'"
        )
    return lags
