"""Public names that are imported on first use, so that ``import onepath`` stays quick."""

import sys
from collections.abc import Callable
from importlib import import_module


def lazy_exports(
    package: str, **exports: list[str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's ``__getattr__`` and ``__dir__``, given the names that each submodule holds.

    A submodule is written with two underscores for a dot. One with no names exports itself.
    """
    homes = {name: home for home, names in exports.items() for name in names or [home]}

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name].replace('__', '.')}")
        return module if homes[name] == name else getattr(module, name)

    return get, lambda: sorted({*vars(sys.modules[package]), *homes})
