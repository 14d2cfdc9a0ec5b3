"""An estimate of how far a fit has come."""

from collections.abc import Callable


class Progress:
    """The number of passes is not known in advance, so each covers a share of what is left."""

    def __init__(self, report: Callable[[str, float], object] | None) -> None:
        self._report = report
        self._stage, self._done, self._limit = "", 0.0, 0.0

    def begin(self, stage: str, *, up_to: float) -> None:
        self._stage, self._limit = stage, up_to

    def count_pass(self) -> None:
        self._done += (self._limit - self._done) / 60
        if self._report is not None:
            self._report(self._stage, self._done)
