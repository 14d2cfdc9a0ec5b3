"""Views of the user's 1-D arrays, in the form that the core reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onepath._arguments import real_array

Data: TypeAlias = ArrayLike | Sequence[ArrayLike]


class Trace(NamedTuple):
    """A view of the user's samples, and of the mask of those that may be used."""

    samples: NDArray[Any]
    valid: NDArray[np.bool_] | None = None

    def cut(self, begin: int, end: int) -> "Trace":
        return Trace(self.samples[begin:end], None if self.valid is None else self.valid[begin:end])


def listed(data: Any) -> list[Any]:
    """The members of a list of arrays, or a list of the one array."""
    several = isinstance(data, list | tuple) and len(data) > 0 and np.ndim(data[0]) > 0
    return list(data) if several else [data]


def trace_of(values: ArrayLike, valid: ArrayLike | None = None) -> Trace:
    samples = real_array("the data", values)
    if samples.ndim != 1:
        advice = "; pass one column, or list(data) if each row is a recording"
        raise ValueError(
            f"a recording must be 1-D, but the data has shape {samples.shape}"
            + (advice if samples.ndim == 2 else "")
        )
    mask = None if valid is None else np.asarray(valid)
    if mask is not None and mask.dtype != bool:
        raise TypeError(f"valid must be a boolean mask, not {mask.dtype}")
    if mask is not None and mask.shape != samples.shape:
        raise ValueError(f"valid has shape {mask.shape}, but its recording has {samples.shape}")
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        unmasked = ~np.asarray(values.mask)
        mask = unmasked if mask is None else mask & unmasked
    return Trace(samples, mask)
