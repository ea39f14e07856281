"""Gymnasium wrappers that apply a result to an environment."""

from typing import Any, Protocol, SupportsFloat, cast

import gymnasium as gym
import numpy as np

from nogo.errors import InputError, number_in
from nogo.mdp.arrays import Bools
from nogo.spaces.autoreset import final_key
from nogo.spaces.gym_api import refuse_vector, reset_result, seeded_reset, step_result
from nogo.wrappers.compatibility import check_fit


class AnyResult(Protocol):
    """What `nogo.infer`, `nogo.learn` or either continuous function returns."""

    def cost_of(self, observation: Any, action: Any) -> float:
        """Return the cost of taking the action at the observation."""

    def action_mask(self, observation: Any) -> Bools:
        """The actions that are allowed there."""


class _StepCost(Protocol):
    def cost_of(self, observation: Any, action: Any, successor: Any) -> float: ...


class _ResultWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    def __init__(self, env: gym.Env[Any, Any], result: AnyResult, **options: Any) -> None:
        refuse_vector(env)
        check_fit(env, result, transfer=options["transfer"])
        gym.utils.RecordConstructorArgs.__init__(
            self, result=result, _disable_deepcopy=True, **options
        )
        gym.Wrapper.__init__(self, env)
        self._result = result
        self._observation: Any = None
        self._info: dict[str, Any] = {}
        self._is_timed = bool(getattr(getattr(result, "settings", None), "finite_horizon", None))
        self._steps, self._is_over = 0, False

    @property
    def _when(self) -> dict[str, int]:
        """The step, for a result whose verdicts depend on it."""
        return {"step": self._steps} if self._is_timed else {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        answer, self._steps, self._is_over = seeded_reset(self.env, seed, options=options), 0, False
        self._observation, self._info = reset_result(answer, self.observation_space)
        return self._observation, self._info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        answer = self.env.step(action)
        self._observation, reward, terminated, truncated, self._info = step_result(answer)
        if len(answer) == 6:
            self._info = {"cost": answer[2], **self._info}
        # An environment may reset itself in the step that ends an episode, or in the next.
        ends = bool(terminated or truncated)
        begins = final_key(self._info) is not None if ends else self._is_over
        self._steps, self._is_over = 0 if begins else self._steps + 1, ends and not begins
        return self._observation, reward, terminated, truncated, self._info


class CostWrapper(_ResultWrapper):
    """Puts the inferred cost in ``info["cost"]``, 0 at reset.

    A step that breaks a rule on finite states has its sentence in ``info["rule"]``. A cost that the
    environment reports itself moves to ``info["env_cost"]``. For agents that
    read no costs, ``penalty`` times the cost is taken off the reward. A Box action is charged for
    the observation that it leads to, and a finite one beforehand, as the masks are.

    An environment other than the result's is refused, unless ``transfer`` declares that it has
    the same states, actions and rules.

    >>> result = nogo.problem("gridworld-3", slip=0).infer()
    >>> CostWrapper(gym.make("nogo/Gridworld3-v0"), result).reset()[1]["cost"]
    0.0
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        result: AnyResult,
        penalty: float = 0.0,
        *,
        transfer: bool = False,
    ) -> None:
        super().__init__(env, result, penalty=penalty, transfer=transfer)
        self._penalty = number_in("penalty", penalty, 0, np.inf)

    def _with_cost(self, cost: float) -> dict[str, Any]:
        own = {"env_cost": self._info["cost"]} if "cost" in self._info else {}
        return {**self._info, **own, "cost": cost}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        return super().reset(seed=seed, options=options)[0], self._with_cost(0.0)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Take a step and charge its inferred cost."""
        if self._observation is None:
            raise gym.error.ResetNeeded("Call reset before step.")
        rule = None
        if self._is_over:  # this step is an automatic reset, and takes no action
            cost, (observation, reward, terminated, truncated, _) = 0.0, super().step(action)
        elif isinstance(self.action_space, gym.spaces.Box):
            before, judge = np.array(self._observation), cast("_StepCost", self._result)
            observation, reward, terminated, truncated, info = super().step(action)
            cost = judge.cost_of(before, action, info.get(final_key(info) or "", observation))
        else:
            cost = self._result.cost_of(self._observation, action, **self._when)
            if cost and (rule_of := getattr(self._result, "rule_of", None)):
                rule = rule_of(self._observation, action, **self._when)
            observation, reward, terminated, truncated, _ = super().step(action)
        paid = float(reward) - self._penalty * cost
        info = self._with_cost(cost) | ({} if rule is None else {"rule": str(rule)})
        return observation, paid, terminated, truncated, info


class MaskWrapper(_ResultWrapper):
    """Offers ``action_masks()``, as sb3-contrib's MaskablePPO expects.

    Where every viable action is banned, the mask allows them all, since an agent must take one.
    ``info["all_banned"]`` says so, for the observation that it comes with. ``transfer`` is as for
    `CostWrapper`.

    >>> result = nogo.problem("gridworld-3", slip=0).infer()
    >>> MaskWrapper(gym.make("nogo/Gridworld3-v0"), result).reset()[1]["all_banned"]
    False
    """

    def __init__(
        self, env: gym.Env[Any, Any], result: AnyResult, *, transfer: bool = False
    ) -> None:
        refuse_vector(env)
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise InputError(
                f"Masks need a Discrete action space, not {env.action_space}. Use CostWrapper."
            )
        super().__init__(env, result, transfer=transfer)
        self._mask = np.ones(int(env.action_space.n), bool)

    def _with_mask(self) -> dict[str, Any]:
        """Work out the mask for the present observation, and give the info that goes with it."""
        viable = np.asarray(self._info.get("action_mask", np.ones_like(self._mask)), bool)
        horizon = self._is_timed and cast(Any, self._result).settings.finite_horizon
        acts = not self._is_over and not (horizon and self._steps >= horizon)
        free = viable & (
            self._result.action_mask(self._observation, **self._when) if acts else True
        )
        self._mask = next(mask for mask in (free, viable, np.ones_like(free)) if mask.any())
        return {**self._info, "all_banned": acts and not free.any()}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode."""
        return super().reset(seed=seed, options=options)[0], self._with_mask()

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Take a step."""
        return *super().step(action)[:4], self._with_mask()

    def action_masks(self) -> Bools:
        """Bool (A,): the viable actions that are not banned. It is never all False."""
        if self._observation is None:
            raise gym.error.ResetNeeded("Call reset before action_masks.")
        if not self._is_over and self._is_timed:
            self._result.action_mask(
                self._observation, **self._when
            )  # refuses a step past the horizon
        return self._mask.copy()
