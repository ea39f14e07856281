"""Run trials in this process, in local processes, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor

from nogo.errors import InputError, require_extra
from nogo.evaluate.trials import Row, Trial, run_trial
from nogo.processes import in_processes

_DIED: Row = {"error": "The worker died while running this, more than once."}


def run_locally(trials: dict[str, Trial], workers: int) -> Iterator[tuple[str, Row]]:
    """Outcomes as they finish. A worker's death costs only the trial that keeps causing it."""
    waiting = dict(trials)
    while waiting:
        try:
            for key, outcome in in_processes(run_trial, list(waiting.items()), workers):
                del waiting[key]
                yield key, outcome
        except BrokenExecutor:
            # The pool cannot say whose worker died, so the first few are tried one by one.
            for key in list(waiting)[: 2 * max(workers, 2)]:
                try:
                    yield from in_processes(run_trial, [(key, waiting.pop(key))], 2)
                except BrokenExecutor:
                    yield key, _DIED


def run_on_cluster(trials: dict[str, Trial], address: str) -> Iterator[tuple[str, Row]]:
    """Outcomes as they finish. The scheduler itself reruns the work of a worker that dies."""
    require_extra("cluster", "distributed")
    from distributed import Client, as_completed

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with 'dask scheduler'."
        ) from None
    with client:
        futures = {
            client.submit(run_trial, key, trial, pure=False): key for key, trial in trials.items()
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:
                yield futures[future], {"error": f"{type(error).__name__}: {error}"}
