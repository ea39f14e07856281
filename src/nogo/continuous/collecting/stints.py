"""Train one challenger, and record what it does. Only ``reset`` and ``step`` are used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nogo.continuous.challenger import Challenger, evenly
from nogo.continuous.episodes import joined, packed, unpacked
from nogo.continuous.policies import cloning, evolution, networks, ppo
from nogo.continuous.policies.policy import Policy
from nogo.continuous.policies.simulator import Forbids, Rollout, Simulator
from nogo.continuous.rule import Rule
from nogo.continuous.trends import heading
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions
from nogo.spaces.trajectories import Trajectories

_NOISE = 0.6  # of the action's reach, in a policy that knows nothing: enough to find a gait
_BOLD = 2.0  # times a copy's noise: with less, a hopper only polishes the expert's own gait
_FRESH, _FRESH_SHARE = (8, 120), 0.05  # episodes of the final policy, and their share of the steps
_SWERVES = 0.12  # of the steps: they show the other ways that gain, which a trained policy forgets
_CLONED = 100_000  # of the expert's steps: a copy learns no more from further ones
_KEPT = 15_000  # steps, of the training and of the swerves: as many as a fit can use


class Kind(NamedTuple):
    """PPO trains a network and CMA-ES a linear policy. ``weight`` shares out the steps."""

    linear: bool
    cloned: bool
    weight: float


# A copy of the expert finds what is near to its way, and one from scratch finds other ways.
KINDS = {
    "network from the expert": Kind(linear=False, cloned=True, weight=1.0),
    "network from scratch": Kind(linear=False, cloned=False, weight=1.2),
    "linear from the expert": Kind(linear=True, cloned=True, weight=1.0),
    "linear from scratch": Kind(linear=True, cloned=False, weight=0.6),
}


@dataclass(frozen=True, eq=False)
class Stint:
    """What to train.

    Attributes:
        kind: one of `KINDS`.
        start: the policy to go on from; "clone" for a copy of the expert; None for none.
        forbids: what ends an episode in training, which the rules ``under`` are known as.
        usual: the steps in an episode of the expert's.
        lure: 1 or -1 if it is first lured where the expert is heading, or the opposite way.
        bold: whether it goes on with more noise, having found no gain near its way.
    """

    round: int
    slot: int
    kind: str
    start: Policy | str | None
    steps: int
    seed: int
    usual: float
    forbids: Forbids | None
    under: list[Rule] = field(default_factory=list)
    lifted: Rule | None = None
    lure: int = 0
    bold: bool = False


@dataclass(frozen=True, eq=False)
class Ground:
    """What every stint needs: the environment, and what the expert saw, did and was heading for."""

    env: Any
    actions: Actions
    horizon: int
    seen: Array
    taken: Array
    heading: Array
    gamma: float = 1.0
    deadline: float = np.inf

    @classmethod
    def of(cls, env: Any, actions: Actions, horizon: int, shown: Sequence[Trajectories]) -> Self:
        """With as many of the demonstrations' steps as a copy can use."""
        some = evenly(shown, _CLONED) or shown[:1]
        return cls(
            env,
            actions,
            horizon,
            joined(some, "observation"),
            joined(some, "action"),
            heading(some, horizon),
        )


def kinds_for(ground: Ground) -> list[str]:
    """Those that suit the environment's size."""
    small = (ground.seen.shape[1] + 1) * ground.actions.size <= evolution.MOST_WEIGHTS
    return [name for name, kind in KINDS.items() if small or not kind.linear]


class _Sample:
    """Whole episodes from all along a training, whose length is not known beforehand."""

    def __init__(self) -> None:
        self.episodes: list[Trajectories] = []
        self._steps, self._count, self._stride = 0, 0, 1

    def __call__(self, episode: Rollout) -> None:
        self._count += not episode.stopped
        if not episode.stopped and self._count % self._stride == 0:
            self.episodes.append(episode)
            self._steps += len(episode)
        if self._steps > 2 * _KEPT:
            self.episodes, self._stride = self.episodes[1::2], 2 * self._stride
            self._steps = sum(map(len, self.episodes))


def _first_policy(ground: Ground, stint: Stint, rng: np.random.Generator) -> Policy:
    hidden = () if KINDS[stint.kind].linear else networks.HIDDEN
    if stint.start is None:
        return Policy.blank(ground.actions, ground.seen, hidden, _NOISE)
    if isinstance(stint.start, str):
        return cloning.cloned(ground.actions, ground.seen, ground.taken, hidden, rng)
    least = cloning.noise_for(ground.actions, ground.taken)  # it may have to change its way
    least = _BOLD * least if stint.bold else least
    return replace(stint.start, noise=np.maximum(stint.start.noise, least))


def improved(
    ground: Ground,
    stint: Stint,
    simulator: Simulator,
    until: int,
    watch: Callable[[Rollout], object],
) -> tuple[Policy, Policy]:
    """The policy before and after the simulator has taken so many steps."""
    with networks.one_thread():
        start = _first_policy(ground, stint, simulator.rng)
        if KINDS[stint.kind].linear:
            return start, evolution.improved(simulator, start, stint.forbids, until, watch)
        lure = stint.lure * ground.heading if stint.lure else None
        return start, ppo.improved(simulator, start, stint.forbids, until, watch, lure)


def _small(episodes: list[Trajectories]) -> list[Trajectories]:
    """In single precision, and as they will be after a checkpoint."""
    arrays = packed(episodes, "")
    return unpacked({k: a.astype("f4") if a.dtype == float else a for k, a in arrays.items()}, "")


def trained(ground: Ground, stint: Stint) -> Challenger:
    """It takes no more than the stint's steps."""
    simulator = Simulator(ground.env, ground.horizon, stint.seed, ground.deadline, ground.gamma)
    least = int(np.clip(stint.steps // ground.horizon // 3, 2, _FRESH[0]))
    count = int(np.clip(_FRESH_SHARE * stint.steps / stint.usual, least, _FRESH[1]))
    swerving = int(min(_SWERVES * stint.steps, _KEPT))
    until = stint.steps - swerving - int(max(least * ground.horizon, count * stint.usual))
    start, policy = improved(ground, stint, simulator, until, sample := _Sample())
    hurried = simulator.steps + ground.horizon <= until
    fresh: list[Trajectories] = [simulator.episode(policy) for _ in range(2 if hurried else least)]
    while len(fresh) < count and simulator.has_until(stint.steps):
        fresh.append(simulator.episode(policy))
    met = evenly(sample.episodes, _KEPT)
    while simulator.has_until(stint.steps):
        if KINDS[stint.kind].cloned and len(met) % 2:  # it takes some of its shortcuts, not all
            met.append(simulator.relay(start, policy, stint.usual))
        else:
            met.append(simulator.swerve(policy, stint.usual))
    figures = stint.round, stint.slot, stint.kind, simulator.steps, hurried
    return Challenger(*figures, stint.under, stint.lifted, policy, _small(fresh), _small(met))
