"""Where a result's ``plot`` draws."""

from matplotlib.axes import Axes


def given_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # chooses a backend, which a figure for a file does not need

    return pyplot.subplots(layout="constrained")[1]
