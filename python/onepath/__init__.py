"""Conclusions from one long, dependent recording."""

from typing import TYPE_CHECKING

from onepath import _core
from onepath._core import instruction_set
from onepath._lazy import lazy_exports

if TYPE_CHECKING:
    from onepath import mtd
    from onepath.io.results import load
    from onepath.mtd.recovery import recover
    from onepath.mtd.result import Recovery

__version__ = _core.version
__all__ = ["Recovery", "instruction_set", "load", "mtd", "recover"]
__getattr__, __dir__ = lazy_exports(
    __name__, Recovery="mtd.result", load="io.results", mtd="mtd", recover="mtd.recovery"
)
