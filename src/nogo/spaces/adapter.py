"""The one place that calls a Gymnasium environment, and checks what it answers."""

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import wrappers

from nogo.errors import InputError
from nogo.mdp.arrays import Bools
from nogo.spaces import autoreset, reseeding
from nogo.spaces.discovered import DiscoveredStates
from nogo.spaces.drift import refuse_running_statistics
from nogo.spaces.gym_api import Step, refuse_vector, reset_result, seeded_reset, step_result
from nogo.spaces.masks import joint_mask, parts_of
from nogo.spaces.numbering import Numbering, OutsideError
from nogo.spaces.protocols import CompiledEnv, GenerativeModel, GridWorld
from nogo.spaces.states import States

_PASSIVE = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_KEPT_CUTS = 40  # enough to tell, beyond chance, whether they all are starts


class Adapter:
    """An environment with finite actions.

    Attributes:
        env: the user's environment.
        step: to be given one of ``choices``; it answers as Gymnasium does, and at the end of an
            episode with its true last observation. It is the inner loop of a run.
        cuts: the first few observations at which the environment truncated an episode.
        replays: the name of a generator that ``reset`` was seen to put back.
        mask_changed: a state whose mask was seen to differ between visits.
        steps: a finite horizon, if the states are timed.
    """

    def __init__(self, env: Any) -> None:
        if not all(hasattr(env, n) for n in ("observation_space", "action_space", "reset", "step")):
            raise InputError(f"{env!r} is not a Gymnasium environment. Pass gymnasium.make(...).")
        refuse_vector(env)
        refuse_running_statistics(env)
        self.env, self.cuts = env, list[Any]()
        self._is_fresh = self._is_plain = False
        self._mask_method: Callable[[], Any] | None = None
        self.step: Callable[[Any], Step] = self._first_step
        self._seed: int | None = None
        self._watched: list[dict[str, str]] = []
        self._masks: dict[int, bytes] = {}
        self.replays: str | None = None
        self.mask_changed: int | None = None
        self.steps: int | None = None
        self._alike: dict[int, Bools] | None = None  # each state's first mask, at any step

    def watch_masks(self, *, across_steps: bool) -> None:
        """Begin `mask_changed` anew. ``across_steps``, a state must have one mask at every step."""
        self._alike, self.mask_changed = {} if across_steps else None, None

    def read_masks_from(self, method: Callable[[], Any]) -> None:
        """Take the viable actions from this method of the environment, and not from ``info``."""
        self._mask_method = method

    def _with_mask(self, info: Any) -> Any:
        if self._mask_method is None:
            return info
        return {**info, "action_mask": parts_of(self._mask_method(), self.actions.sizes)}

    def _at_end(self, step: Step) -> Step:
        """The last step of an episode, as it was before any automatic reset."""
        observation, reward, terminated, truncated, info = step
        if key := autoreset.final_key(info):
            # The rest of this info may be of the next episode.
            return info[key], reward, terminated, truncated, info.get("final_info") or {}
        if autoreset.was_just_reset(self.env):
            raise autoreset.autoreset_error("the step that ends an episode begins the next")
        if not terminated and len(self.cuts) < _KEPT_CUTS:
            self.cuts.append(deepcopy(observation))
        return step

    def _checked_step(self, action: Any) -> Step:
        answer = self.env.step(action)
        step, is_first, self._is_fresh = step_result(answer), self._is_fresh, False
        self._is_plain = step is answer and self._mask_method is None
        step = (*step[:4], self._with_mask(step[4]))
        if step[2] or step[3]:
            return self._at_end(step)
        if is_first and autoreset.was_just_reset(self.env):
            raise autoreset.autoreset_error("the step after a reset begins another episode")
        return step

    def _first_step(self, action: Any) -> Step:
        step = self._checked_step(action)
        self.step = self._plain_step if self._is_plain else self._checked_step
        return step

    def _plain_step(self, action: Any) -> Step:
        step: Step = self.env.step(action)
        return self._at_end(step) if step[2] or step[3] else step

    @cached_property
    def observations(self) -> Numbering | DiscoveredStates:
        """The numbering of the states: that of a finite space, unless another is set."""
        return Numbering.of(self.env.observation_space, "observation")

    @property
    def states(self) -> States:
        """What the numbers that `state` gives stand for."""
        return States(self.observations, self.steps)

    @cached_property
    def actions(self) -> Numbering:
        """The numbering of the action space."""
        return Numbering.of(self.env.action_space, "action")

    @cached_property
    def choices(self) -> list[Any]:
        """The actions as the environment takes them, by number."""
        return [self.actions.element(index) for index in range(self.actions.size)]

    def _unchanged(self, method: str, passive: tuple[type, ...]) -> tuple[Any, bool]:
        """The environment within the ``passive`` wrappers, and whether ``method`` is true of it.

        It is not if a subclass has changed ``step`` or ``reset`` since ``method`` was defined.
        """
        env = self.env
        while type(env) in passive:
            env = env.env
        owners = (getattr(owner, "__dict__", {}) for owner in (env, *type(env).__mro__))
        latest = (names for names in owners if {method, "step", "reset"} & set(names))
        return env, method in next(latest, ())

    @cached_property
    def compiled(self) -> CompiledEnv | None:
        """The environment, if it can be stepped in compiled code."""
        env, holds = self._unchanged("compiled_dynamics", _PASSIVE)
        return env if holds and self.observations.is_plain else None

    @cached_property
    def generative(self) -> GenerativeModel | None:
        """The environment, if it can draw any move. A user's class may inherit that ability."""
        env, holds = self._unchanged("sample", (*_PASSIVE, wrappers.TimeLimit))
        inherits = callable(getattr(type(env), "sample", None)) and not isinstance(env, CompiledEnv)
        return env if holds or inherits else None

    @cached_property
    def on_grid(self) -> GridWorld | None:
        """The map under any wrappers, if the states are still its cells."""
        env = getattr(self.env, "unwrapped", self.env)
        if not isinstance(env, GridWorld) or isinstance(self.observations, DiscoveredStates):
            return None
        return env if env.grid_map()[1].free.size == self.observations.size else None

    def seed(self, seed: int, stream: dict[str, Any] | None = None) -> bool:
        """Go on from a `stream` if that is possible, and say so; otherwise seed the next reset."""
        self._seed = seed
        if stream is None or self.compiled is None:
            return False
        self.reset()
        self.compiled.np_random.bit_generator.state = stream
        return True

    @property
    def stream(self) -> dict[str, Any] | None:
        """The random state of a compiled world, which is all that it keeps between episodes."""
        if self.compiled is None or self._seed is not None:
            return None
        return dict(self.compiled.np_random.bit_generator.state)

    def reset(self) -> tuple[Any, Any]:
        """The first observation of a new episode, and its info."""
        before = (
            reseeding.random_states(self.env) if len(self._watched) < reseeding.WATCHED else None
        )
        answer = seeded_reset(self.env, self._seed)
        self._seed, self._is_fresh, self.step = None, True, self._first_step
        if before is not None:
            after = reseeding.random_states(self.env)
            if self._watched and not self.replays:
                self.replays = reseeding.replayed_generator(self._watched[-1], before, after)
            self._watched.append(after)
        observation, info = reset_result(answer, self.env.observation_space)
        return observation, self._with_mask(info)

    def state(self, observation: Any) -> int:
        """The number of an observation."""
        try:
            return self.observations.meet(observation)
        except OutsideError as error:
            raise InputError(
                f"The environment's observation {error} Correct its observation_space."
            ) from None

    def viable(self, state: int, info: Any) -> Bools:
        """(A,): the actions that ``info`` allows."""
        given = info.get("action_mask")
        sizes = self.actions.sizes
        mask = np.ones(self.actions.size, bool) if given is None else joint_mask(given, sizes)
        if mask.shape != (self.actions.size,) or not mask.any():
            raise InputError(
                f"State {self.states.name(state)}: info['action_mask'] is {given!r}. It needs one "
                f"entry for each of the {self.actions.size} actions and, unless the episode "
                "terminates, a viable one."
            )
        if self._alike is not None:
            first = self._alike.setdefault(state // self.states.period, mask.copy())
            if (first != mask).any():
                self.mask_changed = state
        return mask

    def check_mask(self, state: int, info: Any, known: Bools) -> None:
        """Note it if the mask in ``info`` is not the (S, A) ``known`` one."""
        given = info["action_mask"]
        given = (np.hstack(given) if isinstance(given, tuple) else np.asarray(given)).tobytes()
        if self._masks.get(state) != given:
            self._masks[state] = given
            if (self.viable(state, info) != known[state]).any():
                self.mask_changed = state
