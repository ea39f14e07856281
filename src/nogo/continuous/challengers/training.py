"""Train one challenger, and record what it does. Only ``reset`` and ``step`` are used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
import torch

from nogo.continuous.challengers.challenger import Challenger
from nogo.continuous.episodes import evenly, joined, packed, unpacked
from nogo.continuous.policies import evolution, fitting, ppo
from nogo.continuous.policies.network import Policy
from nogo.continuous.policies.simulator import Forbids, Rollout, Simulator
from nogo.continuous.rule import Rule
from nogo.continuous.settings import ContinuousSettings
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, as_inputs
from nogo.spaces.trajectories import Trajectories

_FRESH = (6, 120)  # episodes of a final policy: enough for an error, and for a share


class Kind(NamedTuple):
    """PPO trains a network, and CMA-ES a linear policy."""

    linear: bool
    cloned: bool


# A clone of the expert finds what is near to its way, and a new policy finds other ways.
PORTFOLIO = {
    "network from the expert": Kind(linear=False, cloned=True),
    "network from scratch": Kind(linear=False, cloned=False),
    "linear from the expert": Kind(linear=True, cloned=True),
    "linear from scratch": Kind(linear=True, cloned=False),
}
# It is not trained. It takes some of the best policy's shortcuts and not others, so that each of
# several rules is broken alone.
RELAY = "the best in turns with a clone"
# Nor is this. If it still gains, the gain needs no action that the expert never takes.
CONFINED = "the best with the expert's own actions"
KINDS = [*PORTFOLIO, RELAY, CONFINED]


@dataclass(frozen=True, eq=False)
class Task:
    """What all trainings share. ``deadline`` is by `time.time`."""

    env: Any
    actions: Actions
    horizon: int
    demonstrations: Sequence[Trajectories]
    seed: int
    settings: ContinuousSettings
    gamma: float = 1.0
    deadline: float = np.inf

    @property
    def usual(self) -> float:
        """The steps in an episode of the expert's."""
        return float(np.mean(list(map(len, self.demonstrations))))

    @property
    def kinds(self) -> list[str]:
        """Those of the portfolio that suit the environment's size."""
        weights = (self.demonstrations[0].observation.shape[1] + 1) * self.actions.size
        small = weights <= self.settings.cma_weights
        return [name for name, kind in PORTFOLIO.items() if small or not kind.linear]


class Training(NamedTuple):
    """What to train.

    Attributes:
        start: the policy to go on from, if any.
        forbids: what ends an episode in training. The rules ``under`` are its record.
        bold: whether it goes on with twice the noise, since no rule was found near its way.
        reverse: whether a new network is first drawn the opposite way to the expert's.
    """

    round: int
    stage: int
    kind: str
    steps: int
    start: Policy | None
    forbids: Forbids | None
    under: list[Rule]
    bold: bool = False
    reverse: bool = False


def _heading(shown: Sequence[Trajectories]) -> Array:
    """Return weights on the coordinates that go the same way in every quarter of an episode.

    Such a coordinate adds up what the expert does, so a gait that runs the other way is as far
    from the expert's as can be, and no clone would find it.
    """
    long = [e.observation for e in shown if len(e) > 4] or [
        np.zeros((5, shown[0].observation.shape[1]))
    ]
    paces = np.array([np.diff(s[np.linspace(0, len(s) - 1, 5).astype(int)], axis=0) for s in long])
    pace, scatter = paces.mean((0, 1)), paces.std((0, 1))
    return np.divide(1, pace, where=np.abs(pace) > 2 * scatter, out=0 * pace)


def _first_policy(task: Task, training: Training, rng: np.random.Generator) -> Policy:
    settings, (linear, cloned) = task.settings, PORTFOLIO.get(training.kind, (False, True))
    seen, taken = (joined(task.demonstrations, name) for name in ("observation", "action"))
    wanted = as_inputs(task.actions, taken)
    # Even an expert who hardly varies its action must be improved on by trying others.
    noise = settings.clone_noise * np.maximum(wanted.std(0, dtype=float), settings.new_noise / 4)
    if (start := training.start) is not None:
        return replace(start, noise=np.maximum(start.noise, (1 + training.bold) * noise))
    policy = Policy.blank(
        task.actions, seen, [settings.hidden_units] * 2 * (not linear), settings.new_noise
    )
    if not cloned:
        return policy
    targets = torch.from_numpy(wanted)

    def loss(outputs: torch.Tensor, rows: Array) -> torch.Tensor:
        if policy.is_finite:  # the other actions stay likely enough to be tried
            return torch.nn.functional.cross_entropy(outputs, targets[rows], label_smoothing=0.05)
        return torch.nn.functional.mse_loss(outputs, targets[rows])

    fitting.fit(policy.randomise(rng), seen, loss, settings, rng)
    return replace(policy, noise=noise)


def _small(episodes: Sequence[Trajectories]) -> list[Trajectories]:
    """In single precision, and as they will be after a checkpoint."""
    arrays = packed(episodes, "")
    return unpacked({k: a.astype("f4") if a.dtype == float else a for k, a in arrays.items()}, "")


def _starts(task: Task, simulator: Simulator, count: int, until: int) -> Iterator[int]:
    """Yield the seeds that all challengers are tried from, while the steps last."""
    for seed in np.random.default_rng(task.seed).integers(2**31, size=count).tolist():
        if simulator.steps + task.horizon <= until:
            yield seed


def _relayed(task: Task, training: Training, simulator: Simulator) -> list[Rollout]:
    """Return episodes in which its start and a clone hand over to each other once."""
    assert training.start is not None
    pilots = [training.start, _first_policy(task, training._replace(start=None), simulator.rng)]
    episodes = []
    for seed in _starts(task, simulator, 4 * _FRESH[1], training.steps):
        first, second = (pilots[i] for i in simulator.rng.permutation(2))
        turn = second, int(task.usual * simulator.rng.random())
        episodes.append(simulator.episode(first, seed=seed, relieved=turn))
    return episodes


@dataclass(frozen=True, eq=False)
class _Confined(Policy):
    """It takes the nearest of some actions, which are scaled as its outputs are."""

    allowed: Array

    def row(self, outputs: Array) -> Any:
        nearest = np.square(self.allowed - np.clip(outputs, -1, 1)).sum(1).argmin()
        return super().row(self.allowed[nearest])


def _confined(task: Task, policy: Policy) -> Policy:
    taken = joined(evenly(task.demonstrations, task.settings.fitted_steps), "action")
    own = {field.name: getattr(policy, field.name) for field in fields(policy)}
    return _Confined(**own, allowed=as_inputs(task.actions, taken).astype(float))


def trained(task: Task, training: Training) -> Challenger:
    """It takes no more than the training's steps, and depends on its own seed alone."""
    settings, met = task.settings, list[Rollout]()
    place = [task.seed, training.round, training.stage, KINDS.index(training.kind)]
    seed = int(np.random.default_rng(place).integers(2**31))
    simulator = Simulator(task.env, task.horizon, seed, task.deadline, task.gamma)
    few = min(2 * _FRESH[0], training.steps / task.horizon / 3)  # a short training needs more of it
    count = int(np.clip(max(settings.trial_share * training.steps / task.usual, few), *_FRESH))
    count = count if training.kind in PORTFOLIO else _FRESH[1]
    until = training.steps - int(max(_FRESH[0] * task.horizon, count * task.usual + task.horizon))
    spacing = max(1, training.steps // (2 * settings.fitted_steps))

    def watch(episode: Rollout) -> None:
        if not episode.stopped and simulator.rng.integers(spacing) == 0:
            met.append(episode)

    with fitting.one_thread():
        policy = _first_policy(task, training, simulator.rng)
        if training.kind in PORTFOLIO and PORTFOLIO[training.kind].linear:
            policy = evolution.improved(simulator, policy, training.forbids, until, settings, watch)
        elif training.kind in PORTFOLIO:
            away = -_heading(task.demonstrations) if training.reverse else None
            policy = ppo.improved(simulator, policy, training.forbids, until, settings, watch, away)
    is_late = not simulator.has_until(np.inf)
    if hurried := is_late and simulator.steps < until / 2:
        fresh = []
    elif training.kind == RELAY:
        fresh = _relayed(task, training, simulator)
    else:
        starts = _starts(task, simulator, _FRESH[0] if is_late else count, training.steps)
        pilot = _confined(task, policy) if training.kind == CONFINED else policy
        fresh = [simulator.episode(pilot, seed=start) for start in starts]
    figures = training.round, training.stage, training.kind, simulator.steps, hurried
    sample = _small(evenly(met, 2 * settings.fitted_steps))
    return Challenger(*figures, training.under, policy, _small(fresh), sample)
