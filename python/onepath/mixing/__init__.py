"""How fast a process forgets: its β-mixing coefficients."""

from typing import TYPE_CHECKING

from onepath._lazy import lazy_exports

if TYPE_CHECKING:
    from onepath.mixing.decisions import Decay, MeanInterval, MixingTime
    from onepath.mixing.exact import chain_beta, gaussian_beta
    from onepath.mixing.result import BetaMixing
    from onepath.mixing.summaries import Summary, summary
    from onepath.mixing.theory import Bound, FiniteStates, SmoothDensity, ar_spacing

__all__ = [
    "BetaMixing",
    "Bound",
    "Decay",
    "FiniteStates",
    "MeanInterval",
    "MixingTime",
    "SmoothDensity",
    "Summary",
    "ar_spacing",
    "chain_beta",
    "gaussian_beta",
    "summary",
]
__getattr__, __dir__ = lazy_exports(
    __name__,
    decisions=["Decay", "MeanInterval", "MixingTime"],
    exact=["chain_beta", "gaussian_beta"],
    result=["BetaMixing"],
    summaries=["Summary", "summary"],
    theory=["Bound", "FiniteStates", "SmoothDensity", "ar_spacing"],
)
