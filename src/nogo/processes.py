"""Work in other processes, which end with this one."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from joblib import Parallel, delayed

_WATCH = 0.5  # seconds between a worker's looks at its parent
_T = TypeVar("_T")


def _follow(parent: int) -> None:
    """End this worker with the process that started it, which may be killed without notice."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def in_processes(
    function: Callable[..., _T], arguments: Iterable[tuple[Any, ...]], workers: int
) -> Iterator[_T]:
    """The answers, as they finish."""
    handing = {"return_as": "generator_unordered", "batch_size": 1, "max_nbytes": None}
    with Parallel(workers, "loky", initializer=_follow, initargs=(os.getpid(),), **handing) as pool:
        yield from pool(delayed(function)(*some) for some in arguments)
