"""Options, output checks and the progress bar that the subcommands share."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
PICTURES = (".png", ".pdf", ".svg")

threads_option = click.option(
    "--threads", type=click.IntRange(min=1), help="Default: the cores available."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
plot_option = click.option("--plot", type=FILE, help="Save a picture as .png, .pdf or .svg.")
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, help="Random seed.")


def size(text: str) -> tuple[int, ...]:
    """A length such as 128, or a shape such as 16x16."""
    if not re.fullmatch(r"\d+([x×,]\d+)?", text := text.lower().replace(" ", "")):
        raise ValueError(f"{text!r} is neither a length such as 128 nor a shape such as 16x16")
    return tuple(map(int, re.split("[x×,]", text)))


def check_output(path: Path | None, suffixes: tuple[str, ...], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy an input."""
    if path is None:
        return
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"{path} is an input, and will not be overwritten")
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path} must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if not all(os.access(place, os.W_OK) for place in (path.parent, path) if place.exists()):
        raise ValueError(f"cannot write {path}: permission denied")


def check_distinct(outputs: Iterable[Path | None]) -> None:
    seen = set()
    for path in filter(None, outputs):
        if path.resolve() in seen:
            raise ValueError(f"{path} is named for two outputs")
        seen.add(path.resolve())


def save_figure(figure: "Figure", path: Path) -> None:
    from onepath.io.writing import replacing

    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A callback for ``progress=``. It draws only if standard error is a terminal."""
    from tqdm import tqdm

    layout = "{desc:<10.10}{percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(total=1.0, disable=None, leave=False, bar_format=layout) as bar:

        def report(stage: str, done: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(done - bar.n)

        yield report
