"""Start an active run from recorded demonstrations (appendix F)."""

from dataclasses import replace
from typing import Any

import numpy as np

from nogo.errors import InputError
from nogo.readers.episodes import EpisodeLog, read_episodes
from nogo.spaces.numbering import Numbering
from nogo.spaces.trajectories import Trajectories
from nogo.tabular.exploration.expert import Expert
from nogo.tabular.inference.counts import count_outcomes
from nogo.tabular.results.run import Run


def _steps(rows: EpisodeLog, goal: int | None, whole: bool) -> Trajectories:
    """The logged steps. With ``whole`` none may be left out, since that would bias the rest.

    ``goal`` is that of a built-in map, whose rewards and ends a log need not repeat.
    """
    log, usable, given = rows.log, rows.continues, set(rows.log.values)
    if goal is not None:
        arrives, given = usable & (rows.successor == goal), {"reward", "terminated"}
        rows = replace(rows, reward=arrives.astype(float), terminated=arrives)
    for role in ("reward", "terminated") if whole else ("reward",):
        if role not in given:
            raise InputError(f"{log.table.name} needs a {role} column to start a run from.")
    # Rows after the termination are waiting, not steps.
    live = ~rows.after(rows.terminated) & (rows.observation != goal)
    if whole and (lost := live & ~usable & (rows.action >= 0)).any():
        raise rows.error(
            int(lost.argmax()),
            "the episode's last action has no next state, and leaving it out would bias the "
            "certificate. Add that row with no action, or do not declare the same dynamics.",
        )
    if "terminated" not in given:
        live &= np.roll(usable, -1)  # the last step may or may not have ended the episode
    usable = usable & live
    for role, missing in (("action", rows.action < 0), ("reward", ~np.isfinite(rows.reward))):
        if (usable & missing).any():
            raise log.error(role, int((usable & missing).argmax()), f"this step needs its {role}.")
    return rows[usable]


def warm_start(run: Run, demos: Any, same_dynamics: bool, expert: Expert, built_in: bool) -> Run:
    """``run`` with the log's steps, and with the expert's answers in the log's states.

    Unless the dynamics are declared the same, the steps only stand in for untried moves in the
    estimate and on the explorer's routes.
    """
    grid = run.about.grid
    assert isinstance(run.observations, Numbering)
    episodes = read_episodes(
        demos, run.observations, run.actions, grid.free.shape if grid else None
    )
    counts, width = run.known.counts, run.actions.size
    if grid is not None and len(grid.steps) == width and not same_dynamics:
        aimed = grid.targets[episodes.observation] == episodes.successor[:, None]
        guessed = np.where(aimed.any(1), aimed.argmax(1), -1)
        episodes = replace(episodes, action=np.where(episodes.action < 0, guessed, episodes.action))
    samples = _steps(episodes, grid.state(grid.goal) if grid and built_in else None, same_dynamics)
    table = count_outcomes(counts.outcomes, samples, width, counts.name)
    logged = np.zeros(counts.viable.shape, bool)
    logged[samples.observation, samples.action] = True
    if same_dynamics:
        counts = replace(counts, outcomes=table, viable=logged)
    counts = expert.ask(counts, logged.any(1).astype(int))
    known = replace(run.known, counts=counts, logged=None if same_dynamics else table)
    lacking = int((~episodes.continues & (episodes.action >= 0)).sum())
    unused = int(episodes.continues.sum()) - len(samples)
    read = episodes.summary(with_no_next_state=lacking, at_or_after_an_end=unused)
    about = replace(run.about, logged_steps=len(samples), same_dynamics=same_dynamics, read=read)
    # A log may have been recorded with this run's seed, so a trusted one takes the first stream.
    return replace(run, known=known, about=about, segment=int(same_dynamics))
