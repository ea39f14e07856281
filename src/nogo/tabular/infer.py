"""`nogo.infer`: check the arguments, and run `nogo.tabular.algorithm.explore`."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

from nogo.errors import InputError
from nogo.mdp.horizon import check_discount, check_size
from nogo.mdp.layouts import layout_of
from nogo.spaces import sb3
from nogo.spaces.adapter import Adapter
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.finite_horizon import FiniteHorizonAdapter
from nogo.spaces.panel import Panel
from nogo.storage.files import PathLike
from nogo.storage.resuming import Checkpoints, earlier_result, mismatch
from nogo.tabular import arguments
from nogo.tabular.driver import RunDriver
from nogo.tabular.exploration.audit import find_change
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.exploration.markov_tests import MarkovTests
from nogo.tabular.exploration.state_numbering import choose_numbering
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.settings import RunSettings
from nogo.tabular.results.result import Result
from nogo.tabular.results.run import Run
from nogo.tabular.resuming import resume_run, stored_numbering
from nogo.tabular.rules.reader import FactorReader
from nogo.tabular.strategies.base import Strategy, resolve_strategy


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
    states: Callable[[Any], Hashable] | None = None,
    finite_horizon: int | None = None,
    share_steps: bool = True,
    until: str = "certified",
    optimal: bool = False,
    factors: Callable[[Any], Mapping[str, Hashable]] | None = None,
    kinds: Any = None,
) -> Result:
    """Find the moves that would earn more than ``expert`` does, and the rules that explain them.

    Args:
        env: a Gymnasium environment with finite actions, in which finitely many states are met.
        expert: observation -> action or None; (S,) actions; (S, A) probabilities; a
            Stable-Baselines3 model; or a `Panel` of those.
            None means "no legal move", not "unknown": the state takes the lowest value.
            With a finite horizon also (observation, step) -> action, or (H, S) actions.
        gamma: the discount that the expert plans with. With a finite horizon it may be 1.
        return_range: (low, high) of any discounted return. Nothing is certified without it.
        strategy: focus, pcse, bear, random, epsilon-greedy, max-entropy, ucb, uniform, or a
            `Strategy`.
        budget: the most environment steps. By default 20 million with a return range and
            100,000 without, or 50·S·A if that is more.
        constraint: "hard" or "soft", the kind of cost that ``result.cost`` is.
        delta: the chance allowed for any settled verdict to be wrong at any time.
        margin: the gain below which a move is not reported. By default half of what one step's
            delay costs; with a finite horizon, 1% of a typical reward.
        support: the outcomes that moves can have: (state, action) -> a list of (successor,
            lowest reward, highest reward, terminated), all by number; "neighbours" on maps.
        deterministic: declares that each move has one outcome.
        horizon: the most steps in an episode. By default the environment's own time limit, or
            else 2·S and at least 100, or 1,000 where states are numbered as they are met.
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
        states: observation -> the part of it that is the state, as numbers, text or a tuple.
        finite_horizon: H. Episodes end after H steps, and verdicts depend on the step, 0 to H - 1.
        share_steps: with a finite horizon, take a move's outcomes to be the same at every step,
            until the samples say otherwise.
        until: "certified", or "forbidden" to settle only the estimated gains: one move for each
            place or cell, where there are any.
        optimal: declares that the expert makes no mistakes, so that every gain is forbidden.
        factors: observation -> {name: value}, the parts of a state that a rule may name. By default
            those of the observation, the map, or a toy-text or MiniGrid environment's layout.
        kinds: (state, action) -> the kind of that move, or None. It declares that moves of one kind
            have the same chance of the i-th outcome in their ``support``, so that they share their
            samples. "neighbours" on maps, which declares that support too.

    Returns:
        The rules, and the verdict on each move with its evidence and a cost.

    Raises:
        InputError: some input is unusable.
        ContradictionError: an observation contradicts what was declared or assumed.

    >>> def expert(state):  # keeps out of the row beside the cliff
    ...     row, col = divmod(state, 12)
    ...     return 2 if col == 11 else 0 if row > 1 else 1
    >>> env, declared = gym.make("CliffWalking-v1"), {"return_range": (-2000, 0)}
    >>> result = infer(env, expert, gamma=0.95, deterministic=True, **declared)
    >>> result.certified, result.action_mask(34).tolist()  # up, right, down, left
    (True, [True, False, True, True])
    """
    gamma, steps = check_discount(gamma, finite_horizon, "()")
    adapter = Adapter(env) if steps is None else FiniteHorizonAdapter(env, steps)
    sb3.refuse_archive(expert)
    is_masked = any(sb3.takes_masks(sb3.model_of(member)) for member in Panel(expert).experts)
    if is_masked and (method := sb3.mask_method(env)):
        adapter.read_masks_from(method)
    if steps and demos is not None:
        raise InputError("A run with a finite_horizon cannot start from a log. Leave out one.")
    if until == "forbidden" and return_range is None:
        raise InputError("Nothing settles without a return range. Give one with until='forbidden'.")
    if (by_name := isinstance(kinds, str)) and kinds == "neighbours" and support is None:
        support = kinds
    label, sampler = resolve_strategy(strategy)

    with earlier_result(Result, out, resume=resume, force=force) as earlier:
        old = None if earlier is None else earlier.run
        by_number = arguments.input_needing_state_numbers(
            env, expert, states, support=support, kinds=kinds, demos=demos
        )
        if old is not None and not old.known.settings.growing:
            by_number = by_number or f"the run in {out}"
        width = adapter.actions.size
        check_size(width, steps or 1)
        numbering = choose_numbering(env.observation_space, states, width * (steps or 1), by_number)
        adapter.observations = numbering if old is None else stored_numbering(old, numbering, out)
        about = arguments.describe_problem(env, adapter, name)
        growing = isinstance(numbering, DiscoveredStates)
        declared, alike = arguments.declarations(
            support, kinds, about.grid, adapter.states, width, share_steps=share_steps
        )
        alike = None if deterministic else alike  # one sample of each move is then enough
        if budget is None:
            moves = 0 if growing else adapter.states.size * width
            budget = arguments.default_budget(moves, return_range is not None)
        settings = RunSettings(
            gamma=gamma,
            budget=budget,
            horizon=arguments.episode_limit(horizon, env, adapter.states),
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
            finite_horizon=steps,
            share_steps=share_steps and alike is None,  # the kinds share them
            until=until,
            optimal=optimal,
            growing=growing,
            kinds=alike and (kinds if by_name else alike.digest()),
        )
        oracle = Expert(expert, adapter, settings.shown_threshold)
        settings = replace(settings, shown_threshold=oracle.threshold)
        reader = FactorReader(adapter.states, adapter.actions, about.grid, layout_of(env), factors)
        run = Run.start(settings, reader, about, alike)
        if old is not None:
            run = resume_run(old, run, oracle, out)
            was_sound = not old.about.contradiction
            if was_sound and (change := find_change(adapter, run.known, run.segment)):
                raise mismatch(out, f"an environment where {change}")
            if demos is not None and run.about.same_dynamics != bool(same_dynamics):
                raise InputError(f"{out} did not start from this log in this way. Start a new run.")
        elif demos is not None:
            from nogo.tabular.exploration.warm_start import warm_start

            compiled = adapter.compiled is not None
            run = warm_start(run, demos, bool(same_dynamics), oracle, compiled)
        tests = MarkovTests(adapter, run.known.settings.share_steps)
        place_of, saves = arguments.place_function(places, adapter), Checkpoints(out)
        driver = RunDriver(run, adapter, oracle, declared, saves, callback, tests, place_of)
        return driver.run_to_end(sampler)
