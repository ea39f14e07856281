"""`nogo.learn`: maximum-likelihood constraint inference from a log of a finite MDP."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nogo.errors import InputError, number_in
from nogo.mdp.graph import likeliest_successors
from nogo.mdp.layouts import FactorsOf
from nogo.mdp.model import MDP, refuse_horizon
from nogo.readers.episodes import read_episodes
from nogo.spaces.grid_model import GridMDP, grid_shape
from nogo.spaces.numbering import Numbering
from nogo.spaces.trajectories import Trajectories
from nogo.storage.metadata import Metadata
from nogo.tabular.inference.verdict import Verdict
from nogo.tabular.logs.breakers import Mixture, fit_mixture
from nogo.tabular.logs.constraints import Constraints, fit_constraints
from nogo.tabular.logs.learned import Learned
from nogo.tabular.logs.steps import add_last_states, model_steps, split_at_resets
from nogo.tabular.logs.summary import constraint_fitter, plain_reader, restate_constraints
from nogo.tabular.logs.tasks import goal_tasks, own_task
from nogo.tabular.rules.moves import Behaviour
from nogo.tabular.rules.reader import FactorReader

_AT_GOAL = 0.9  # of the episodes on a map, for its goal to be theirs: a few are cut short


def _has_own_goals(model: MDP, steps: Trajectories) -> bool:
    """Whether most episodes of a pure navigation task end somewhere other than its goal."""
    stays = np.abs(model.expect(np.ones(model.n_states)) - 1) < 1e-9
    navigation = np.ptp(model.rewards[stays]) < 1e-12 if stays.any() else False
    return bool(navigation and steps.terminated[~steps.continues].mean() < 0.5)


def _demonstrators_model(model: MDP, steps: Trajectories, *, with_goal: bool) -> MDP:
    """A map without its diagonal moves if the log has none, since corners are then no detours."""
    if not isinstance(model, GridMDP):
        return model
    if (straight := np.abs(model.grid.steps).sum(1) == 1)[steps.action].all():
        return GridMDP(model.grid, model.slip, model.gamma, with_goal=with_goal, actions=straight)
    return model


def learn(
    model: MDP,
    demos: Any,
    *,
    goals: str = "auto",
    min_gain: float = 3.0,
    columns: Mapping[str, str] | None = None,
    factors: FactorsOf | None = None,
) -> Learned:
    """Find the states and moves whose being forbidden explains the detours in a log.

    Args:
        model: the environment without its constraints.
        demos: a CSV, TSV, Parquet or JSON Lines file, a Minari dataset, a data frame, or a list
            of (states, actions) episodes.
        goals: "model" if every episode is after the model's reward; "ends" if each is after its
            own last state; "auto" takes "ends" when most episodes of a navigation task end away
            from its goal.
        min_gain: the log-likelihood, in nats, that a constraint must add. 3 is odds of 20 to 1.
        columns: role -> column name, for names that are not the usual ones.
        factors: state -> {name: value}, the parts of a state that a rule may name. By default those
            of the map, or of the toy-text environment that the model is of.

    Returns:
        The forbidden states and moves with their evidence, and the rules that sum them up.

    Raises:
        InputError: the log cannot be read, or has a step that the model cannot make.

    >>> cliff = MDP.from_gymnasium(gym.make("CliffWalking-v1"), gamma=0.95)
    >>> episode = [36, 24, *range(12, 24), 35, 47], [0, 0, *[1] * 11, 2, 2]
    >>> learn(cliff, [episode] * 20).action_mask(24).tolist()  # up, right, down, left
    [True, False, True, True]
    """
    if not isinstance(model, MDP):
        raise InputError(
            f"The model is a {type(model).__name__}. Give a nogo.MDP, for example "
            "nogo.MDP.from_gymnasium(env, gamma=...)."
        )
    refuse_horizon(model, "nogo.learn")
    if goals not in ("auto", "model", "ends"):
        raise InputError(f"goals is {goals!r}; choose 'auto', 'model' or 'ends'.")
    threshold = number_in("min_gain", min_gain, 0, np.inf, "()")
    grid = model.grid if isinstance(model, GridMDP) else None
    n, width = model.viable.shape
    reader = plain_reader((n, width), grid, model.layout, factors)
    reader.meet(np.flatnonzero(model.viable.any(1)))
    spaces = Numbering.plain(n, "observation"), reader.actions
    episodes = read_episodes(demos, *spaces, grid_shape(model), columns, on_map=grid is not None)
    if goals != "ends":
        episodes = add_last_states(model, split_at_resets(model, episodes))
    if isinstance(model, GridMDP):
        at_goal = episodes.observation[~episodes.continues] == model.grid.state(model.grid.goal)
        if goals == "ends" or (goals == "auto" and at_goal.mean() < _AT_GOAL):
            model, goals = GridMDP(model.grid, model.slip, model.gamma, with_goal=False), "ends"
    steps, read = model_steps(model, episodes, likeliest_successors(model)[1])
    if goals == "auto":
        goals = "ends" if _has_own_goals(model, steps) else "model"
    tasks_of, on_map = goal_tasks if goals == "ends" else own_task, grid is not None
    own = _demonstrators_model(model, steps, with_goal=goals != "ends")

    def fit(some: Trajectories) -> Constraints:
        return fit_constraints(own, tasks_of(own, some), some, threshold, on_map)

    name = Path(episodes.log.table.name).name
    about = Metadata(grid=grid, log=name, goals=goals, read=read, origin=model.origin)
    mixture = fit_mixture(own, steps, tasks_of(own, steps), fit, threshold, on_map)
    return _make_result(model, steps, mixture, episodes.episode_names(), about, reader)


def _make_result(
    model: MDP,
    steps: Trajectories,
    mixture: Mixture,
    names: list[str],
    about: Metadata,
    reader: FactorReader,
) -> Learned:
    (fit, evidence, shortcut, _), states = mixture.constraints, np.arange(model.n_states)
    seen = np.isin(states, [steps.observation, steps.successor])
    aims = likeliest_successors(model)[0]
    shut = np.isin(states, [item.state for item in evidence if item.action is None])
    verdict = np.where(model.viable, Verdict.NO_GAIN, Verdict.UNDECIDED).astype(np.int8)
    doubtful = shortcut & ~fit.banned & bool(evidence)
    never_tried = model.viable & ~fit.tasks[0].model.viable
    verdict[doubtful | never_tried] = Verdict.UNDECIDED
    verdict[fit.steps.observation, fit.steps.action] = Verdict.EXPERT
    verdict[fit.banned | (never_tried & shut[aims])] = Verdict.FORBIDDEN
    cleared = np.isin(states, [fit.steps.observation, fit.steps.successor])
    possible = np.isin(states, aims[doubtful]) & ~cleared & ~shut
    broken = steps[fit.banned[steps.observation, steps.action]]
    into = np.bincount(aims[broken.observation, broken.action], minlength=model.n_states)
    own = Counter(zip(broken.observation.tolist(), broken.action.tolist(), strict=True))
    evidence = [
        replace(e, violations=int(into[e.state]) if e.action is None else own[e.state, e.action])
        for e in evidence
    ]
    noise, count = float(fit.mistakes.mean()), np.unique(steps.episode).size
    breakers = [names[number] for number in np.flatnonzero(mixture.breakers)]
    fitter = constraint_fitter(evidence, verdict, aims, reader)
    fitter.add_patterns(Behaviour.unknown(len(aims)) if about.grid is None else None)
    rules = aims, restate_constraints(fitter, evidence), fitter.moves.factors
    return Learned(verdict, shut, possible, seen, evidence, noise, count, about, breakers, *rules)
