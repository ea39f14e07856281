"""Steer an environment through deviations. Only ``reset`` and ``step`` are used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from nogo.continuous.episodes import packed, unpacked
from nogo.continuous.on_call.menu import Menu
from nogo.continuous.settings import AskedOnCall, ContinuousSettings
from nogo.errors import InputError
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions
from nogo.spaces.adapter import Adapter
from nogo.spaces.gym_api import check_flag
from nogo.spaces.trajectories import Trajectories
from nogo.storage.records import Arrays, Data

MOST_CHOICES = 3  # by the explorer, in one deviation
_ASKED_AGAIN = 200  # stored observations at which a resumed run asks the expert
_ROUNDED = 0.05  # of its answers may differ, since observations are stored in single precision
_FORESIGHT = 2.0  # times 1/(1 - γ): the steps after which nothing counts, in a long episode


@dataclass(frozen=True, eq=False)
class Deviation(Trajectories):
    """An episode in three parts: the expert leads, the explorer deviates, the expert takes over.

    Steps ``begin`` to ``end`` are the explorer's, which chose at ``choices``. What the episode
    earns from ``begin``, less the expert's value there, is the deviation's advantage.
    """

    begin: int
    end: int
    choices: list[int]


class Deviations(gym.Env[Any, Any]):
    """The deviations as an environment of their own, for any explorer, PPO included.

    An action is kept for a random stretch, since single steps of a fine-grained simulation change
    nothing that could be measured. There is no reward; ``info["passed"]`` has the observations
    along the stretch. The members of a panel take the episodes in turn.
    """

    def __init__(
        self,
        env: Adapter,
        size: int,
        actions: Actions,
        experts: Sequence[Callable[[Any], Any]],
        asked: AskedOnCall,
        settings: ContinuousSettings,
    ) -> None:
        self._env, self._experts, self.asked, self.settings = env, experts, asked, settings
        self._hold, self._horizon = asked["hold"], asked["horizon"]
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,), np.float32)
        self.menu = Menu(actions)
        self.action_space = gym.spaces.Discrete(self.menu.size)
        env.seed(asked["seed"])
        self._rng = np.random.default_rng([asked["seed"], 1])
        self.episodes: list[Deviation] = []
        self.steps = self.queries = 0
        self.usual = 1  # decisions in a usual episode of the expert
        self._begin_episode(reset=False)

    def _begin_episode(self, *, reset: bool = True) -> None:
        self._seen: list[Any] = []
        self._taken: list[Any] = []
        self._paid: list[float] = []
        self._choices: list[int] = []
        self._over, self._terminated = not reset, False
        if reset:
            self._seen.append(np.array(self._env.reset()[0]))

    def _act(self, action: Any, steps: int) -> None:
        element = self.menu.actions.element(action)
        for _ in range(steps):
            if self._over or self.steps >= self.asked["budget"]:
                self._over = True
                return
            seen, reward, terminated, truncated, _ = self._env.step(element)
            self._seen.append(np.array(seen))
            self._taken.append(action)
            self._paid.append(reward)
            self.steps += 1
            self._terminated = check_flag("terminated", terminated)
            self._over = terminated or truncated or len(self._taken) >= self._horizon

    def _follow(self, decisions: int) -> None:
        while decisions > 0 and not self._over:
            answer = self._experts[len(self.episodes) % len(self._experts)](self._seen[-1])
            self.queries, decisions = self.queries + 1, decisions - 1
            if answer is None:  # no legal move: what follows says nothing of the expert
                self._over = True
                return
            try:
                action = self.menu.actions.index(answer)
            except InputError as error:
                raise InputError(f"The expert's answer {error} Make it answer an action.") from None
            self._act(action, self._hold)

    def _finish(self) -> None:
        end = len(self._taken) if self._choices else 0
        self._follow(self._horizon)
        if self._taken:
            seen = np.array(self._seen, np.float32).reshape(len(self._seen), -1)
            paid = np.array(self._paid, float)
            if not (np.isfinite(seen).all() and np.isfinite(paid).all()):
                raise InputError(
                    "The environment gave an observation or a reward that is not finite."
                )
            ends = (np.arange(1, len(seen)) == paid.size) & self._terminated
            steps = {"action": np.array(self._taken), "reward": paid, "terminated": ends}
            marks = {"begin": min(self._choices, default=0), "end": end, "choices": self._choices}
            self.episodes.append(Deviation.of(seen[:-1], seen[1:], **steps, **marks))
        self._begin_episode(reset=False)

    def demonstrate(self, until: float) -> None:
        """Episodes of the expert alone, until the run has taken so many steps."""
        before = len(self.episodes)
        while self.steps < until:
            self._begin_episode()
            self._finish()
            if len(self.episodes) == before:
                raise InputError("The expert answered None at the start. Give one that can move.")
        own = np.median([len(episode) for episode in self.episodes if not episode.choices])
        self.usual = max(2, int(min(own, _FORESIGHT / (1 - self.asked["gamma"])) / self._hold))

    def stored(self) -> tuple[Data, Arrays]:
        """The episodes so far."""
        marks = np.full((len(self.episodes), 1 + MOST_CHOICES), -1)
        for row, episode in zip(marks, self.episodes, strict=True):
            row[: 1 + len(episode.choices)] = episode.end, *episode.choices
        data = {"steps": self.steps, "queries": self.queries}
        return data, packed(self.episodes, "") | {"marks": marks}

    def restore(self, data: Data, arrays: Arrays) -> None:
        """Go on from what was `stored`, with other random numbers than those that made it."""
        self.steps, self.queries = data["steps"], data["queries"]
        for episode, (end, *marks) in zip(
            unpacked(arrays, ""), arrays["marks"].tolist(), strict=True
        ):
            choices = [mark for mark in marks if mark >= 0]
            begin = min(choices, default=0)
            self.episodes.append(Deviation(**vars(episode), begin=begin, end=end, choices=choices))
        self._rng = np.random.default_rng([self.asked["seed"], 1, self.steps])
        self._env.seed(int(self._rng.integers(2**31)))

    def has_another_expert(self) -> bool:
        """Whether an expert that does not vary now acts otherwise than in the stored episodes."""
        asked = [
            (self._experts[number % len(self._experts)], episode.observation[t], episode.action[t])
            for number, episode in enumerate(self.episodes)
            for t in range(0, len(episode) * (not episode.choices), self._hold)
        ]
        space, actions, changed = self._env.env.observation_space, self.menu.actions, []
        for expert, seen, taken in asked[:: len(asked) // _ASKED_AGAIN + 1]:
            first, second = (expert(seen.astype(space.dtype).reshape(space.shape)) for _ in "12")
            if not np.array_equal(first, second):
                return False
            changed.append(first is None or not np.allclose(actions.index(first), taken, atol=0.01))
        return bool(np.mean(changed) > _ROUNDED)

    def _now(self) -> Array:
        return np.asarray(self._seen[-1], np.float32).ravel()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Let the expert lead a new episode for a while, more often a short one."""
        self._begin_episode()
        self._follow(int((self.usual - 1) * self._rng.random() ** 2))
        self._left = int(self._rng.integers(1, MOST_CHOICES + 1))
        return self._now(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Keep ``action`` for a stretch. After the last one the expert ends the episode."""
        first, info = len(self._taken), {}
        decisions = int(
            self._rng.integers(1, max(2, round(self.settings.stretch * self.usual)) + 1)
        )
        self._act(self.menu.drawn(int(action), self._rng), decisions * self._hold)
        if len(self._taken) > first:
            self._choices.append(first)
            passed = np.array(self._seen[first : -1 : self._hold], np.float32)
            info["passed"] = passed.reshape(len(passed), -1)
        self._left -= 1
        now, done = self._now(), self._over or self._left == 0
        if done:
            self._finish()
        return now, 0.0, done, False, info
