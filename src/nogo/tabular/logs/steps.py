"""Logged episodes as steps in a model."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from nogo.errors import InputError, warn
from nogo.mdp.arrays import Floats, Ints, Rows, kernel
from nogo.mdp.model import MDP
from nogo.readers.episodes import EpisodeLog
from nogo.spaces.trajectories import Trajectories
from nogo.storage.metadata import LogSummary

_FEWEST_STEPS, _ODD = 20, 0.4  # so many, this likely beside the likeliest, have misnumbered actions


@kernel
def _chances(
    outcomes: Rows, rows: Rows, state: Ints, successor: Ints, width: int
) -> tuple[Floats, Floats]:
    """(N, A): each action's probability of each step, and of it without termination."""
    chance, going = np.zeros((state.size, width)), np.zeros((state.size, width))
    for i in range(state.size):
        for a in range(width):
            for k in range(
                rows.indptr[state[i] * width + a], rows.indptr[state[i] * width + a + 1]
            ):
                if rows.column[k] == successor[i]:
                    chance[i, a] += outcomes.weight[k]
                    going[i, a] += rows.weight[k]
    return chance, going


def split_at_resets(model: MDP, episodes: EpisodeLog) -> EpisodeLog:
    """Begin a new episode wherever the log jumps from an end of the model to a start."""
    state, action, after = episodes.observation, episodes.action, episodes.successor
    chance, going = _chances(model.outcomes, model.rows, state, after, model.n_actions)
    taken = np.where(action[:, None] < 0, True, action[:, None] == np.arange(model.n_actions))
    possible, ends = (np.asarray((p * taken).any(1)) for p in (chance, chance - going))
    begins = np.append(False, ~episodes.continues[:-1]) & episodes.continues
    if (resets := begins & ~possible & (model.start[after] > 0)).any():
        episodes.log.aside["that only reset the environment"] += int(resets.sum())
        return split_at_resets(model, episodes.rows(np.flatnonzero(~resets)))
    can_end = (model.viable & (model.expect(np.ones(model.n_states)) < 1 - 1e-9))[state] & taken
    arrived = np.roll(ends & ~(going * taken).any(1) & episodes.continues, 1)
    jumps = episodes.continues & (model.start[after] > 0) & (arrived | (can_end.any(1) & ~possible))
    if not jumps.any():
        return episodes
    episode = episodes.episode + np.cumsum(jumps) - jumps
    # The action on a row that has arrived was never taken.
    return replace(episodes, episode=episode, action=np.where(jumps & arrived, -1, action))


def add_last_states(model: MDP, episodes: EpisodeLog) -> EpisodeLog:
    """Add each episode's last state, if most of them stop one step short of an end."""
    state, last, width = episodes.observation, ~episodes.continues, model.n_actions
    ending = sparse.csr_array(
        (model.outcomes.weight - model.rows.weight, model.rows.column, model.rows.indptr),
        (model.n_states * width, model.n_states),
    )
    can_end = (ending.sum(1) > 0).reshape(-1, width)
    best = np.where(can_end, model.rewards, -np.inf).argmax(1)
    has_actions = (episodes.action >= 0).any()
    action = episodes.action if has_actions else best[state]
    final = np.bincount(model.rows.column, model.rows.weight, model.n_states) == 0
    short = last & (action >= 0) & can_end[state, action] & ~final[state]
    if "terminated" in episodes.log.values:
        short &= episodes.terminated
    elif short.sum() <= last.sum() / 2:
        return episodes
    after = state.copy()
    if short.any():
        after[short] = ending[state[short] * width + action[short]].argmax(1)
    return episodes.append_states(short, after)


def model_steps(
    model: MDP, episodes: EpisodeLog, likeliest: Floats
) -> tuple[Trajectories, LogSummary]:
    """The log's steps, without the waiting. ``likeliest`` is each move's top probability."""
    state, after = episodes.observation, episodes.successor
    index, continues = np.arange(state.size), episodes.continues
    chance, going = _chances(model.outcomes, model.rows, state, after, model.n_actions)
    action = np.where(episodes.action >= 0, episodes.action, chance.argmax(1))
    real = chance[index, action]
    ends = continues & (real > 0) & (going[index, action] == 0)
    waiting, late = continues & (state == after) & ~ends, continues & episodes.after(ends)
    kept, lost = continues & ~late & ~waiting, late & (state != after)
    if lost.any():
        warn(
            f"{episodes.log.table.name}: {lost.sum():,} steps follow the end of their episode in "
            "the model, and are not used. If they are further episodes, add an episode column or "
            "a terminated column."
        )
    if (impossible := kept & (real == 0)).any():
        i = int(impossible.argmax())
        how = f"action {action[i]}" if episodes.action[i] >= 0 else "any action"
        raise episodes.error(
            i,
            f"the model cannot get from this row to the next by {how} (state {state[i]} to "
            f"{after[i]}). Check that rows, columns and actions are numbered as in the model, and "
            "that no row is missing. If the environment reset itself here, part the episodes with "
            "an episode column.",
        )
    if not kept.any():
        raise InputError(f"{episodes.log.table.name} has no episode that moves. Give longer ones.")
    usual = likeliest[state, action][kept].mean()
    if kept.sum() >= _FEWEST_STEPS and real[kept].mean() < _ODD * usual:
        raise InputError(
            f"{episodes.log.table.name}: most steps are very unlikely for their action. Number the "
            "actions as the model does, or leave that column out."
        )
    steps = replace(episodes, action=action, terminated=ends)[kept]
    return steps, episodes.summary(
        waiting=(continues & ~kept & ~lost).sum(), after_the_end=lost.sum()
    )
