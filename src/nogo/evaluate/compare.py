"""`nogo.compare`: strategies on problems over seeds, at equal budgets."""

import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nogo.errors import InputError, warn, whole_number
from nogo.evaluate.comparison import TABLES, Comparison, ComparisonSettings
from nogo.evaluate.fingerprints import problem_fingerprint, strategy_fingerprint
from nogo.evaluate.run_store import RunStore
from nogo.evaluate.trials import Row, Trial
from nogo.evaluate.workers import run_locally, run_on_cluster
from nogo.identity import digest, strip_folders
from nogo.readers.user_code import is_reference, resolve
from nogo.storage.files import PathLike
from nogo.storage.lock import lock_folder
from nogo.tabular.strategies.base import resolve_strategy
from nogo.worlds.lookup import MAP_ONLY, is_map, load_problem
from nogo.worlds.problem import Problem

PAPER_STRATEGIES = ("pcse", "bear", "epsilon-greedy", "max-entropy", "random", "ucb")
SHARD_PATIENCE = 120.0  # seconds; a summary takes a few, and many shards may end together
_PROBLEM_OPTIONS = ("expert", "gamma", "constraint", "horizon", *MAP_ONLY)
_DECLARATIONS = ("return_range", "support", "kinds", "deterministic")
_JUDGING = (
    "delta",
    "margin",
    "estimate",
    "confidence_scale",
    "places",
    "shown_threshold",
    "optimal",
    "factors",
    "until",
)
_INFER_OPTIONS = (*_DECLARATIONS, *_JUDGING)


def _distinct(what: str, names: list[Any]) -> list[Any]:
    if not names or len(set(names)) < len(names):
        raise InputError(f"The {what} are {names}. Give at least one, and each a name of its own.")
    return names


def _strategy_name(strategy: Any, home: str) -> str:
    name, _ = resolve_strategy(resolve(strategy, home))
    return strip_folders(strategy) if isinstance(strategy, str) else name


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _shard(shard: tuple[int, int] | None) -> tuple[int, int]:
    index, count = shard or (1, 1)
    if not (count > 0 and 0 <= index <= count):
        raise InputError(f"The shard is {index}/{count}. Give I/N with I from 1 to N.")
    return index or count, count  # 0 stands for N, so job arrays may count from either


def _collect(
    settings: ComparisonSettings, names: dict[str, Row], outcomes: dict[str, Row | None]
) -> Comparison:
    done = [names[key] | outcome for key, outcome in outcomes.items() if outcome is not None]
    runs, failures = [r for r in done if "rows" in r], [r for r in done if "error" in r]
    return Comparison(settings, runs, failures, len(names) - len(done))


def compare(
    problems: Sequence[Problem | PathLike] | Problem | PathLike,
    *,
    strategies: Sequence[Any] = ("focus", *PAPER_STRATEGIES),
    seeds: int | Iterable[int] = 5,
    budget: int = 10_000,
    points: int = 40,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> Comparison:
    """Run every strategy on every problem with every seed. The numbers never depend on ``workers``.

    Args:
        problems: `Problem` objects, or names as the command takes them.
        strategies: built-in names, ``module:name``, or `Strategy` objects or classes.
        seeds: how many, counting from 0, or the seeds themselves.
        budget: the steps of each run.
        points: at how many evenly spaced steps each run is scored.
        workers: local processes; by default one for each core.
        scheduler: the address of a Dask scheduler to run on instead.
        shard: (I, N), to make only every N-th run, from the I-th, into a shared ``out``.
        out: a folder in which each run is kept as it finishes, and then the result.
        resume: keep the finished runs in ``out``. Failed ones are tried again.
        force: replace what ``out`` holds.
        progress: called with the runs done and the runs to do.
        **options: return_range, delta, margin, support, kinds, deterministic, estimate, places,
            until, optimal, factors, confidence_scale and shown_threshold for `nogo.infer`; for
            problems given by name also expert, gamma and the map options; with_cells, to keep the
            forbidden cells in each row of ``runs``.

    Returns:
        The scores of all runs, and a ranking. A run that fails is listed, and stops no other.

    Raises:
        InputError: a problem or a strategy is unknown, or ``out`` holds another comparison.

    >>> compare("gridworld-1", strategies=["bear", "random"], seeds=2, budget=100, workers=1)
    Comparison(4 runs, 0 failed, 0 missing)
    """
    with_cells = bool(options.pop("with_cells", False))
    if strange := set(options) - {*_PROBLEM_OPTIONS, *_INFER_OPTIONS}:
        raise TypeError(f"compare() got an unexpected keyword argument {strange.pop()!r}")
    options = {
        k: v
        for k, v in options.items()
        if v is not None and v != [] and (v is not False or k == "optimal")
    }
    of_problem = {k: v for k, v in options.items() if k in _PROBLEM_OPTIONS}
    home, (index, count) = str(Path.cwd()), _shard(shard)
    if out is None and (resume or shard):
        raise InputError("Resuming and sharding need a folder. Give it as --out (out=).")
    given = [p if isinstance(p, Problem) else os.fspath(p) for p in _as_list(problems)]
    made = [p if isinstance(p, Problem) else load_problem(p, **of_problem) for p in given]
    chosen = _as_list(strategies)
    budget = whole_number("budget", budget, 1)
    seeds = seeds if isinstance(seeds, Iterable) else range(whole_number("seeds", seeds, 1))
    marks = np.linspace(0, budget, whole_number("points", points, 1) + 1)[1:]
    settings: ComparisonSettings = {
        "problems": _distinct("problems", [problem.name for problem in made]),
        "strategies": _distinct("strategies", [_strategy_name(s, home) for s in chosen]),
        "seeds": _distinct("seeds", [whole_number("seed", seed) for seed in seeds]),
        "budget": budget,
        "points": points,
        "options": json.loads(
            strip_folders(json.dumps(options, default=lambda item: type(item).__name__))
        ),
    }
    trials, names = {}, {}
    for (problem, named), (strategy, label), seed in itertools.product(
        zip(given, made, strict=True),
        zip(chosen, settings["strategies"], strict=True),
        settings["seeds"],
    ):
        is_typed = is_reference(problem) and named.name == strip_folders(str(problem))
        parts = [problem if is_typed else named.name, named.gamma]
        parts += [strategy if isinstance(strategy, str) else label, seed]
        key = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]
        names[key] = {"problem": named.name, "strategy": label, "seed": seed}
        passed = _INFER_OPTIONS + (("gamma", "horizon") if problem is named else ())
        of_infer = {k: v for k, v in options.items() if k in passed}
        steps = np.unique(np.ceil(marks).astype(int)).tolist()
        trials[key] = Trial(problem, strategy, seed, steps, of_infer, of_problem, home, with_cells)

    cores = whole_number("workers", workers or os.cpu_count() or 1, 1)
    # Shards share the folder, so each holds it only to begin and to sum up.
    turn = partial(lock_folder, out, TABLES, wait=SHARD_PATIENCE if shard else 0.0)
    with contextlib.nullcontext() if shard else turn():
        store = None
        if out is not None:
            prints = {
                "the options": {k: digest(v) for k, v in options.items() if k in _INFER_OPTIONS}
            }
            for source, one in zip(given, made, strict=True):
                is_simulated = source is not one and is_map(str(source)) and "expert" not in options
                prints[f"the problem {one.name}"] = problem_fingerprint(
                    one, cores, is_simulated=is_simulated
                )
            for one, label in zip(chosen, settings["strategies"], strict=True):
                prints[f"the strategy {label}"] = strategy_fingerprint(resolve(one, home))
            with turn():
                store = RunStore(out, settings, prints, resume or bool(shard), force)
        outcomes = {key: store.get(key) if store else None for key in trials}
        share = list(trials.items())[index - 1 :: count]
        mine = {key: trial for key, trial in share if "rows" not in (outcomes[key] or {})}
        stream = run_on_cluster(mine, scheduler) if scheduler else run_locally(mine, cores)
        for done, (key, outcome) in enumerate(stream, 1):
            outcomes[key] = outcome
            if store is not None:
                store.put(key, outcome)
            if progress is not None:
                progress(done, len(mine))
        with turn():
            outcomes = {k: o or (store.get(k) if store else None) for k, o in outcomes.items()}
            result = _collect(settings, names, outcomes)
            if out is not None:
                result.save(out, force=True)
    for note in sorted({note for run in result.runs for note in run["warnings"]}):
        warn(note)
    if result.failures:
        first = result.failures[0]
        warn(
            f"{len(result.failures)} of {len(trials)} runs failed. "
            f"The first, {first['strategy']} on "
            f"{first['problem']} with seed {first['seed']}: {first['error']}"
        )
    return result
