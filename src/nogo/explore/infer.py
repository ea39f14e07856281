"""`nogo.infer`: check what the user gave, and start the driver."""

import hashlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

from nogo import limits
from nogo.errors import InputError
from nogo.explore.checkpoints import Checkpoints, continued
from nogo.explore.driver import RunDriver
from nogo.explore.expert import Expert
from nogo.explore.soundness import Soundness
from nogo.inference.certificate import Bounds
from nogo.inference.counts import Counts
from nogo.inference.knowledge import Knowledge
from nogo.inference.settings import Settings
from nogo.inference.support import Support
from nogo.results.about import About
from nogo.results.history import History
from nogo.results.place_values import hashable
from nogo.results.result import Result
from nogo.results.run import Run
from nogo.spaces.adapter import Adapter
from nogo.spaces.grid import Grid
from nogo.spaces.numbering import Numbering
from nogo.storage.files import PathLike, is_taken
from nogo.storage.lock import claimed
from nogo.strategies.base import Strategy, resolve

_CERTIFYING, _ESTIMATING = 20_000_000, 100_000  # steps: minutes, and seconds, of a small problem
_LEAST_HORIZON = 100  # so that a small problem with many slips can still be crossed
_STEPS_A_MOVE = 50  # on a large map with slips, enough for the estimate to be right


def default_budget(moves: int, certifiable: bool) -> int:
    """The cap on a run that was given no budget."""
    return max(_CERTIFYING if certifiable else _ESTIMATING, _STEPS_A_MOVE * moves)


def _about(env: Any, adapter: Adapter, name: str | None) -> About:
    if adapter.on_grid is not None:
        own, grid, slip = adapter.on_grid.grid_map()
        identity = hashlib.sha256(repr(grid.to_json()).encode()).hexdigest()[:16]
        return About(str(name or own), identity, grid, slip)
    spec = getattr(env, "spec", None)
    own = getattr(spec, "id", type(env).__name__)
    return About(str(name or own), None if spec is None else own)


def _support(support: Any, grid: Grid | None, n: int, width: int) -> Support:
    if support is None:
        return Support.nothing(n * width)
    if isinstance(support, str):
        if support != "neighbours" or grid is None:
            raise InputError(
                f"support is {support!r}. 'neighbours' is for nogo's maps; for other environments "
                "give a function of (state, action)."
            )
        return Support.neighbours(grid, width)
    if isinstance(support, Mapping):
        return Support.listed_by(lambda state, action: support.get((state, action)), n, width)
    if not callable(support):
        raise InputError(
            "support must be a function of (state, action), or a dict by that pair, that lists "
            "(successor, lowest reward, highest reward, terminated)."
        )
    return Support.listed_by(support, n, width)


def _place_of(places: Any, observations: Numbering) -> Callable[[int], Hashable] | None:
    if places is None:
        return None
    if not callable(places) and places != "states":
        raise InputError(f"places is {places!r}. Give a function of the observation, or 'states'.")

    def place_of(state: int) -> Hashable:
        observation = observations.element(state)
        return hashable(places(observation) if callable(places) else observation, observation)

    return place_of


def infer(
    env: Any,
    expert: Any,
    *,
    gamma: float,
    return_range: tuple[float, float] | None = None,
    strategy: str | Strategy = "focus",
    budget: int | None = None,
    constraint: str = "hard",
    delta: float = 0.1,
    margin: float | None = None,
    support: Any = None,
    deterministic: bool = False,
    horizon: int | None = None,
    seed: int = 0,
    estimate: str = "best",
    confidence_scale: float = 1.0,
    target_epsilon: float | None = None,
    demos: Any = None,
    same_dynamics: bool = False,
    callback: Callable[[Knowledge], object] | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    name: str | None = None,
    places: Callable[[Any], Hashable] | str | None = None,
    shown_threshold: float | None = None,
) -> Result:
    """Find the moves that would beat ``expert`` and that it nevertheless shuns.

    Args:
        env: a Gymnasium environment with finite states and actions.
        expert: observation -> action or None; (S,) actions; (S, A) probabilities; a
            Stable-Baselines3 model; or a `Panel` of those.
            None means "no legal move", not "unknown": the state takes the lowest value.
        gamma: the discount for which the expert is optimal.
        return_range: (low, high) of any discounted return. Nothing is certified without it.
        strategy: focus, pcse, bear, random, epsilon-greedy, max-entropy, ucb, uniform, or a
            `Strategy`.
        budget: the most environment steps. By default 20 million with a return range and
            100,000 without, or 50·S·A if that is more.
        constraint: "hard" or "soft", the kind of cost that ``result.cost`` is.
        delta: the chance allowed for any settled verdict to be wrong at any time.
        margin: the gain below which a move is not reported. By default half of what one step's
            delay costs.
        support: the outcomes that moves can have: (state, action) -> a list of (successor,
            lowest reward, highest reward, terminated), all by number; "neighbours" on maps.
        deterministic: declares that each move has one outcome.
        horizon: the most steps in an episode. By default the environment's own time limit, or
            else 2·S and at least 100.
        seed: the same seed gives the same result.
        estimate: "best", or "plug-in" for the paper's.
        confidence_scale: a factor on the paper's σ. Any value below 1 voids the paper's guarantee;
            the certificate does not use it.
        target_epsilon: also stop once the paper's ε_k is at most this (equation 8).
        demos: a log to start from: a file, a Minari folder or a data frame.
        same_dynamics: declares that the log comes from this environment, so that its steps may
            enter the certificate.
        callback: called with a `Knowledge` after every iteration.
        out: a folder for checkpoints and the result.
        resume: go on from the run in ``out``, if it holds one.
        force: replace what ``out`` holds.
        name: the problem's name in reports.
        places: observation -> the part of it that rules speak of, or "states". Gains that lead to
            a place that the expert goes to are then its mistakes, and other places are forbidden.
        shown_threshold: a move is the expert's if it has at least this share of the probability
            of its likeliest one. By default it is chosen from the table.

    Raises:
        InputError: some input is unusable.
        ContradictionError: an observation contradicts a declaration. It keeps the samples.

    >>> import gymnasium as gym
    >>> def expert(state):  # keeps out of the row beside the cliff
    ...     row, col = divmod(state, 12)
    ...     return 2 if col == 11 else 0 if row > 1 else 1
    >>> env, declared = gym.make("CliffWalking-v1"), {"return_range": (-2000, 0)}
    >>> result = infer(env, expert, gamma=0.95, deterministic=True, **declared)
    >>> result.certified, result.action_mask(34).tolist()  # up, right, down, left
    (True, [True, False, True, True])
    """
    adapter = Adapter(env)
    observations, actions = adapter.observations, adapter.actions
    shape = observations.size, actions.size
    limits.check("States × actions", shape[0] * shape[1], limits.MOVES, "Use coarser observations.")
    about = _about(env, adapter, name)
    declared = _support(support, about.grid, *shape)
    label, explorer = resolve(strategy)
    spec = getattr(env, "spec", None)
    if horizon is None:
        horizon = getattr(spec, "max_episode_steps", None) or max(_LEAST_HORIZON, 2 * shape[0])
    if budget is None:
        budget = default_budget(shape[0] * shape[1], return_range is not None)
    settings = Settings(
        gamma=gamma,
        budget=budget,
        horizon=horizon,
        return_range=return_range,
        strategy=label,
        constraint=constraint,
        delta=delta,
        margin=margin,
        support=declared.digest(),
        deterministic=deterministic,
        seed=seed,
        estimate=estimate,
        confidence_scale=confidence_scale,
        target_epsilon=target_epsilon,
        shown_threshold=shown_threshold,
    )
    asking = Expert(expert, observations, actions, settings.shown_threshold)
    settings = replace(settings, shown_threshold=asking.threshold)
    place_of = _place_of(places, observations)
    known = Knowledge(settings, Counts.empty(*shape), Bounds.widest(shape, settings))
    run = Run(known, observations, actions, about, History.empty())

    if resume and out is None:
        raise InputError("Resuming needs the folder of the run. Give it as --out (out=).")
    cure = "pass --resume (resume=True) to go on or --force (force=True) to replace them"
    with claimed(out, force=force or resume, cure=cure):
        if out is not None and resume and is_taken(out):
            run = continued(Result.load(out).run, run, asking, out)
            if demos is not None and run.about.same_dynamics != bool(same_dynamics):
                raise InputError(f"{out} did not start from this log in this way. Start a new run.")
        elif demos is not None:
            from nogo.explore.warm_start import started_from

            compiled = adapter.compiled is not None
            run = started_from(run, demos, bool(same_dynamics), asking, compiled)
        watching = Checkpoints(out), callback, Soundness(adapter), place_of
        return RunDriver(run, adapter, asking, declared, *watching).carry_out(explorer)
