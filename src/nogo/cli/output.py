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
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from nogo.errors import NogoWarning

Update = Callable[[str, float, float | None], None]  # a text, the work done, and all the work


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


def _compile_notice(console: Console) -> Any:
    """Return a context in which the first compilation is announced."""
    from numba.core import event  # which is slow to import

    class Notice(event.RecordingListener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            if not self.buffer:
                console.print("Compiling the inner loops. This happens once.")
            super().on_start(started)

    return event.install_listener("numba:compile", Notice())


@contextlib.contextmanager
def show_progress(text: str, resumable: Path | None = None) -> Iterator[Update]:
    """Show progress and warnings, and keep what users' code prints off standard output."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, seen = bar.add_task(text, total=None), set[str]()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            console.print(f"Warning: {message}")

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # A job scheduler's request to stop is treated as Ctrl-C.
            handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, handler)
        stack.enter_context(warnings.catch_warnings())
        stack.enter_context(_compile_notice(console))
        stack.enter_context(bar)
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        warnings.simplefilter("always", NogoWarning)
        warnings.showwarning = show
        try:
            yield lambda words, done, total: bar.update(
                task, description=words, completed=done, total=total
            )
        except KeyboardInterrupt:
            hint = f" Go on with --resume --out {resumable}" if resumable else ""
            console.print(f"Interrupted.{hint}")
            raise typer.Exit(130) from None
