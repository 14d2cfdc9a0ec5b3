"""What a fit was asked to do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The arguments of ``recover`` that shaped a result. None means that the value was fitted."""

    size: int
    method: str
    sigma: float | None
    activity: float | None
    noise: str | int
    baseline: float | None
    rate: float | None
    order: int = 3

    @property
    def noise_order(self) -> int | None:
        """None if the fit chooses it."""
        return {"auto": None, "white": 0}[self.noise] if isinstance(self.noise, str) else self.noise
