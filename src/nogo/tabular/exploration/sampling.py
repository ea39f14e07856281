"""Carry out one iteration's plan, and add what happened to the counts.

Each way returns the new counts, and the steps.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.mdp.arrays import Bools, Floats, kernel
from nogo.spaces.adapter import Adapter
from nogo.spaces.autoreset import autoreset_error
from nogo.spaces.gym_api import check_flag
from nogo.spaces.protocols import Dynamics, land
from nogo.spaces.trajectories import Trajectories
from nogo.tabular.exploration import walker as walking
from nogo.tabular.exploration.markov_tests import BY_CHANCE
from nogo.tabular.exploration.state_numbering import check_move_count
from nogo.tabular.exploration.walker import (
    MOVED,
    STARTED,
    STOP,
    TERMINATED,
    TRUNCATED,
    Walker,
    advance,
)
from nogo.tabular.inference import step_sharing
from nogo.tabular.inference.counts import Counts, count_outcomes
from nogo.tabular.inference.knowledge import Knowledge
from nogo.tabular.inference.truncation import mark_reachable_in_time
from nogo.tabular.strategies.base import Sweep

START_PROBES, LEAST_RESETS = 50, 300  # before a stop, and in all: a start of 1% then rarely hides
_PROBED_EPISODES = 100  # at random, of which a few tens may be truncated
_RARE_START = 0.7  # of all steps; if more end in a start state, a few tens of episodes tell nothing
_INTEGERS = (int, np.integer)
_advance = kernel(advance)


def _reward_array(rewards: Any) -> Floats:
    try:
        return np.array(rewards, np.float64).reshape(len(rewards))
    except (TypeError, ValueError):
        raise InputError("The environment's reward must be one number for each step.") from None


def _reset(env: Adapter) -> tuple[int, Any]:
    observation, info = env.reset()
    return env.state(observation), info


def _run_python_env(env: Adapter, walker: Walker) -> tuple[Walker, Floats]:
    """The hot loop for Python environments, with everything it needs bound to a local."""
    if env.states.size > len(walker.visited):  # a probe has numbered further states
        walker = walking.grow_walker(walker, env.states.size)
    choices, visited = env.choices, walker.visited.data
    plain = env.observations.size if env.observations.is_plain and not env.steps else 0
    rewards: list[Any] = []
    pay, action = rewards.append, walking.RESET
    choose: Any = _advance

    def number_of(observation: Any) -> int:
        nonlocal walker, visited
        if (state := env.state(observation)) >= len(visited):
            check_move_count(env.states.size * len(choices))
            walker = walking.grow_walker(walker, 2 * env.states.size)
            visited = walker.visited.data
        return state

    while action != STOP:
        observation, info = env.reset()
        state = number_of(observation)
        if not visited[state]:
            walker.viable[state] = env.viable(state, info)
        elif "action_mask" in info:
            env.check_mask(state, info, walker.viable)
        action = choose(walker, state, STARTED)
        if hasattr(choose, "signatures"):  # choosing among those would cost more than the call
            choose = choose.compile(choose.signatures[0])
        while action >= 0:
            state, reward, terminated, truncated, info = env.step(choices[action])
            pay(reward)
            if not (isinstance(state, _INTEGERS) and 0 <= state < plain):
                state = number_of(state)
            if terminated and check_flag("terminated", terminated):
                action = choose(walker, state, TERMINATED)
                continue
            if not visited[state]:
                walker.viable[state] = env.viable(state, info)
            elif "action_mask" in info and not truncated:
                env.check_mask(state, info, walker.viable)
            action = choose(walker, state, TRUNCATED if truncated else MOVED)
    return walker, _reward_array(rewards)


@kernel
def _run_compiled_env(walker: Walker, dynamics: Dynamics, rng: np.random.Generator) -> Floats:
    """The same loop for a compiled environment."""
    targets, start, goal, slip, horizon = dynamics
    rewards = np.empty(len(walker.record))
    event: Any = np.int64(STARTED)  # not a literal, for which Numba would compile the walker again
    state, steps, elapsed = start, 0, 0
    while True:
        if event != TERMINATED and not walker.visited[state]:
            for a in range(targets.shape[1]):
                walker.viable[state, a] = targets[state, a] >= 0
        action = advance(walker, state, event)
        if action == STOP:
            return rewards[:steps]
        if action < 0:
            state, event, elapsed = start, STARTED, 0
            continue
        state = land(targets, state, action, slip, rng.random())
        rewards[steps] = 1.0 if state == goal else 0.0
        steps, elapsed = steps + 1, elapsed + 1
        event = TERMINATED if state == goal else TRUNCATED if elapsed >= horizon else MOVED


def _count_steps(env: Adapter, counts: Counts, steps: Trajectories) -> tuple[Counts, Trajectories]:
    if not np.isfinite(steps.reward).all():
        first = np.isfinite(steps.reward).argmin()
        raise InputError(
            f"State {counts.name(steps.observation[first])}, action {steps.action[first]}: the "
            f"reward is {steps.reward[first]}. Make the environment pay a finite number."
        )
    if counts.pool is not None:
        return step_sharing.count_shared_steps(counts, steps, env.states.period), steps
    outcomes = count_outcomes(counts.outcomes, steps, env.actions.size, counts.name)
    return mark_reachable_in_time(replace(counts, outcomes=outcomes)), steps


def _add_states(env: Adapter, counts: Counts, masks: dict[int, Bools], starts: list[int]) -> Counts:
    """Add newly visited states with their masks, and further starts, to the counts."""
    counts = counts.grow(n := env.states.size)
    viable, visited = counts.viable.copy(), counts.visited.copy()
    for state, mask in masks.items():
        visited[state], viable[state] = True, mask
    begun = counts.starts + np.bincount(starts, minlength=n)
    return replace(counts, viable=viable, visited=visited, starts=begun)


def walk(env: Adapter, walker: Walker, counts: Counts) -> tuple[Counts, Trajectories]:
    """Let ``walker`` choose the steps."""
    if env.compiled is None:
        walker, rewards = _run_python_env(env, walker)
    else:
        if env.stream is None:
            env.reset()  # to seed it
        rewards = _run_compiled_env(
            walker, env.compiled.compiled_dynamics(), env.compiled.np_random
        )
    steps, starts, cut_at = walking.collect_steps(walker, rewards)
    counts = counts.grow(n := env.states.size)
    counts = replace(counts, viable=walker.viable[:n], visited=walker.visited[:n])
    counts = replace(counts, starts=counts.starts + starts[:n], truncated_at=cut_at[:n].copy())
    return _count_steps(env, counts, steps)


def sweep(env: Adapter, plan: Sweep, counts: Counts, most: int) -> tuple[Counts, Trajectories]:
    """Draw every move of every state that can be reached, from the generative model."""
    if (source := env.generative) is None:
        raise InputError(
            "The uniform strategy needs a generative model, and this environment has no "
            "method sample(state, action), or has a finite horizon. Add one, or choose another "
            "strategy."
        )
    masks = {state: counts.viable[state] for state in np.flatnonzero(counts.visited).tolist()}
    queue = list(masks)

    def arrive(state: int, info: Any) -> None:
        if state not in masks:
            masks[state] = env.viable(state, info)
            queue.append(state)

    start, info = _reset(env)
    arrive(start, info)
    rows: list[tuple[int, int, int, bool]] = []
    paid = []
    for state in queue:
        element = env.observations.element(state)
        actions = np.flatnonzero(masks[state]).repeat(plan.times)
        for action in actions[: most - len(rows)].tolist():
            observation, reward, ended, *rest = source.sample(element, env.choices[action])
            successor = env.state(observation)
            rows.append((state, action, successor, check_flag("terminated", ended)))
            paid.append(reward)
            if not ended:
                arrive(successor, rest[-1] if rest and hasattr(rest[-1], "get") else {})
    here, taken, there, ends = np.array(rows).T
    steps = Trajectories.of(
        here, there, action=taken, reward=_reward_array(paid), terminated=ends > 0
    )
    return _count_steps(env, _add_states(env, counts, masks, [start]), steps)


def probe_starts(env: Adapter, counts: Counts) -> Counts:
    """Reset, at no cost in steps, until episodes begin somewhere unseen or seem not to."""
    masks, starts = {}, []
    for _ in range(max(START_PROBES, LEAST_RESETS - counts.starts.sum())):
        state, info = _reset(env)
        starts.append(state)
        if state >= counts.visited.size or not counts.visited[state]:
            masks[state] = env.viable(state, info)
            break
    counts = _add_states(env, counts, masks, starts)
    return counts if counts.pool is None else step_sharing.expand_pool(counts, env.states.period)


def refuse_hidden_resets(env: Adapter, known: Knowledge) -> None:
    """Refuse an environment whose truncated episodes all seem to end where episodes begin.

    If the few seen so far do, further ones are run at random. Their steps enter no count.
    """
    if env.steps or not env.cuts:
        return
    counts, rng = known.counts, np.random.default_rng([known.settings.seed, 3])
    is_start, seen = counts.starts > 0, counts.outcomes
    for _ in range(_PROBED_EPISODES):
        ends = np.array([env.state(observation) for observation in env.cuts])
        if ends.max() >= is_start.size or not is_start[ends].all():
            return
        others = seen.hits[is_start[seen.successor]].sum() - ends.size
        chance = (max(others, 0) + 1) / (max(seen.hits.sum() - ends.size, 0) + 2)
        if chance**ends.size < BY_CHANCE:
            raise autoreset_error(f"all of {ends.size} truncated episodes ended in a start state")
        if chance > _RARE_START:
            return
        walker = walking.new_walker(
            known, known.viable.astype(float), 1, known.settings.horizon, rng
        )
        is_start |= walking.collect_steps(*_run_python_env(env, walker))[1][: is_start.size] > 0
    env.cuts.clear()  # random episodes are seldom truncated, so wait for the run's own
