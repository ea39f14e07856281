"""Results go to standard output; progress and warnings to standard error."""

import contextlib
import json
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import typer
from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from nogo.errors import NogoWarning

Update = Callable[[str, float, float | None], None]


def say(lines: Iterable[Any]) -> None:
    """Print text, never as markup."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=not sys.stdout.isatty())
    for line in lines:
        console.print(line)


def print_json(data: dict[str, Any]) -> None:
    """One object on one line."""
    typer.echo(json.dumps(data, allow_nan=False))


def map_drawing(kinds: Any, top_first: bool) -> Any:
    """A map that fits the terminal."""
    from nogo.report.terminal import drawing

    return drawing(kinds, top_first, Console().width)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self, console: Console) -> None:
        self._console: Console | None = console

    def on_start(self, _: Any) -> None:
        if self._console is not None:
            self._console.print("Compiling the inner loops. This happens once.")
            self._console = None

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def working(text: str, resumable: Path | None = None) -> Iterator[Update]:
    """Show progress and warnings, and keep what users' code prints off standard output."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, shown = bar.add_task(text, total=None), set[str]()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            console.print(f"Warning: {message}")

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # A job scheduler's request to stop is treated as Ctrl-C.
            stack.callback(
                signal.signal,
                signal.SIGTERM,
                signal.signal(signal.SIGTERM, signal.default_int_handler),
            )
        stack.enter_context(warnings.catch_warnings())
        stack.enter_context(event.install_listener("numba:compile", _CompileNotice(console)))
        stack.enter_context(bar)
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        warnings.simplefilter("always", NogoWarning)
        warnings.showwarning = show
        try:
            yield lambda words, done, total: bar.update(
                task, description=words, completed=done, total=total
            )
        except KeyboardInterrupt:
            console.print(
                f"Interrupted.{f' Go on with --resume --out {resumable}' if resumable else ''}"
            )
            raise typer.Exit(130) from None
