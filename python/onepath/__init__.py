"""Conclusions from one long, dependent recording."""

from typing import TYPE_CHECKING

from onepath import _core
from onepath._core import instruction_set
from onepath._lazy import lazy_exports

if TYPE_CHECKING:
    from onepath import mixing, mtd
    from onepath.io.results import load
    from onepath.io.signals import Signals
    from onepath.io.traces import read
    from onepath.mixing.estimation import beta_mixing
    from onepath.mtd.recovery import recover
    from onepath.mtd.result import Recovery

__version__ = _core.version
__all__ = [
    "Recovery",
    "Signals",
    "beta_mixing",
    "instruction_set",
    "load",
    "mixing",
    "mtd",
    "read",
    "recover",
]
__getattr__, __dir__ = lazy_exports(
    __name__,
    io__results=["load"],
    io__signals=["Signals"],
    io__traces=["read"],
    mixing=[],
    mixing__estimation=["beta_mixing"],
    mtd=[],
    mtd__recovery=["recover"],
    mtd__result=["Recovery"],
)
